"""What a picture is expected to look like. Each prior gives a Gaussian precision near a given picture."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

import cv2
import numpy as np

from srcore.estimates import Registration
from srcore.geometry import Array, Grid
from srcore.io.potentials import load_potential
from srcore.model import _priors
from srcore.model.mixture import ScaleMixture
from srcore.model.precision import Cellwise, Pairwise, Precision, Spectral, frequencies, laplacian
from srcore.settings import Settings

NATURAL_LENGTH = 1.5  # r of a picture that looks sharp but not jagged, in its own pixels
OCTAVES = 5
GROWTH = 0.7  # A_m ∝ r_m^GROWTH imitates the spectrum of natural pictures
_SOFTNESS = 0.38  # the standard deviation of the picture's own blur, over r
_FLAT_SHARE = 0.08  # slopes whose square is under this share of the mean count as flat
_STRENGTH = 0.4  # over the zoom: the finer the grid, the less each cell says that its neighbours do not
_TEMPERING = 0.2
_CONTRAST_LENGTH = 32  # the multi-scale prior has variance A in the octave of this many input pixels


class Prior(Protocol):
    @property
    def softness(self) -> float:
        """The picture is the unknown blurred by a Gaussian of this many pixels."""

    @property
    def is_gaussian(self) -> bool:
        """Whether `near` ignores the picture, so that one linear solve is the answer."""

    def near(self, picture: Array) -> Precision:
        """The Gaussian whose posterior mean is the next step towards the mode."""

    def spread_near(self, picture: Array, data_spectrum: Array) -> Precision:
        """The Gaussian that describes how far the truth may lie from the mode."""

    def given(self, picture: Array) -> Precision:
        """The Gaussian from which to draw the next picture, after drawing this one."""


def kernels(prior: str, variance: float, length: float, zoom: float, octaves: int = OCTAVES) -> Array:
    """Rows of (A_m, r_m): the covariance is Σ A_m exp(-d² / r_m²), with d in output pixels."""
    if prior == "gp":
        return np.array([[variance, length]])
    lengths = length * 2.0 ** np.arange(octaves)
    return np.stack([variance * (lengths / (_CONTRAST_LENGTH * zoom)) ** GROWTH, lengths], 1)


@dataclass(frozen=True, eq=False)
class GaussianProcess:
    """Tipping & Bishop's prior (2), or a sum of such kernels."""

    kernels: Array
    softness = 0.0
    is_gaussian = True

    def near(self, picture: Array) -> Spectral:
        down, across = (frequencies(side) for side in picture.shape)
        power = sum(a * np.outer(_power(down, r), _power(across, r)) for a, r in self.kernels)
        # A smooth kernel has next to no power at high frequencies: more than float32 can invert.
        return Spectral((1 / (power + 1e-5 * self.kernels[0, 0])).astype(np.float32))

    given = near

    def spread_near(self, picture: Array, data_spectrum: Array) -> Precision:
        return self.near(picture)


def _power(frequency: Array, length: float) -> Array:
    """The spectrum of exp(-d² / r²) at whole d: the continuous one, with its aliases."""
    aliases = frequency[:, None] + 2 * np.pi * np.arange(-12, 13)
    return math.sqrt(math.pi) * length * np.exp(-np.minimum((aliases * length / 2) ** 2, 80)).sum(1)


@dataclass(frozen=True)
class Membrane:
    """Szeliski's membrane: independent Gaussian differences between neighbours."""

    slope_variance: float
    softness: float = 0.0
    is_gaussian = True

    def near(self, picture: Array) -> Cellwise:
        tensors = np.zeros((3, picture.shape[0] - 1, picture.shape[1] - 1), np.float32)
        tensors[:2] = 1 / self.slope_variance
        return Cellwise(tensors)

    given = near

    def spread_near(self, picture: Array, data_spectrum: Array) -> Precision:
        return self.near(picture)


@dataclass(frozen=True, eq=False)
class EdgePreserving:
    """A Student-t prior on slopes that share their size and direction with their neighbours.

    It smooths along an edge and lets the picture change across it. `guide` adds the slope products
    of another plane, whose edges this one should follow.
    """

    floor: float
    strength: float
    softness: float
    guide: Array | None = None
    is_gaussian = False

    def near(self, picture: Array) -> Cellwise:
        # Even the steepest edge keeps a little weight, or a blur that is too wide would ring without bound.
        weakest = 0.003 * self.strength / self.floor
        return Cellwise(_priors.inverse_tensors(self._pooled(picture), self.floor, self.strength, weakest))

    def _pooled(self, picture: Array) -> Array:
        products = _priors.slope_products(picture)
        if self.guide is not None:
            products += self.guide
        for plane in products:
            cv2.GaussianBlur(plane, (5, 5), 1, plane)
        return products

    def spread_near(self, picture: Array, data_spectrum: Array) -> Cellwise:
        """The mode lacks the slopes that the data cannot see, so a natural spectrum puts them back."""
        curvature = laplacian(picture.shape) + np.float32(1e-4)
        slopes = curvature ** (-GROWTH / 2) * np.exp(-curvature)
        power = curvature ** (-1 - GROWTH / 2) * (self.floor * 20)
        seen = data_spectrum * power / (data_spectrum * power + 1)
        unseen = min(float(slopes.sum() / ((slopes * seen).sum() + 1e-9)) ** 2.7, 8)
        products = self._pooled(cv2.GaussianBlur(picture, (0, 0), 1))
        products[:2] += 0.3 * (products[0] + products[1])  # True edges are more ragged than the mode's.
        return Cellwise(_priors.inverse_tensors(products, self.floor * 0.5, 0.55 / unseen, 0.0))

    def given(self, picture: Array) -> Cellwise:
        return replace(self, strength=0.5).near(picture)


@dataclass(frozen=True)
class Learned:
    """A pairwise MRF whose potential is a scale mixture, on differences in units of `slope`."""

    potential: ScaleMixture
    slope: float
    softness: float
    is_gaussian = False

    def near(self, picture: Array) -> Pairwise:
        down, across = (self.potential.precision(np.diff(picture, axis=axis) / self.slope) for axis in (0, 1))
        # Its mode is far smoother than a typical picture. A weaker prior puts the mode near the mean.
        down, across = ((weight * (_TEMPERING / self.slope**2)).astype(np.float32) for weight in (down, across))
        return Pairwise((down, across))

    given = near

    def spread_near(self, picture: Array, data_spectrum: Array) -> Precision:
        return self.near(picture)


def prior_on(grid: Grid, settings: Settings, registration: Registration) -> Prior:
    """The settings' prior, in the pixels of any grid."""
    values, zoom = registration.values, grid.zoom
    length = values.prior_length * zoom / registration.zoom
    if settings.prior in ("gp", "multiscale"):
        return GaussianProcess(kernels(settings.prior, values.prior_variance, length, zoom, OCTAVES + 3))
    variances, lengths = kernels("multiscale", values.prior_variance, NATURAL_LENGTH, zoom).T
    slope_variance = float(np.sum(2 * variances * (1 - np.exp(-1 / lengths**2))))
    softness = length * _SOFTNESS
    if settings.prior == "membrane":
        return Membrane(2 * slope_variance, softness)
    if settings.prior == "learned":
        return Learned(load_potential(Path(settings.prior_file or "")), math.sqrt(slope_variance), softness)
    return EdgePreserving(_FLAT_SHARE * slope_variance, _STRENGTH / zoom, softness)


def for_chroma(prior: Prior, luma: Array) -> Prior:
    """Colour varies less than brightness, and mostly at the same edges."""
    if not isinstance(prior, EdgePreserving):
        return prior
    guide = _priors.slope_products(luma) * np.float32(0.05)
    return replace(prior, floor=prior.floor * 0.05, strength=0.3, softness=0.0, guide=guide)
