"""The imaging operator W = S·H: H blurs the picture once, and S reads samples from a B-spline.

W is never built: see `data_term`.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cache

import cv2
import numpy as np

from srcore.geometry import Array, Box, Shape
from srcore.model import _imaging
from srcore.model.psf import Psf


@dataclass(frozen=True, eq=False)
class Samples:
    """What one frame says about one grid. The arrays are float32 and laid out like `box` of the frame.

    x, y    where each sample lands, in the grid's pixels
    value   its light (see `Tone`), at the reference's exposure
    weight  its precision, D; 0 where it is missing
    psf     its blur, in the grid's pixels. Samples with equal blurs share one stencil.

    A value at or above `clipping_level` only says that the scene is at least that bright.
    """

    frame: int
    box: Box
    x: Array
    y: Array
    value: Array
    weight: Array
    psf: Psf
    clipping_level: float = math.inf

    def reweighted(self, weight: Array) -> Samples:
        """The same samples. `replace` would take longer than weighing them."""
        return Samples(self.frame, self.box, self.x, self.y, self.value, weight, self.psf, self.clipping_level)

    def gather(self, coefficients: Array) -> Array:
        """S: the spline's value at each sample, NaN off the grid."""
        return _imaging.gather(coefficients, self.x.ravel(), self.y.ravel()).reshape(self.x.shape)

    def gather_slopes(self, coefficients: Array) -> Array:
        """The spline's value and its derivatives along x and y, stacked."""
        return _imaging.gather_slopes(coefficients, self.x.ravel(), self.y.ravel()).reshape(3, *self.x.shape)

    def forward(self, picture: Array) -> Array:
        """W: what the frame would record of a picture, NaN off the grid."""
        return self.gather(self.psf.forward(picture))

    def adjoint(self, values: Array, shape: Shape) -> Array:
        """Wᵀ: one value per sample, taken back onto a grid of this shape."""
        coefficients = np.zeros(shape, np.float32)
        self.scatter(values, coefficients)
        return self.psf.adjoint(coefficients)

    def binned(self, step: int) -> Samples:
        """Each step x step block as one sample. The caller widens the blur to match."""
        value, weight = binned_values(self.value, self.weight, step)
        return replace(self, x=binned(self.x, step), y=binned(self.y, step), value=value, weight=weight)

    def scatter(self, values: Array, onto: Array) -> None:
        """Sᵀ: add one value per sample to the coefficients."""
        _imaging.scatter(onto, self.x.ravel(), self.y.ravel(), values.ravel())


class BlurredPicture:
    """W·x for any samples, where x is `picture` softened by a Gaussian. Each blur is computed once."""

    def __init__(self, picture: Array, softness: float = 0.0) -> None:
        self._filtered = cache(lambda psf: psf.widened(softness).forward(picture))
        self._coefficients: dict[Psf, Array] = {}

    def coefficients_once(self, psf: Psf) -> Array:
        """H·x, without keeping the part that a kernel adds."""
        filtered = self._filtered(psf.separable)
        return psf.kernel.forward(filtered) if psf.kernel else filtered

    def coefficients(self, psf: Psf) -> Array:
        """H·x."""
        if psf not in self._coefficients:
            self._coefficients[psf] = self.coefficients_once(psf)
        return self._coefficients[psf]

    def predict(self, samples: Samples) -> Array:
        """W·x, NaN off the grid."""
        return samples.gather(self.coefficients(samples.psf))

    def predict_slopes(self, samples: Samples) -> Array:
        """W·x and its derivatives along the grid's x and y, stacked."""
        return samples.gather_slopes(self.coefficients(samples.psf))


def binned(image: Array, step: int) -> Array:
    """The mean of each whole step x step block."""
    if step == 1:
        return image
    rows, columns = image.shape[0] // step, image.shape[1] // step
    return cv2.resize(image[: rows * step, : columns * step], (columns, rows), interpolation=cv2.INTER_AREA)


def binned_values(value: Array, weight: Array, step: int) -> tuple[Array, Array]:
    """The weighted mean of each block, and its weight."""
    share = binned(weight, step)
    return binned(value * weight, step) / (share + np.float32(1e-20)), share * step**2


def filled_average(total: Array, density: Array) -> Array:
    """total / density, taken from ever coarser scales where the density vanishes."""
    floor = np.float32(0.01 * density.mean() + 1e-20)
    if density.min() > 10 * floor:
        return total / density
    if max(density.shape) <= 2:
        return np.full_like(total, total.sum() / (density.sum() + 1e-20))
    coarse = cv2.pyrUp(filled_average(cv2.pyrDown(total), cv2.pyrDown(density)), dstsize=density.shape[::-1])
    return (total + floor * coarse) / (density + floor)
