"""Odd rows that lie apart from the even ones: a bidirectional scan, or interlace that no flag declares."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from srcore.errors import InputError
from srcore.estimates import Registration
from srcore.geometry import Array, Box
from srcore.inference.register.refinement import Refiner, refine
from srcore.jobs import Job, quietly
from srcore.model.camera import Model
from srcore.model.motion import decombed
from srcore.model.observations import Observations
from srcore.model.outliers import Comparison
from srcore.model.sampling import brightness, frame_samples, valid_pixels
from srcore.parallel import gathered

STAGE = "Comparing odd and even rows"
_PROBES = 5
_SIDE = 384  # pixels around the middle of the region
_SMOOTHING = (4.0, 2.0, 1.0, 1.0)  # along the rows, in pixels, at each step
_LEAST_OFFSET = 0.2  # pixels
_SIGNIFICANT = 4.0  # standard errors
_OVERCONFIDENCE = 2.0  # neighbouring rows are not independent
_ROUNDS = 2


def find_odd_rows(observations: Observations, model: Model) -> Job[Registration]:
    """A comb is a checker of rows whose sign follows the picture's slope. No scene does that."""
    known, wanted = model.registration, model.assumptions.odd_rows
    if wanted is False or (known.is_periodic and not wanted) or model.bayer or min(observations.region.shape) < 8:
        return known
    x, y = (round(middle) - _SIDE // 2 for middle in observations.region.centre)
    box = Box(x, y, _SIDE, _SIDE) & observations.region

    valid = valid_pixels(observations, model.camera, known.reference, box)
    # The edge of a dark rim or a bar is sharper than any scene, and all on one row.
    clear = np.ones(box.shape, np.uint8) if valid is None else cv2.erode(valid.view(np.uint8), np.ones((5, 5)))

    def measure(k: int, smoothing: tuple[float, ...]) -> tuple[Array, Array]:
        try:
            return _offset(brightness(observations, model.camera, k, box), clear, box, smoothing)
        except InputError:  # Alignment will say so.
            return np.zeros(2), np.eye(2) * 1e-9

    probes = yield from quietly(gathered(STAGE, lambda k: measure(k, _SMOOTHING[1:2]), known.some_used(_PROBES)))
    if not wanted and not _called_for(probes):
        return known
    found = yield from gathered(STAGE, lambda k: measure(k, _SMOOTHING), known.used)
    offsets = _pooled(found) + 1e-9  # Never exactly neutral, so that refinement takes it up.
    return known.with_frames(
        {
            k: replace(known.frames[k], odd_rows=(dx, dy))
            for k, (dx, dy) in zip(known.used, offsets.tolist(), strict=True)
        }
    )


def _offset(plane: Array, clear: Array, box: Box, smoothing: tuple[float, ...]) -> tuple[Array, Array]:
    """(dx, dy) and its 2x2 precision."""
    offset = np.zeros(2)
    sign = np.where((np.arange(1, box.height - 1) + box.y) % 2, np.float32(1), np.float32(-1))[:, None]
    for sigma in smoothing:
        rows = cv2.GaussianBlur(decombed(plane, box, (offset[0], offset[1])), (2 * math.ceil(2 * sigma) + 1, 1), sigma)
        comb = (sign * (rows[1:-1] - (rows[:-2] + rows[2:]) / 2)).ravel()
        mean = cv2.GaussianBlur(rows, (1, 3), 0)
        slopes = np.array([cv2.Sobel(mean, -1, d, 1 - d, ksize=1, scale=0.5)[1:-1].ravel() for d in (1, 0)])
        slopes *= clear[1:-1].ravel()
        normal = slopes @ slopes.T + 1e-9 * np.eye(2)
        step = np.linalg.solve(normal + 0.01 * normal.trace() * np.eye(2), slopes @ comb)
        offset += step.clip(-2 * sigma, 2 * sigma)
    # A level edge gives the same error all along its row, so each row counts once. A few rows would fit
    # any step, so half of it stays in their errors.
    scores = (slopes * (comb - step @ slopes / 2)).reshape(2, box.height - 2, -1).sum(2)
    return offset, normal @ np.linalg.inv(_OVERCONFIDENCE * scores @ scores.T + 1e-18 * np.eye(2)) @ normal


def _called_for(probes: list[tuple[Array, Array]]) -> bool:
    squared_z = [offset @ precision @ offset * (math.hypot(*offset) > _LEAST_OFFSET) for offset, precision in probes]
    return bool(np.median(squared_z) > _SIGNIFICANT**2)


def _pooled(found: list[tuple[Array, Array]]) -> Array:
    """Each frame's offset, drawn towards the common one as far as they differ by no more than their errors."""
    offsets = np.array([offset for offset, _ in found])
    errors = np.array([np.linalg.pinv(precision).diagonal() for _, precision in found]) + 1e-12
    common = np.average(offsets, 0, 1 / errors)
    spread = np.maximum(offsets.var(0) - np.median(errors, 0), 0)
    return common + (offsets - common) * spread / (spread + errors)


def refine_odd_rows(observations: Observations, model: Model, refiner: Refiner) -> Job[Registration]:
    """Against the picture, each kind of row takes its own step."""
    if not any(model.registration.frames[model.registration.reference].odd_rows):
        return model.registration
    for _ in range(_ROUNDS):
        yield from refiner.solve(observations, model, refiner.frames)
        known = model.registration
        steps = yield from gathered(STAGE, partial(_step, observations, model, refiner), known.used)
        offsets = _pooled(
            [
                (step + known.frames[k].odd_rows, precision)
                for k, (step, precision) in zip(known.used, steps, strict=True)
            ]
        )
        changed = {
            k: replace(known.frames[k], odd_rows=(dx, dy))
            for k, (dx, dy) in zip(known.used, offsets.tolist(), strict=True)
        }
        model = model.updated(known.with_frames(changed))
        model = model.updated((yield from refine(observations, model, refiner, 1)))
    return model.registration


def _step(observations: Observations, model: Model, refiner: Refiner, k: int) -> tuple[Array, Array]:
    """How far the odd rows should move beyond the even ones, and its precision."""
    sums = np.zeros((2, 3, 3))
    for window, blurred in zip(refiner.windows, refiner.blurred, strict=True):
        if samples := frame_samples(observations, model, k, window.grid):
            slopes = blurred.predict_slopes(samples)
            seen = Comparison.of(samples, slopes[0])
            weight = model.camera.outliers.weighted(seen).weight * model.camera.outliers.against_picture(seen)
            columns = np.nan_to_num([*(slopes[1:] * window.grid.zoom), seen.residual]) * np.sqrt(
                weight * window.holds(samples)
            )
            for parity in (0, 1):
                own = columns[:, (parity + samples.box.y) % 2 :: 2].reshape(3, -1)
                sums[parity] += own @ own.T
    even, odd = (np.linalg.solve(each[:2, :2] + np.eye(2), each[:2, 2]) for each in sums)
    return odd - even, (sums[0, :2, :2] + sums[1, :2, :2]) / 4 + np.eye(2)
