"""Error bars: draws from a Gaussian posterior, by perturbing and solving again, and the doubts of the camera."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from srcore.geometry import Array
from srcore.inference.reconstruct.doubts import Doubts, detail_variance, lost_again, sized
from srcore.inference.reconstruct.plane import Plane
from srcore.inference.reconstruct.still_layer import StillLayer
from srcore.inference.reconstruct.tile import Tile
from srcore.model.camera import Model
from srcore.model.observations import Observations
from srcore.model.psf import Psf
from srcore.parallel import checkpoint
from srcore.results import Uncertainty

_DRAWS = 2
_ITERATIONS = 10
_POOLING = 3.0  # pixels over which one draw's squares are averaged
_RIPPLE = 1.2  # over one frame's Nyquist frequency


def data_noise(plane: Plane, count: int, rng: np.random.Generator) -> Array:
    """`count` draws of Wᵀ √D n, whose covariance is Σ Wᵀ D W, from one pass over the samples."""
    sums: dict[Psf, Array] = {}
    for samples in plane.samples:
        checkpoint()
        psf = samples.psf.widened(plane.prior.softness)
        if psf not in sums:
            sums[psf] = np.zeros((count, *plane.grid.shape), np.float32)
        noise = rng.standard_normal((count, *samples.weight.shape), np.float32) * np.sqrt(samples.weight)
        for draw, layer in zip(noise, sums[psf], strict=True):
            samples.scatter(draw, layer)
    total = np.zeros((count, *plane.grid.shape), np.float32)
    for psf, layers in sums.items():
        total += [psf.adjoint(layer) for layer in layers]
    return total * plane.tone.slope(plane.unknown)


def deviations(plane: Plane, count: int, rng: np.random.Generator, iterations: int, fill: float = 1.0) -> Array:
    """(count, h, w): draws of the picture minus its mean, with so many times the variance of what the prior fills in.

    They are not softened as the picture is, since the truth may be sharper than the prior prefers.
    """
    posterior = plane.posterior
    targets = (noise + math.sqrt(fill) * posterior.precision.noise(rng) for noise in data_noise(plane, count, rng))
    return np.array([posterior.solve(target, None, iterations) for target in targets])


def error_terms(observations: Observations, model: Model, tile: Tile, seed: Sequence[int]) -> list[dict[str, Array]]:
    """For each plane, the variance that each cause gives its pixels, before `doubts.SIZES`."""
    rng = np.random.default_rng(seed)

    def spread(draws: Array) -> Array:
        return cv2.GaussianBlur(np.mean(draws**2, axis=0), (0, 0), _POOLING / math.sqrt(len(draws)))

    def own_terms(plane: Plane, draws: int) -> dict[str, Array]:
        if plane.prior.is_gaussian:
            return {"posterior": spread(deviations(plane, 2 * draws, rng, _ITERATIONS))}
        fills = [plane.posterior.solve(plane.posterior.precision.noise(rng), None, _ITERATIONS) for _ in range(draws)]
        return {"noise": spread(deviations(plane, draws, rng, _ITERATIONS, 0)), "prior": spread(np.array(fills))}

    luma, *others = tile.planes
    luma = replace(luma, unknown=luma.unknown + tile.quieted)  # Faint texture may have gone with it.
    terms = [own_terms(luma, _DRAWS) | Doubts.of(observations, model, luma).variances()]
    for plane in others:
        own = own_terms(plane, 1)
        if "prior" in own:
            own["colour's prior"] = own.pop("prior")
        terms.append(own | {"unseen colour": spread(lost_again(plane)[None])})
    return terms


def tile_uncertainty(
    observations: Observations, model: Model, tile: Tile, seed: Sequence[int], thorough: bool = True
) -> Uncertainty:
    """On the tile's whole grid, in the input's units."""
    luma = tile.planes[0]
    rough = replace(tile, planes=[replace(plane, is_rough=not thorough) for plane in tile.planes])
    variances = [sized(terms) for terms in error_terms(observations, model, rough, seed)]
    measured = _measured_share(luma)  # A stand-in has no aliasing, and would overstate it.
    if tile.fallback is not None:
        variances[0] += tile.fallback * (detail_variance(luma.picture, luma.grid.zoom) + model.camera.noise.sigma**2)
        measured *= 1 - tile.fallback
    if len(variances) > 1:
        variances = [cv2.transform(np.maximum(tile.on_full_grid(variances), 0), tile.mixing**2)]
    return Uncertainty(np.sqrt(np.abs(variances[0])) * np.float32(model.registration.intensity.span), measured)


def with_still_layer(errors: Uncertainty, still: StillLayer, zoom: float) -> Uncertainty:
    """Where something fixed in the frame is shown, its own errors."""
    sigma = np.sqrt(detail_variance(still.picture, zoom).T + still.sigma.T**2).T
    return Uncertainty(still.over(errors.sigma, sigma), errors.measured * (1 - still.share))


def _measured_share(plane: Plane) -> Array:
    """How much of a ripple just too fine for one frame would survive being photographed and solved for."""
    zoom = plane.grid.zoom
    down, across = (np.cos(min(_RIPPLE * np.pi / zoom, np.pi) * np.arange(side)) for side in plane.grid.shape)
    ripple = np.add.outer(down, across).astype(np.float32)
    found = plane.posterior.solve(plane.posterior.data.apply(ripple), None, 8)
    kept, given = (cv2.GaussianBlur(ripple * other, (0, 0), zoom) for other in (found, ripple))
    return (kept / given).clip(0, 1) * np.float32(zoom > _RIPPLE)
