"""All the planes of one tile: brightness, then colour where the frames have it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from srcore.geometry import Array, Grid
from srcore.inference.reconstruct.fallback import with_fallback
from srcore.inference.reconstruct.flux import with_flux_restored, with_reference_flux
from srcore.inference.reconstruct.luma import solve_luma, with_clipped_held
from srcore.inference.reconstruct.plane import Plane, tolerance_of
from srcore.inference.reconstruct.solver import most_probable
from srcore.inference.reconstruct.waves import noise_waves
from srcore.model import colour
from srcore.model.camera import Model
from srcore.model.data_term import DataTerm, term_of, terms_of_pairs
from srcore.model.imaging import Samples, binned
from srcore.model.observations import Observations
from srcore.model.priors import Prior, for_chroma
from srcore.model.sampling import chroma_samples, frame_samples
from srcore.model.tone import LINEAR, Tone

_SOFT = 0.5  # pixels of blur, from which edges need more rounds to sharpen
_COARSE_CHROMA = 4  # output pixels per stored pixel of colour, from which colour is solved at half the zoom


@dataclass(frozen=True, eq=False)
class Tile:
    """Solved planes, brightness first, and the matrix that mixes them into the picture's channels.

    `fallback` is the share of each pixel's brightness that comes from the reference alone.
    `quieted` is what was taken from it as noise.
    """

    planes: Sequence[Plane]
    mixing: Array
    fallback: Array | None = None
    quieted: Array | float = 0.0

    def on_full_grid(self, pictures: Sequence[Array]) -> Array:
        """(h, w, planes), from one picture on each plane's own grid."""
        size = self.planes[0].grid.shape[::-1]
        return np.dstack([cv2.resize(picture, size, interpolation=cv2.INTER_CUBIC) for picture in pictures])

    def mixed(self, pictures: Sequence[Array]) -> Array:
        """Grey or RGB, from one picture for each plane."""
        return pictures[0] if len(pictures) == 1 else cv2.transform(self.on_full_grid(pictures), self.mixing)

    @property
    def picture(self) -> Array:
        """Grey or RGB, in scaled intensities."""
        return self.mixed([plane.picture for plane in self.planes])


def solve_tile(
    observations: Observations,
    model: Model,
    grid: Grid,
    frames: list[int] | None = None,
    quick: bool = False,
    thorough: bool = False,
) -> Tile:
    """The posterior mode on a grid, from some frames or all. A `quick` one takes fewer rounds."""
    is_soft = model.registration.psf_sigma > _SOFT
    luma = solve_luma(observations, model, grid, frames, (1, 1) if quick else (2, 5 if is_soft else 2), thorough)
    if model.bayer:
        return _mosaic_tile(observations, model, luma)
    mind_waves = thorough or model.registration.is_periodic
    quieted: Array | float = 0.0
    if not luma.prior.is_gaussian:
        if mind_waves:
            quieted = noise_waves(luma)
            luma = replace(luma, unknown=luma.unknown - quieted)
        luma = with_reference_flux(model, with_flux_restored(luma))
    luma, fallback = with_fallback(observations, model, with_clipped_held(luma), mind_waves)
    if not observations.burst.colour:
        return Tile([luma], np.eye(1), fallback, quieted)
    step = 2 if model.registration.zoom * model.metadata.chroma_step >= _COARSE_CHROMA else 1
    coarse = grid.coarser(step)
    prior = for_chroma(model.prior_on(coarse), binned(luma.picture, step))
    pairs = [chroma_samples(observations, model, samples, coarse) for samples in luma.samples]
    chroma = [
        _solved(model, coarse, prior, [pair[n] for pair in pairs], 1 if quick else 2, data=data)
        for n, data in enumerate(terms_of_pairs(coarse.shape, pairs, prior.softness))
    ]
    return Tile([luma, *chroma], colour.FROM_YCC, fallback, quieted)


def _solved(
    model: Model,
    grid: Grid,
    prior: Prior,
    found: list[Samples],
    rounds: int,
    start: Array | None = None,
    tone: Tone = LINEAR,
    data: DataTerm | None = None,
) -> Plane:
    data = data or term_of(grid.shape, found, prior.softness)
    start = data.average(1) if start is None else start
    return Plane(grid, prior, found, data, most_probable(data, prior, start, rounds, tolerance_of(model), tone), tone)


def _mosaic_tile(observations: Observations, model: Model, green: Plane) -> Tile:
    """Red and blue as differences from green, and then green again from the samples of all three."""
    grid = green.grid
    bayer = model.bayer or ""
    everything = []
    for trusted in green.samples:
        samples = frame_samples(observations, model, trusted.frame, grid, mosaic_colours="RGB")
        assert samples
        # A red or blue sample counts as much as its green neighbours do.
        nearby = 2 * cv2.GaussianBlur(trusted.weight, (3, 3), 0)
        everything.append(replace(samples, weight=nearby * (samples.weight > 0)))
    tone = green.tone
    coded = [tone.encode(samples.value) for samples in everything]
    differences: list[Plane] = []
    for _ in range(2):
        blurred = green.blurred()
        prior = for_chroma(green.prior, green.picture)
        rest = [
            replace(
                s,
                value=np.nan_to_num(value - tone.encode(blurred.predict(s))),
                weight=s.weight * tone.slope(value) ** 2,
            )
            for s, value in zip(everything, coded, strict=True)
        ]
        differences = [
            _solved(
                model, grid, prior, [replace(s, weight=s.weight * colour.sites(bayer, name, s.box)) for s in rest], 2
            )
            for name in "RB"
        ]
        greened = coded
        for name, plane in zip("RB", differences, strict=True):
            tint = plane.blurred()
            greened = [
                value - np.nan_to_num(tint.predict(s)) * colour.sites(bayer, name, s.box)
                for s, value in zip(everything, greened, strict=True)
            ]
        found = [replace(s, value=tone.decode(value)) for s, value in zip(everything, greened, strict=True)]
        green = _solved(model, grid, green.prior, found, 2, green.unknown, tone)
    return Tile([green, *differences], colour.FROM_GREEN_DIFFERENCES)
