"""The values under the user's marks."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from srcore.burst import Burst
from srcore.diagnoses import Reading
from srcore.geometry import Array, Box
from srcore.inference.diagnostics.measure import Weights, line_profile, pixel_sigma, weighted_sum
from srcore.jobs import Job
from srcore.notebook import Mark
from srcore.results import Measurement, Result

_SAMPLES_PER_PIXEL = 4  # along a line
_SLACK = 1e-3  # output pixels by which a mark may cross the result's edge


def read_mark(burst: Burst, result: Result, mark: Mark, baseline: Mark | None = None) -> Job[Reading | None]:
    """With its difference from a `baseline`. None if it does not lie wholly on the result."""
    if (outline := _outline(result, mark)) is None:
        return None
    weights = _weights(result, outline)
    mean = yield from weighted_sum(burst, result, [weights])
    least = yield from _extreme(burst, result, weights, -1)
    greatest = yield from _extreme(burst, result, weights, 1)
    difference = None
    if baseline and (other := _outline(result, baseline)) is not None:
        taken = _weights(result, other)
        difference = yield from weighted_sum(burst, result, [weights, Weights(taken.box, -taken.values)])
    extent = np.ptp(outline, axis=0) / result.grid.zoom / (1, burst.metadata.pixel_aspect)
    if mark.kind != "line":
        return Reading(tuple(extent.tolist()), mean, least, greatest, difference)
    profile = line_profile(result, tuple(outline[0]), tuple(outline[1]))
    return Reading((math.hypot(*extent),), mean, least, greatest, difference, profile)


def read_marks(burst: Burst, result: Result, marks: Sequence[Mark]) -> Job[list[Reading | None]]:
    """Each after the first has its difference from the first."""
    readings: list[Reading | None] = []
    for mark in marks:
        readings.append((yield from read_mark(burst, result, mark, marks[0] if readings else None)))
    return readings


def _outline(result: Result, mark: Mark) -> Array | None:
    outline = mark.on(result.grid, result.registration)
    if outline is None:
        return None
    first, _, last, _ = Box.of(result.grid.shape).corners
    # A box that is cut off would be another place under the same name.
    return outline if (outline >= first - _SLACK).all() and (outline <= last + _SLACK).all() else None


def _weights(result: Result, outline: Array) -> Weights:
    """Each pixel counts by the share of it that is covered, so that another zoom measures the same place."""
    box = Box.around(outline).grown(1) & Box.of(result.grid.shape)
    points = outline - (box.x, box.y)
    if len(points) == 2:
        along = np.linspace(points[0], points[1], math.ceil(_SAMPLES_PER_PIXEL * math.dist(*points)) + 1)
        values = np.zeros(box.shape, np.float32)
        for step in np.ndindex(2, 2):  # Each point is interpolated from four pixels.
            pixels = np.floor(along) + step
            columns, rows = pixels.clip(0, (box.width - 1, box.height - 1)).astype(int).T
            np.add.at(values, (rows, columns), (1 - np.abs(along - pixels)).prod(1))
    else:
        across, down = (
            _coverage(length, low, high)
            for length, low, high in zip((box.width, box.height), points[0], points[2], strict=True)
        )
        values = np.outer(down, across).astype(np.float32)
    return Weights(box, values / values.sum(dtype=float).astype(np.float32))


def _coverage(length: int, low: float, high: float) -> Array:
    edges = np.arange(length + 1) - 0.5
    shares = np.diff(edges.clip(low, high))
    return shares if shares.any() else np.eye(1, length, min(max(round(low), 0), length - 1))[0]


def _extreme(burst: Burst, result: Result, weights: Weights, sign: int) -> Job[Measurement]:
    """The greatest pixel of each channel, or with a `sign` of -1 the least, among those that are mostly covered."""
    is_inside = weights.values >= weights.values.max() / 2
    rows, columns = np.nonzero(is_inside)
    pixels = np.atleast_3d(result.image[weights.box.slices])[is_inside]
    chosen = (sign * pixels).argmax(0)
    sigmas = []
    for channel, n in enumerate(chosen):
        pixel = Box(weights.box.x + int(columns[n]), weights.box.y + int(rows[n]), 1, 1)
        sigmas.append((yield from pixel_sigma(burst, result, pixel))[channel])
    return Measurement(pixels[chosen, range(len(chosen))].astype(float), np.array(sigmas, float))
