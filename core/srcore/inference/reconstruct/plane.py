"""A solved plane, and the grids that planes are solved on."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from scipy.fft import next_fast_len

from srcore.geometry import Array, Box, Grid
from srcore.inference.reconstruct.solver import Posterior
from srcore.model.camera import Model
from srcore.model.data_term import DataTerm, Linearised, linearised
from srcore.model.imaging import BlurredPicture, Samples
from srcore.model.priors import Prior
from srcore.model.psf import Psf
from srcore.model.tone import LINEAR, Tone

_TOLERANCE = 0.02  # of the noise
_SPARE_INPUT, _SPARE_OUTPUT = 1.5, 4  # pixels of halo, beyond the reach of the blur


@dataclass(frozen=True, eq=False)
class Plane:
    """One solved plane on a grid. `samples` carry the weights that `data` was summed with.

    `unknown` is in scaled intensities, before the prior's softness; the samples are in the light of `tone`.
    The posterior of a plane that `is_rough` takes a stand-in for the data term, if there is one.
    """

    grid: Grid
    prior: Prior
    samples: list[Samples]
    data: DataTerm
    unknown: Array
    tone: Tone = LINEAR
    is_rough: bool = False

    def softened(self, unknown: Array) -> Array:
        """The picture that an unknown stands for, in scaled intensities."""
        return self.tone.encode(Psf(self.prior.softness).blur(self.tone.decode(unknown)))

    @property
    def picture(self) -> Array:
        """In scaled intensities."""
        return self.softened(self.unknown)

    def samples_of(self, k: int) -> Samples | None:
        """Those of one frame, if it reaches the grid."""
        return next((samples for samples in self.samples if samples.frame == k), None)

    def blurred(self) -> BlurredPicture:
        """The picture's light, ready to predict any samples."""
        return BlurredPicture(self.tone.decode(self.unknown), self.prior.softness)

    @property
    def linear_data(self) -> DataTerm | Linearised:
        """The data term for small changes of the unknown."""
        return linearised(self.data, self.tone, self.unknown)

    @cached_property
    def posterior(self) -> Posterior:
        """The Gaussian that the solver would use next. The error bars start from it."""
        stand_in = self.data.stand_in() if self.is_rough else None
        data = stand_in.scaled(self.tone.slope(self.unknown)) if stand_in else self.linear_data
        return Posterior(data, self.prior.irls_precision(self.unknown), self.prior.is_gaussian)


def first_guess(data: DataTerm, grid: Grid, tone: Tone) -> Array:
    """Shift-and-add, just smooth enough to bridge the gaps between samples."""
    return tone.encode(data.average(grid.zoom / 4 + 0.1))


def tolerance_of(model: Model) -> float:
    """The RMS change of a picture below which solving stops."""
    return _TOLERANCE * model.registration.sample_noise


def with_halo(model: Model, box: Box, zoom: float, spare: float = 0) -> Box:
    """The box, grown until its own pixels do not feel the border, to a size that suits the DCT."""
    reach = (
        (model.camera.optics.reach + _SPARE_INPUT + spare) * zoom
        + model.registration.values.prior_length
        + _SPARE_OUTPUT
    )
    halo = 2 * round(reach / 2)
    height, width = (2 * next_fast_len(-(-side // 2) + halo, real=True) for side in box.shape)
    return Box(box.x - halo, box.y - halo, width, height)


@dataclass(frozen=True, eq=False)
class Window:
    """A part of the reference, on a working grid that has a halo around `core`."""

    grid: Grid
    core: Box

    @classmethod
    def over(cls, model: Model, box: Box, zoom: float, spare: float = 0) -> Window:
        """A box of the reference, at this zoom, with `spare` input pixels of halo beyond the usual."""
        grid = Grid.over(box, zoom)
        outer = with_halo(model, Box.of(grid.shape), zoom, spare)
        return cls(grid.crop(outer), Box.of(grid.shape).relative_to(outer))

    def holds(self, samples: Samples) -> Array:
        """Which samples land in the core."""
        (left, top), _, (right, bottom), _ = self.core.corners.tolist()
        return (samples.x >= left) & (samples.x < right) & (samples.y >= top) & (samples.y < bottom)
