"""Szeliski's dynamic model: a Kalman filter in information form, which carries the picture along a clip.

The state is the data term, Σ Wᵀ D W and Σ Wᵀ D y. Process noise fades it and each frame adds to it,
so every frame costs the same.
"""

from __future__ import annotations

from dataclasses import replace

import cv2
import numpy as np

from srcore.geometry import Array, Box, Grid
from srcore.inference.reconstruct.plane import tolerance_of
from srcore.inference.reconstruct.solver import most_probable
from srcore.model.camera import Model
from srcore.model.data_term import StencilTerm
from srcore.model.imaging import BlurredPicture, Samples
from srcore.model.observations import Observations
from srcore.model.outliers import Comparison
from srcore.model.psf import Psf
from srcore.model.sampling import frame_samples


class Filter:
    """`process_noise` is how much the scene may change from frame to frame, in scaled intensities."""

    def __init__(self, observations: Observations, model: Model, grid: Grid, process_noise: float) -> None:
        self.observations = observations
        self.model = model
        self.grid = grid
        self.process_noise = process_noise
        self.prior = model.prior_on(grid)
        self.data = StencilTerm(grid.shape, softness=self.prior.softness)
        self.unknown: Array | None = None

    @property
    def picture(self) -> Array:
        """After the frames so far, in scaled intensities."""
        assert self.unknown is not None
        return Psf(self.prior.softness).blur(self.unknown)

    def update(self, k: int) -> None:
        """Take in frame `k`."""
        if samples := frame_samples(self.observations, self.model, k, self.grid):
            if self.unknown is not None and self.process_noise:
                samples = self._predict(samples, self.unknown)
            self.data.add(samples)
        self._solve()

    def _solve(self) -> None:
        fresh = self.data.average(self.grid.zoom / 2)
        # Where the picture is far from the samples, it is new ground or has changed: start it afresh.
        start = fresh if self.unknown is None else self.unknown + cv2.GaussianBlur(fresh - self.unknown, (0, 0), 3)
        self.unknown = most_probable(self.data, self.prior, start, 3, tolerance_of(self.model))

    def _predict(self, samples: Samples, unknown: Array) -> Samples:
        """Add the process noise to the variance. Where the new frame shows something else, forget.

        Returns the samples, weighted for the errors beside edges that come with a changing scene.
        """
        model = self.model
        zoom = self.grid.zoom
        seen = Comparison.of(samples, BlurredPicture(unknown, self.prior.softness).predict(samples))
        agreement = StencilTerm(
            self.grid.shape, [replace(samples, value=model.camera.outliers.against_prediction(seen))]
        )
        precision = cv2.GaussianBlur(self.data.density(), (0, 0), zoom) * zoom**2
        kept = agreement.average(zoom / 2).clip(0, 1) / (1 + self.process_noise**2 * precision)
        self.data.fade(kept.astype(np.float32), unknown)
        return model.camera.outliers.weighted(seen)

    def continued(self, observations: Observations, model: Model, grid: Grid, k: int) -> Filter:
        """The state for the next stretch of the clip, whose reference is this stretch's frame `k`.

        It is carried over as one sample per pixel, of the blurred picture, with that pixel's precision.
        """
        assert self.unknown is not None
        frame = self.model.registration.frames[k]
        old = self.model.registration
        new = model.registration
        following = Filter(observations, model, grid, self.process_noise)
        whole = Box.of(self.grid.shape)
        pixels = np.dstack(np.meshgrid(*(np.arange(side, dtype=np.float32) for side in whole.shape[::-1])))
        x, y = cv2.split(cv2.perspectiveTransform(pixels, grid.matrix @ np.linalg.inv(self.grid.matrix @ frame.matrix)))
        psf = model.camera.optics.psf(new.reference, grid, observations.region)
        scaled = psf.blur(self.picture) * frame.gain + frame.offset
        value = (scaled * old.intensity.span + old.intensity.centre - new.intensity.centre) / new.intensity.span
        weight = self.data.density() * (new.intensity.span / old.intensity.span / frame.gain) ** 2
        following.data.add(
            Samples(new.reference, whole, x, y, value.astype(np.float32), weight.astype(np.float32), psf)
        )
        following._solve()
        return following
