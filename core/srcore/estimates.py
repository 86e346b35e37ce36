"""What registration learns from a burst. Plain data, which a project file stores whole."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, get_args

import numpy as np

from srcore.geometry import Array, Box, Point, inverse, local_scale, project
from srcore.settings import Hyperparameter, Settings

ReasonKind = Literal["", "excluded", "unneeded", "unreadable", "repeat", "unmatched", "blurred", "blemished"]

KERNEL_ZOOM = 2
MEASURED_ZOOM = 5
_FRAMES_FOR_A_MEDIAN = 15
_MOST_FAVOUR = 2.5  # of the reference: if the patches were noise after all, this costs under 1 dB of it
_GRAINY = 0.05  # of the range
_BURIED = 0.5
_AROUND = ((-20, -15), (20, 15), (15, -20), (-15, 20))  # pixels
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
    extra_blur        the variance of its Gaussian blur beyond the shared one, per axis, in its pixels²
    kernel            its shake: an odd square of weights, KERNEL_ZOOM to a pixel of the reference
    odd_rows          (dx, dy) in its pixels, added to the position of rows 1, 3, 5...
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
    extra_blur: float = 0.0
    kernel: Array | None = None
    odd_rows: Point = (0.0, 0.0)

    @property
    def used(self) -> bool:
        """Whether the frame has any part in the picture."""
        return self.weight > 0

    @cached_property
    def inverse(self) -> Array:
        """Of `matrix`."""
        return inverse(self.matrix)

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
        return replace(self, **_fixed(settings, *get_args(Hyperparameter)))


@dataclass(frozen=True)
class IntensityScale:
    """The input's own units are `centre + span · scaled`."""

    centre: float = 0.0
    span: float = 1.0

    @property
    def black(self) -> float:
        """The scaled intensity of a recorded 0."""
        return -self.centre / self.span


@dataclass(frozen=True, eq=False)
class Sensor:
    """What the burst shows of its sensor, beyond the level of noise.

    noise_slope    the relative growth of the noise's variance per unit of scaled brightness
    edge_error     the error of a sample beside an edge, as a share of the edge's height
    correlation    the share of the noise's variance that all frames have in common, as in video
    hot_pixels     (n, 2) as (x, y), in every frame's own pixels
    blemishes      (n, 2) as (x, y): pixels of the reference that a version 1 project left out
    fixed_pattern  the offset of each pixel of every frame, in scaled intensities
    mixture        (share, relative standard deviation) of each Gaussian fitted to the residuals
    overlay        1 at each cell of `overlay_step` pixels a side whose content is fixed in the frame
    redness        the residuals' power at low frequencies, over their mean power
    excess         the variance of the errors in predicting held-out frames, over what the rest of this gives
    saturation     the recorded value at which the sensor clips, if that is under the file's white
    """

    noise_slope: float = 0.0
    edge_error: float = 0.0
    correlation: float = 0.0
    hot_pixels: Array | None = None
    blemishes: Array | None = None
    fixed_pattern: Array | None = None
    mixture: tuple[tuple[float, float], ...] = ()
    overlay: Array | None = None
    overlay_step: int = 1
    saturation: float | None = None
    redness: float = 1.0
    excess: float = 1.0


@dataclass(frozen=True, eq=False)
class Blur:
    """What blurs every frame besides the Gaussian and the pixel. The defaults are neutral.

    defocus   the radius of a disc, in the frame's pixels
    smear     (dx, dy): a line, in the frame's pixels
    shutter   the share of the time between frames for which each is smeared along its motion
    measured  the whole PSF from a file: an odd square of weights, MEASURED_ZOOM to a pixel of the frame
    corners   the Gaussian's variance in the frame's corners beyond that in its middle, in pixels²
    local     each frame's width differs from place to place, so it is measured again on each tile
    """

    defocus: float = 0.0
    smear: Point = (0.0, 0.0)
    shutter: float = 0.0
    measured: Array | None = None
    corners: float = 0.0
    local: bool = False


@dataclass(frozen=True)
class Processing:
    """What was done to the sensor's values before they were stored. The defaults are neutral.

    gamma             light is the recorded value to this power
    sharpening        the amount of an unsharp mask whose Gaussian has a sigma of one pixel
    sharpening_error  its standard deviation
    mosaic            the Bayer pattern from which the colours were interpolated, or ""
    enlargement       stored pixels per pixel of the sensor, along each axis
    origin            (x, y) of one of the sensor's pixels, in stored pixels
    """

    gamma: float = 1.0
    sharpening: float = 0.0
    sharpening_error: float = 0.0
    mosaic: str = ""
    enlargement: float = 1.0
    origin: Point = (0.0, 0.0)


@dataclass(frozen=True, eq=False)
class Registration:
    """Motion, blur, noise and prior: all that reconstruction needs besides frames and settings.

    frames   one for each input frame
    zoom     the zoom whose output pixels `values` are measured in
    values   the hyperparameters, learned or fixed; `errors` has their standard deviations (0 if fixed)
    centre   the middle of the followed region, where shifts and rotations are quoted
    patches  where the evidence was computed

    A scene that `is_periodic`, such as stripes, a weave or a smooth mottle,
    says nothing of the camera, and little of large motion.
    The flow of a shutter that `is_rolling` varies from row to row, and hardly along them.
    `set_aside` names the parts of the camera that were learned, and then predicted unseen frames badly.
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
    blur: Blur = Blur()
    processing: Processing = Processing()
    is_periodic: bool = False
    is_rolling: bool = False
    set_aside: str = ""

    @cached_property
    def used(self) -> list[int]:
        """The numbers of the frames that have a part in the picture."""
        return [k for k, frame in enumerate(self.frames) if frame.used]

    @property
    def is_grainy(self) -> bool:
        """Whether noise hides the shape of the edges in any one frame."""
        return self.values.noise > _GRAINY

    @cached_property
    def is_buried(self) -> bool:
        """Whether even the mean of the frames has about as much noise as the scene has contrast."""
        return self.is_grainy and self.values.noise**2 > _BURIED * len(self.used) * self.values.prior_variance

    @cached_property
    def is_shaken(self) -> bool:
        """Whether most frames have a kernel of their own."""
        return 2 * sum(self.frames[k].kernel is not None for k in self.used) > len(self.used)

    @property
    def core_sigma(self) -> float:
        """The standard deviation per axis of the Gaussian and the pixel, which γ measures, in input pixels."""
        return self.values.psf_width / math.sqrt(2) / self.zoom

    @cached_property
    def psf_sigma(self) -> float:
        """The whole blur's standard deviation per axis in the median frame, in input pixels, pixel box included."""
        own = np.median([self.own_blur(k) for k in self.some_used(_FRAMES_FOR_A_MEDIAN)])
        return math.sqrt(self.core_sigma**2 + self.shared_blur + own)

    @cached_property
    def shared_blur(self) -> float:
        """The variance per axis of the disc, the line and the measured PSF, in input pixels²."""
        blur = self.blur
        return (
            blur.defocus**2 / 4 + math.hypot(*blur.smear) ** 2 / 24 + kernel_variance(blur.measured) / MEASURED_ZOOM**2
        )

    def own_blur(self, k: int) -> float:
        """The variance per axis of what blurs this frame alone, in input pixels²."""
        frame = self.frames[k]
        smear = math.hypot(*self.smear_of(k))
        return frame.extra_blur + smear**2 / 24 + kernel_variance(frame.kernel) / KERNEL_ZOOM**2

    def smear_of(self, k: int) -> Point:
        """(dx, dy): how far the scene moves in frame `k` while its shutter is open, in the reference's pixels."""
        if not self.blur.shutter:
            return 0.0, 0.0
        x, y = self.blur.shutter * self.velocity(k)
        return float(x), float(y)

    def velocity(self, k: int) -> Array:
        """Of the region's middle through frame `k`, in the reference's pixels per frame."""
        nearby = [n for n in range(max(k - 2, 0), min(k + 3, len(self.frames))) if self.frames[n].used]
        if len(nearby) < 2:
            return np.zeros(2)
        places = [project(self.frames[n].inverse, self.centre) for n in nearby]
        speed = np.polyfit(nearby, places, 1)[0]
        here = project(self.frames[k].inverse, self.centre)
        return project(self.frames[k].matrix, here + speed) - self.centre

    def phases(self, point: Point) -> Array:
        """(frames, 2): where each used frame's pixel centres fall within the reference's pixel at `point`."""
        matrices = [self.frames[k].matrix for k in self.used]
        landed = [project(matrix, np.rint(project(np.linalg.inv(matrix), point))) for matrix in matrices]
        return (np.array(landed) + 0.5) % 1 - 0.5

    def bunching(self) -> Array:
        """Along x and y: 1 if all frames sample the same places in a pixel, and near 0 if they fill it."""
        x, y = self.centre
        nearby = [self.phases((x + dx, y + dy)) for dx, dy in _AROUND]
        return np.abs(np.exp(2j * np.pi * np.array(nearby)).mean(1)).mean(0)

    @property
    def sample_noise(self) -> float:
        """The noise that reconstruction assumes. No model of a camera is exact, so it has a floor."""
        return math.sqrt(self.values.noise**2 + _MODEL_ERROR**2 * self.values.prior_variance)

    @property
    def noise_share(self) -> float:
        """The share of that variance that is the measured noise."""
        return (self.values.noise / self.sample_noise) ** 2

    def noisiness(self, k: int) -> float:
        """A frame's variance over the reference's. A longer exposure has less noise, but as much of that floor."""
        return 1 + self.noise_share * (self.frames[k].gain ** -2 - 1)

    def trust_in(self, k: int) -> float:
        """A frame's weight. Residuals in patches are partly light and shade that changed since the reference."""
        return self.frames[k].weight * (min(self.sensor.redness, _MOST_FAVOUR) if k == self.reference else 1)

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
        blur = replace(self.blur, **_fixed(settings, "defocus", "smear", "shutter"))
        processing = replace(self.processing, **_fixed(settings, "gamma", "sharpening", "enlargement"))
        if settings.corner_blur is not None:
            blur = replace(blur, corners=settings.corner_blur**2)
        sensor = (
            self.sensor if settings.shared_noise is None else replace(self.sensor, correlation=settings.shared_noise)
        )
        if settings.sharpening is not None:
            processing = replace(processing, sharpening_error=0.0)
        if settings.mosaic != "auto":
            processing = replace(processing, mosaic="" if settings.mosaic == "off" else settings.mosaic)
        return replace(
            self,
            zoom=settings.zoom,
            values=values,
            errors=errors,
            psf_shape=shape,
            sensor=sensor,
            blur=blur,
            processing=processing,
        )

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


def _fixed(settings: Settings, *names: str) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(settings, name)) is not None}


def kernel_variance(kernel: Array | None) -> float:
    """Per axis, about its centroid, in its own pixels²."""
    if kernel is None:
        return 0.0
    offsets = np.arange(len(kernel))
    return max(
        sum(float(share @ offsets**2 - (share @ offsets) ** 2) for share in (kernel.sum(0), kernel.sum(1))) / 2, 0
    )


def spread(items: list[int], most: int) -> list[int]:
    """At most `most` of the items, evenly spaced."""
    count = min(most, len(items))
    return [items[(2 * k + 1) * len(items) // (2 * count)] for k in range(count)]
