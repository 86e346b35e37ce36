"""The estimate that a loss calls for: the posterior's mode, its mean or its median."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from srcore.geometry import Array
from srcore.inference.reconstruct.plane import Plane
from srcore.inference.reconstruct.solver import Posterior
from srcore.inference.reconstruct.tile import Tile
from srcore.inference.reconstruct.uncertainty import data_noise

_WARM_UP, _DRAWS = 4, 20


def summarise(draws: Array, loss: str) -> Array:
    """The mean minimises the expected squared error, and the median the absolute one."""
    return np.mean(draws, axis=0) if loss == "mean" else np.median(draws, axis=0)


def by_loss(tile: Tile, loss: str, seed: Sequence[int]) -> Array:
    """Under a Gaussian prior the three are one picture. Colour always takes the mode."""
    luma, *others = tile.planes
    if loss == "mode" or luma.prior.is_gaussian:
        return tile.picture
    draws = _chain(luma, np.random.default_rng(seed))
    return tile.mixed([summarise(draws, loss), *(plane.picture for plane in others)])


def _chain(plane: Plane, rng: np.random.Generator) -> Array:
    """Alternate the prior's local scales, given the picture, with a draw of the picture, given them.

    Each draw comes with its mirror image about the conditional mean, which cancels most of the noise.
    """
    data = plane.linear_data
    target = data.target()
    draw = plane.unknown
    mean = plane.unknown
    draws = []
    for noise in data_noise(plane, _WARM_UP + _DRAWS, rng):
        posterior = Posterior(data, plane.prior.conditional_precision(draw))
        mean = posterior.solve(target, mean, 8)
        deviation = posterior.solve(noise + posterior.precision.noise(rng), None, 8)
        draw = mean + deviation
        draws += [plane.softened(draw), plane.softened(mean - deviation)]
    return np.array(draws[2 * _WARM_UP :])
