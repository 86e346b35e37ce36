"""The data's half of the normal equations, Σ Wᵀ D W and Σ Wᵀ D y, in two forms that give the same numbers."""

from __future__ import annotations

import math
import operator
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, Protocol

import cv2
import numpy as np
from scipy import fft

from srcore.geometry import Array, Shape
from srcore.model import _imaging
from srcore.model.imaging import BlurredPicture, Samples, filled_average
from srcore.model.psf import Psf
from srcore.model.tone import Tone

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

    def target(self) -> Array:
        """Σ Wᵀ D y."""
        if self._target is None:
            self._target = self._total(psf.adjoint(values) for psf, (values, _) in self._sums.items())
        return self._target

    def density(self) -> Array:
        """Sᵀ D 1: the precision that lands on each pixel."""
        if self._density is None:
            self._density = np.maximum(self._total(density for _, density in self._sums.values()), 0)
        return self._density

    def spectrum(self) -> Array:
        """What Σ Wᵀ D W would be, at the DCT's frequencies, if the samples were spread evenly."""
        if self._spectrum is None:
            self._spectrum = self._total(
                max(float(density.mean()), 0) * psf.power(self.shape) for psf, (_, density) in self._sums.items()
            )
        return self._spectrum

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
        super().__init__(shape, frames, softness)

    def _add(self, psf: Psf, samples: Samples, weight: Array) -> None:
        if psf not in self._lanes:
            self._lanes[psf] = np.zeros((*self.shape, _imaging.STENCIL_LANES), np.float32)
        columns = samples.x, samples.y, samples.value, weight
        _imaging.accumulate(self._lanes[psf], *(column.ravel() for column in columns))

    def _changed(self) -> None:
        super()._changed()
        self._planes = {}

    @property
    def _stencils(self) -> dict[Psf, Array]:
        self._planes = self._planes or {psf: _imaging.planes_of(lanes) for psf, lanes in self._lanes.items()}
        return self._planes

    def _scatter(self) -> dict[Psf, tuple[Array, Array]]:
        ones = np.ones(self.shape, np.float32)
        return {psf: (planes[-1, 2:-2, 2:-2], _stencil_times(planes, ones)) for psf, planes in self._stencils.items()}

    def apply(self, picture: Array) -> Array:
        """Σ Wᵀ D W times a picture."""
        return self._total(
            psf.adjoint(_stencil_times(planes, psf.forward(picture))) for psf, planes in self._stencils.items()
        )

    def fade(self, kept: Array, picture: Array) -> None:
        """Keep a share of the precision at each pixel, without moving the answer away from `picture`."""
        root = np.pad(np.sqrt(kept), 2)
        for psf, lanes in self._lanes.items():
            coefficients = psf.forward(picture)
            unexplained = lanes[..., -1] - _stencil_times(self._stencils[psf], coefficients)
            for lane in range(_imaging.STENCIL_LANES - 1):
                dy, dx = divmod(lane + 2, 5)
                lanes[..., lane] *= root[2:-2, 2:-2] * root[2 + dy :, dx:][: self.shape[0], : self.shape[1]]
            lanes[..., -1] = _stencil_times(_imaging.planes_of(lanes), coefficients) + kept * unexplained
        self._changed()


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
            layers = np.zeros((*self.shape, 2), np.float32)
            for samples in group.values():
                samples.scatter(cv2.merge([samples.weight * samples.value, samples.weight]), layers)
            values, density = cv2.split(layers)
            found[psf] = values, density
        return found

    def apply(self, picture: Array) -> Array:
        """Σ Wᵀ D W times a picture."""
        blurred = BlurredPicture(picture)
        by_filter: dict[Psf, Array] = {}
        for psf, group in self._groups.items():
            coefficients = blurred.coefficients_once(psf)
            back = np.zeros(self.shape, np.float32)
            for samples in group.values():
                _imaging.add_normal(back, coefficients, samples.x.ravel(), samples.y.ravel(), samples.weight.ravel())
            back = psf.kernel.adjoint(back) if psf.kernel else back
            by_filter[psf.separable] = back + by_filter[psf.separable] if psf.separable in by_filter else back
        return self._total(psf.adjoint(back) for psf, back in by_filter.items())

    def stand_in(self) -> Smeared | None:
        """Kernels are dear, and leave little aliasing. So with samples enough, the term is nearly a filter."""
        count = sum(samples.value.size for group in self._groups.values() for samples in group.values())
        if (
            len(self._groups) < _BLURS_FOR_A_FILTER
            or count < math.prod(self.shape)
            or not any(p.kernel for p in self._groups)
        ):
            return None
        shares = np.maximum([density.mean() for _, density in self._sums.values()], 0)
        if not shares.any():
            return None
        gain: Any = sum(
            share * psf.fourier_power(self.shape) for psf, share in zip(self._sums, shares / shares.sum(), strict=True)
        )
        return Smeared(self, np.sqrt(cv2.GaussianBlur(self.density(), (0, 0), _DENSITY_BLUR)), gain)


@dataclass(frozen=True, eq=False)
class Smeared:
    """√d · C · √d, where d is the samples' density and C their mean squared blur, as a `gain` on the real FFT."""

    exact: DataTerm
    root: Array
    gain: Array

    def apply(self, picture: Array) -> Array:
        """Roughly Σ Wᵀ D W times a picture."""
        spectrum = fft.rfft2(self.root * picture, overwrite_x=True)
        spectrum *= self.gain
        return self.root * fft.irfft2(spectrum, picture.shape, overwrite_x=True)

    def scaled(self, slope: Array) -> Smeared:
        """For a picture whose light changes by `slope`."""
        return replace(self, root=self.root * slope)

    def spectrum(self) -> Array:
        """The same at the DCT's frequencies, if the samples were spread evenly."""
        return np.float32(np.mean(self.root**2) / (self.exact.density().mean() + 1e-20)) * self.exact.spectrum()


def empty_term(shape: Shape, frames: Sequence[Samples], softness: float = 0.0) -> DataTerm:
    """In the form that will be cheaper once these frames are added."""
    blurs = len({samples.psf for samples in frames})
    form = StencilTerm if blurs == 1 or len(frames) >= _FRAMES_PER_STENCIL * blurs else MatrixFreeTerm
    return form(shape, (), softness)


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
