"""The point spread function on some grid: a short separable filter, then optionally a kernel of any shape."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import cv2
import numpy as np
from scipy import fft

from srcore.geometry import Array, Shape
from srcore.model import _psf
from srcore.model.spectra import frequencies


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
        return rows, columns, self.taps[rows, columns].astype(np.float32)

    def forward(self, picture: Array) -> Array:
        """The blurred picture."""
        rows, columns, weights = self._sparse
        stride = picture.shape[1] + 2 * self.radius
        source = _psf.padded(picture, self.radius, True)
        return _psf.correlation(source, stride, rows * stride + columns, weights, *picture.shape)

    def adjoint(self, blurred: Array, onto: Array | None = None) -> Array:
        """The transpose of `forward`, added `onto` a picture if one is given."""
        rows, columns, weights = self._sparse
        span = 2 * self.radius
        height, width = blurred.shape
        stride = width + 2 * span
        offsets = (span - rows) * stride + span - columns
        out = np.zeros_like(blurred) if onto is None else onto
        source = _psf.padded(blurred, span, False)
        _psf.add_folded(out, _psf.correlation(source, stride, offsets, weights, height + span, width + span))
        return out

    @cached_property
    def autocorrelation(self) -> Array:
        """With a lag of zero in the middle."""
        grown = np.pad(self.taps.astype(np.float32), self.radius)
        return cv2.filter2D(grown, -1, self.taps, borderType=cv2.BORDER_CONSTANT)


_POINT = Kernel(np.ones((1, 1), np.float32))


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
        return Psf(math.hypot(self.sigma, sigma), self._side, self.kernel)

    @property
    def separable(self) -> Psf:
        """Without the kernel."""
        return Psf(self.sigma, self.box) if self.kernel else self

    @property
    def _side(self) -> float:
        return min(self.box, self.sigma * math.sqrt(12))

    def transfer(self, frequency: Array) -> Array:
        """The separable part's gain along one axis, at frequencies in radians per pixel."""
        gaussian_variance = self.sigma**2 - self._side**2 / 12
        return np.exp(-gaussian_variance * frequency**2 / 2) * np.sinc(frequency * self._side / (2 * np.pi))

    def blur(self, picture: Array) -> Array:
        """The blurred picture's own pixels."""
        blurred = _psf.filtered(picture, _taps(self.separable, False)) if self.sigma else picture
        return self.kernel.forward(blurred) if self.kernel else blurred

    def forward(self, picture: Array) -> Array:
        """H: the coefficients whose quadratic B-spline is the blurred picture."""
        coefficients = _psf.filtered(picture, _taps(self.separable, True))
        return self.kernel.forward(coefficients) if self.kernel else coefficients

    def adjoint(self, coefficients: Array) -> Array:
        """Hᵀ."""
        unshaken = self.kernel.adjoint(coefficients) if self.kernel else coefficients
        return _psf.filtered(unshaken, _taps(self.separable, True))


def power(shares: dict[Psf, float], shape: Shape, wrapped: bool = False) -> Array:
    """The weighted sum of some blurs' squared gains, at the frequencies of the DCT or, if `wrapped`, of a real FFT.

    Each of the DCT's stands for four signs, and has their mean.
    """
    down, across = map(frequencies, shape)
    if wrapped:
        down, across = 2 * np.pi * fft.fftfreq(shape[0]), 2 * np.pi * fft.rfftfreq(shape[1])
    total = np.zeros((len(down), len(across)), np.float32)
    for separable in dict.fromkeys(psf.separable for psf in shares):
        group = [(psf.kernel or _POINT, share) for psf, share in shares.items() if psf.separable == separable]
        reach = 2 * max(kernel.radius for kernel, _ in group)
        lagged = np.zeros((2 * reach + 1,) * 2, np.float32)
        for kernel, share in group:
            own = slice(reach - 2 * kernel.radius, reach + 2 * kernel.radius + 1)
            lagged[own, own] += share * kernel.autocorrelation
        for wave, sign in ((np.cos, 1), (np.sin, -1))[: 1 + wrapped]:
            rows, columns = (_waves(wave, reach, separable, along) for along in (down, across))
            total += np.dot(rows.T, sign * lagged @ columns)
    return np.maximum(total, 0, out=total)


def _waves(wave: np.ufunc, reach: int, separable: Psf, frequency: Array) -> Array:
    """(lags, frequencies), times the separable part's squared gain."""
    gain = np.maximum(separable.transfer(frequency) ** 2, 1e-9)
    return (wave(np.outer(np.arange(-reach, reach + 1), frequency)) * gain).astype(np.float32)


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
