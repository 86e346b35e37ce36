"""Measurements on a result, with error bars. Boxes and points are in output pixels."""

from __future__ import annotations

import math

import cv2
import numpy as np

from srcore.burst import Burst
from srcore.errors import SettingsError
from srcore.geometry import Array, Box, Point
from srcore.inference.reconstruct.plane import with_halo
from srcore.inference.reconstruct.tile import Tile, solve_tile
from srcore.inference.reconstruct.tiling import tiles_of
from srcore.inference.reconstruct.uncertainty import deviations, position_variance, posterior_of
from srcore.inference.register.refinement import refined_area
from srcore.interpret import problem_of
from srcore.jobs import Job
from srcore.model.camera import Model
from srcore.model.imaging import binned
from srcore.model.observations import Observations
from srcore.model.psf import Psf
from srcore.parallel import gathered, in_background
from srcore.results import Measurement, Profile, Result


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
    """The variance is mᵀ Σ m for the averaging mask m, so it respects the correlation between pixels."""
    box = _inside(result, box)
    observations, model = problem_of(burst, result.settings, result.registration)

    def variance(part: Box) -> Array:
        tile, core = _tile_around(observations, model, result, part)
        mask = np.zeros(tile.planes[0].grid.shape, np.float32)
        mask[core.slices] = 1 / box.area
        by_plane = []
        for plane in tile.planes:
            step = len(mask) // plane.grid.shape[0]
            own = Psf(plane.prior.softness).blur(binned(mask, step) * step**2)
            by_plane.append(np.vdot(own, posterior_of(plane).solve(own, None, 40)))
        return tile.mixing**2 @ by_plane

    parts = [part for tile in tiles_of(model, result.grid) if (part := tile & box).area]
    total = np.sum((yield from gathered("Measuring", variance, parts)), axis=0)
    # Only the reference's own pixels fix the exposure, and its position moves the box.
    total += model.registration.values.noise**2 / refined_area(observations.region)
    total *= model.registration.intensity.span**2
    pixels = np.atleast_3d(result.image[box.slices])
    across = (pixels[:, -1] - pixels[:, 0]).mean(0) / box.width
    down = (pixels[-1] - pixels[0]).mean(0) / box.height
    total += position_variance(observations, model, result.grid.zoom) * (across**2 + down**2)
    return Measurement(pixels.mean((0, 1), dtype=float), np.sqrt(total))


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
