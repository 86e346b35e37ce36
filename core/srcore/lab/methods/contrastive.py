"""Learning a pairwise MRF's potential from sharp pictures, by contrastive divergence."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from srcore.errors import InputError
from srcore.geometry import Array
from srcore.jobs import Job, Progress
from srcore.model.mixture import ScaleMixture

WIDTHS = (0.1, 0.3, 0.9, 2.7, 8.1)  # in units of the pictures' RMS difference between neighbours
_SIDE, _BATCH, _SWEEPS = 24, 24, 6


def differences(patches: Array) -> Array:
    """Between neighbours, down and across, as one vector."""
    return np.concatenate([np.diff(patches, axis=axis).ravel() for axis in (-2, -1)])


def gibbs_sweep(patches: Array, potential: ScaleMixture, rng: np.random.Generator) -> None:
    """Draw each bond's width, then each inner pixel given its neighbours, in place."""
    precisions = np.array([width**-2 for _, width in potential.components])

    def bonds(axis: int) -> Array:
        below = potential.responsibilities(np.diff(patches, axis=axis)).cumsum(0)[:-1]
        return precisions[(rng.random(below.shape[1:]) > below).sum(0)]

    down, across = bonds(1)[:, :, 1:-1], bonds(2)[:, 1:-1]
    weights = down[:, :-1], down[:, 1:], across[:, :, :-1], across[:, :, 1:]
    neighbours = patches[:, :-2, 1:-1], patches[:, 2:, 1:-1], patches[:, 1:-1, :-2], patches[:, 1:-1, 2:]
    inner = patches[:, 1:-1, 1:-1]
    total = sum(weights)
    for colour in (0, 1):
        mean = sum(weight * value for weight, value in zip(weights, neighbours, strict=True)) / total
        drawn = mean + rng.standard_normal(inner.shape) / np.sqrt(total)
        np.copyto(inner, drawn, where=np.indices(inner.shape[1:]).sum(0) % 2 == colour)


def in_slope_units(picture: Array) -> Array:
    """The picture over its RMS difference between neighbours."""
    if min(picture.shape) < _SIDE or not (slope := differences(picture.astype(float)).std()):
        raise InputError(f"a picture to learn from must show something, and be {_SIDE} pixels or more on each side")
    return picture / slope


def learn_potential(pictures: Sequence[Array], steps: int = 120, seed: int = 0) -> Job[ScaleMixture]:
    """`pictures` are in units of their slope. Shares rise where the data use a width more than the model does."""
    rng = np.random.default_rng(seed)
    logits = np.zeros(len(WIDTHS))

    def potential() -> ScaleMixture:
        return ScaleMixture(tuple(zip((np.exp(logits) / np.exp(logits).sum()).tolist(), WIDTHS, strict=True)))

    def patch() -> Array:
        picture = pictures[int(rng.integers(len(pictures)))]
        y, x = (rng.integers(side - _SIDE + 1) for side in picture.shape)
        return picture[y : y + _SIDE, x : x + _SIDE]

    for step in range(steps):
        yield Progress("Learning the prior", step, steps)
        now = potential()
        patches = np.array([patch() for _ in range(_BATCH)], float)
        in_data = now.responsibilities(differences(patches)).mean(1)
        for _ in range(_SWEEPS):
            gibbs_sweep(patches, now, rng)
        in_model = now.responsibilities(differences(patches)).mean(1)
        logits += 2 * (1 - step / steps) * (in_data - in_model) / (in_data + in_model + 1e-3)
    return potential()
