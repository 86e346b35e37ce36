"""Each frame's blur, from what was learned of the camera to a filter on some grid."""

from __future__ import annotations

import math
from dataclasses import dataclass

from srcore.estimates import Registration
from srcore.geometry import Box, Grid, local_scale
from srcore.model.psf import Psf

USUAL_WIDTH = 0.5  # γ of an ordinary camera, in input pixels
_REACH = 2.5  # standard deviations
_SCALE_STEP = 0.1  # frames whose scales differ by less than this share one blur, and so one stencil


@dataclass(frozen=True, eq=False)
class Optics:
    """The blur is fixed in a frame's own pixels, so it grows on the grid as they do."""

    registration: Registration

    @property
    def reach(self) -> float:
        """How far light spreads, in input pixels."""
        return _REACH * self.registration.psf_sigma

    def psf(self, k: int, grid: Grid, box: Box, extra_variance: float = 0) -> Psf:
        """The blur of a box of frame `k`, in the grid's pixels. `extra_variance` is in the frame's pixels²."""
        registration = self.registration
        scale = local_scale(grid.matrix @ registration.frames[k].matrix, box.centre)
        group = round(math.log(scale / grid.zoom) / _SCALE_STEP)
        sigma = math.sqrt(registration.psf_sigma**2 + extra_variance)
        own = Psf(sigma, 1.0 if registration.psf_shape == "box" else 0.0)
        return own.scaled(round(grid.zoom * math.exp(group * _SCALE_STEP), 6))
