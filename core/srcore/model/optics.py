"""Each frame's blur, from what was learned of the camera to a filter on some grid."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from functools import cached_property, reduce

import numpy as np

from srcore.estimates import KERNEL_ZOOM, MEASURED_ZOOM, Registration
from srcore.geometry import Array, Box, Grid, Point, Shape, local_scale
from srcore.model.psf import Kernel, Psf
from srcore.model.shapes import Spots, convolved

USUAL_WIDTH = 0.5  # γ of an ordinary camera, in input pixels
SHARP_WIDTH = 0.47  # and of a square pixel behind a sharp lens
_REACH = 2.5  # standard deviations
# Frames that differ by less than these share one blur, and so one stencil.
_SCALE_STEP = 0.1
_WIDTH_STEP = 0.12
_TURN_STEP = math.radians(6)
_SMEAR_STEP = 0.25  # input pixels


@dataclass(frozen=True, eq=False)
class Optics:
    """The blur is fixed in a frame's own pixels, so it grows on the grid as they do."""

    registration: Registration
    frame_shape: Shape
    _kernels: dict[tuple, Kernel | None] = field(default_factory=dict)

    @cached_property
    def reach(self) -> float:
        """How far light spreads, in input pixels."""
        return _REACH * math.sqrt(self.registration.psf_sigma**2 + self.registration.blur.corners)

    def field_variance(self, point: Point) -> float:
        """How much wider the Gaussian is at a point of a frame than in its middle, in pixels²."""
        middle = Box.of(self.frame_shape).centre
        return self.registration.blur.corners * (math.dist(point, middle) / math.hypot(*middle)) ** 2

    def rounded_variance(self, extra: float) -> float:
        """A frame's extra variance in pixels², on the ladder of widths that frames share."""
        least = self.registration.core_sigma**2 + 1 / 12
        return least * (_rounded_ratio(max(1 + extra / least, 1), 2 * _WIDTH_STEP) - 1)

    def psf(self, k: int, grid: Grid, box: Box, extra_variance: float = 0, own: float | None = None) -> Psf:
        """The blur of a box of frame `k`, in the grid's pixels.

        `extra_variance` is added to it, and `own` replaces the frame's `extra_blur`; both are in its pixels².
        """
        registration = self.registration
        frame = registration.frames[k]
        scale = _rounded_ratio(local_scale(grid.matrix @ frame.matrix, box.centre) / grid.zoom, _SCALE_STEP)
        variance = registration.core_sigma**2
        if registration.blur.corners:
            variance += self.field_variance(grid.footprint.centre)
        variance += self.rounded_variance(frame.extra_blur if own is None else own)
        separable = Psf(
            math.sqrt(variance + extra_variance),
            registration.processing.enlargement * (registration.psf_shape == "box"),
        )
        separable = separable.scaled(round(grid.zoom * scale, 6))
        return Psf(separable.sigma, separable.box, self._kernel(k, grid, scale))

    def _kernel(self, k: int, grid: Grid, scale: float) -> Kernel | None:
        registration = self.registration
        blur, frame = registration.blur, registration.frames[k]
        is_turned = any(blur.smear) or blur.measured is not None
        if not (is_turned or blur.defocus or blur.shutter or frame.kernel is not None):
            return None
        turn = round(math.radians(frame.rotation(registration.centre)) / _TURN_STEP) * _TURN_STEP if is_turned else 0
        dx, dy = (round(length / _SMEAR_STEP) * _SMEAR_STEP for length in registration.smear_of(k))
        to_grid = grid.steps.round(3)
        key = (None if frame.kernel is None else k, scale, turn, dx, dy, *to_grid.ravel().tolist())
        if key not in self._kernels:
            cos, sin = scale * math.cos(turn), scale * math.sin(turn)
            taps = self._drawn(k, (dx, dy), to_grid, to_grid @ np.array([[cos, -sin], [sin, cos]]))
            self._kernels.setdefault(key, Kernel(reduce(convolved, taps)) if taps else None)
        return self._kernels[key]

    def _drawn(self, k: int, smear: Point, from_reference: Array, from_frame: Array) -> list[Array]:
        """The taps of each part of the blur that is not neutral."""
        blur = self.registration.blur
        spacing = 0.7 / float(np.abs(from_frame).max())
        taps = []
        if blur.defocus:
            taps.append(Spots.disc(blur.defocus, spacing).drawn(from_frame))
        if any(blur.smear):
            taps.append(Spots.line(blur.smear, spacing).drawn(from_frame))
        if blur.measured is not None:
            taps.append(Spots.of(blur.measured, 1 / MEASURED_ZOOM).drawn(from_frame))
        if any(smear):
            taps.append(Spots.line(smear, spacing).drawn(from_reference))
        if (kernel := self.registration.frames[k].kernel) is not None:
            taps.append(Spots.of(kernel, 1 / KERNEL_ZOOM).drawn(from_reference))
        return taps


def _rounded_ratio(ratio: float, step: float) -> float:
    return math.exp(round(math.log(ratio) / step) * step)
