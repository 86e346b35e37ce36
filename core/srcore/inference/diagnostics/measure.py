"""Measurements on a result, with error bars. Boxes and points are in output pixels."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import and_

import cv2
import numpy as np

from srcore.burst import Burst
from srcore.errors import SettingsError
from srcore.geometry import Array, Box, Point
from srcore.inference.reconstruct.doubts import Doubts, fill_of
from srcore.inference.reconstruct.plane import with_halo
from srcore.inference.reconstruct.still_layer import StillLayer
from srcore.inference.reconstruct.tile import Tile, solve_tile
from srcore.inference.reconstruct.tiling import tiles_of
from srcore.inference.reconstruct.uncertainty import deviations, tile_uncertainty
from srcore.inference.register.refinement import refined_area
from srcore.interpret import problem_of
from srcore.jobs import Job
from srcore.model.camera import Model
from srcore.model.imaging import binned
from srcore.model.observations import Observations
from srcore.model.psf import Psf
from srcore.parallel import gathered, in_background
from srcore.results import Measurement, Profile, Result

_ONE_SOLVE = 160  # pixels a side, up to which masks are not cut into tiles


@dataclass(frozen=True, eq=False)
class Weights:
    """How much each pixel of a box of the result counts."""

    box: Box
    values: Array

    def within(self, part: Box) -> Array:
        """Laid out like another box."""
        placed = np.zeros(part.shape, np.float32)
        if (both := self.box & part).area:
            placed[both.relative_to(part).slices] = self.values[both.relative_to(self.box).slices]
        return placed


def _inside(result: Result, box: Box) -> Box:
    if not result.settings.removes_blur:
        raise SettingsError(f"the {result.settings.method} method has no posterior, so it gives no error bars")
    if not (inside := box & Box.of(result.grid.shape)).area:
        raise SettingsError("the box lies outside the result")
    return inside


def _tile_around(observations: Observations, model: Model, result: Result, box: Box) -> tuple[Tile, Box]:
    outer = with_halo(model, box, result.grid.zoom)
    return solve_tile(observations, model, result.grid.crop(outer)), box.relative_to(outer)


def region_mean(burst: Burst, result: Result, box: Box) -> Job[Measurement]:
    """The mean of a box, with an error that respects the correlation between pixels."""
    box = _inside(result, box)
    return (yield from weighted_sum(burst, result, [Weights(box, np.broadcast_to(1 / box.area, box.shape))]))


def weighted_sum(burst: Burst, result: Result, masks: Sequence[Weights]) -> Job[Measurement]:
    """Σ m·x over the masks, whose variance is mᵀ Σ m. The error is 0 for a method that has no posterior."""
    value = np.sum(
        [np.einsum("ij,ijk->k", m.values, np.atleast_3d(result.image[m.box.slices]), dtype=float) for m in masks], 0
    )
    if not result.settings.removes_blur:
        return Measurement(value, 0 * value)
    observations, model = problem_of(burst, result.settings, result.registration)
    known = model.registration

    def errors(task: tuple[Box, Sequence[Weights]]) -> tuple[Array, Array]:
        part, group = task
        tile, core = _tile_around(observations, model, result, part)
        mask = np.zeros(tile.planes[0].grid.shape, np.float32)
        mask[core.slices] = sum(each.within(part) for each in group)
        still_variance = 0.0
        if still := StillLayer.on(observations, model, tile.planes[0].grid):
            still_variance = float(np.sum((mask * still.share * still.sigma * result.grid.zoom) ** 2))
            mask *= 1 - still.share
        by_plane: list[float] = []
        for plane in tile.planes:
            step = len(mask) // plane.grid.shape[0]
            own = Psf(plane.prior.softness).blur(binned(mask, step) * step**2)
            answer = plane.posterior.solve(own, None, 40)
            filled = np.vdot(answer, plane.posterior.precision.apply(answer))
            by_plane.append(max(np.vdot(own, answer) - (1 - fill_of(plane, bool(by_plane))) * filled, 0))
        doubts = Doubts.of(observations, model, tile.planes[0])
        by_plane[0] += doubts.variance_of(mask) + still_variance / known.intensity.span**2
        return tile.mixing**2 @ by_plane, doubts.changes_of(mask)

    found = yield from gathered("Measuring", errors, _tasks(model, result, masks))
    variances, changes = (np.sum(column, 0) for column in zip(*found, strict=True))
    # Only the reference's own pixels fix the exposure. That cancels in a difference.
    exposed = sum(mask.values.sum(dtype=float) for mask in masks)
    exposure = (exposed * known.values.noise) ** 2 * known.sensor.redness / refined_area(observations.region)
    return Measurement(value, np.sqrt(variances + changes @ changes + exposure) * known.intensity.span)


def _tasks(model: Model, result: Result, masks: Sequence[Weights]) -> list[tuple[Box, Sequence[Weights]]]:
    """Boxes to solve, each with its masks. Masks that lie far apart have independent errors."""
    reaches = [with_halo(model, mask.box, result.grid.zoom) for mask in masks]
    groups = [masks] if reduce(and_, reaches).area else [[mask] for mask in masks]
    tasks = []
    for group in groups:
        whole = Box.around(np.vstack([mask.box.corners for mask in group]))
        parts = [whole] if max(whole.shape) <= _ONE_SOLVE else [tile & whole for tile in tiles_of(model, result.grid)]
        tasks += [(part, group) for part in parts if part.area and any(mask.within(part).any() for mask in group)]
    return tasks


def pixel_sigma(burst: Burst, result: Result, pixel: Box) -> Job[Array]:
    """One pixel's standard deviation in each channel: from the error map, or else from a piece of one."""
    if result.uncertainty:
        return result.uncertainty.sigma[pixel.slices].ravel()
    if not result.settings.removes_blur:
        return 0 * result.image[pixel.slices].ravel()
    observations, model = problem_of(burst, result.settings, result.registration)

    def solve() -> Array:
        tile, core = _tile_around(observations, model, result, pixel)
        return tile_uncertainty(observations, model, tile, (pixel.x, pixel.y)).sigma[core.slices].ravel()

    return (yield from in_background("Measuring", solve))


def line_profile(result: Result, start: Point, end: Point) -> Profile:
    """One value per pixel of length. `sigma` is 0 if the result has no error map."""
    length = math.dist(start, end)
    distance = np.linspace(0, length, min(math.ceil(length), 30_000) + 1)
    places = np.linspace(start, end, len(distance), dtype=np.float32)[None]

    def along(image: Array) -> Array:
        return np.atleast_3d(cv2.remap(image, places, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE))[0]

    value = along(result.image)
    return Profile(distance, value, along(result.uncertainty.sigma) if result.uncertainty else 0 * value)


def plausible_pictures(burst: Burst, result: Result, box: Box, count: int = 8) -> Job[list[Array]]:
    """Draws from the posterior of one box: pictures that explain the frames about as well as the result."""
    box = _inside(result, box)
    observations, model = problem_of(burst, result.settings, result.registration)
    tile, core = yield from in_background("Drawing pictures", lambda: _tile_around(observations, model, result, box))

    doubts = yield from in_background("Drawing pictures", lambda: Doubts.of(observations, model, tile.planes[0]))

    def draw(seed: int) -> Array:
        rng = np.random.default_rng(seed)
        errors = [deviations(plane, 1, rng, 25, fill_of(plane, n > 0))[0] for n, plane in enumerate(tile.planes)]
        errors[0] += doubts.draw(rng)
        planes = [plane.picture + error for plane, error in zip(tile.planes, errors, strict=True)]
        return model.camera.tone.recorded(tile.mixed(planes)[core.slices])

    return (yield from gathered("Drawing pictures", draw, range(count)))
