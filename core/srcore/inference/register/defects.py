"""Faults that stay put on the sensor while the scene moves."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import permutations

import cv2
import numpy as np

from srcore.errors import InputError
from srcore.estimates import Registration
from srcore.geometry import Array, Box, project
from srcore.jobs import Job, Progress, quietly
from srcore.model.camera import Model
from srcore.model.observations import Observations
from srcore.model.sampling import brightness
from srcore.parallel import gathered, in_parallel

_STAGE = "Looking for hot pixels"
_PROBES = 8
_MOST_FRAMES = 0.75
_SPIKE = 5  # its height over the noise
LEAST_MOVEMENT = 0.9  # pixels
_LARGEST_CLUSTER = 4
_RING = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]], np.uint8)
_STEPS = np.array([(0, 1), (1, 0), (0, -1), (-1, 0)])
_RAZOR_HEIGHT = 20  # over that of a spike
_RAZOR_SPILL = 0.01  # of its height; a sharp lens spills twice that even from the middle of a pixel
_SURELY = 4.0  # standard errors
_LEAST_DRY = 0.25  # share of the spikes
_POPULATION = 4  # spikes, whose median spill then says what they are
_NO_SPILL, _SPILL = 0.03, 0.06
_SURELY_DRY = 0.12  # once the sensor is known to have hot pixels
_MOST_SPIKES = 500_000
_MOST_ROWS = 500
_NEARLY = 0.01  # of the range
_LEAST_SIDE = 32
_DARKER = 0.1
_PILE = 20  # pixels


def find_saturation(observations: Observations, model: Model) -> Job[Registration]:
    """A 12-bit sensor in a 16-bit file clips far under the file's white, where its values pile up."""
    known = model.registration

    def tops(k: int) -> tuple[float, bool]:
        try:
            pixels = observations.burst.read(k).pixels
        except InputError:  # Alignment will say so.
            return -math.inf, False
        pixels = pixels[:: max(len(pixels) // _MOST_ROWS, 1)]
        top = pixels.max()
        full = np.count_nonzero(pixels == top)
        nearly = np.count_nonzero(pixels > top - _NEARLY * known.intensity.span) - full
        return float(top), bool(full > _PILE and full > nearly)

    if model.metadata.white == 255 or not model.camera.outliers.expected:
        return known
    found = yield from quietly(gathered(_STAGE, tops, known.some_used(_PROBES)))
    top = max(level for level, _ in found)
    if (top, True) not in found or not 0 < top < (model.metadata.white or math.inf):
        return known
    return replace(known, sensor=replace(known.sensor, saturation=top))


def find_spikes(observations: Observations, model: Model) -> Job[Registration]:
    """Before alignment: dark rims, and pixels that stand out in every frame and spill nothing, which no lens allows."""
    known = model.registration
    if len(known.used) < 3 or not model.camera.outliers.expected:
        return known
    height = _RAZOR_HEIGHT * _SPIKE * known.values.noise * known.intensity.span
    (razors,) = yield from _persistent(observations, model, 1.0, lambda plane: [_razors(plane, height)])
    return _with_hot_pixels(known, [_places(razors), *_dark_rims(observations, model)])


def find_hot_pixels(observations: Observations, model: Model) -> Job[Registration]:
    """After it: pixels that stand out in most frames, where the scene moved on."""
    known = model.registration
    if len(known.used) < 3 or not model.camera.outliers.expected:
        return known
    height = _SPIKE * known.values.noise * known.intensity.span

    def outstanding(plane: Array) -> list[Array]:
        lone = cv2.max(cv2.subtract(plane, cv2.dilate(plane, _RING)), cv2.subtract(cv2.erode(plane, _RING), plane))
        return [lone > height, cv2.absdiff(plane, cv2.medianBlur(plane, 5)) > height]

    lone, bright = yield from _persistent(observations, model, _MOST_FRAMES, outstanding)
    # The strokes of a clock and the knots of a weave stand out too, but in larger numbers.
    crowd = cv2.boxFilter(bright.view(np.uint8), -1, (7, 7), normalize=False)
    bright &= crowd <= _LARGEST_CLUSTER
    lone &= cv2.boxFilter(lone.view(np.uint8), -1, (9, 9), normalize=False) <= _LARGEST_CLUSTER
    spikes, clusters = (_places(mask) for mask in (lone, bright & ~lone))
    clusters = clusters[_unforeseen(observations, model, clusters) > height]
    points = np.vstack([spikes, clusters])
    spill, error = _spill(observations, model, points)
    # A lens spills light. So a spot that surely does is real, such as a star behind a subject that moves.
    is_dry = spill < _NO_SPILL + _SURELY * error
    # A real speck stays on one pixel only as long as the frames do not move.
    is_hot = movement(known, known.some_used(_PROBES), points) > LEAST_MOVEMENT
    is_alone = crowd[points[:, 1], points[:, 0]] <= _LARGEST_CLUSTER
    is_clear = is_dry & is_alone & (error < _SPILL / 2)
    if np.sum(is_alone & ~is_dry) >= _POPULATION:  # Real spots stand still here, so that alone proves nothing.
        is_hot &= spill + 2 * error < _SPILL
    if is_clear.sum() >= max(_POPULATION, _LEAST_DRY * is_alone.sum()) and np.median(spill[is_clear]) < _NO_SPILL / 2:
        is_hot |= spill + 2 * error < _SURELY_DRY
    return _with_hot_pixels(known, [points[is_hot & is_dry]])


def _places(mask: Array) -> Array:
    """(n, 2) as (x, y). `argwhere` is slow on a whole frame."""
    return np.stack(np.divmod(np.flatnonzero(mask)[:_MOST_SPIKES], mask.shape[1])[::-1], 1)


def _values_at(observations: Observations, k: int, points: Array) -> Array:
    """The mean of the colours at (..., 2) pixels, or the nearest on the frame."""
    pixels = np.atleast_3d(observations.burst.read(k).pixels)
    x, y = np.moveaxis(np.clip(points, 0, np.array(pixels.shape[1::-1]) - 1), -1, 0)
    return pixels[y, x].mean(-1)


def _unforeseen(observations: Observations, model: Model, points: Array) -> Array:
    """How far each pixel lies from what other pixels saw of the same place, in nearly all pairs of frames."""
    known = model.registration
    spacing = 2 if model.metadata.bayer else 1
    frames = [(k, known.frames[k]) for k in known.some_used(_PROBES)]
    differences = []
    for (k, own), (other_k, other) in permutations(frames, 2):
        steps = np.rint((project(np.linalg.inv(other.matrix) @ own.matrix, points) - points) / spacing).astype(int)
        seen = _values_at(observations, k, points), _values_at(observations, other_k, points + spacing * steps)
        first, second = ((value - known.intensity.centre) / f.gain for value, f in zip(seen, (own, other), strict=True))
        shift = known.intensity.span * (own.offset / own.gain - other.offset / other.gain)
        differences.append(np.where(np.abs(steps).max(-1) > 1, first - second - shift, np.nan))
    ordered = np.sort(differences, axis=0)
    count = np.isfinite(ordered).sum(0)
    low, high = (ordered[(share * count).astype(int), np.arange(len(points))] for share in (0.15, 0.85))
    return np.where(count >= len(frames), np.maximum(low, -high), 0)


def _spill(observations: Observations, model: Model, points: Array) -> tuple[Array, Array]:
    """How much of each spike's height is in the pixels beside it, beyond those further out, and the error of that.

    The brightest neighbour is left out, since it may be hot too.
    """
    steps = (2 if model.metadata.bayer else 1) * _STEPS
    places = points[:, None] + np.arange(3)[:, None, None, None] * steps
    values = np.array([_values_at(observations, k, places) for k in model.registration.some_used(_PROBES)])
    sign = np.sign((values[:, 0] - values[:, 2]).mean((0, 2)))
    own, beside, ground = np.sort(values * sign[:, None], -1)[..., :3].mean(-1).swapaxes(0, 1)
    height = (own - ground).mean(0) + 1e-20
    spill = (beside - ground).mean(0) / height
    return spill, np.std(beside - ground - spill * (own - ground), 0, ddof=1) / height / math.sqrt(len(own))


def _with_hot_pixels(known: Registration, found: list[Array]) -> Registration:
    earlier = [] if known.sensor.hot_pixels is None else [known.sensor.hot_pixels]
    points = np.unique(np.vstack([np.zeros((0, 2), int), *earlier, *found]), axis=0)
    return replace(known, sensor=replace(known.sensor, hot_pixels=points if len(points) else None))


def _persistent(
    observations: Observations, model: Model, share: float, tests: Callable[[Array], list[Array]]
) -> Job[Array]:
    """(tests, rows, columns): where each holds in this share of some frames. They see one colour at a time."""
    probes = model.registration.some_used(_PROBES)
    spacing = 2 if model.metadata.bayer else 1
    sites = [np.s_[row::spacing, column::spacing] for row, column in np.ndindex(spacing, spacing)]

    def tested(k: int) -> list[list[Array]]:
        try:
            pixels = observations.burst.read(k).pixels
        except InputError:  # Alignment will say so.
            return []
        if pixels.dtype not in (np.uint8, np.uint16):
            pixels = pixels.astype(np.float32)
        plane = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) if pixels.ndim == 3 else pixels
        return [tests(np.ascontiguousarray(plane[site])) for site in sites]

    votes: Array = np.zeros(0, np.uint8)
    for done, found in enumerate(in_parallel(tested, probes)):
        if not done:  # The reference, which is known to be readable.
            votes = np.zeros((len(found[0]), *observations.burst.shape), np.uint8)
        for site, masks in zip(sites, found, strict=False):
            for tally, mask in zip(votes, masks, strict=True):
                tally[site] += mask
        yield Progress(_STAGE, done, len(probes))
    return votes >= math.ceil(share * len(probes))


def _razors(plane: Array, height: float) -> Array:
    """True at high spikes whose nearest neighbours, apart from one that may be hot too, are like the next ones."""
    found = np.zeros(plane.shape, bool)
    tall = cv2.subtract(plane, cv2.erode(plane, _RING)) > height
    points = _places(tall)[:, ::-1]
    padded = np.pad(plane, 2, "reflect") if len(points) else plane
    near, far = (np.sort(padded[*(points[:, None] + 2 + reach * _STEPS).T].astype(float), axis=0) for reach in (1, 2))
    own = plane[*points.T] - far[2]
    spill = np.maximum(near[2] - far[2], (near[3] - far[2]) * (near[3] - far[2] < own / 2))
    found[*points[(own > height) & (spill < _RAZOR_SPILL * own)].T] = True
    return found


def _dark_rims(observations: Observations, model: Model) -> list[Array]:
    """The outermost row or two that a scaler or a codec has darkened all along a side, in every frame."""
    height, width = observations.burst.shape
    known = model.registration
    if min(height, width) < _LEAST_SIDE:
        return []
    strips = (Box(0, 0, width, 4), Box(0, height - 4, width, 4), Box(0, 0, 4, height), Box(width - 4, 0, 4, height))
    found = []
    for k in known.some_used(_PROBES):
        with suppress(InputError):  # Alignment will say so.
            found.append([brightness(observations, model.camera, k, strip) for strip in strips])
    rims = []
    for n, strip in enumerate(strips):
        across, inwards = n // 2, -1 if n % 2 else 1
        lines = np.array([np.moveaxis(each[n], across, 0)[::inwards] for each in found]).swapaxes(0, 1)
        for thickness in (2, 1):
            rim, next_line, third = lines[thickness - 1 : thickness + 2]
            drop = np.median(next_line - rim, 1)
            # The scene's own slope carries on from the line before, and moves on with it.
            is_abrupt = drop > 3 * np.abs(np.median(third - next_line, 1)) + 3 * known.values.noise
            is_dark = drop > _DARKER * np.median(next_line + known.intensity.centre / known.intensity.span, 1)
            if np.mean(is_abrupt & is_dark) > _MOST_FRAMES:
                pixels = np.dstack(np.meshgrid(range(strip.width), range(strip.height))) + np.array([strip.x, strip.y])
                rims.append(np.moveaxis(pixels, across, 0)[::inwards][:thickness].reshape(-1, 2))
                break
    return rims


def movement(registration: Registration, frames: list[int], points: Array) -> Array:
    """The median distance between the places in the scene that each sensor point sees."""
    places = np.array([project(registration.frames[k].matrix, points) for k in frames])
    first, second = np.triu_indices(len(frames), 1)
    return np.median(np.linalg.norm(places[first] - places[second], axis=-1), axis=0)
