"""The imaging operator W = S·H: H blurs the picture once, and S reads samples from a B-spline.

W is never built. Σ Wᵀ D W is kept as a 5x5 stencil per pixel, so applying it costs the same for any
number of frames.
"""

from __future__ import annotations

from collections.abc import Iterable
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
    value   its scaled intensity, at the reference's exposure
    weight  its precision, D; 0 where it is missing
    psf     its blur, in the grid's pixels. Samples with equal blurs share one stencil.
    """

    frame: int
    box: Box
    x: Array
    y: Array
    value: Array
    weight: Array
    psf: Psf

    def read(self, coefficients: Array) -> Array:
        """S: the spline's value at each sample, NaN off the grid."""
        return _imaging.gather(coefficients, self.x.ravel(), self.y.ravel()).reshape(self.x.shape)

    def read_slopes(self, coefficients: Array) -> Array:
        """The spline's value and its derivatives along x and y, stacked."""
        return _imaging.gather_slopes(coefficients, self.x.ravel(), self.y.ravel()).reshape(3, *self.x.shape)

    def binned(self, step: int) -> Samples:
        """Each step x step block as one sample. The caller widens the blur to match."""
        value, weight = binned_values(self.value, self.weight, step)
        return replace(self, x=binned(self.x, step), y=binned(self.y, step), value=value, weight=weight)

    def spread(self, values: Array, onto: Array) -> None:
        """Sᵀ: add one or more values per sample to a (height, width, layers) array."""
        _imaging.scatter(onto, self.x.ravel(), self.y.ravel(), values.reshape(self.x.size, -1))


class BlurredPicture:
    """W·x for any samples, where x is `picture` softened by a Gaussian. Each blur is computed once."""

    def __init__(self, picture: Array, softness: float = 0.0) -> None:
        self.coefficients = cache(lambda psf: psf.widened(softness).spline_coefficients(picture))

    def predict(self, samples: Samples) -> Array:
        return samples.read(self.coefficients(samples.psf))

    def predict_slopes(self, samples: Samples) -> Array:
        return samples.read_slopes(self.coefficients(samples.psf))


class DataTerm:
    """Σ Wᵀ D W and Σ Wᵀ D y over the samples added so far. W includes the prior's `softness`."""

    def __init__(self, shape: Shape, frames: Iterable[Samples] = (), softness: float = 0.0) -> None:
        self.shape, self.softness = shape, softness
        self._sums: dict[Psf, Array] = {}
        self._planes: dict[Psf, Array] = {}
        self._densities: dict[Psf, Array] = {}
        for samples in frames:
            self.add(samples)

    def add(self, samples: Samples, weight: Array | None = None) -> None:
        """Add samples, under another weight if one is given. A negative weight takes them out again."""
        psf = samples.psf.widened(self.softness)
        if psf not in self._sums:
            self._sums[psf] = np.zeros((*self.shape, _imaging.STENCIL_LANES), np.float32)
        columns = samples.x, samples.y, samples.value, samples.weight if weight is None else weight
        _imaging.accumulate(self._sums[psf], *(column.ravel() for column in columns))
        self._planes, self._densities = {}, {}

    @property
    def _stencils(self) -> dict[Psf, Array]:
        if not self._planes:
            self._planes = {psf: _imaging.planes_of(sums) for psf, sums in self._sums.items()}
        return self._planes

    def fade(self, kept: Array, picture: Array) -> None:
        """Keep a share of the precision at each pixel, without moving the answer away from `picture`."""
        root = np.pad(np.sqrt(kept), 2)
        for psf, sums in self._sums.items():
            coefficients = psf.spline_coefficients(picture)
            unexplained = sums[..., -1] - _stencil_times(self._stencils[psf], coefficients)
            for lane in range(_imaging.STENCIL_LANES - 1):
                dy, dx = divmod(lane + 2, 5)
                sums[..., lane] *= root[2:-2, 2:-2] * root[2 + dy :, dx:][: self.shape[0], : self.shape[1]]
            sums[..., -1] = _stencil_times(_imaging.planes_of(sums), coefficients) + kept * unexplained
        self._planes, self._densities = {}, {}

    def apply(self, picture: Array) -> Array:
        total = np.zeros_like(picture)
        for psf, planes in self._stencils.items():
            total += psf.spline_coefficients(_stencil_times(planes, psf.spline_coefficients(picture)))
        return total

    def target(self) -> Array:
        """Σ Wᵀ D y."""
        parts = (psf.spline_coefficients(planes[-1, 2:-2, 2:-2]) for psf, planes in self._stencils.items())
        return sum(parts, np.zeros(self.shape, np.float32))

    @property
    def densities(self) -> dict[Psf, Array]:
        """Sᵀ D 1 for each blur: the precision that lands on each pixel."""
        if not self._densities:
            ones = np.ones(self.shape, np.float32)
            self._densities = {psf: _stencil_times(planes, ones) for psf, planes in self._stencils.items()}
        return self._densities

    @property
    def mean_densities(self) -> dict[Psf, float]:
        return {psf: max(float(density.mean()), 0) for psf, density in self.densities.items()}

    def average(self, sigma: float) -> Array:
        """Shift-and-add: the weighted mean of the samples within about `sigma` pixels, or the nearest."""
        zeros = np.zeros(self.shape, np.float32)
        total = sum((planes[-1, 2:-2, 2:-2] for planes in self._stencils.values()), zeros)
        density = np.maximum(sum(self.densities.values(), zeros), 0)
        return filled_average(*(cv2.GaussianBlur(sums, (0, 0), sigma) for sums in (total, density)))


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


def _stencil_times(planes: Array, coefficients: Array) -> Array:
    return _imaging.apply_stencil(planes, cv2.copyMakeBorder(coefficients, 2, 2, 2, 2, cv2.BORDER_CONSTANT))
