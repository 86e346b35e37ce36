"""The whole picture, tile by tile, so that memory does not grow with frames times pixels."""

from __future__ import annotations

import math
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import product
from typing import Literal

import numpy as np

from srcore.geometry import Array, Box, Grid
from srcore.inference.reconstruct.bicubic import enlarge
from srcore.inference.reconstruct.flux import without_undershoot
from srcore.inference.reconstruct.losses import by_loss
from srcore.inference.reconstruct.plane import with_halo
from srcore.inference.reconstruct.shift_add import shift_and_add
from srcore.inference.reconstruct.still_layer import StillLayer
from srcore.inference.reconstruct.tile import solve_tile
from srcore.inference.reconstruct.uncertainty import tile_uncertainty, with_still_layer
from srcore.jobs import Job, TileDone
from srcore.model.camera import Model
from srcore.model.observations import Observations
from srcore.parallel import gathered
from srcore.results import Uncertainty

# A summary of the posterior, a rough mode from a few frames, or a baseline.
Estimate = Literal["mode", "mean", "median", "preview", "shift-add", "bicubic"]

_MOST_SAMPLES = 7_000_000  # in one tile
_TILE_SIDES = (48, 400)
_PREVIEW_FRAMES = 16
_LEAST_TO_HALVE = 160**2  # pixels
_SMALL = 500_000  # pixels: a thorough solve of so few takes seconds at worst


@dataclass(frozen=True, eq=False)
class Assembly:
    """A picture in the input's units. `fallback` is the share of it that shows the reference alone."""

    image: Array
    uncertainty: Uncertainty | None = None
    fallback: float = 0.0


def tiles_of(model: Model, grid: Grid) -> list[Box]:
    """Boxes that fit the cache and cover the grid. They do not depend on the number of threads."""
    per_pixel = len(model.registration.used) / grid.zoom**2
    side = int(np.clip(math.sqrt(_MOST_SAMPLES / per_pixel), *_TILE_SIDES))

    def cuts(length: int) -> list[tuple[int, int]]:
        # Even a small picture uses two cores.
        count = max(math.ceil(length / side), 2 if length == max(grid.shape) > 96 else 1)
        size = 2 * math.ceil(length / count / 2)
        return [(start, min(size, length - start)) for start in range(0, length, size)]

    return [Box(x, y, w, h) for (y, h), (x, w) in product(cuts(grid.shape[0]), cuts(grid.shape[1]))]


def _tile_picture(
    observations: Observations, model: Model, grid: Grid, box: Box, estimate: Estimate, uncertainty: bool
) -> Assembly:
    """One box of the grid, solved with a halo around it."""
    if estimate == "bicubic":
        return Assembly(enlarge(observations.burst, grid.crop(box), model.registration.reference))
    outer = with_halo(model, box, grid.zoom)
    core = box.relative_to(outer).slices
    own = grid.crop(outer)
    tone = model.camera.tone
    errors = None
    fallback = 0.0
    if estimate == "shift-add":
        picture = tone.unscaled(shift_and_add(observations, model, own))
    else:
        quick = estimate == "preview"
        frames = model.registration.some_used(_PREVIEW_FRAMES) if quick else None
        thorough = not quick and math.prod(grid.shape) < _SMALL
        tile = solve_tile(observations, model, own, frames, quick, thorough)
        picture = tone.unscaled(tile.picture if quick else by_loss(tile, estimate, (box.x, box.y)))
        fallback = 0.0 if tile.fallback is None else float(tile.fallback[core].mean())
        errors = tile_uncertainty(observations, model, tile, (box.x, box.y), thorough) if uncertainty else None
    if still := StillLayer.on(observations, model, own):
        picture = still.over(picture, still.picture)
        errors = errors and with_still_layer(errors, still, grid.zoom)
    picture = tone.bounded(without_undershoot(picture, tone.black, grid.zoom))
    return Assembly(picture[core], errors and Uncertainty(errors.sigma[core], errors.measured[core]), fallback)


def assemble(
    observations: Observations, model: Model, grid: Grid, estimate: Estimate, first: Box | None, uncertainty: bool
) -> Job[Assembly]:
    """The picture in the input's units, and its errors if asked. Tiles nearest to `first` come first."""
    boxes = tiles_of(model, grid)
    if first:
        boxes.sort(key=lambda box: math.dist(box.centre, first.centre))
    image = np.zeros(grid.shape + ((3,) if observations.burst.colour else ()), np.float32)
    errors = Uncertainty(np.zeros_like(image), np.zeros(grid.shape, np.float32)) if uncertainty else None

    fallback: dict[Box, float] = {}

    def solve(box: Box) -> None:
        part = _tile_picture(observations, model, grid, box, estimate, uncertainty)
        image[box.slices] = part.image
        fallback[box] = part.fallback * box.area
        if errors and part.uncertainty:
            errors.sigma[box.slices] = part.uncertainty.sigma
            errors.measured[box.slices] = part.uncertainty.measured

    stage = "Finding error bars" if uncertainty else "Reconstructing"
    reported = 0
    with closing(gathered(stage, solve, boxes)) as job:
        for progress in job:
            for n in range(reported, progress.done):
                yield TileDone(stage, n + 1, len(boxes), boxes[n], image[boxes[n].slices])
            reported = progress.done
            yield progress
    yield TileDone(stage, len(boxes), len(boxes), boxes[-1], image[boxes[-1].slices])
    return Assembly(image, errors, math.fsum(fallback.values()) / math.prod(grid.shape))


def box_picture(observations: Observations, model: Model, grid: Grid, box: Box, estimate: Estimate) -> Job[Array]:
    """One small box, in two halves for two cores if the work outweighs a second halo."""
    half = box.width // 4 * 2 if box.area > _LEAST_TO_HALVE else 0
    halves = replace(box, width=half), replace(box, x=box.x + half, width=box.width - half)

    def solve(part: Box) -> Array:
        return _tile_picture(observations, model, grid, part, estimate, False).image

    return np.hstack((yield from gathered("Previewing", solve, [part for part in halves if part.area])))
