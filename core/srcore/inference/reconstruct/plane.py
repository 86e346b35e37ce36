"""A solved plane, and the grids that planes are solved on."""

from __future__ import annotations

from dataclasses import dataclass

from scipy.fft import next_fast_len

from srcore.geometry import Array, Box, Grid
from srcore.model.footage import Footage
from srcore.model.imaging import BlurredPicture, DataTerm, Samples
from srcore.model.priors import Prior
from srcore.model.psf import Psf


@dataclass(frozen=True, eq=False)
class Plane:
    """One solved plane on a grid. `samples` carry the weights that `data` was summed with."""

    grid: Grid
    prior: Prior
    samples: list[Samples]
    data: DataTerm
    unknown: Array

    def softened(self, unknown: Array) -> Array:
        return Psf(self.prior.softness).blur(unknown)

    @property
    def picture(self) -> Array:
        return self.softened(self.unknown)

    def blurred(self) -> BlurredPicture:
        return BlurredPicture(self.unknown, self.prior.softness)


def tolerance_of(footage: Footage) -> float:
    """The RMS change of a picture below which solving stops."""
    return 0.02 * footage.registration.sample_noise


def with_halo(footage: Footage, box: Box, zoom: float) -> Box:
    """The box, grown until its own pixels do not feel the border, to a size that suits the DCT."""
    registration = footage.registration
    reach = (2.5 * registration.psf_sigma + 1.5) * zoom + registration.values.prior_length + 4
    halo = 2 * round(reach / 2)
    height, width = (2 * next_fast_len(-(-side // 2) + halo, real=True) for side in box.shape)
    return Box(box.x - halo, box.y - halo, width, height)


@dataclass(frozen=True, eq=False)
class Window:
    """A part of the reference, on a working grid that has a halo around `core`."""

    grid: Grid
    core: Box

    @classmethod
    def over(cls, footage: Footage, box: Box, zoom: float) -> Window:
        grid = Grid.over(box, zoom)
        outer = with_halo(footage, Box.of(grid.shape), zoom)
        return cls(grid.crop(outer), Box.of(grid.shape).relative_to(outer))

    def holds(self, samples: Samples) -> Array:
        (left, top), _, (right, bottom), _ = self.core.corners.tolist()
        return (samples.x >= left) & (samples.x < right) & (samples.y >= top) & (samples.y < bottom)
