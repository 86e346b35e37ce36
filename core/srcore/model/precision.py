"""The two forms that a prior takes inside the solver: Z⁻¹ as a spectrum, or as a tensor per cell."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import fft

from srcore.geometry import Array, Shape
from srcore.model import _priors
from srcore.model.spectra import filtered, frequencies


@lru_cache(16)
def laplacian(shape: Shape) -> Array:
    """The eigenvalues of minus the Laplacian, at the DCT's frequencies."""
    down, across = (2 - 2 * np.cos(frequencies(side)) for side in shape)
    return np.add.outer(down, across).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Spectral:
    """The precision of a stationary Gaussian process, which the DCT makes diagonal."""

    spectrum: Array

    def apply(self, picture: Array) -> Array:
        """Z⁻¹ times a picture."""
        return filtered(picture, self.spectrum)

    def noise(self, rng: np.random.Generator) -> Array:
        """A draw whose covariance is this precision."""
        white = rng.standard_normal(self.spectrum.shape, np.float32)
        return fft.idctn(white * np.sqrt(self.spectrum), norm="ortho")


@dataclass(frozen=True, eq=False)
class Cellwise:
    """Σ gᵀ T g over 2x2 cells with slopes g. `tensors` is (3, h - 1, w - 1): T's xx, yy and xy."""

    tensors: Array

    @property
    def spectrum(self) -> Array:
        """That of the nearest membrane, for preconditioning."""
        _, rows, columns = self.tensors.shape
        return np.float32(0.7 * self.tensors[:2, ::3, ::3].mean()) * laplacian((rows + 1, columns + 1))

    def apply(self, picture: Array) -> Array:
        """Z⁻¹ times a picture."""
        return _priors.apply_tensors(self.tensors, picture)

    def noise(self, rng: np.random.Generator) -> Array:
        """A draw whose covariance is this precision."""
        xx, yy, xy = self.tensors
        first, second, twist = rng.standard_normal(self.tensors.shape, np.float32)
        root = np.sqrt(xx)
        along_y = xy / root * first + np.sqrt(np.maximum(yy - xy * xy / xx, 0)) * second
        return _priors.spread_cells(np.stack([root * first, along_y, np.sqrt(xx + yy) * twist]))


@dataclass(frozen=True, eq=False)
class Pairwise:
    """Σ w·d² over the differences d between neighbours. `weights` are those down, then those across."""

    weights: tuple[Array, Array]

    @property
    def spectrum(self) -> Array:
        """That of the nearest membrane, for preconditioning."""
        down, across = self.weights
        return np.float32(0.35 * (down.mean() + across.mean())) * laplacian((len(across), down.shape[1]))

    def apply(self, picture: Array) -> Array:
        """Z⁻¹ times a picture."""
        return _divergence([weight * np.diff(picture, axis=axis) for axis, weight in enumerate(self.weights)])

    def noise(self, rng: np.random.Generator) -> Array:
        """A draw whose covariance is this precision."""
        return _divergence([np.sqrt(weight) * rng.standard_normal(weight.shape, np.float32) for weight in self.weights])


def _divergence(fluxes: list[Array]) -> Array:
    zero = np.float32(0)
    return -np.diff(fluxes[0], 1, 0, zero, zero) - np.diff(fluxes[1], 1, 1, zero, zero)


Precision = Spectral | Cellwise | Pairwise
