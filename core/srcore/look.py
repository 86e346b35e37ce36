"""How a picture is shown. Nothing here changes a measured value."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cache

import cv2
import numpy as np

from srcore.errors import SettingsError
from srcore.geometry import Array
from srcore.levels import Depth, Levels, quantised
from srcore.model.colour import TO_YCC

COLOUR_MAPS = {
    "grey": None,
    "inferno": cv2.COLORMAP_INFERNO,
    "viridis": cv2.COLORMAP_VIRIDIS,
    "cividis": cv2.COLORMAP_CIVIDIS,
    "turbo": cv2.COLORMAP_TURBO,
}
DIVERGING = "blue-red"  # for differences
_DIVERGING = ((33, 80, 200), (240, 240, 240), (200, 40, 25))
LOOK_RANGES = {
    "gamma": (0.2, 5.0),
    "red": (0.25, 4.0),
    "blue": (0.25, 4.0),
    "saturation": (0.0, 3.0),
    "sharpen": (0.0, 5.0),
    "radius": (0.2, 5.0),
    "rotation": (-360.0, 360.0),
}
_REACH = 3  # standard deviations of the sharpening's Gaussian
_FAINTEST_BLUR = 0.25  # pixels: a narrower Gaussian changes nothing


@dataclass(frozen=True)
class Look:
    """The defaults show a picture as it is.

    levels      the values that become black and white, in the input's units; None chooses them
    gamma       above 1, the middle tones get brighter
    red, blue   white balance: gains over green's, counted from black
    saturation  0 is grey, and 1 leaves the colours alone
    sharpen     the amount of an unsharp mask, whose Gaussian has a sigma of `radius` input pixels
    colour_map  one of COLOUR_MAPS, for grey pictures
    rotation    clockwise, in degrees, after a `flip` of left and right
    labels, colour_bar, scale_bar   whether an exported picture has them
    """

    levels: Levels | None = None
    gamma: float = 1.0
    red: float = 1.0
    blue: float = 1.0
    saturation: float = 1.0
    sharpen: float = 0.0
    radius: float = 0.7
    colour_map: str = "grey"
    rotation: float = 0.0
    flip: bool = False
    labels: bool = False
    colour_bar: bool = False
    scale_bar: bool = False

    def __post_init__(self) -> None:
        for name, (low, high) in LOOK_RANGES.items():
            if not low <= (value := getattr(self, name)) <= high:
                raise SettingsError(f"the look's {name} must be from {low:g} to {high:g}, not {value}")
        if self.levels and not -math.inf < self.levels[0] < self.levels[1] < math.inf:
            raise SettingsError("the black level must be a number below the white level")
        if self.colour_map not in COLOUR_MAPS:
            raise SettingsError(f"the colour map must be one of {', '.join(COLOUR_MAPS)}, not {self.colour_map}")

    def margin(self, zoom: float) -> int:
        """How far sharpening looks, in a picture with `zoom` pixels per input pixel."""
        return math.ceil(_REACH * self.radius * zoom) if self.sharpen else 0

    def shades(self, values: Array, levels: Levels, zoom: float, linear: bool, depth: Depth = "8") -> Array:
        """Whole numbers for the eye, before any colour map. `levels` serve if the look has none."""
        levels = self.levels or levels
        values = values.astype(np.float32, copy=False)
        if values.ndim == 3 and (self.red, self.blue, self.saturation) != (1, 1, 1):
            mixing = (self.saturation * np.eye(3) + (1 - self.saturation) * TO_YCC[0]) * (self.red, 1, self.blue)
            values = cv2.transform(values, np.column_stack([mixing, levels[0] * (1 - mixing.sum(1))]))
        if self.sharpen and self.radius * zoom > _FAINTEST_BLUR:
            blurred = cv2.GaussianBlur(
                values, (2 * self.margin(zoom) + 1,) * 2, self.radius * zoom, borderType=cv2.BORDER_REPLICATE
            )
            values = cv2.addWeighted(values, 1 + self.sharpen, blurred, -self.sharpen, 0)
        return quantised(values, levels, depth, linear, self.gamma)

    def orientation(self, pixel_aspect: float = 1.0) -> Array:
        """The 2x2 matrix from steps in a picture to steps on the screen, where pixels are square."""
        angle = math.radians(self.rotation)
        cos = round(math.cos(angle), 12)
        sin = round(math.sin(angle), 12)
        stretch = (-1 if self.flip else 1) * max(pixel_aspect, 1), 1 / min(pixel_aspect, 1)
        return np.array([[cos, -sin], [sin, cos]]) * stretch

    def turned(self, degrees: float) -> Look:
        """Further clockwise."""
        return replace(self, rotation=(self.rotation + degrees + 180) % 360 - 180.0)

    def balanced(self, means: Array, black: float) -> Look:
        """With the white balance that makes grey of these mean red, green and blue values."""
        red, green, blue = np.maximum(np.asarray(means, float) - black, np.finfo(np.float32).tiny)
        gains = np.clip([green / red, green / blue], *LOOK_RANGES["red"]).round(2)
        return replace(self, red=float(gains[0]), blue=float(gains[1]))

    def describe(self, unit: str = "") -> list[tuple[str, str]]:
        """(step, value) of all that differs from the plain picture, in the order that it is applied."""
        low, high = self.levels or (0, 0)
        steps = [
            ("White balance", (self.red, self.blue) != (1, 1), f"red × {self.red:g}, blue × {self.blue:g}"),
            ("Saturation", self.saturation != 1, f"{self.saturation:g}"),
            ("Sharpening", self.sharpen, f"an unsharp mask of amount {self.sharpen:g}, sigma {self.radius:g} input px"),
            ("Levels", self.levels, f"black {low:.6g}, white {high:.6g} {unit}".strip()),
            ("Gamma", self.gamma != 1, f"{self.gamma:g}"),
            ("Colour map", self.colour_map != "grey", self.colour_map),
            ("Flip", self.flip, "left and right"),
            ("Rotation", self.rotation, f"{self.rotation:g}° clockwise"),
        ]
        return [(step, text) for step, is_applied, text in steps if is_applied]


@cache
def colour_table(name: str) -> Array:
    """(256, 3) 8-bit RGB, of one of COLOUR_MAPS or of DIVERGING."""
    ramp = np.arange(256, dtype=np.uint8)[:, None]
    if name == DIVERGING:
        return np.rint(
            [np.interp(ramp[:, 0], (0, 127.5, 255), channel) for channel in np.transpose(_DIVERGING)]
        ).T.astype(np.uint8)
    code = COLOUR_MAPS[name]
    return np.repeat(ramp, 3, 1) if code is None else cv2.applyColorMap(ramp, code)[:, 0, ::-1].copy()


def coloured(shades: Array, table: Array) -> Array:
    """Grey shades through a table of 256 colours, at their own depth. A grey table and RGB shades change nothing."""
    if shades.ndim == 3 or np.array_equal(table, colour_table("grey")):
        return shades
    top = np.iinfo(shades.dtype).max
    places = np.linspace(0, len(table) - 1, top + 1)
    fine = np.stack([np.interp(places, np.arange(len(table)), channel) for channel in table.T], 1)
    return np.rint(fine * (top / 255)).astype(shades.dtype)[shades]
