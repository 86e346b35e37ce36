"""Frames that were enlarged before they were stored, as by a digital zoom.

Interpolation makes the correlation of neighbouring pixels repeat with the sensor's own spacing, and
leaves the sensor's samples as the only places from which the rest can be made again.
"""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise

import cv2
import numpy as np
from scipy import fft

from srcore.errors import InputError
from srcore.estimates import Registration
from srcore.geometry import Array, Box
from srcore.inference.register.texture import is_patterned
from srcore.jobs import Job
from srcore.model import colour
from srcore.model.camera import Model
from srcore.model.observations import Observations
from srcore.parallel import in_background

_FRAMES = 6
_LONGEST, _ROWS = 2048, 128  # pixels along and across the lines that are looked at
_SHORTEST = 48
_FACTORS = (1.2, 6.0)
_PROMINENT = 6.0  # a peak's height over the spectrum's median
_CLEAR = 0.4  # the error of making a frame again from the lattice, over that from between its points
_AGREEMENT = 0.01  # between the factors along the two axes
_PHASES = 16


def learn_enlargement(observations: Observations, model: Model) -> Job[Registration]:
    """The factor, and where the sensor's first sample lies along each axis."""
    known = model.registration
    given = known.processing.enlargement if "enlargement" in model.assumptions.fixed else None
    if given == 1 or model.metadata.bayer or min(observations.whole.shape) < _SHORTEST:
        return known
    found = yield from in_background("Looking for enlargement", lambda: _lattice(observations, model, given))
    if not found or (not given and is_patterned(observations, model)):
        return known
    factor, origin = found
    return replace(known, processing=replace(known.processing, enlargement=factor, origin=origin))


def _lattice(observations: Observations, model: Model, given: float | None) -> tuple[float, tuple[float, float]] | None:
    fits = []
    for axis in (1, 0):
        lines = _lines(observations, model, axis)
        candidates = [given] if given else _periods(lines)
        best = min(((*_phase(lines, factor), factor) for factor in candidates), default=(np.inf, 0.0, 1.0))
        if best[0] > _CLEAR and not given:
            return None
        fits.append(best)
    (_, x, across), (_, y, down) = fits
    return ((across + down) / 2, (x, y)) if abs(across / down - 1) < _AGREEMENT else None


def _lines(observations: Observations, model: Model, axis: int) -> Array:
    """Rows or columns of the changes between a few frames, from the edge on, through the middle of the region."""
    x, y = (max(round(middle) - _ROWS // 2, 0) for middle in observations.region.centre)
    box = (Box(0, y, _LONGEST, _ROWS) if axis else Box(x, 0, _ROWS, _LONGEST)) & observations.whole
    planes = []
    for k in model.registration.some_used(_FRAMES):
        try:
            planes.append(colour.brightness(observations.burst.read(k).pixels[box.slices], model.metadata))
        except InputError:  # Alignment will say so.
            continue
    # A weave that stands still passes for a lattice. It cancels between frames, and a scaler's traces do not.
    changes = [second - first for first, second in pairwise(planes)] or planes
    return np.vstack([change if axis else change.T for change in changes])


def _periods(lines: Array) -> list[float]:
    """Each peak may be the alias of a period under two pixels."""
    bend = np.diff(lines, 2)
    bend /= np.sqrt(cv2.blur(bend * bend, (9, 1)) + 1e-3 * np.mean(bend * bend) + 1e-20)
    # At a factor of exactly two every pixel is as smooth as the next, and only their products tell.
    profiles = np.array([(bend[:, 1:] * other).mean(0) for other in (bend[:, 1:], bend[:, :-1])])
    size = 32 * fft.next_fast_len(profiles.shape[1])
    heights = np.linalg.norm(fft.rfft(profiles - profiles.mean(1, keepdims=True), size), axis=0)
    lowest = int(size / _FACTORS[1])
    peak = lowest + int(heights[lowest:].argmax())
    if heights[peak] <= _PROMINENT * np.median(heights):
        return []
    periods = [size / peak, size / (size - peak), 2 * size / peak]
    # A scaler's factor is a ratio of whole sizes, and most often a simple one.
    rounded = [round(12 * p) / 12 if abs(round(12 * p) / 12 / p - 1) * lines.shape[1] < 0.5 * p else p for p in periods]
    return [period for period in rounded if _FACTORS[0] <= period <= _FACTORS[1]]


def _phase(lines: Array, factor: float) -> tuple[float, float]:
    """The best origin's error over the worst one's, and that origin."""
    lines = np.ascontiguousarray(lines[:: len(lines) // _ROWS + 1])
    count, length = lines.shape
    origins = (factor - 1) / 2 + factor * (np.arange(_PHASES) / _PHASES - 0.5)
    errors: list[list[float]] = []
    for origin in origins:
        spacing = np.array([[factor, 0, origin], [0, 1, 0]])
        flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
        coarse = cv2.warpAffine(lines, spacing, (int(length / factor) + 1, count), None, flags, cv2.BORDER_REPLICATE)
        again = cv2.warpAffine(coarse, spacing, (length, count), None, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE)
        errors.append([part.mean() + 1e-20 for part in np.array_split((again - lines)[:, 12:-12] ** 2, _FRAMES - 1)])
    # A scene's own period moves with the scene, so the same origin must suit every frame.
    ratios = (np.array(errors) / np.max(errors, 0)).max(1)
    return float(ratios.min()), float(origins[ratios.argmin()])
