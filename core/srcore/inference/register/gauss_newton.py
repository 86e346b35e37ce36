"""Global motion: nested groups of 3x3 matrices, and the Gauss-Newton step within each.

A step is ten numbers: eight entries of a small change Δ, so that matrix ← (I + Δ)·matrix in coordinates
where the followed region spans about ±1, then the relative change of gain and the change of offset.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from srcore.estimates import FrameEstimate, Registration
from srcore.geometry import Array, Box, Grid, Point, inverse, translation
from srcore.inference.register import _gauss_newton

_UNIT = np.eye(_gauss_newton.UNKNOWNS)
_SHIFT, _TURN, _EXPOSURE = [_UNIT[2], _UNIT[5]], _UNIT[3] - _UNIT[1], [_UNIT[8], _UNIT[9]]
BASES = {
    "shift": np.array([*_SHIFT, *_EXPOSURE]).T,
    "rigid": np.array([*_SHIFT, _TURN, *_EXPOSURE]).T,
    "similarity": np.array([*_SHIFT, _TURN, _UNIT[0] + _UNIT[4], *_EXPOSURE]).T,
    "affine": np.array([*_SHIFT, _TURN, _UNIT[0], _UNIT[4], _UNIT[1] + _UNIT[3], *_EXPOSURE]).T,
    "homography": _UNIT,
}
# The precision of one step before any data, which holds still what the picture cannot tell.
_CAUTION = np.diag(1 / np.array([0.05, 0.05, 0.5, 0.05, 0.05, 0.5, 0.01, 0.01, 0.1, 0.1]) ** 2)
_IDENTITY = np.eye(3)
_LEAST_GAIN = 0.02
_LOUD_NOISE = 0.06  # the noise whose own slopes match a usual scene's


@dataclass(frozen=True)
class Anchor:
    """The centre and radius, in reference pixels, that normalise coordinates."""

    centre: Point
    radius: float

    @classmethod
    def of(cls, region: Box) -> Anchor:
        """The region then spans ±1 along its longer side."""
        return cls(region.centre, max(region.shape) / 2)

    def normalised(self, matrix: Array) -> Array:
        """A matrix between pixels, as one between normalised coordinates."""
        inner = self._from_pixels @ matrix @ self._to_pixels
        return inner / inner[2, 2]

    def in_pixels(self, normalised: Array) -> Array:
        """The inverse of `normalised`."""
        matrix = self._to_pixels @ normalised @ self._from_pixels
        return matrix / abs(matrix[2, 2])

    @cached_property
    def _to_pixels(self) -> Array:
        return translation(*self.centre) * (self.radius, self.radius, 1)

    @cached_property
    def _from_pixels(self) -> Array:
        return inverse(self._to_pixels)

    def equations(self, grid: Grid, x: Array, y: Array, slopes: Array, residual: Array, weight: Array) -> Array:
        """The 11x11 sums [J r]ᵀ D [J r] of samples on a grid that is a plain enlargement."""
        (zoom, _, left), (_, _, top), _ = grid.matrix.tolist()
        frame = np.array([self.centre[0] * zoom + left, self.centre[1] * zoom + top, self.radius * zoom])
        columns = (column.ravel() for column in (residual, weight))
        return _gauss_newton.normal_equations(x.ravel(), y.ravel(), slopes.reshape(3, -1), *columns, frame)


@dataclass(frozen=True, eq=False)
class Step:
    """The moved estimate, how much χ² changes by it, and how far it moves the region, in pixels."""

    frame: FrameEstimate
    cost: float
    distance: float


def step(
    frame: FrameEstimate, sums: Array, family: str, anchor: Anchor, stretch: float = 1.0, confine: bool = True
) -> Step:
    """A step of the family's kind, over-relaxed by `stretch`.

    With `confine` the result lies within the family, wherever `frame` lies now.
    """
    group = family if confine else "homography"
    curvature = sums[:-1, :-1] + _CAUTION
    gradient = sums[:-1, -1]
    basis = BASES[family]
    current = anchor.normalised(frame.matrix)
    start = _nearest(current, group)
    forced = np.zeros(len(gradient))
    if group != "homography":
        jump = start @ inverse(current)
        forced[:8] = (jump / jump[2, 2] - _IDENTITY).ravel()[:8]
    pull = basis.T @ (gradient - curvature @ forced)
    free = basis @ np.linalg.solve(basis.T @ curvature @ basis, pull)
    total = forced + free
    free = stretch * free
    change = _IDENTITY.copy()
    change.ravel()[:8] += free[:8]
    moved = _nearest(change @ start, group)
    gain = max(frame.gain * (1 + min(max(free[8], -0.5), 1)), _LEAST_GAIN)
    offset = frame.offset + frame.gain * free[9]
    return Step(
        replace(frame, matrix=anchor.in_pixels(moved), gain=float(gain), offset=float(offset)),
        float(total @ sums[:-1, :-1] @ total - 2 * gradient @ total),
        max(map(abs, total[:8].tolist())) * anchor.radius,
    )


def hold_gain(sums: Array) -> None:
    """Make the equations leave the gain as it is, in place."""
    sums[8] = sums[:, 8] = 0


def _nearest(matrix: Array, family: str) -> Array:
    matrix = matrix / matrix[2, 2]
    if family == "homography":
        return matrix
    (a, b, x), (c, d, y), _ = matrix.tolist()
    if family != "affine":
        cos, sin = (1.0, 0.0) if family == "shift" else ((a + d) / 2, (c - b) / 2)
        size = math.hypot(cos, sin) if family == "rigid" else 1
        a, b, c, d = cos / size, -sin / size, sin / size, cos / size
    return np.array([[a, b, x], [c, d, y], [0, 0, 1]])


def best_family(frames: Iterable[tuple[FrameEstimate, Array]], anchor: Anchor, penalty: float) -> str:
    """The family with the least χ² plus `penalty` for each parameter of each frame."""
    pairs = list(frames)

    def cost(family: str) -> float:
        size = BASES[family].shape[1]
        return sum(step(frame, sums, family, anchor).cost + penalty * size for frame, sums in pairs)

    return min(BASES, key=cost)


def overconfidence(registration: Registration) -> float:
    """How far χ² overstates the evidence for motion, because noise in the picture looks like slopes."""
    return 1 + (registration.values.noise / _LOUD_NOISE) ** 2


def with_errors(frame: FrameEstimate, sums: Array, family: str, anchor: Anchor) -> FrameEstimate:
    """With the error bars that the curvature gives."""
    basis = BASES[family]
    covariance = basis @ np.linalg.inv(basis.T @ (sums[:-1, :-1] + _CAUTION) @ basis) @ basis.T
    xx, xy, yy = (float(covariance[i, j]) * anchor.radius**2 for i, j in ((2, 2), (2, 5), (5, 5)))
    turn = math.degrees(math.sqrt(max(_TURN @ covariance @ _TURN, 0)) / 2)
    return replace(frame, shift_covariance=(xx, xy, yy), rotation_error=turn)


def relative_to(frame: FrameEstimate, reference: FrameEstimate) -> FrameEstimate:
    """The same estimate, once the scene is redefined as what the reference shows."""
    if frame is reference:
        return replace(frame, matrix=np.eye(3), gain=1.0, offset=0.0)
    matrix = reference.inverse @ frame.matrix
    gain = frame.gain / reference.gain
    return replace(frame, matrix=matrix / abs(matrix[2, 2]), gain=gain, offset=frame.offset - gain * reference.offset)
