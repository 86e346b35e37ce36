"""Faults that stay put on the sensor while the scene moves."""

from __future__ import annotations

import math
from dataclasses import replace

import cv2
import numpy as np

from srcore.errors import InputError
from srcore.estimates import Registration
from srcore.geometry import Array, Box, project
from srcore.inference.reconstruct.plane import Plane
from srcore.jobs import Job, Progress, quietly
from srcore.model.camera import Model
from srcore.model.observations import Observations
from srcore.model.sampling import brightness
from srcore.parallel import gathered, in_parallel

_STAGE = "Looking for hot pixels"
_PROBES = 8
_MOST_FRAMES = 0.75
_SPIKE = 5  # its height over the noise
_LEAST_MOVEMENT = (0.9, 2.5)  # pixels, for a lone spike and for a cluster
_RAZOR_HEIGHT = 20  # over that of a spike
_RAZOR_SPILL = 0.01  # of its height; a sharp lens spills twice that even from the middle of a pixel
_POPULATION = 5  # spikes, whose median spill then says what they are
_NO_SPILL, _SPILL = 0.02, 0.06
_MOST_SPIKES = 500_000
_MOST_ROWS = 500
_NEARLY = 0.01  # of the range
_LEAST_SIDE = 32
_LARGEST_OVERLAY = 0.05
_DARKER = 0.1
_PILE = 20  # pixels
_LARGEST_PATTERN = 400_000  # pixels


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
    """Before alignment: pixels that stand out in most frames and spill nothing, which no lens allows."""
    return _with_hot_pixels(model.registration, [(yield from _spikes(observations, model, razor=True))[0]])


def find_hot_pixels(observations: Observations, model: Model) -> Job[Registration]:
    """After it: pixels that stand out from all their neighbours in most frames, where the scene moved on."""
    known = model.registration
    probes = known.some_used(_PROBES)
    if len(probes) < 3 or not model.camera.outliers.expected:
        return known
    kept = _dark_rims(observations, model, probes)
    found = yield from _spikes(observations, model, razor=False)
    for reach, (points, least) in enumerate(zip(found, _LEAST_MOVEMENT, strict=True), 1):
        # A real speck stays on one pixel only as long as the frames do not move.
        moved = _movement(known, probes, points) > least
        if (overlay := known.sensor.overlay) is not None and reach == 1:
            moved |= overlay[*(points // known.sensor.overlay_step).T[::-1]] > 0
        spill = _spill(observations, model, points, reach)
        if len(points) >= _POPULATION and abs(np.median(spill)) < _NO_SPILL:
            moved |= spill < _SPILL
        elif len(points) >= _POPULATION and np.median(spill) > _SPILL:  # Stars, behind a subject that moves.
            moved &= spill < _NO_SPILL
        kept.append(points[moved])
    return _with_hot_pixels(known, kept)


def _spill(observations: Observations, model: Model, points: Array, reach: int) -> Array:
    """How much of each spike's height the reference shows in the pixels beside it, beyond those further out."""
    pixels = observations.burst.read(model.registration.reference).pixels
    steps = (2 if model.metadata.bayer else 1) * np.array([(0, 1), (1, 0), (0, -1), (-1, 0)])

    def around(distance: int) -> Array:
        x, y = np.clip(points[:, None] + distance * steps, 0, np.array(pixels.shape[1::-1]) - 1).T
        return np.atleast_3d(pixels)[y, x].mean((0, 2))

    ground = around(reach + 1)
    return (around(1) - ground) / (around(0) - ground + 1e-20)


def _with_hot_pixels(known: Registration, found: list[Array]) -> Registration:
    earlier = [] if known.sensor.hot_pixels is None else [known.sensor.hot_pixels]
    points = np.unique(np.vstack([np.zeros((0, 2), int), *earlier, *found]), axis=0)
    return replace(known, sensor=replace(known.sensor, hot_pixels=points if len(points) else None))


def _spikes(observations: Observations, model: Model, razor: bool) -> Job[list[Array]]:
    """(n, 2) points that stand out from their nearest neighbours of one colour, and those from the next nearest."""
    known = model.registration
    probes = known.some_used(_PROBES)
    height = _SPIKE * known.values.noise * known.intensity.span
    spacing = 2 if model.metadata.bayer else 1
    rings = [_ring(reach, spacing) for reach in (1, 2)]
    votes = np.zeros((len(rings), *observations.burst.shape), np.uint8)
    if len(probes) < 3 or not model.camera.outliers.expected:
        return [np.zeros((0, 2), int)] * len(rings)

    def spikes(k: int) -> list[Array]:
        try:
            pixels = observations.burst.read(k).pixels
        except InputError:  # Alignment will say so.
            return []
        if pixels.dtype not in (np.uint8, np.uint16):
            pixels = pixels.astype(np.float32)
        plane = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) if pixels.ndim == 3 else pixels
        if razor:
            return [_razors(plane, _RAZOR_HEIGHT * height, spacing)]
        above = (cv2.subtract(plane, cv2.dilate(plane, ring)) for ring in rings)
        below = (cv2.subtract(cv2.erode(plane, ring), plane) for ring in rings)
        return [cv2.max(*pair) > height for pair in zip(above, below, strict=True)]

    for done, found in enumerate(in_parallel(spikes, probes)):
        for tally, each in zip(votes, found, strict=False):
            tally += each
        yield Progress(_STAGE, done, len(probes))
    least = len(probes) if razor else math.ceil(_MOST_FRAMES * len(probes))
    return [np.argwhere(tally >= least)[:, ::-1] for tally in votes]


def _razors(plane: Array, height: float, spacing: int) -> Array:
    """True at high spikes whose nearest neighbours, apart from one that may be hot too, are like the next ones."""
    found = np.zeros(plane.shape, bool)
    margin = 2 * spacing
    tall = cv2.subtract(plane, cv2.erode(plane, _ring(1, spacing))) > height
    points = np.argwhere(tall)[:_MOST_SPIKES]
    padded = np.pad(plane, margin, "reflect") if len(points) else plane
    steps = spacing * np.array([(0, 1), (1, 0), (0, -1), (-1, 0)])
    near, far = (
        np.sort(padded[*(points[:, None] + margin + reach * steps).T].astype(float), axis=0) for reach in (1, 2)
    )
    own = plane[*points.T] - far[2]
    spill = np.maximum(near[2] - far[2], (near[3] - far[2]) * (near[3] - far[2] < own / 2))
    found[*points[(own > height) & (spill < _RAZOR_SPILL * own)].T] = True
    return found


def _dark_rims(observations: Observations, model: Model, frames: list[int]) -> list[Array]:
    """The pixels of each outermost row or column that a scaler or a codec has darkened all along, in every frame."""
    height, width = observations.burst.shape
    intensity = model.registration.intensity
    strips = (Box(0, 0, width, 3), Box(0, height - 3, width, 3), Box(0, 0, 3, height), Box(width - 3, 0, 3, height))
    rims = []
    for n, strip in enumerate(strips if min(height, width) >= _LEAST_SIDE else ()):
        across, outer = n // 2, -(n % 2)
        lines = np.array([np.moveaxis(brightness(observations, model.camera, k, strip), across, 0) for k in frames])
        rim, next_line, third = (lines[:, ::-1] if outer else lines).swapaxes(0, 1)
        drop = np.median(next_line - rim, 1)
        # The scene's own slope carries on from the line before, and moves on with it.
        is_abrupt = drop > 3 * np.abs(np.median(third - next_line, 1)) + 3 * model.registration.values.noise
        is_dark = drop > _DARKER * np.median(next_line + intensity.centre / intensity.span, 1)
        if (is_abrupt & is_dark).all():
            pixels = np.dstack(np.meshgrid(range(strip.width), range(strip.height))) + np.array([strip.x, strip.y])
            rims.append(pixels.take(outer, across))
    return rims


def _ring(reach: int, spacing: int) -> Array:
    ring = np.zeros((2 * reach * spacing + 1,) * 2, np.uint8)
    ring[::spacing, ::spacing] = 1
    ring[1:-1, 1:-1] = 0
    return ring


def _movement(registration: Registration, frames: list[int], points: Array) -> Array:
    """The median distance between the places in the scene that each sensor point sees."""
    places = np.array([project(registration.frames[k].matrix, points) for k in frames])
    first, second = np.triu_indices(len(frames), 1)
    return np.median(np.linalg.norm(places[first] - places[second], axis=-1), axis=0)


def fixed_pattern(observations: Observations, model: Model, planes: list[Plane]) -> Array | None:
    """Each pixel's offset: its mean residual, shrunk by how far the means exceed what noise would give."""
    registration = model.registration
    shape = observations.burst.shape
    frames = registration.some_used(_PROBES)
    if shape[0] * shape[1] > _LARGEST_PATTERN or _movement(registration, frames, np.array([registration.centre])) < 0.9:
        return None
    overlay = registration.sensor.overlay
    if overlay is not None and overlay.mean() > _LARGEST_OVERLAY:  # Then what stays put is a still background.
        return None
    total, weight, squares = np.zeros((3, *shape), np.float32)
    for plane in planes:
        blurred = plane.blurred()
        for samples in plane.samples:
            residual = np.nan_to_num(samples.value - blurred.predict(samples))
            total[samples.box.slices] += samples.weight * residual
            squares[samples.box.slices] += (samples.weight * residual) ** 2
            weight[samples.box.slices] += samples.weight
    known = weight > 0
    if (old := registration.sensor.fixed_pattern) is not None:
        total += weight * old
    # Independent residuals would make the square of the sum equal to the sum of the squares.
    excess = float(np.sum(total**2) / (np.sum(squares) + 1e-20)) - 1
    if excess < 0.7 or not known.any():
        return None
    return np.divide(total, weight + weight[known].mean() / excess, dtype=np.float32)
