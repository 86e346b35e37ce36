"""All the planes of one tile: brightness, then colour where the frames have it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from srcore.geometry import Array, Grid
from srcore.inference.reconstruct.luma import solve_brightness
from srcore.inference.reconstruct.plane import Plane, tolerance_of
from srcore.inference.reconstruct.reference import as_the_reference_saw_it
from srcore.inference.reconstruct.solver import most_probable
from srcore.model import colour
from srcore.model.footage import Footage
from srcore.model.imaging import DataTerm, Samples, binned
from srcore.model.priors import Prior, for_chroma, prior_on
from srcore.parallel import checkpoint


@dataclass(frozen=True, eq=False)
class Tile:
    """Solved planes, brightness first, and the matrix that mixes them into the picture's channels."""

    planes: Sequence[Plane]
    mixing: Array

    def on_full_grid(self, pictures: Sequence[Array]) -> Array:
        """(h, w, planes), from one picture on each plane's own grid."""
        size = self.planes[0].grid.shape[::-1]
        return np.dstack([cv2.resize(picture, size, interpolation=cv2.INTER_CUBIC) for picture in pictures])

    def mixed(self, pictures: Sequence[Array]) -> Array:
        return pictures[0] if len(pictures) == 1 else cv2.transform(self.on_full_grid(pictures), self.mixing)

    @property
    def picture(self) -> Array:
        """Grey or RGB, in scaled intensities."""
        return self.mixed([plane.picture for plane in self.planes])


def solve_tile(footage: Footage, grid: Grid, frames: list[int] | None = None, quick: bool = False) -> Tile:
    luma = solve_brightness(footage, grid, frames, (1, 1) if quick else (2, 2))
    if footage.burst.metadata.bayer:
        return _mosaic_tile(footage, luma)
    if not footage.burst.colour:
        return Tile([as_the_reference_saw_it(footage, luma)], np.eye(1))
    step = 2 if footage.settings.zoom * footage.burst.metadata.chroma_step >= 4 else 1
    coarse = grid.coarser(step)
    prior = for_chroma(prior_on(coarse, footage.settings, footage.registration), binned(luma.picture, step))
    pairs = [footage.chroma(samples, coarse) for samples in luma.samples]
    chroma = [_solved(footage, coarse, prior, [pair[n] for pair in pairs], 1 if quick else 2) for n in (0, 1)]
    return Tile([as_the_reference_saw_it(footage, plane) for plane in (luma, *chroma)], colour.FROM_YCC)


def _solved(
    footage: Footage, grid: Grid, prior: Prior, found: list[Samples], rounds: int, start: Array | None = None
) -> Plane:
    data = DataTerm(grid.shape, softness=prior.softness)
    for samples in found:
        checkpoint()
        data.add(samples)
    start = data.average(1) if start is None else start
    return Plane(grid, prior, found, data, most_probable(data, prior, start, rounds, tolerance_of(footage)))


def _mosaic_tile(footage: Footage, green: Plane) -> Tile:
    """Red and blue as differences from green, and then green again from the samples of all three."""
    grid, bayer = green.grid, footage.burst.metadata.bayer or ""
    everything = []
    for trusted in green.samples:
        samples = footage.samples(trusted.frame, grid, mosaic_colours="RGB")
        assert samples
        # A red or blue sample counts as much as its green neighbours do.
        nearby = 2 * cv2.GaussianBlur(trusted.weight, (3, 3), 0)
        everything.append(replace(samples, weight=nearby * (samples.weight > 0)))
    differences: list[Plane] = []
    for _ in range(2):
        blurred, prior = green.blurred(), for_chroma(green.prior, green.picture)
        rest = [replace(s, value=np.nan_to_num(s.value - blurred.predict(s))) for s in everything]
        differences = [
            _solved(
                footage, grid, prior, [replace(s, weight=s.weight * colour.sites(bayer, name, s.box)) for s in rest], 2
            )
            for name in "RB"
        ]
        greened = everything
        for name, plane in zip("RB", differences, strict=True):
            tint = plane.blurred()
            greened = [
                replace(s, value=s.value - np.nan_to_num(tint.predict(s)) * colour.sites(bayer, name, s.box))
                for s in greened
            ]
        green = _solved(footage, grid, green.prior, greened, 2, green.unknown)
    return Tile([green, *differences], colour.FROM_GREEN_DIFFERENCES)
