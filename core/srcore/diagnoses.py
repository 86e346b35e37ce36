"""What the diagnostics find out about a run. Plain data, which the window can hold without the engine."""

from __future__ import annotations

from dataclasses import dataclass

from srcore.geometry import Array
from srcore.results import Measurement, Profile


@dataclass(frozen=True, eq=False)
class CameraPortrait:
    """What was learned of the camera, ready to be drawn.

    kernel    how `frame` spreads a point of light: an odd square of weights, `kernel_zoom` to an input pixel
    recorded  values across the reference's range, in the input's units
    light     the light that gives each, from 0 to 1
    noise     the standard deviation of a sample at each, in the input's units
    gain      by which the camera's sharpening multiplies detail of each `frequency`, in cycles per input pixel
    """

    frame: int
    kernel: Array
    kernel_zoom: int
    recorded: Array
    light: Array
    noise: Array
    frequency: Array
    gain: Array


@dataclass(frozen=True, eq=False)
class Reading:
    """One mark on one result. An error of 0 means that the method gives none.

    size        a box's or a spot's width and height, or a line's length, in widths of an input pixel
    difference  its mean minus that of the mark that it is compared with
    """

    size: tuple[float, ...]
    mean: Measurement
    least: Measurement
    greatest: Measurement
    difference: Measurement | None = None
    profile: Profile | None = None


@dataclass(frozen=True)
class PatchEstimate:
    """What one patch alone says. γ and the noise are as in Settings.

    motion  how far it would move the frames from where they lie, as an RMS in input pixels
    """

    psf_width: float
    psf_width_error: float
    noise: float
    motion: float


@dataclass(frozen=True, eq=False)
class Crop:
    """A small part of the picture under one `value` of a hyperparameter, with the log evidence for that value."""

    value: float
    picture: Array
    log_evidence: float | None
