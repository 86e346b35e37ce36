"""A picture as the user sees it: turned, and with labels, a colour bar and a scale bar if they are wanted."""

from __future__ import annotations

import math
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from srcore.burst import Metadata
from srcore.diagnoses import Reading
from srcore.errors import printable
from srcore.geometry import Array, Box, magnification, project, translation
from srcore.levels import Depth, Levels, in_srgb, viewing_levels
from srcore.look import Look, colour_table, coloured
from srcore.notebook import Notebook, Units
from srcore.reports.measurements import value_text
from srcore.results import Result

Outline = tuple[str, Array]

_LEGIBLE_SIDE = 720  # pixels: a smaller picture is enlarged before anything is written on it
_LINES_PER_SIDE = 45  # of text, along the longer side
_SCALE_SHARE = 0.25  # of the width, at most
_FONTS = ("DejaVuSans.ttf", "segoeui.ttf", "Arial.ttf", "LiberationSans-Regular.ttf", "NotoSans-Regular.ttf")
_SPELLED = str.maketrans({"µ": "u", "μ": "u", "σ": "sigma", "×": "x", "−": "-"})  # for Pillow's own small font


@dataclass(frozen=True, eq=False)
class Sheet:
    """A picture with its look, but not yet turned.

    shades    8 or 16 bits, grey or RGB, with `zoom` pixels per input pixel
    ramp      (256, 3) 8-bit colours of even steps between the `levels`, which are in `unit`
    outlines  a label and its points, in the picture's pixels
    captions  for its top corners, from the left
    """

    shades: Array
    zoom: float
    ramp: Array
    levels: Levels
    unit: str = ""
    outlines: Sequence[Outline] = ()
    captions: Sequence[str] = ()


def ramp_of(look: Look, levels: Levels, linear: bool, table: Array) -> Array:
    """See `Sheet`."""
    steps = np.linspace(*(look.levels or levels), 256, dtype=np.float32)[None]
    return table[replace(look, sharpen=0).shades(steps, levels, 1, linear)[0]]


def reference_levels(pixels: Array, metadata: Metadata) -> Levels:
    """Those of a look that has none. They come from the reference frame, so that all its results share them."""
    return viewing_levels(in_srgb(pixels, metadata.colour_matrix), metadata.white, metadata.linear)


def mark_outlines(result: Result, notebook: Notebook, readings: Sequence[Reading | None], unit: str) -> list[Outline]:
    """Of the marks that lie on the result. A grey picture's have their means."""
    outlines = []
    for mark, reading in zip(notebook.marks, readings, strict=True):
        if reading and (points := mark.on(result.grid, result.registration)) is not None:
            mean = f": {value_text(reading.mean, unit)}" if result.image.ndim == 2 else ""
            outlines.append((mark.name + mean, points))
    return outlines


def sheet_of(image: Array, zoom: float, levels: Levels, look: Look, metadata: Metadata, depth: Depth = "8") -> Sheet:
    """Of a picture in the input's units."""
    table = colour_table(look.colour_map if image.ndim == 2 else "grey")
    shades = look.shades(in_srgb(image, metadata.colour_matrix), levels, zoom, metadata.linear, depth)
    return Sheet(coloured(shades, table), zoom, ramp_of(look, levels, metadata.linear, table), look.levels or levels)


def finished(sheet: Sheet, look: Look, units: Units, pixel_aspect: float) -> Array:
    """At the sheet's depth. Quarter turns and flips only move pixels; the corners of any other turn are black."""
    is_annotated = look.labels or look.colour_bar or look.scale_bar
    factor = math.ceil(_LEGIBLE_SIDE / max(sheet.shades.shape[:2])) if is_annotated else 1
    picture, matrix = _turned(sheet.shades, look.orientation(pixel_aspect))
    if not is_annotated:
        return picture
    picture = picture.repeat(factor, 0).repeat(factor, 1)
    matrix = magnification(factor) @ matrix
    pen = _Pen(picture.shape[0], picture.shape[1], look.colour_bar)
    if look.labels:
        for label, points in sheet.outlines:
            pen.outline(label, project(matrix, points))
        pen.captions(sheet.captions)
    if look.scale_bar:
        pen.scale_bar(units.pitch / (sheet.zoom * factor * max(pixel_aspect, 1)), units.length_unit)
    if look.colour_bar:
        pen.colour_bar(sheet)
    return pen.over(picture)


def _turned(shades: Array, orientation: Array) -> tuple[Array, Array]:
    """The picture, and the matrix that took its pixels there."""
    matrix = np.eye(3)
    matrix[:2, :2] = orientation
    corners = project(matrix, Box.of(shades.shape).corners)
    size = np.maximum(np.rint(np.ptp(corners, axis=0)), 1)
    matrix = translation(*((size - 1) / 2 - corners.mean(0))) @ matrix
    is_exact = bool(np.isin(orientation, (-1, 0, 1)).all())
    interpolation = cv2.INTER_NEAREST if is_exact else cv2.INTER_CUBIC
    border = cv2.BORDER_CONSTANT if orientation.all() else cv2.BORDER_REPLICATE
    return cv2.warpAffine(shades, matrix[:2], size.astype(int).tolist(), None, interpolation, border), matrix


@cache
def _font(size: int) -> tuple[ImageFont.FreeTypeFont | ImageFont.ImageFont, bool]:
    """One of the system's if there is any, and whether it has letters beyond ASCII."""
    for name in _FONTS:
        with suppress(OSError):
            return ImageFont.truetype(name, size), True
    return ImageFont.load_default(size), False


class _Pen:
    """Draws white on black over a picture, and on a strip below it that holds the colour bar."""

    def __init__(self, height: int, width: int, has_strip: bool) -> None:
        self._height = height
        self._width = width
        self._em = max(height, width) // _LINES_PER_SIDE
        self._stroke = max(self._em // 8, 1)
        self._layer = Image.new("RGBA", (width, height + 3 * self._em * has_strip))
        self._draw = ImageDraw.Draw(self._layer)

    def _text(self, x: float, y: float, text: str, align: float = 0) -> None:
        """With its top at y, and `align` of its width to the left of x; but always inside the picture."""
        font, is_complete = _font(self._em)
        text = " ".join(printable(text).split())
        text = text if is_complete else unicodedata.normalize("NFKD", text.translate(_SPELLED))
        length = self._draw.textlength(text, font)
        x = max(min(x - align * length, self._width - length - self._em / 4), self._em / 4)
        y = max(min(y, self._layer.height - 1.3 * self._em), 0)
        self._draw.text((x, y), text, "white", font, stroke_width=self._stroke, stroke_fill="black")

    def _line(self, points: Sequence[Sequence[float]], width: int) -> None:
        for colour, rim in (("black", 2 * self._stroke), ("white", 0)):
            self._draw.line([(x, y) for x, y in points], colour, width + rim, "curve")

    def outline(self, label: str, points: Array) -> None:
        self._line([*points, *points[: 2 * (len(points) > 2)]], self._stroke)
        left, top = points.min(0)
        self._text(left, top - 1.4 * self._em, label)

    def captions(self, texts: Sequence[str]) -> None:
        for side, text in enumerate(texts):
            self._text(side * self._width, self._em / 4, text, side)

    def scale_bar(self, pitch: float, unit: str) -> None:
        """`pitch` is the size of a pixel in that unit."""
        most = _SCALE_SHARE * self._width * pitch
        power = 10 ** math.floor(math.log10(most))
        length = next(factor * power for factor in (5, 2, 1) if factor * power <= most * 1.0001)
        y = self._height - self._em
        right = self._em + length / pitch
        thickness = 2 * self._stroke
        self._draw.rectangle((self._em - 1, y - thickness - 1, right, y + 1), "black")
        self._draw.rectangle((self._em, y - thickness, right - 1, y), "white")
        self._text(self._em, y - 1.8 * self._em, f"{length:g} {unit}")

    def colour_bar(self, sheet: Sheet) -> None:
        em = self._em
        self._draw.rectangle((0, self._height, *self._layer.size), "black")
        bar = Image.fromarray(sheet.ramp[None]).resize((max(self._width - 2 * em, 1), em))
        self._layer.paste(bar, (em, self._height + em // 3))
        low, high = sheet.levels
        decimals = max(2 - math.floor(math.log10(high - low)), 0)
        for share in (0, 0.5, 1) if self._width > 24 * em else (0, 1):
            text = f"{low + share * (high - low):.{decimals}f} {sheet.unit}"
            self._text(em + share * bar.width, self._height + 1.5 * em, text, share)

    def over(self, picture: Array) -> Array:
        """RGB, at the picture's depth."""
        layer = np.asarray(self._layer)
        whole = np.zeros((*layer.shape[:2], 3), picture.dtype)
        whole[: self._height] = np.atleast_3d(picture)
        drawn = layer[..., 3] > 0
        ink = layer[drawn] / 255
        whole[drawn] = np.rint(ink[:, :3] * ink[:, 3:] * np.iinfo(whole.dtype).max + whole[drawn] * (1 - ink[:, 3:]))
        return whole
