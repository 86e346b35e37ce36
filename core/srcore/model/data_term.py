"""The data's half of the normal equations, Σ Wᵀ D W and Σ Wᵀ D y, in two forms that give the same numbers."""

from __future__ import annotations

import copy
import math
import operator
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Protocol

import cv2
import numpy as np

from srcore.geometry import Array, Shape
from srcore.lanes import LANES, aligned_zeros
from srcore.model import _imaging
from srcore.model.imaging import BlurredPicture, Samples, filled_average
from srcore.model.psf import Psf, power
from srcore.model.spectra import Wrapped
from srcore.model.tone import Tone
from srcore.parallel import checkpoint

_BLURS_FOR_A_FILTER = 4
_DENSITY_BLUR = 2.0  # pixels
_FRAMES_PER_STENCIL = 2.5  # with fewer, reading the samples at each iteration is cheaper than a stencil per blur


class Quadratic(Protocol):
    """What the solver needs of the data."""

    def apply(self, picture: Array) -> Array:
        """Σ Wᵀ D W times a picture."""

    def spectrum(self) -> Array:
        """What Σ Wᵀ D W would be, at the DCT's frequencies, if the samples were spread evenly."""


class DataTerm(ABC):
    """Sums over the samples added so far, on a grid of `shape`. W includes the prior's `softness`."""

    def __init__(self, shape: Shape, frames: Iterable[Samples] = (), softness: float = 0.0) -> None:
        self.shape = shape
        self.softness = softness
        self._scattered: dict[Psf, tuple[Array, Array]] = {}
        self._spectrum: Array | None = None
        self._density: Array | None = None
        self._target: Array | None = None
        for samples in frames:
            self.add(samples)

    def add(self, samples: Samples, weight: Array | None = None) -> None:
        """Add samples, under another weight if one is given. A negative weight takes them out again."""
        checkpoint()
        self._add(samples.psf.widened(self.softness), samples, samples.weight if weight is None else weight)
        self._changed()

    def _changed(self) -> None:
        self._scattered = {}
        self._spectrum = self._density = self._target = None

    @abstractmethod
    def _add(self, psf: Psf, samples: Samples, weight: Array) -> None: ...

    @abstractmethod
    def _scatter(self) -> dict[Psf, tuple[Array, Array]]:
        """Sᵀ D y and Sᵀ D 1 for each blur."""

    @abstractmethod
    def apply(self, picture: Array) -> Array:
        """Σ Wᵀ D W times a picture."""

    @property
    def _sums(self) -> dict[Psf, tuple[Array, Array]]:
        self._scattered = self._scattered or self._scatter()
        return self._scattered

    def _total(self, parts: Iterable[Array]) -> Array:
        return reduce(operator.add, parts) if (parts := list(parts)) else np.zeros(self.shape, np.float32)

    def _adjoint(self, parts: Iterable[tuple[Psf, Array]]) -> Array:
        """Σ Hᵀ times each part. Blurs that differ only in their kernels share the rest of the work."""
        sums: dict[Psf, Array] = {}
        for psf, part in parts:
            earlier = sums.get(psf.separable)
            if psf.kernel:
                sums[psf.separable] = psf.kernel.adjoint(part, earlier)
            else:
                sums[psf] = part.copy() if earlier is None else earlier + part
        return self._total(psf.adjoint(part) for psf, part in sums.items())

    def target(self) -> Array:
        """Σ Wᵀ D y."""
        if self._target is None:
            self._target = self._adjoint((psf, values) for psf, (values, _) in self._sums.items())
        return self._target

    def density(self) -> Array:
        """Sᵀ D 1: the precision that lands on each pixel."""
        if self._density is None:
            self._density = np.maximum(self._total(density for _, density in self._sums.values()), 0)
        return self._density

    def spectrum(self) -> Array:
        """What Σ Wᵀ D W would be, at the DCT's frequencies, if the samples were spread evenly."""
        if self._spectrum is None:
            self._spectrum = power(self._mean_densities(), self.shape)
        return self._spectrum

    def _mean_densities(self) -> dict[Psf, float]:
        return {psf: max(cv2.mean(density)[0], 0) for psf, (_, density) in self._sums.items()}

    def stand_in(self) -> Smeared | None:
        """Something like this term that is far cheaper to apply, if there is one."""
        return None

    def average(self, sigma: float) -> Array:
        """Shift-and-add: the weighted mean of the samples within about `sigma` pixels, or the nearest."""
        total = self._total(values for values, _ in self._sums.values())
        return filled_average(*(cv2.GaussianBlur(sums, (0, 0), sigma) for sums in (total, self.density())))


class StencilTerm(DataTerm):
    """Sᵀ D S as a 5x5 stencil per pixel and blur, so that applying it costs the same for any number of frames."""

    def __init__(self, shape: Shape, frames: Iterable[Samples] = (), softness: float = 0.0) -> None:
        self._lanes: dict[Psf, Array] = {}
        self._planes: dict[Psf, Array] = {}
        self._values = _imaging.FIRST
        super().__init__(shape, frames, softness)

    @classmethod
    def pair(cls, shape: Shape, pairs: Iterable[Sequence[Samples]], softness: float) -> list[DataTerm]:
        """For two planes whose samples differ only in their values. They share a stencil, and take no more samples."""
        first = cls(shape, (), softness)
        for samples, other in pairs:
            checkpoint()
            first._add(samples.psf.widened(softness), samples, samples.weight, other.value)
        second = copy.copy(first)
        second._planes, second._values = first._stencils, _imaging.SECOND
        return [first, second]

    def _add(self, psf: Psf, samples: Samples, weight: Array, second: Array | None = None) -> None:
        if psf not in self._lanes:
            self._lanes[psf] = aligned_zeros((self.shape[0] + 4, self.shape[1] + 4))
        columns = samples.x, samples.y, samples.value, samples.value if second is None else second, weight
        _imaging.accumulate(self._lanes[psf], *(column.ravel() for column in columns))

    def _changed(self) -> None:
        super()._changed()
        self._planes = {}

    @property
    def _stencils(self) -> dict[Psf, Array]:
        self._planes = self._planes or {psf: _planes_of(lanes) for psf, lanes in self._lanes.items()}
        return self._planes

    def _scatter(self) -> dict[Psf, tuple[Array, Array]]:
        inner = {psf: planes[:, 2:-2, 2:-2] for psf, planes in self._stencils.items()}
        return {psf: (planes[self._values].copy(), planes[_imaging.DENSITY].copy()) for psf, planes in inner.items()}

    def apply(self, picture: Array) -> Array:
        """Σ Wᵀ D W times a picture."""
        return self._total(
            psf.adjoint(_stencil_times(planes, psf.forward(picture))) for psf, planes in self._stencils.items()
        )

    def fade(self, kept: Array, picture: Array) -> None:
        """Keep a share of the precision at each pixel, without moving the answer away from `picture`."""
        root = np.pad(np.sqrt(kept), 2)
        for psf, (values, _) in self._sums.items():
            coefficients = psf.forward(picture)
            unexplained = values - _stencil_times(self._stencils[psf], coefficients)
            lanes = self._lanes[psf][2:-2, 2:-2]
            for lane, (dy, dx) in enumerate(_imaging.OFFSETS):
                lanes[..., lane] *= root[2:-2, 2:-2] * root[2 + dy :, dx:][: self.shape[0], : self.shape[1]]
            planes = _planes_of(self._lanes[psf])
            lanes[..., self._values] = _stencil_times(planes, coefficients) + kept * unexplained
            lanes[..., _imaging.DENSITY] = _stencil_times(planes, np.ones_like(coefficients))
        self._changed()


def _planes_of(lanes: Array) -> Array:
    return cv2.transpose(lanes.reshape(-1, LANES)).reshape(LANES, *lanes.shape[:2])


def _stencil_times(planes: Array, coefficients: Array) -> Array:
    return _imaging.apply_stencil(planes, cv2.copyMakeBorder(coefficients, 2, 2, 2, 2, cv2.BORDER_CONSTANT))


class MatrixFreeTerm(DataTerm):
    """Reads every sample at each application. It needs no memory per blur, so each frame can have its own."""

    def __init__(self, shape: Shape, frames: Iterable[Samples] = (), softness: float = 0.0) -> None:
        self._groups: dict[Psf, dict[int, Samples]] = {}
        super().__init__(shape, frames, softness)

    def _add(self, psf: Psf, samples: Samples, weight: Array) -> None:
        group = self._groups.setdefault(psf, {})
        earlier = group.get(id(samples.value))
        group[id(samples.value)] = replace(samples, weight=earlier.weight + weight if earlier else weight)

    def _scatter(self) -> dict[Psf, tuple[Array, Array]]:
        found = {}
        for psf, group in self._groups.items():
            values, density = np.zeros((2, *self.shape), np.float32)
            for samples in group.values():
                samples.scatter(samples.weight * samples.value, values)
                samples.scatter(samples.weight, density)
            found[psf] = values, density
        return found

    def apply(self, picture: Array) -> Array:
        """Σ Wᵀ D W times a picture."""
        blurred = BlurredPicture(picture)

        def normal(psf: Psf) -> Array:
            coefficients = blurred.coefficients_once(psf)
            back = np.zeros(self.shape, np.float32)
            for samples in self._groups[psf].values():
                _imaging.add_normal(back, coefficients, samples.x.ravel(), samples.y.ravel(), samples.weight.ravel())
            return back

        return self._adjoint((psf, normal(psf)) for psf in self._groups)

    def stand_in(self) -> Smeared | None:
        """Kernels are dear, and leave little aliasing. So with samples enough, the term is nearly a filter."""
        count = sum(samples.value.size for group in self._groups.values() for samples in group.values())
        if (
            len(self._groups) < _BLURS_FOR_A_FILTER
            or count < math.prod(self.shape)
            or not any(p.kernel for p in self._groups)
        ):
            return None
        densities = self._mean_densities()
        if not (total := sum(densities.values())):
            return None
        gain = Wrapped(power(densities, self.shape, wrapped=True) / total, self.shape[1])
        return Smeared(self, np.sqrt(cv2.GaussianBlur(self.density(), (0, 0), _DENSITY_BLUR)), gain)


@dataclass(frozen=True, eq=False)
class Smeared:
    """√d · C · √d, where d is the samples' density and C their mean squared blur, which is `blur`."""

    exact: DataTerm
    root: Array
    blur: Wrapped

    def apply(self, picture: Array) -> Array:
        """Roughly Σ Wᵀ D W times a picture."""
        return self.root * self.blur.apply(self.root * picture)

    def scaled(self, slope: Array) -> Smeared:
        """For a picture whose light changes by `slope`."""
        return replace(self, root=self.root * slope)

    def spectrum(self) -> Array:
        """The same at the DCT's frequencies, if the samples were spread evenly."""
        return np.float32(np.mean(self.root**2) / (self.exact.density().mean() + 1e-20)) * self.exact.spectrum()


def empty_term(shape: Shape, frames: Sequence[Samples], softness: float = 0.0) -> DataTerm:
    """In the form that will be cheaper once these frames are added."""
    return _cheaper_form(frames)(shape, (), softness)


def term_of(shape: Shape, frames: Sequence[Samples], softness: float = 0.0) -> DataTerm:
    """The same, with them added."""
    return _cheaper_form(frames)(shape, frames, softness)


def terms_of_pairs(shape: Shape, pairs: Sequence[Sequence[Samples]], softness: float) -> list[DataTerm]:
    """For two planes whose samples differ only in their values."""
    if _cheaper_form([pair[0] for pair in pairs]) is StencilTerm:
        return StencilTerm.pair(shape, pairs, softness)
    return [MatrixFreeTerm(shape, [pair[n] for pair in pairs], softness) for n in (0, 1)]


def _cheaper_form(frames: Sequence[Samples]) -> type[StencilTerm | MatrixFreeTerm]:
    blurs = len({samples.psf for samples in frames})
    return StencilTerm if blurs == 1 or len(frames) >= _FRAMES_PER_STENCIL * blurs else MatrixFreeTerm


@dataclass(frozen=True, eq=False)
class Linearised:
    """A data term in light, for a picture in recorded values near `picture`: one step of Gauss-Newton."""

    data: DataTerm
    tone: Tone
    picture: Array
    slope: Array

    def apply(self, picture: Array) -> Array:
        """Σ Wᵀ D W times a picture."""
        return self.slope * self.data.apply(self.slope * picture)

    def target(self) -> Array:
        """Σ Wᵀ D y."""
        intercept = self.tone.decode(self.picture) - self.slope * self.picture
        return self.slope * (self.data.target() - self.data.apply(intercept))

    def spectrum(self) -> Array:
        """What Σ Wᵀ D W would be, at the DCT's frequencies, if the samples were spread evenly."""
        density = self.data.density()[::2, ::2]
        return self.data.spectrum() * float(np.sum(density * self.slope[::2, ::2] ** 2) / (density.sum() + 1e-20))


def linearised(data: DataTerm, tone: Tone, picture: Array) -> DataTerm | Linearised:
    """The data term as a function of a picture in scaled intensities."""
    return data if tone.is_linear else Linearised(data, tone, picture, tone.slope(picture))
