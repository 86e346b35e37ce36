"""The whole picture, tile by tile, so that memory does not grow with frames times pixels."""

from __future__ import annotations

import math
from contextlib import closing
from dataclasses import replace
from itertools import product

import numpy as np

from srcore.geometry import Array, Box, Grid
from srcore.inference.reconstruct.bicubic import enlarge
from srcore.inference.reconstruct.losses import by_loss
from srcore.inference.reconstruct.plane import with_halo
from srcore.inference.reconstruct.shift_add import shift_and_add
from srcore.inference.reconstruct.tile import solve_tile
from srcore.inference.reconstruct.uncertainty import tile_uncertainty
from srcore.jobs import Job, TileDone
from srcore.model.footage import Footage
from srcore.parallel import gathered
from srcore.results import Uncertainty

_MOST_SAMPLES = 4_000_000
_PREVIEW_FRAMES = 16


def tiles_of(footage: Footage, grid: Grid) -> list[Box]:
    """Boxes that fit the cache and cover the grid. They do not depend on the number of threads."""
    per_pixel = len(footage.registration.used) / grid.zoom**2
    side = int(np.clip(math.sqrt(_MOST_SAMPLES / per_pixel), 48, 400))

    def cuts(length: int) -> list[tuple[int, int]]:
        # Even a small picture uses two cores.
        count = max(math.ceil(length / side), 2 if length == max(grid.shape) > 96 else 1)
        size = 2 * math.ceil(length / count / 2)
        return [(start, min(size, length - start)) for start in range(0, length, size)]

    return [Box(x, y, w, h) for (y, h), (x, w) in product(cuts(grid.shape[0]), cuts(grid.shape[1]))]


def in_input_units(footage: Footage, scaled: Array) -> Array:
    """Held within what the sensor could have recorded, where that is known."""
    intensity, white = footage.registration.intensity, footage.burst.metadata.white
    picture = scaled * np.float32(intensity.span) + np.float32(intensity.centre)
    lowest = min(intensity.centre - intensity.span / 2, 0)  # Subtracting a dark frame leaves values under 0.
    return picture if white is None else picture.clip(-np.inf if lowest < -1e-3 else 0, white)


def _solve(footage: Footage, grid: Grid, box: Box, uncertainty: bool, quick: bool) -> tuple[Array, Uncertainty | None]:
    """One box of the grid, solved with a halo around it."""
    settings, registration = footage.settings, footage.registration
    if settings.method == "bicubic":
        return enlarge(footage.burst, grid.crop(box), registration.reference), None
    outer = with_halo(footage, box, grid.zoom)
    core = box.relative_to(outer).slices
    if settings.method == "shift-add":
        return in_input_units(footage, shift_and_add(footage, grid.crop(outer))[core]), None
    frames = registration.some_used(_PREVIEW_FRAMES) if quick else None
    tile, seed = solve_tile(footage, grid.crop(outer), frames, quick), (box.x, box.y)
    picture = in_input_units(footage, (tile.picture if quick else by_loss(tile, settings.loss, seed))[core])
    if not uncertainty:
        return picture, None
    errors = tile_uncertainty(footage, tile, seed)
    return picture, Uncertainty(errors.sigma[core], errors.measured[core])


def assemble(
    footage: Footage, grid: Grid, first: Box | None, uncertainty: bool
) -> Job[tuple[Array, Uncertainty | None]]:
    """Tiles nearest to `first` come first."""
    boxes = tiles_of(footage, grid)
    if first:
        boxes.sort(key=lambda box: math.dist(box.centre, first.centre))
    image = np.zeros(grid.shape + ((3,) if footage.burst.colour else ()), np.float32)
    errors = Uncertainty(np.zeros_like(image), np.zeros(grid.shape, np.float32)) if uncertainty else None

    def solve(box: Box) -> None:
        image[box.slices], part = _solve(footage, grid, box, uncertainty, quick=False)
        if errors and part:
            errors.sigma[box.slices], errors.measured[box.slices] = part.sigma, part.measured

    stage, reported = "Finding error bars" if uncertainty else "Reconstructing", 0
    with closing(gathered(stage, solve, boxes)) as job:
        for progress in job:
            yield from (
                TileDone(stage, n + 1, len(boxes), boxes[n], image[boxes[n].slices])
                for n in range(reported, progress.done)
            )
            reported = progress.done
            yield progress
    yield TileDone(stage, len(boxes), len(boxes), boxes[-1], image[boxes[-1].slices])
    return image, errors


def tile_picture(footage: Footage, grid: Grid, box: Box) -> Job[Array]:
    """A rough picture of one box, in two halves for two cores."""
    half = box.width // 4 * 2
    parts = [
        part for part in (replace(box, width=half), replace(box, x=box.x + half, width=box.width - half)) if part.area
    ]
    return np.hstack(
        (yield from gathered("Previewing", lambda part: _solve(footage, grid, part, False, True)[0], parts))
    )
