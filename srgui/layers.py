"""Pictures as the canvas draws them: only the visible part, at no more than the screen's resolution."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import cv2
import numpy as np
from numpy.typing import ArrayLike

from srcore.geometry import Array, Box, Grid, Point, Shape, magnification, translation
from srcore.levels import Levels, in_srgb, quantised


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

    Values that are not light, such as errors, have a `colour_map` of their own. Linear light needs `gamma`,
    and a raw camera's its `colour_matrix`.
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

    def values(self, box: Box, step: int = 1) -> Array:
        """Every `step`-th pixel of a box, as float32."""
        size = -(-box.width // step), -(-box.height // step)
        matrix = magnification(1 / step) @ translation(-box.x, -box.y) @ self.matrix
        interpolation = cv2.INTER_LINEAR if step > 1 else cv2.INTER_CUBIC if self.smooth else cv2.INTER_NEAREST
        border = cv2.BORDER_CONSTANT if self.under else cv2.BORDER_REPLICATE
        values = cv2.warpPerspective(self.source, matrix, size, None, interpolation, border).astype(
            np.float32, copy=False
        )
        return np.where(values == 0, self.under.values(box, step), values) if self.under else values

    def shades(self, box: Box, step: int) -> Array:
        """The same, as 8 bits between the levels."""
        return quantised(in_srgb(self.values(box, step), self.colour_matrix), self.levels, "8", self.gamma)


def drawable(pixels: Array) -> Array:
    """In a type that OpenCV can warp."""
    return pixels if pixels.dtype in (np.uint8, np.uint16, np.float32) else pixels.astype(np.float32)
