"""Pictures as the canvas draws them: only the visible part, at no more than the screen's resolution."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import cv2
import numpy as np
from numpy.typing import ArrayLike

from srcore.burst import Metadata
from srcore.geometry import Array, Box, Grid, Point, Shape, magnification, translation
from srcore.levels import Depth, Levels, in_srgb
from srcore.look import Look, colour_table
from srcore.model.colour import brightness
from srcore.reports.finishing import ramp_of


@dataclass(frozen=True)
class Placement:
    """Where a grid of pixels lies in the view, whose units are reference pixels with corners at whole numbers."""

    shape: Shape
    origin: Point = (0.0, 0.0)
    zoom: float = 1.0

    @classmethod
    def of(cls, grid: Grid) -> Placement:
        """A grid, over the part of the reference that it covers."""
        footprint = grid.footprint
        return cls(grid.shape, (footprint.x, footprint.y), grid.zoom)

    def pixel_at(self, point: Point) -> tuple[int, int]:
        """The (x, y) of the pixel under a point of the view, which may lie outside."""
        x, y = ((at - start) * self.zoom for at, start in zip(point, self.origin, strict=True))
        return math.floor(x), math.floor(y)

    def to_pixels(self, points: ArrayLike) -> Array:
        """(..., 2) points of the view in its own pixels, whose centres are at whole numbers."""
        return np.subtract(points, self.origin) * self.zoom - 0.5

    def to_view(self, pixels: ArrayLike) -> Array:
        """The reverse of `to_pixels`."""
        return np.add(pixels, 0.5) / self.zoom + self.origin

    def box_between(self, first: Point, second: Point) -> Box:
        """The pixels between two points of the view."""
        (left, right), (top, bottom) = (
            sorted(pair) for pair in zip(self.pixel_at(first), self.pixel_at(second), strict=True)
        )
        return Box(left, top, right - left + 1, bottom - top + 1) & Box.of(self.shape)

    def rectangle(self, box: Box) -> tuple[float, float, float, float]:
        """A box of pixels as (x, y, width, height) in the view."""
        x, y = self.origin
        return x + box.x / self.zoom, y + box.y / self.zoom, box.width / self.zoom, box.height / self.zoom


@dataclass(frozen=True, eq=False)
class Layer:
    """`matrix` takes the source's pixels to the placement's. Where the source is 0, `under` shows through.

    Values that are not light, such as errors, have a `colour_map` of their own, and no look. Linear light needs
    `gamma`, and a raw camera's its `colour_matrix`. A `bounded` layer is NaN beyond its source, and one with a
    `minus` is the difference of the two in brightness.
    """

    source: Array
    placement: Placement
    levels: Levels
    matrix: Array = field(default_factory=lambda: np.eye(3))
    smooth: bool = False
    under: Layer | None = None
    colour_map: str | None = None
    label: str = ""
    gamma: bool = False
    colour_matrix: ArrayLike | None = None
    bounded: bool = False
    minus: Layer | None = None

    @property
    def is_light(self) -> bool:
        """Whether a look's tones apply to it."""
        return self.colour_map is None

    @property
    def is_grey(self) -> bool:
        """Whether it has one value to a pixel."""
        return self.source.ndim == 2 or self.minus is not None

    def _look(self, look: Look | None) -> Look:
        return look if look and self.is_light else Look()

    def levels_under(self, look: Look) -> Levels:
        """Black and white."""
        return self._look(look).levels or self.levels

    def table(self, look: Look) -> Array:
        """(256, 3): the colour of each shade."""
        return colour_table((self.colour_map or look.colour_map) if self.is_grey else "grey")

    def ramp(self, look: Look) -> Array:
        """(256, 3): the colours of even steps between the levels."""
        return ramp_of(self._look(look), self.levels, self.gamma, self.table(look))

    def values(self, box: Box, step: int = 1) -> Array:
        """Every `step`-th pixel of a box, as float32."""
        size = -(-box.width // step), -(-box.height // step)
        matrix = magnification(1 / step) @ translation(-box.x, -box.y) @ self.matrix
        interpolation = cv2.INTER_LINEAR if step > 1 else cv2.INTER_CUBIC if self.smooth else cv2.INTER_NEAREST
        border = cv2.BORDER_CONSTANT if self.under else cv2.BORDER_REPLICATE
        values = cv2.warpPerspective(self.source, matrix, size, None, interpolation, border).astype(
            np.float32, copy=False
        )
        if self.under:
            values = np.where(values == 0, self.under.values(box, step), values)
        if self.bounded:
            inside = np.ones(self.source.shape[:2], np.uint8)
            values[cv2.warpPerspective(inside, matrix, size, None, cv2.INTER_NEAREST) == 0] = np.nan
        if self.minus:
            values = brightness(values - self.minus.values(box, step), Metadata())
        return values

    def shades(self, box: Box, step: int, look: Look | None = None, depth: Depth = "8") -> Array:
        """The same, as whole numbers between the levels."""
        look = self._look(look)
        zoom = self.placement.zoom / step
        margin = look.margin(zoom)
        values = in_srgb(self.values(box.grown(margin * step), step), self.colour_matrix)
        shades = look.shades(values, self.levels, zoom, self.gamma, depth)
        return shades[margin:-margin, margin:-margin] if margin else shades


def drawable(pixels: Array) -> Array:
    """In a type that OpenCV can warp."""
    return pixels if pixels.dtype in (np.uint8, np.uint16, np.float32) else pixels.astype(np.float32)
