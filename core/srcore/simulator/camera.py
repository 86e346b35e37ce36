"""The description of an imaginary camera."""

from __future__ import annotations

import math
from dataclasses import dataclass

from srcore.errors import SettingsError
from srcore.geometry import Shape
from srcore.settings import RANGES

CAMERA_RANGES: dict[str, tuple[float, float]] = {
    "frames": (1, 10_000),
    "zoom": RANGES["zoom"],
    "blur": (0, 10),
    "noise": (0, 1),
    "shift": (0, 1000),
    "rotation": (0, 180),
    "scale": (0, 0.5),
    "perspective": (0, 0.2),
    "recede": (0, 3),
    "exposure": (0, 0.9),
    "shake": (0, 40),
    "defocus": (0, 20),
    "smear": (0, 40),
    "smear_angle": (-180, 180),
    "drift": (0, 40),
    "drift_angle": (-180, 180),
    "shutter": (0, 1),
    "seeing": (0, 5),
    "corner_blur": (0, 5),
    "rolling": (0, 10),
    "odd_rows": (-10, 10),
    "photons": (0, 10**6),
    "gamma": (1, 3),
    "sharpening": (0, 4),
    "enlargement": (1, 8),
    "jpeg": (0, 100),
    "crf": (0, 51),
}
CAMERA_HELP = {
    "frames": "how many frames to take",
    "zoom": "scene pixels per frame pixel",
    "blur": "the lens's standard deviation, in frame pixels",
    "noise": "its standard deviation, as a share of the scene's range",
    "shift": "the largest shift, in frame pixels",
    "rotation": "the largest turn, in degrees",
    "scale": "the largest relative change of size",
    "perspective": "the largest relative change of distance across the frame",
    "recede": "how much a pixel's footprint has grown by the last frame",
    "exposure": "the largest relative change of gain",
    "shake": "the longest path of shake during a frame, end to end, in frame pixels",
    "defocus": "the radius of a disc that blurs every frame, in frame pixels",
    "smear": "the length of a line that blurs every frame, in frame pixels",
    "smear_angle": "that line's direction, in degrees clockwise from the right",
    "drift": "the camera's steady motion, in frame pixels per frame",
    "drift_angle": "that motion's direction, in degrees clockwise from the right",
    "shutter": "the share of the time between frames for which each is smeared along the drift",
    "seeing": "the air's RMS displacement per axis, in frame pixels; it also blurs each frame differently",
    "corner_blur": "the standard deviation of a further blur in the corners, in frame pixels",
    "rolling": "the RMS bend of a rolling shutter per axis, in frame pixels",
    "odd_rows": "how far to the right the odd rows look, in frame pixels",
    "photons": "how many a pixel counts at white; 0 for no photon noise",
    "gamma": "light is the recorded value to this power",
    "sharpening": "the amount of an unsharp mask with a sigma of one pixel of the sensor",
    "enlargement": "frame pixels per pixel of the sensor",
    "jpeg": "the quality of JPEG compression; 0 for none",
    "crf": "the constant rate factor of H.264 compression, where more is worse; 0 for none",
}
BAYER_PATTERNS = ("RGGB", "BGGR", "GRBG", "GBRG")
SMALLEST_FRAME = 16


@dataclass(frozen=True)
class Camera:
    """How a burst is taken. The defaults are Tipping & Bishop's protocol.

    Lengths are in frame pixels: at zoom 4, `blur` is their γ = 2 and `shift` their ±2 output pixels.
    Motion and exposure are drawn uniformly within plus or minus their value; frame 0 has neither.
    CAMERA_HELP describes the numbers. The parts act in this order:

        motion → blur → exposure → photons → gamma → noise → mosaic → sharpening → enlargement → codec

    Every blur is centred, and frame 0 is blurred like the rest. Seeing and the rolling shutter do not bend it.
    With `odd_rows` or `interlace`, it is its even rows that lie on the truth.

    pixel_box    also average over the sensor's square pixel
    colour       keep the scene's colours, if it has any
    bayer        record one colour per pixel, in one of BAYER_PATTERNS
    shape        the frames' (height, width), taken from the scene's middle; by default all that fits
    interlace    take the odd rows half way to the next frame
    mosaic       measure one colour per pixel, in one of BAYER_PATTERNS, and interpolate the others
    """

    frames: int = 16
    zoom: float = 4.0
    blur: float = math.sqrt(2) / 4
    pixel_box: bool = False
    noise: float = 0.01
    shift: float = 0.5
    rotation: float = 4.0
    scale: float = 0.0
    perspective: float = 0.0
    recede: float = 0.0
    exposure: float = 0.0
    colour: bool = True
    bayer: str | None = None
    shape: Shape | None = None
    shake: float = 0.0
    defocus: float = 0.0
    smear: float = 0.0
    smear_angle: float = 0.0
    drift: float = 0.0
    drift_angle: float = 0.0
    shutter: float = 0.0
    seeing: float = 0.0
    corner_blur: float = 0.0
    rolling: float = 0.0
    odd_rows: float = 0.0
    interlace: bool = False
    photons: int = 0
    gamma: float = 1.0
    mosaic: str | None = None
    sharpening: float = 0.0
    enlargement: float = 1.0
    jpeg: int = 0
    crf: int = 0

    def __post_init__(self) -> None:
        for name, (low, high) in CAMERA_RANGES.items():
            if not low <= (value := getattr(self, name)) <= high:
                label = name.replace("_", " ")
                raise SettingsError(f"the camera's {label} must be from {low:g} to {high:g}, not {value}")
        for pattern in (self.bayer, self.mosaic):
            if pattern not in (None, *BAYER_PATTERNS):
                raise SettingsError(f"the mosaic must be one of {', '.join(BAYER_PATTERNS)}, not {pattern}")
        if self.shape and min(self.shape) < SMALLEST_FRAME:
            raise SettingsError(f"frames must be at least {SMALLEST_FRAME} pixels on each side")
        if self.jpeg and self.crf:
            raise SettingsError("give a JPEG quality or an H.264 rate factor, not both")
        if self.bayer and (self.mosaic or self.sharpening or self.enlargement != 1 or self.jpeg or self.crf):
            raise SettingsError("a raw mosaic cannot also be interpolated, sharpened, enlarged or compressed")

    @property
    def pixel_side(self) -> float:
        """The side of the square over which the sensor averages, in frame pixels; 0 if it does not."""
        return self.pixel_box * self.enlargement

    @property
    def core_sigma(self) -> float:
        """The standard deviation per axis of the lens and the pixel box, in frame pixels."""
        return math.sqrt(self.blur**2 + self.pixel_side**2 / 12)

    @property
    def psf_sigma(self) -> float:
        """The standard deviation per axis of the blur that all frames share in their middle, in frame pixels.

        That is the lens, the pixel box, the disc and both lines, before any sharpening.
        """
        lines = self.smear**2 + (self.shutter * self.drift) ** 2
        return math.sqrt(self.core_sigma**2 + self.defocus**2 / 4 + lines / 24)
