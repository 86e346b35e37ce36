"""A few informative windows, solved again and again to try out parts of the camera."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np

from srcore.estimates import KERNEL_ZOOM, FrameEstimate
from srcore.geometry import Array, Box
from srcore.inference.reconstruct.plane import Plane, Window, first_guess, tolerance_of
from srcore.inference.reconstruct.solver import most_probable
from srcore.inference.register import gauss_newton
from srcore.jobs import Job, quietly
from srcore.model.camera import Model
from srcore.model.data_term import term_of
from srcore.model.imaging import BlurredPicture, Samples
from srcore.model.observations import Observations
from srcore.model.outliers import Comparison
from srcore.model.priors import EdgeFamily, EdgePreserving
from srcore.model.sampling import all_samples, frame_samples
from srcore.parallel import gathered

_MOST_FRAMES = 16
_MOST_WINDOWS = 4
_TOLERANCE = 0.15  # of an edge's height: while the camera is unknown, this much of a residual is no surprise
_DEGREES_OF_FREEDOM = 9


class Trials:
    """Holds the windows' pictures from one solve to the next. They are under the edge-preserving prior."""

    def __init__(self, observations: Observations, model: Model, parts: list[Box]) -> None:
        self.observations = observations
        self.frames = model.registration.some_used(_MOST_FRAMES)
        self._boxes = parts
        self.widen(model, 0)

    def widen(self, model: Model, reach: float, count: int = _MOST_WINDOWS) -> None:
        """Start afresh on so many windows, with room for blurs that spread so many more input pixels."""
        self.windows = [Window.over(model, box, KERNEL_ZOOM, reach) for box in self._boxes[:count]]
        self.planes: list[Plane] = []
        self._blurred: list[BlurredPicture] = []

    def solve(self, model: Model, strength: float = 1.0, rounds: int = 2) -> Job[None]:
        """From where the pictures are, with the prior `strength` times its usual."""
        self.planes = yield from self.solved(model, strength, rounds)
        self._blurred = [plane.blurred() for plane in self.planes]

    def solved(self, model: Model, strength: float = 1.0, rounds: int = 2) -> Job[list[Plane]]:
        """The same, leaving the present pictures as they are."""

        def solve(n: int) -> Plane:
            grid, tone = self.windows[n].grid, model.camera.tone
            prior = EdgeFamily().on(grid.zoom, model.registration)
            assert isinstance(prior, EdgePreserving)
            prior = replace(prior, strength=strength * prior.strength)
            found = all_samples(self.observations, model, grid, self.frames)
            earlier = self.planes[n].unknown if self.planes else None
            for _ in range(1 if self.planes else 2):  # At first the weights come from a plain mean.
                if earlier is not None:
                    blurred = BlurredPicture(tone.decode(earlier), prior.softness)
                    found = [
                        replace(s, weight=robust_weight(model, Comparison.of(s, blurred.predict(s)))) for s in found
                    ]
                data = term_of(grid.shape, found, prior.softness)
                earlier = first_guess(data, grid, tone) if earlier is None else earlier
            assert earlier is not None
            return Plane(
                grid, prior, found, data, most_probable(data, prior, earlier, rounds, tolerance_of(model), tone), tone
            )

        return (yield from quietly(gathered("", solve, range(len(self.windows)))))

    def samples_of(self, model: Model, k: int) -> Iterator[tuple[Samples, BlurredPicture, Window]]:
        """A frame's samples in the core of each window, with that window's picture."""
        for window, blurred in zip(self.windows, self._blurred, strict=True):
            if samples := frame_samples(self.observations, model, k, window.grid):
                yield replace(samples, weight=samples.weight * window.holds(samples)), blurred, window

    def moved(self, model: Model, k: int) -> FrameEstimate:
        """The frame after one step of its motion and exposure towards the pictures."""
        anchor = gauss_newton.Anchor.of(self.observations.region)
        sums = np.zeros((11, 11))
        for samples, blurred, window in self.samples_of(model, k):
            slopes = blurred.predict_slopes(samples)
            seen = Comparison.of(samples, slopes[0])
            sums += anchor.equations(
                window.grid, samples.x, samples.y, slopes, seen.residual, robust_weight(model, seen)
            )
        return gauss_newton.step(
            model.registration.frames[k], sums, model.registration.motion_model, anchor, confine=False
        ).frame


def robust_weight(model: Model, seen: Comparison) -> Array:
    """The precision of each sample, lowered only where it is further off than any blur would explain."""
    noise = model.camera.noise
    growth = noise.growth(seen.predicted)
    squared_z = seen.residual**2 / (growth * noise.sigma**2 + (_TOLERANCE * seen.contrast) ** 2)
    weight = seen.weight / (growth * (1 + cv2.blur(squared_z, (3, 3)) / _DEGREES_OF_FREEDOM) ** 2)
    return weight * ((seen.samples.value < seen.samples.clipping_level) | (seen.residual > 0))
