"""What a picture is expected to look like. Each prior gives a Gaussian precision near a given picture."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Protocol

import cv2
import numpy as np

from srcore.estimates import Registration
from srcore.geometry import Array
from srcore.model import _priors
from srcore.model.mixture import ScaleMixture
from srcore.model.precision import Cellwise, Pairwise, Precision, Spectral
from srcore.model.spectra import frequencies

NATURAL_LENGTH = 1.5  # r of a picture that looks sharp but not jagged, in its own pixels
OCTAVES = 5  # of kernels, for a block of the evidence
_TILE_OCTAVES = 8
GROWTH = 0.7  # A_m ∝ r_m^GROWTH imitates the spectrum of natural pictures
_SOFTNESS = 0.32  # the standard deviation of the picture's own blur, over r
_FLAT_SHARE = 0.05  # slopes whose square is under this share of the mean count as flat
_STRENGTH = 0.32  # over the zoom: the finer the grid, the less each cell says that its neighbours do not
_TEMPERING = 0.2  # a learned prior's mode is far smoother than a typical picture; weaker, it is near the mean
_WEAKEST = 0.002  # the share of its weight that the steepest edge keeps, or a blur that is too wide would ring
_LONGEST_SMOOTHING = 1.5  # input pixels
_CHROMA_POWER = 0.05  # the squared slopes of colour, over those of brightness
_CHROMA_STRENGTH = 0.3
_SAMPLING_STRENGTH = 0.5
_CONTRAST_LENGTH = 32  # the multi-scale prior has variance A in the octave of this many input pixels


class Prior(Protocol):
    """A distribution over pictures in scaled intensities, on one grid."""

    @property
    def softness(self) -> float:
        """The picture is the unknown blurred by a Gaussian of this many pixels."""

    @property
    def is_gaussian(self) -> bool:
        """Whether `irls_precision` ignores the picture, so that one linear solve is the answer."""

    def irls_precision(self, picture: Array) -> Precision:
        """The Gaussian whose posterior mean is the next step of reweighted least squares."""

    def conditional_precision(self, picture: Array) -> Precision:
        """The Gaussian from which to draw the next picture, after drawing this one."""


def kernels(single: bool, variance: float, length: float, zoom: float, octaves: int = OCTAVES) -> Array:
    """Rows of (A_m, r_m): the covariance is Σ A_m exp(-d² / r_m²), with d in output pixels."""
    if single:
        return np.array([[variance, length]])
    lengths = length * 2.0 ** np.arange(octaves)
    return np.stack([variance * (lengths / (_CONTRAST_LENGTH * zoom)) ** GROWTH, lengths], 1)


@dataclass(frozen=True, eq=False)
class GaussianProcess:
    """Tipping & Bishop's prior (2), or a sum of such kernels."""

    kernels: Array
    softness = 0.0
    is_gaussian = True

    def irls_precision(self, picture: Array) -> Spectral:
        """The inverse of the kernels' spectrum, whatever the picture."""
        down, across = (frequencies(side) for side in picture.shape)
        power = sum(a * np.outer(_power(down, r), _power(across, r)) for a, r in self.kernels)
        # A smooth kernel has next to no power at high frequencies: more than float32 can invert.
        return Spectral((1 / (power + 1e-5 * self.kernels[0, 0])).astype(np.float32))

    conditional_precision = irls_precision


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

    def irls_precision(self, picture: Array) -> Cellwise:
        """The same in every cell, whatever the picture."""
        tensors = np.zeros((3, picture.shape[0] - 1, picture.shape[1] - 1), np.float32)
        tensors[:2] = 1 / self.slope_variance
        return Cellwise(tensors)

    conditional_precision = irls_precision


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

    def irls_precision(self, picture: Array) -> Cellwise:
        """The inverse of each cell's structure tensor."""
        weakest = _WEAKEST * self.strength / self.floor
        return Cellwise(_priors.inverse_tensors(self._pooled(picture), self.floor, self.strength, weakest))

    def energy(self, picture: Array) -> Array:
        """Minus the log density of each cell, up to a constant."""
        xx, yy, xy = self._pooled(picture) / np.float32(self.floor)
        return self.strength / 2 * np.log(np.maximum(xx * yy - xy * xy, 0) + xx + yy + 1)

    def _pooled(self, picture: Array) -> Array:
        products = _priors.slope_products(picture)
        if self.guide is not None:
            products += self.guide
        for plane in products:
            cv2.GaussianBlur(plane, (5, 5), 1, plane)
        return products

    def conditional_precision(self, picture: Array) -> Cellwise:
        """The same tensors, at the strength of a proper density."""
        return replace(self, strength=_SAMPLING_STRENGTH).irls_precision(picture)


@dataclass(frozen=True)
class Learned:
    """A pairwise MRF whose potential is a scale mixture, on differences in units of `slope`."""

    potential: ScaleMixture
    slope: float
    softness: float
    is_gaussian = False

    def irls_precision(self, picture: Array) -> Pairwise:
        """Each bond's expected precision, given its difference."""
        down, across = (self.potential.precision(np.diff(picture, axis=axis) / self.slope) for axis in (0, 1))
        down, across = ((weight * (_TEMPERING / self.slope**2)).astype(np.float32) for weight in (down, across))
        return Pairwise((down, across))

    conditional_precision = irls_precision


class PriorFamily(ABC):
    """A kind of prior, before it is given its hyperparameters and a grid."""

    single_kernel = False  # whether the evidence uses the paper's one kernel, and not a sum over scales

    @property
    def usual_length(self) -> float:
        """r, unless it is fixed or learned."""
        return 1.0 if self.single_kernel else NATURAL_LENGTH

    def on(self, zoom: float, registration: Registration) -> Prior:
        """For a grid with `zoom` pixels per input pixel."""
        values = registration.values
        return self._with(values.prior_variance, values.prior_length * zoom / registration.zoom, zoom)

    @abstractmethod
    def _with(self, variance: float, length: float, zoom: float) -> Prior: ...


def _slope_variance(variance: float, zoom: float) -> float:
    """Of the difference between neighbours, under the multi-scale prior."""
    variances, lengths = kernels(False, variance, NATURAL_LENGTH, zoom).T
    return float(np.sum(2 * variances * (1 - np.exp(-1 / lengths**2))))


@dataclass(frozen=True)
class ProcessFamily(PriorFamily):
    """Gives a `GaussianProcess`."""

    single_kernel: bool = False

    def _with(self, variance: float, length: float, zoom: float) -> Prior:
        return GaussianProcess(kernels(self.single_kernel, variance, length, zoom, _TILE_OCTAVES))


class MembraneFamily(PriorFamily):
    """Gives a `Membrane`."""

    def _with(self, variance: float, length: float, zoom: float) -> Prior:
        return Membrane(2 * _slope_variance(variance, zoom), length * _SOFTNESS)


class EdgeFamily(PriorFamily):
    """Gives an `EdgePreserving` prior."""

    def _with(self, variance: float, length: float, zoom: float) -> Prior:
        return EdgePreserving(_FLAT_SHARE * _slope_variance(variance, zoom), _STRENGTH / zoom, length * _SOFTNESS)


@dataclass(frozen=True)
class LearnedFamily(PriorFamily):
    """Gives a `Learned` prior."""

    potential: ScaleMixture

    def _with(self, variance: float, length: float, zoom: float) -> Prior:
        return Learned(self.potential, math.sqrt(_slope_variance(variance, zoom)), length * _SOFTNESS)


def above_the_noise(prior: Prior, density: float, zoom: float) -> Prior:
    """Slopes that the data could not have shown are not known to be flat, so the prior may smooth only so far.

    `density` is the data's precision per pixel.
    """
    if not isinstance(prior, EdgePreserving) or density <= 0:
        return prior
    return replace(prior, floor=max(prior.floor, prior.strength / (density * (_LONGEST_SMOOTHING * zoom) ** 2)))


def for_chroma(prior: Prior, luma: Array) -> Prior:
    """Colour varies less than brightness, and mostly at the same edges."""
    if not isinstance(prior, EdgePreserving):
        return prior
    guide = _priors.slope_products(luma) * np.float32(_CHROMA_POWER)
    return replace(prior, floor=prior.floor * _CHROMA_POWER, strength=_CHROMA_STRENGTH, softness=0.0, guide=guide)
