"""Faults that stay put on the sensor while the scene moves."""

from __future__ import annotations

import math
from dataclasses import replace

import cv2
import numpy as np

from srcore.estimates import Registration
from srcore.geometry import Array, Box, project
from srcore.inference.reconstruct.plane import Plane
from srcore.jobs import Job, Progress
from srcore.model.camera import Model
from srcore.model.observations import Observations
from srcore.model.sampling import brightness
from srcore.parallel import in_parallel

_PROBES = 8
_LARGEST_PATTERN = 400_000  # pixels


def find_hot_pixels(observations: Observations, model: Model) -> Job[Registration]:
    """Pixels that stand out from all their neighbours in most frames, where the scene moved on."""
    registration = model.registration
    metadata = model.metadata
    probes = registration.some_used(_PROBES)
    if len(probes) < 3 or not model.camera.outliers.expected:
        return registration
    height = 5 * registration.values.noise * registration.intensity.span
    # The nearest pixels of one colour, and then the next nearest, which finds small clusters.
    rings = [_ring(reach, 2 if metadata.bayer else 1) for reach in (1, 2)]

    def spikes(k: int) -> list[Array]:
        pixels = observations.burst.read(k).pixels
        if pixels.dtype not in (np.uint8, np.uint16):
            pixels = pixels.astype(np.float32)
        plane = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) if pixels.ndim == 3 else pixels
        above = (cv2.subtract(plane, cv2.dilate(plane, ring)) for ring in rings)
        below = (cv2.subtract(cv2.erode(plane, ring), plane) for ring in rings)
        return [cv2.max(*pair) > height for pair in zip(above, below, strict=True)]

    votes = np.zeros((len(rings), *observations.burst.shape), np.uint8)
    for done, found in enumerate(in_parallel(spikes, probes)):
        votes += found
        yield Progress("Looking for hot pixels", done, len(probes))
    kept = _dark_rims(observations, model, probes[-1])
    for tally, least_movement in zip(votes, (0.9, 2.5), strict=True):
        points = np.argwhere(tally >= math.ceil(0.75 * len(probes)))[:, ::-1]
        # A real speck stays on one pixel only as long as the frames do not move.
        kept.append(points[_movement(registration, probes, points) > least_movement])
    points = np.unique(np.vstack(kept), axis=0)
    return replace(registration, sensor=replace(registration.sensor, hot_pixels=points if len(points) else None))


def _dark_rims(observations: Observations, model: Model, k: int) -> list[Array]:
    """The pixels of each outermost row or column that a scaler or a codec has darkened all along."""
    (height, width) = observations.burst.shape
    rims = []
    strips = (Box(0, 0, width, 3), Box(0, height - 3, width, 3), Box(0, 0, 3, height), Box(width - 3, 0, 3, height))
    for n, strip in enumerate(strips if min(height, width) >= 32 else ()):
        across = n // 2
        outer = -(n % 2)
        drops = []
        for frame in (model.registration.reference, k):
            lines = np.moveaxis(brightness(observations, model.camera, frame, strip), across, 0)
            rim, next_line, third = lines[::-1] if outer else lines
            drops.append(np.quantile(next_line - rim, 0.2) - 2 * np.median(np.abs(third - next_line)))
        if min(drops) > 3 * model.registration.values.noise:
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
