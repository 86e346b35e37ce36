"""What registration learns from a burst. Plain data, which a project file stores whole."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from typing import Literal, get_args

import numpy as np

from srcore.geometry import Array, Box, Point, local_scale, project
from srcore.settings import Hyperparameter, Settings

ReasonKind = Literal["", "excluded", "unneeded", "unreadable", "repeat", "unmatched", "blurred", "blemished"]

_MODEL_ERROR = 0.025  # of a sample, as a share of the scene's contrast


@dataclass(frozen=True, eq=False)
class FrameEstimate:
    """How one frame relates to the reference: frame = gain · scene + offset, in scaled intensities.

    matrix            takes the frame's (x, y, 1) to the reference's pixel coordinates
    flow              local motion, added to a pixel's position before `matrix`: (rows, columns, 2)
                      as (dx, dy) in frame pixels, at every `Registration.flow_step`-th pixel from (0, 0)
    weight            0 for a frame that is not used, less than 1 for one that counts for less
    reason            why, in plain words, whenever some of the frame counts for less
    reason_kind       the same, for programs
    shift_covariance  (variance of x, covariance, variance of y) of the shift, in pixels²
    rotation_error    standard deviation, in degrees
    """

    matrix: Array = field(default_factory=lambda: np.eye(3))
    gain: float = 1.0
    offset: float = 0.0
    flow: Array | None = None
    weight: float = 1.0
    reason: str = ""
    shift_covariance: tuple[float, float, float] = (0.0, 0.0, 0.0)
    rotation_error: float = 0.0
    reason_kind: ReasonKind = ""

    @property
    def used(self) -> bool:
        """Whether the frame has any part in the picture."""
        return self.weight > 0

    def dropped(self, kind: ReasonKind, reason: str) -> FrameEstimate:
        """The same frame, left out."""
        return replace(self, weight=0.0, reason=reason, reason_kind=kind)

    def shift(self, centre: Point) -> Array:
        """s: how far the matrix moves `centre`, in input pixels."""
        return project(self.matrix, centre) - centre

    def rotation(self, centre: Point) -> float:
        """θ at `centre`, in degrees, clockwise as seen on screen."""
        x, y = centre
        origin, along_x, along_y = project(self.matrix, [(x, y), (x + 1e-3, y), (x, y + 1e-3)])
        (a, c) = along_x - origin
        (b, d) = along_y - origin
        return math.degrees(math.atan2(c - b, a + d))

    def scale(self, centre: Point) -> float:
        """The size of the frame's pixel at `centre`, in reference pixels."""
        return local_scale(self.matrix, centre)


@dataclass(frozen=True)
class Hyperparameters:
    """A, r, 1/√β and γ, with the meanings and units that they have in Settings."""

    prior_variance: float = 0.0
    prior_length: float = 0.0
    noise: float = 0.0
    psf_width: float = 0.0

    def overridden(self, settings: Settings) -> Hyperparameters:
        """With the values that the user has fixed."""
        fixed = {name: getattr(settings, name) for name in get_args(Hyperparameter)}
        return replace(self, **{name: value for name, value in fixed.items() if value is not None})


@dataclass(frozen=True)
class IntensityScale:
    """The input's own units are `centre + span · scaled`."""

    centre: float = 0.0
    span: float = 1.0


@dataclass(frozen=True, eq=False)
class Sensor:
    """What the burst shows of its sensor, beyond the level of noise.

    noise_slope    the relative growth of the noise's variance per unit of scaled brightness
    edge_error     the error of a sample beside an edge, as a share of the edge's height
    correlation    the share of the noise's variance that all frames have in common, as in video
    hot_pixels     (n, 2) as (x, y), in every frame's own pixels
    blemishes      (n, 2) as (x, y): pixels of the reference alone that are left out
    fixed_pattern  the offset of each pixel of every frame, in scaled intensities
    mixture        (share, relative standard deviation) of each Gaussian fitted to the residuals
    """

    noise_slope: float = 0.0
    edge_error: float = 0.0
    correlation: float = 0.0
    hot_pixels: Array | None = None
    blemishes: Array | None = None
    fixed_pattern: Array | None = None
    mixture: tuple[tuple[float, float], ...] = ()


@dataclass(frozen=True, eq=False)
class Registration:
    """Motion, blur, noise and prior: all that reconstruction needs besides frames and settings.

    frames   one for each input frame
    zoom     the zoom whose output pixels `values` are measured in
    values   the hyperparameters, learned or fixed; `errors` has their standard deviations (0 if fixed)
    centre   the middle of the followed region, where shifts and rotations are quoted
    patches  where the evidence was computed
    """

    reference: int
    frames: tuple[FrameEstimate, ...]
    zoom: float
    centre: Point
    intensity: IntensityScale = IntensityScale()
    values: Hyperparameters = Hyperparameters()
    errors: Hyperparameters = Hyperparameters()
    log_evidence: float | None = None
    motion_model: str = "shift"
    psf_shape: str = "gaussian"
    patches: tuple[Box, ...] = ()
    flow_step: int = 8
    sensor: Sensor = Sensor()

    @property
    def used(self) -> list[int]:
        """The numbers of the frames that have a part in the picture."""
        return [k for k, frame in enumerate(self.frames) if frame.used]

    @property
    def psf_sigma(self) -> float:
        """The blur's standard deviation per axis, in input pixels, pixel box included."""
        return self.values.psf_width / math.sqrt(2) / self.zoom

    @property
    def sample_noise(self) -> float:
        """The noise that reconstruction assumes. No model of a camera is exact, so it has a floor."""
        return math.sqrt(self.values.noise**2 + _MODEL_ERROR**2 * self.values.prior_variance)

    def independence(self, frames: int) -> float:
        """The share of so many frames' weight that is left once their common noise is allowed for."""
        sensor = self.sensor
        # Motion never quite separates a fixed pattern from the scene.
        left_over = 0.0 if sensor.fixed_pattern is None else float(sensor.fixed_pattern.var()) / 2
        common = max(sensor.correlation, min(left_over / self.values.noise**2, 0.25))
        return 1 / (1 + common * (frames - 1))

    def at(self, settings: Settings) -> Registration:
        """With the same blur in the settings' output pixels, and the values that they fix."""
        factor = settings.zoom / self.zoom
        values = replace(self.values, psf_width=self.values.psf_width * factor).overridden(settings)
        errors = replace(self.errors, psf_width=self.errors.psf_width * factor)
        shape = self.psf_shape if settings.psf_shape == "auto" else settings.psf_shape
        return replace(self, zoom=settings.zoom, values=values, errors=errors, psf_shape=shape)

    def some_used(self, most: int) -> list[int]:
        """The reference, then frames of full weight if there are enough, spread over the burst."""
        others = [k for k in self.used if k != self.reference]
        if len(best := [k for k in others if self.frames[k].weight == 1]) >= most - 1:
            others = best
        return [self.reference, *spread(others, most - 1)]

    def reference_alone(self) -> Registration:
        """With every other frame left out."""
        idle = FrameEstimate().dropped("unneeded", "bicubic enlarges the reference alone")
        return self.with_frames({k: idle for k in self.used if k != self.reference})

    def with_frames(self, changed: dict[int, FrameEstimate]) -> Registration:
        """With some frames' estimates replaced."""
        return replace(self, frames=tuple(changed.get(k, frame) for k, frame in enumerate(self.frames)))


def spread(items: list[int], most: int) -> list[int]:
    """At most `most` of the items, evenly spaced."""
    count = min(most, len(items))
    return [items[(2 * k + 1) * len(items) // (2 * count)] for k in range(count)]
