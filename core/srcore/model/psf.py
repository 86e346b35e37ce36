"""The point spread function on some grid: a short separable filter, then optionally a kernel of any shape."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import cv2
import numpy as np
from scipy import fft

from srcore.geometry import Array, Shape
from srcore.model import _psf
from srcore.model.precision import frequencies


@dataclass(frozen=True, eq=False)
class Kernel:
    """A pixel sees Σ taps[d] · picture[pixel + d], with d = 0 in the middle of the odd, square `taps`.

    Beyond its border the picture is mirrored.
    """

    taps: Array

    @property
    def radius(self) -> int:
        """In pixels."""
        return len(self.taps) // 2

    @cached_property
    def _sparse(self) -> tuple[Array, Array, Array]:
        rows, columns = np.nonzero(self.taps)
        spare = (0, -len(rows) % 4)
        return np.pad(rows, spare), np.pad(columns, spare), np.pad(self.taps[rows, columns].astype(np.float32), spare)

    def forward(self, picture: Array) -> Array:
        """The blurred picture."""
        out = np.zeros_like(picture)
        _psf.add_correlation(out, _padded(picture, self.radius, cv2.BORDER_REFLECT), *self._sparse)
        return out

    def adjoint(self, blurred: Array) -> Array:
        """The transpose of `forward`."""
        radius = self.radius
        rows, columns, weights = self._sparse
        out = np.zeros([side + 2 * radius for side in blurred.shape], np.float32)
        padded = _padded(blurred, 2 * radius, cv2.BORDER_CONSTANT)
        _psf.add_correlation(out, padded, 2 * radius - rows, 2 * radius - columns, weights)
        return _psf.folded(out, *(_mirrored(side, radius) for side in blurred.shape), *blurred.shape)

    @cached_property
    def _autocorrelation(self) -> Array:
        side = 2 * len(self.taps) - 1
        return np.fft.fftshift(np.fft.irfft2(np.abs(np.fft.rfft2(self.taps, (side, side))) ** 2, (side, side)))

    def power(self, shape: Shape) -> Array:
        """The squared gain at the DCT's frequencies, as the mean over the four signs that each stands for."""
        lags = np.arange(-2 * self.radius, 2 * self.radius + 1)
        down, across = (np.cos(np.outer(frequencies(side), lags)).astype(np.float32) for side in shape)
        return np.maximum(down @ self._autocorrelation.astype(np.float32) @ across.T, 0)

    def fourier_power(self, down: Array, across: Array) -> Array:
        """The squared gain at each pair of frequencies, in radians per pixel."""
        lags = np.arange(len(self.taps), dtype=np.float32)
        rows, columns = (np.exp(1j * np.outer(along.astype(np.float32), lags)) for along in (down, across))
        return np.abs(rows @ self.taps.astype(np.complex64) @ columns.T) ** 2


def _padded(picture: Array, margin: int, border: int) -> Array:
    return cv2.copyMakeBorder(picture, margin, margin, margin, margin, border)


@lru_cache(256)
def _mirrored(length: int, margin: int) -> Array:
    return np.pad(np.arange(length), margin, "symmetric")


@dataclass(frozen=True)
class Psf:
    """A Gaussian convolved with a square pixel, and with a kernel. Lengths are in pixels of the grid.

    sigma   the standard deviation of the first two together, per axis: γ/√2
    box     the side of the square; it shrinks if `sigma` leaves no room for it
    kernel  defocus, shake or whatever else is not separable
    """

    sigma: float
    box: float = 0.0
    kernel: Kernel | None = None

    def scaled(self, factor: float) -> Psf:
        """The separable part, on a grid that is `factor` times finer."""
        return Psf(self.sigma * factor, self.box * factor)

    def widened(self, sigma: float) -> Psf:
        """This blur followed by a Gaussian."""
        return replace(self, sigma=math.hypot(self.sigma, sigma), box=self._side)

    @property
    def separable(self) -> Psf:
        """Without the kernel."""
        return Psf(self.sigma, self.box)

    @property
    def _side(self) -> float:
        return min(self.box, self.sigma * math.sqrt(12))

    def transfer(self, frequency: Array) -> Array:
        """The separable part's gain along one axis, at frequencies in radians per pixel."""
        gaussian_variance = self.sigma**2 - self._side**2 / 12
        return np.exp(-gaussian_variance * frequency**2 / 2) * np.sinc(frequency * self._side / (2 * np.pi))

    def power(self, shape: Shape) -> Array:
        """The squared gain at the DCT's frequencies."""
        down, across = (np.maximum(self.transfer(frequencies(side)) ** 2, 1e-9).astype(np.float32) for side in shape)
        return np.outer(down, across) * self.kernel.power(shape) if self.kernel else np.outer(down, across)

    def fourier_power(self, shape: Shape) -> Array:
        """The squared gain at the frequencies of a real FFT."""
        down, across = 2 * np.pi * fft.fftfreq(shape[0]), 2 * np.pi * fft.rfftfreq(shape[1])
        power = np.outer(*(self.transfer(along).astype(np.float32) ** 2 for along in (down, across)))
        return power * self.kernel.fourier_power(down, across) if self.kernel else power

    def blur(self, picture: Array) -> Array:
        """The blurred picture's own pixels."""
        blurred = _filtered(picture, _taps(self.separable, False)) if self.sigma else picture
        return self.kernel.forward(blurred) if self.kernel else blurred

    def forward(self, picture: Array) -> Array:
        """H: the coefficients whose quadratic B-spline is the blurred picture."""
        coefficients = _filtered(picture, _taps(self.separable, True))
        return self.kernel.forward(coefficients) if self.kernel else coefficients

    def adjoint(self, coefficients: Array) -> Array:
        """Hᵀ."""
        unshaken = self.kernel.adjoint(coefficients) if self.kernel else coefficients
        return _filtered(unshaken, _taps(self.separable, True))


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
