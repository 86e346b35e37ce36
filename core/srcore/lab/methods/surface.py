"""Szeliski's surface interpolation: scattered samples in, the filled picture and its variance out."""

from __future__ import annotations

import cv2
import numpy as np

from srcore.geometry import Array, Box, Grid
from srcore.inference.reconstruct.plane import Plane
from srcore.inference.reconstruct.solver import Posterior
from srcore.inference.reconstruct.uncertainty import deviations
from srcore.jobs import Job
from srcore.model.data_term import StencilTerm
from srcore.model.imaging import Samples
from srcore.model.priors import Membrane
from srcore.model.psf import Psf
from srcore.parallel import gathered, in_background

MARGIN = 4


def membrane_plane(picture: Array, known: Array, noise: float, slope_variance: float) -> Plane:
    """The problem on a grid with a margin: each known pixel is a sample without blur."""
    whole = Box.of(picture.shape)
    y, x = np.indices(whole.shape, np.float32) + MARGIN
    samples = Samples(0, whole, x, y, picture.astype(np.float32), (known / noise**2).astype(np.float32), Psf(0))
    data = StencilTerm(whole.grown(MARGIN).shape, [samples])
    return Plane(Grid(np.eye(3), data.shape), Membrane(slope_variance), [samples], data, data.average(1))


def interpolate(
    picture: Array, known: Array, noise: float, slope_variance: float, draws: int = 24
) -> Job[tuple[Array, Array]]:
    """The posterior mean and variance of every pixel."""
    plane = membrane_plane(picture, known, noise, slope_variance)
    core = (slice(MARGIN, -MARGIN),) * 2
    posterior = Posterior(plane.data, plane.prior.irls_precision(plane.unknown))
    mean = yield from in_background(
        "Filling", lambda: posterior.solve(plane.data.target(), plane.unknown, 300, noise / 1000)
    )

    def squared(seed: int) -> Array:
        return deviations(plane, 1, np.random.default_rng(seed), 120)[0][core] ** 2

    return mean[core], np.mean((yield from gathered("Finding the variance", squared, range(draws))), axis=0)


def typical_slope_variance(picture: Array, known: Array) -> float:
    """From how far known pixels lie from the smoothed picture of the known pixels around them."""
    weight = known.astype(np.float32)
    reach = 1 / np.sqrt(known.mean())
    total, count = (cv2.GaussianBlur(part, (0, 0), reach) for part in (picture * weight, weight))
    return float(np.mean((picture - total / (count + 1e-12))[known] ** 2)) * 2 / (1 + np.log(reach) / 2) + 1e-12
