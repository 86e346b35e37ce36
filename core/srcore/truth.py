"""The answer to a simulated burst, and how near a result comes to it."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from srcore.estimates import FrameEstimate, Hyperparameters, Registration
from srcore.geometry import Array, Box, Grid, magnification, project
from srcore.results import Result
from srcore.simulate import Simulation

_BORDER = 4  # input pixels that are not scored, since few frames see them


@dataclass(frozen=True, eq=False)
class Truth:
    """See `Simulation`. The picture lies on frame 0, with `zoom` pixels to each of its own."""

    picture: Array
    zoom: float
    matrices: list[Array]
    gains: list[float]
    psf_sigma: float

    @classmethod
    def of(cls, simulation: Simulation) -> Truth:
        """Of a burst that is still in memory."""
        return cls(
            simulation.truth, simulation.camera.zoom, simulation.matrices, simulation.gains, simulation.psf_sigma
        )

    def on(self, grid: Grid, reference: int) -> Array:
        """On a grid that lies on that frame, at its exposure. NaN where frame 0 does not reach."""
        matrix = grid.matrix @ np.linalg.inv(magnification(self.zoom) @ self.matrices[reference])
        picture: Array = self.picture * np.float32(self.gains[reference])
        if (shrink := self.zoom / grid.zoom) > 1.01:  # A larger pixel holds the mean of what it covers.
            picture = cv2.GaussianBlur(picture, (0, 0), math.sqrt((shrink**2 - 1) / 12))
        size = grid.shape[::-1]
        seen = cv2.warpPerspective(picture, matrix, size, None, cv2.INTER_LANCZOS4, cv2.BORDER_REPLICATE)
        covered = cv2.warpPerspective(np.ones(picture.shape[:2], np.uint8), matrix, size, None, cv2.INTER_NEAREST)
        seen[covered == 0] = np.nan
        return seen

    def psnr(self, result: Result) -> float:
        """In dB, with the truth's range as the peak."""
        border = min(round(_BORDER * result.grid.zoom), min(result.grid.shape) // 4)
        inner = Box.of(result.grid.shape).grown(-border).slices
        error = (result.image - self.on(result.grid, result.registration.reference))[inner]
        error = error[np.isfinite(error)]
        if not error.size:
            return math.nan
        return 10 * math.log10(float(np.ptp(self.picture)) ** 2 / max(float(np.mean(error**2)), 1e-30))

    def estimates_like(self, known: Registration) -> Registration:
        """The true motion and blur, for the same reference and zoom."""
        back = np.linalg.inv(self.matrices[known.reference])
        frames = tuple(FrameEstimate(back @ matrix) for matrix in self.matrices)
        return replace(known, frames=frames, values=Hyperparameters(psf_width=self.psf_sigma * 2**0.5 * known.zoom))

    def motion_error(self, result: Result) -> float:
        """The RMS over the used frames and the result's area, in input pixels. NaN if only the reference is used."""
        known = result.registration
        true = self.estimates_like(known)
        area = result.grid.footprint
        # Four points at which the mean square of any affine error is that of the whole area.
        points = area.centre + (area.corners - area.centre) / math.sqrt(3)
        errors = [
            project(known.frames[k].matrix, points) - project(true.frames[k].matrix, points)
            for k in known.used
            if k != known.reference
        ]
        return math.sqrt(2 * np.mean(np.square(errors))) if errors else math.nan
