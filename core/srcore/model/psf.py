"""The point spread function, as a short separable filter on the output grid."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import lru_cache

import cv2
import numpy as np

from srcore.geometry import Array


@dataclass(frozen=True)
class Psf:
    """A Gaussian convolved with a square pixel. Lengths are in pixels of the grid that it acts on.

    sigma  the standard deviation of the whole, per axis: γ/√2
    box    the side of the square; it shrinks if `sigma` leaves no room for it
    """

    sigma: float
    box: float = 0.0

    def scaled(self, factor: float) -> Psf:
        return Psf(self.sigma * factor, self.box * factor)

    def widened(self, sigma: float) -> Psf:
        """This blur followed by a Gaussian."""
        return replace(self, sigma=math.hypot(self.sigma, sigma), box=self._side)

    @property
    def _side(self) -> float:
        return min(self.box, self.sigma * math.sqrt(12))

    def transfer(self, frequency: Array) -> Array:
        """The gain along one axis, at frequencies in radians per pixel."""
        gaussian_variance = self.sigma**2 - self._side**2 / 12
        return np.exp(-gaussian_variance * frequency**2 / 2) * np.sinc(frequency * self._side / (2 * np.pi))

    def blur(self, image: Array) -> Array:
        return _filtered(image, _taps(self, False)) if self.sigma else image

    def spline_coefficients(self, image: Array) -> Array:
        """H: coefficients whose quadratic B-spline is the blurred image. H is its own adjoint."""
        return _filtered(image, _taps(self, True))


def _filtered(image: Array, taps: Array) -> Array:
    return cv2.sepFilter2D(image, -1, taps, taps, borderType=cv2.BORDER_REFLECT)


@lru_cache(256)
def _taps(psf: Psf, for_spline: bool) -> Array:
    """The filter nearest to the transfer function over that of the spline.

    A sampled Gaussian would be wrong whenever the spline alone blurs about as much as the PSF.
    """
    radius = max(math.ceil(3 * psf.sigma), 4 if psf.sigma < 0.7 else 3)
    frequency = np.linspace(0, np.pi, 8 * radius)
    spline, image = (np.sinc(f / (2 * np.pi)) for f in (frequency, 2 * np.pi - frequency))
    wanted = psf.transfer(frequency) * (spline**3 / (spline**6 + image**6) if for_spline else 1)
    basis = 2 * np.cos(np.outer(frequency, np.arange(1, radius + 1))) - 2
    emphasis = 1 / (0.5 + frequency) ** 2  # pictures have most of their power at low frequencies
    side = np.linalg.lstsq(basis * emphasis[:, None], (wanted - 1) * emphasis)[0]
    return np.concatenate([side[::-1], [1 - 2 * side.sum()], side]).astype(np.float32)
