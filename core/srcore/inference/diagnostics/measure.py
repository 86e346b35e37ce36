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
from srcore.inference.reconstruct.plane import with_halo
from srcore.inference.reconstruct.tile import Tile, solve_tile
from srcore.inference.reconstruct.tiling import tiles_of
from srcore.inference.reconstruct.uncertainty import deviations, position_variance, posterior_of, tile_uncertainty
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
_WIDTH_DOUBT = 0.1  # of γ: the evidence cannot tell the blur from the scene's own softness any better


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
    value, across, down, curvature = np.sum([_moments(result.image, mask) for mask in masks], axis=0)
    if not result.settings.removes_blur:
        return Measurement(value, 0 * value)
    observations, model = problem_of(burst, result.settings, result.registration)
    known = model.registration

    def variance(task: tuple[Box, Sequence[Weights]]) -> Array:
        part, group = task
        tile, core = _tile_around(observations, model, result, part)
        mask = np.zeros(tile.planes[0].grid.shape, np.float32)
        mask[core.slices] = sum(each.within(part) for each in group)
        by_plane = []
        for plane in tile.planes:
            step = len(mask) // plane.grid.shape[0]
            own = Psf(plane.prior.softness).blur(binned(mask, step) * step**2)
            by_plane.append(np.vdot(own, posterior_of(plane).solve(own, None, 40)) if own.any() else 0.0)
        return tile.mixing**2 @ by_plane

    total = np.sum((yield from gathered("Measuring", variance, _tasks(model, result, masks))), axis=0)
    # Only the reference's own pixels fix the exposure. That cancels in a difference.
    exposed = sum(mask.values.sum(dtype=float) for mask in masks)
    total += (exposed * known.values.noise) ** 2 / refined_area(observations.region)
    total *= known.intensity.span**2
    # The reference's position moves the masks, and the blur's width decides how much of a peak is restored.
    total += position_variance(observations, model, result.grid.zoom) * (across**2 + down**2)
    if "psf_width" not in model.assumptions.fixed:
        width = known.values.psf_width
        total += (width * math.hypot(known.errors.psf_width, _WIDTH_DOUBT * width) / 2 * curvature) ** 2
    return Measurement(value, np.sqrt(total))


def _moments(image: Array, mask: Weights) -> Array:
    """(4, channels): the weighted sums of the picture, its two slopes and its Laplacian."""
    around = mask.box.grown(2) & Box.of(image.shape)
    pixels = image[around.slices]
    inner = mask.box.relative_to(around).slices

    def total(values: Array) -> Array:
        return np.einsum("ij,ijk->k", mask.values, np.atleast_3d(values)[inner], dtype=float)

    slopes = [total(cv2.Sobel(pixels, -1, d, 1 - d, scale=1 / 8)) for d in (1, 0)]
    return np.array([total(pixels), *slopes, total(cv2.Laplacian(cv2.GaussianBlur(pixels, (3, 3), 0), -1))])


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

    def draw(seed: int) -> Array:
        rng = np.random.default_rng(seed)
        planes = [plane.picture + deviations(plane, 1, rng, 25)[0] for plane in tile.planes]
        return model.camera.tone.recorded(tile.mixed(planes)[core.slices])

    return (yield from gathered("Drawing pictures", draw, range(count)))
