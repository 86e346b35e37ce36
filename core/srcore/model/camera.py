"""The whole model: a camera of separate parts, and a prior, built from what is assumed and what is known."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

from srcore.burst import Metadata
from srcore.estimates import Registration
from srcore.geometry import Grid, Shape
from srcore.model.defects import Defects
from srcore.model.lattice import Lattice
from srcore.model.motion import Motion
from srcore.model.noise import Noise
from srcore.model.optics import Optics
from srcore.model.outliers import Outliers
from srcore.model.priors import Prior, PriorFamily
from srcore.model.sharpening import UnsharpMask
from srcore.model.tone import Tone
from srcore.settings import Optimiser, Penalty


@dataclass(frozen=True, eq=False)
class Assumptions:
    """What the user has decided of the model. None leaves a choice to the data.

    fixed        the names of the settings whose values are given, and so not learned
    motion       the family of global motion
    flow         whether there is local motion, and `flow_penalty` its smoothness term
    frame_blur   "off", "width" or "kernel"
    odd_rows     whether they lie apart from the even ones
    weak_priors  learn γ from the evidence alone, as the paper does
    """

    prior: PriorFamily
    outliers: type[Outliers]
    fixed: frozenset[str]
    motion: str | None
    flow: bool | None
    flow_penalty: Penalty
    frame_blur: str | None
    odd_rows: bool | None
    optimiser: Optimiser
    weak_priors: bool


@dataclass(frozen=True, eq=False)
class Camera:
    """Scene → motion → optics → defects and noise → tone → sharpening → enlargement."""

    motion: Motion
    optics: Optics
    defects: Defects
    noise: Noise
    outliers: Outliers
    tone: Tone
    sharpening: UnsharpMask
    lattice: Lattice


@dataclass(frozen=True, eq=False)
class Model:
    """`registration` holds the numbers. A stage of inference takes a model, and returns a better one."""

    assumptions: Assumptions
    metadata: Metadata
    frame_shape: Shape
    registration: Registration

    def updated(self, registration: Registration) -> Model:
        """The same assumptions, with newer estimates."""
        return replace(self, registration=registration)

    @cached_property
    def camera(self) -> Camera:
        """As it is known so far."""
        known = self.registration
        tone = Tone(known.intensity, known.sensor.saturation or self.metadata.white, known.processing.gamma)
        noise = Noise(known.sample_noise, known.sensor.noise_slope, known.sensor.edge_error, tone)
        return Camera(
            Motion(known.frames, known.flow_step),
            Optics(known, self.frame_shape),
            Defects(known.sensor, known.reference),
            noise,
            self.assumptions.outliers(noise, known),
            tone,
            UnsharpMask(known.processing.sharpening),
            Lattice(known.processing.enlargement, known.processing.origin),
        )

    @property
    def bayer(self) -> str | None:
        """The mosaic whose sites are the samples, whether or not the camera has filled in the rest."""
        return self.metadata.bayer or (self.registration.processing.mosaic or None)

    def prior_on(self, grid: Grid) -> Prior:
        """The prior, in the pixels of any grid."""
        return self.assumptions.prior.on(grid.zoom, self.registration)
