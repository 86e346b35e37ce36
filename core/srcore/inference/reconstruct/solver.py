"""The one solver: (Σ Wᵀ D W + Z⁻¹) x = Σ Wᵀ D y, by preconditioned conjugate gradients."""

from __future__ import annotations

import cv2
import numpy as np

from srcore.geometry import Array
from srcore.model.imaging import DataTerm
from srcore.model.precision import Precision, filtered, frequencies
from srcore.model.priors import Prior
from srcore.parallel import checkpoint


class Posterior:
    """The Gaussian posterior of a picture: equations (11) and (12) of Tipping & Bishop."""

    def __init__(self, data: DataTerm, precision: Precision) -> None:
        self.data, self.precision = data, precision
        self._inverse_spectrum = 1 / (data_spectrum(data) + precision.spectrum + np.float32(1e-12))

    def apply(self, picture: Array) -> Array:
        """Σ⁻¹ times a picture."""
        product = self.precision.apply(picture)
        product += self.data.apply(picture)
        return product

    def solve(
        self, target: Array, start: Array | None, iterations: int, tolerance: float = 0.0, reduction: float = 0.0
    ) -> Array:
        """Σ times `target`.

        It stops once a step's RMS is under `tolerance`, or its gain is under `reduction` times all so far.
        """
        picture = np.zeros_like(target) if start is None else start.copy()
        residual = target.copy() if start is None else target - self.apply(picture)
        direction, previous, gained = None, 1.0, 0.0
        for _ in range(iterations):
            checkpoint()
            proposal = filtered(residual, self._inverse_spectrum)
            progress = _dot(residual, proposal)
            if not progress > 0:
                break
            direction = proposal if direction is None else cv2.scaleAdd(direction, progress / previous, proposal)
            image = self.apply(direction)
            if not (curvature := _dot(direction, image)) > 0:
                break
            length, previous = progress / curvature, progress
            cv2.scaleAdd(direction, length, picture, picture)
            gained += length * progress
            if (
                length * progress < reduction * gained
                or length**2 * _dot(direction, direction) < tolerance**2 * picture.size
            ):
                break
            cv2.scaleAdd(image, -length, residual, residual)
        return picture


def _dot(first: Array, second: Array) -> float:
    return float(np.vdot(first, second))


def data_spectrum(data: DataTerm) -> Array:
    """What Σ Wᵀ D W would be if the samples were spread evenly."""
    total = np.zeros(data.shape, np.float32)
    for psf, density in data.mean_densities.items():
        down, across = (np.maximum(psf.transfer(frequencies(side)) ** 2, 1e-9) for side in data.shape)
        total += np.outer((density * down).astype(np.float32), across.astype(np.float32))
    return total


def most_probable(data: DataTerm, prior: Prior, start: Array, rounds: int, tolerance: float = 0.0) -> Array:
    """The posterior mode, by refitting the prior's Gaussian to the picture between short solves."""
    target, picture = data.target(), start
    if prior.is_gaussian:
        return Posterior(data, prior.near(start)).solve(target, start, 15 * rounds, tolerance / 10)
    for _ in range(rounds):
        before, picture = picture, Posterior(data, prior.near(picture)).solve(target, picture, 12, tolerance, 0.03)
        if cv2.norm(picture, before) ** 2 < (2 * tolerance) ** 2 * picture.size:
            break
    return picture
