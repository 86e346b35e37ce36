"""The whole picture, tile by tile, so that memory does not grow with frames times pixels."""

from __future__ import annotations

import math
from itertools import product

import numpy as np

from srcore.geometry import Array, Box, Grid
from srcore.inference.colour_tile import solve_tile
from srcore.inference.tile import with_halo
from srcore.jobs import Job, TileDone
from srcore.model.footage import Footage
from srcore.parallel import in_parallel
from srcore.results import Uncertainty
from srcore.tune import T

_MOST_SAMPLES = 4_000_000


def tiles_of(footage: Footage, grid: Grid) -> list[Box]:
    """Boxes that fit the cache and cover the grid. They do not depend on the number of threads."""
    per_pixel = len(footage.registration.used) / grid.zoom**2
    side = int(np.clip(math.sqrt(_MOST_SAMPLES / per_pixel), 48, T("tile", 288)))

    def cuts(length: int) -> list[tuple[int, int]]:
        size = 2 * math.ceil(length / math.ceil(length / side) / 2)
        return [(start, min(size, length - start)) for start in range(0, length, size)]

    return [Box(x, y, w, h) for (y, h), (x, w) in product(cuts(grid.shape[0]), cuts(grid.shape[1]))]


def in_input_units(footage: Footage, scaled: Array) -> Array:
    """Held within what the sensor could have recorded, where that is known."""
    intensity, white = footage.registration.intensity, footage.burst.metadata.white
    picture = scaled * np.float32(intensity.span) + np.float32(intensity.centre)
    lowest = min(intensity.centre - intensity.span / 2, 0)  # Subtracting a dark frame leaves values under 0.
    return picture if white is None else picture.clip(-np.inf if lowest < -1e-3 else 0, white)


def assemble(
    footage: Footage, grid: Grid, first: Box | None, uncertainty: bool
) -> Job[tuple[Array, Uncertainty | None]]:
    """Tiles nearest to `first` come first."""
    from srcore.inference.uncertainty import tile_uncertainty

    boxes = tiles_of(footage, grid)
    if first:
        boxes.sort(key=lambda box: math.dist(box.centre, first.centre))
    image = np.zeros(grid.shape + ((3,) if footage.burst.colour else ()), np.float32)
    errors = Uncertainty(np.zeros_like(image), np.zeros(grid.shape, np.float32)) if uncertainty else None

    def solve(box: Box) -> Box:
        outer = with_halo(footage, box, grid.zoom)
        tile, core = solve_tile(footage, grid.crop(outer)), box.relative_to(outer).slices
        image[box.slices] = in_input_units(footage, tile.picture[core])
        if errors:
            part = tile_uncertainty(footage, tile, seed=(box.x, box.y))
            errors.sigma[box.slices], errors.measured[box.slices] = part.sigma[core], part.measured[core]
        return box

    stage = "Reconstructing with error bars" if uncertainty else "Reconstructing"
    for done, box in enumerate(in_parallel(solve, boxes)):
        yield TileDone(stage, done + 1, len(boxes), box, image)
    return image, errors
