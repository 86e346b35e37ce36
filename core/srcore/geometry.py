"""Coordinates. Points are (x, y) with pixel centres at whole numbers; shapes are (height, width)."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
Point = tuple[float, float]
Shape = tuple[int, int]


@dataclass(frozen=True)
class Box:
    """A rectangle of whole pixels, whose top-left pixel is (x, y)."""

    x: int
    y: int
    width: int
    height: int

    @classmethod
    def of(cls, shape: tuple[int, ...]) -> Box:
        """The whole of an array of this shape."""
        return cls(0, 0, shape[1], shape[0])

    @classmethod
    def around(cls, points: Array) -> Box:
        """The smallest box that holds the pixels nearest to (n, 2) points."""
        xs, ys = points.T.tolist()
        left, top, right, bottom = min(xs), min(ys), max(xs), max(ys)
        x, y = math.floor(left + 0.5 + 1e-6), math.floor(top + 0.5 + 1e-6)
        return cls(x, y, math.ceil(right + 0.5 - 1e-6) - x, math.ceil(bottom + 0.5 - 1e-6) - y)

    @property
    def shape(self) -> Shape:
        """(height, width)."""
        return self.height, self.width

    @property
    def area(self) -> int:
        """In pixels."""
        return self.height * self.width

    @property
    def centre(self) -> Point:
        """(x, y), which lies between pixels along an even side."""
        return self.x + (self.width - 1) / 2, self.y + (self.height - 1) / 2

    @property
    def slices(self) -> tuple[slice, slice]:
        """The index of these pixels in an array."""
        return slice(self.y, self.y + self.height), slice(self.x, self.x + self.width)

    @property
    def corners(self) -> Array:
        """The outer corners, clockwise from the top left."""
        right, bottom = self.x + self.width, self.y + self.height
        return np.array([(self.x, self.y), (right, self.y), (right, bottom), (self.x, bottom)]) - 0.5

    def grown(self, margin: int) -> Box:
        """By so many pixels on every side; a negative margin shrinks it."""
        return Box(self.x - margin, self.y - margin, self.width + 2 * margin, self.height + 2 * margin)

    def relative_to(self, outer: Box) -> Box:
        """The same pixels, counted from the other box's corner."""
        return Box(self.x - outer.x, self.y - outer.y, self.width, self.height)

    def __and__(self, other: Box) -> Box:
        """The overlap, whose area is 0 if there is none."""
        x, y = max(self.x, other.x), max(self.y, other.y)
        right = min(self.x + self.width, other.x + other.width)
        bottom = min(self.y + self.height, other.y + other.height)
        return Box(x, y, max(right - x, 0), max(bottom - y, 0))


def project(matrix: Array, points: ArrayLike) -> Array:
    """Take (..., 2) points through a 3x3 matrix."""
    moved = np.asarray(points) @ matrix[:, :2].T + matrix[:, 2]
    return moved[..., :2] / moved[..., 2:]


def inverse(matrix: Array) -> Array:
    """Of a 3x3 matrix, without the overhead of numpy's general routine."""
    (a, b, c), (d, e, f), (g, h, k) = matrix.tolist()
    adjugate = (
        (e * k - f * h, c * h - b * k, b * f - c * e),
        (f * g - d * k, a * k - c * g, c * d - a * f),
        (d * h - e * g, b * g - a * h, a * e - b * d),
    )
    return np.array(adjugate) / (a * adjugate[0][0] + b * adjugate[1][0] + c * adjugate[2][0])


def translation(x: float, y: float) -> Array:
    """The matrix that adds (x, y)."""
    return np.array([[1.0, 0, x], [0, 1, y], [0, 0, 1]])


def magnification(zoom: float) -> Array:
    """Takes the pixel centre x to (x + 0.5)·zoom - 0.5."""
    shift = (zoom - 1) / 2
    return np.array([[zoom, 0, shift], [0, zoom, shift], [0, 0, 1.0]])


def jacobian(matrix: Array, point: Point) -> Array:
    """The 2x2 matrix that acts on small steps from a point."""
    depth = matrix[2] @ (*point, 1)
    return (matrix[:2, :2] - np.outer(project(matrix, point), matrix[2, :2])) / depth


def local_scale(matrix: Array, point: Point) -> float:
    """How much the matrix stretches lengths at a point: the root of its Jacobian's determinant."""
    (a, b, c), (d, e, f), (g, h, k) = matrix.tolist()
    determinant = a * (e * k - f * h) - b * (d * k - f * g) + c * (d * h - e * g)
    return math.sqrt(abs(determinant / (g * point[0] + h * point[1] + k) ** 3))


@dataclass(frozen=True, eq=False)
class Grid:
    """The pixels of an output picture. `matrix` takes reference-frame coordinates to them."""

    matrix: Array
    shape: Shape

    @classmethod
    def over(cls, region: Box, zoom: float) -> Grid:
        """A box of the reference, enlarged."""
        shape = round(region.height * zoom), round(region.width * zoom)
        return cls(magnification(zoom) @ translation(-region.x, -region.y), shape)

    @classmethod
    def head_on(cls, corners: tuple[Point, ...], zoom: float) -> Grid:
        """The view that makes a rectangle of four corners, given clockwise from the top left."""
        import cv2

        points = np.array(corners)
        top, right, bottom, left = np.linalg.norm(points - np.roll(points, -1, 0), axis=1)
        shape = max(round(max(left, right) * zoom), 1), max(round(max(top, bottom) * zoom), 1)
        source, target = (p.astype(np.float32) for p in (points, Box.of(shape).corners))
        return cls(cv2.getPerspectiveTransform(source, target), shape)

    @cached_property
    def footprint(self) -> Box:
        """The reference-frame pixels under this grid."""
        return Box.around(project(np.linalg.inv(self.matrix), Box.of(self.shape).corners))

    @cached_property
    def corners(self) -> Array:
        """(3, 4): the outer corners in the reference's homogeneous coordinates."""
        return inverse(self.matrix) @ np.vstack([Box.of(self.shape).corners.T, np.ones(4)])

    @cached_property
    def steps(self) -> Array:
        """The 2x2 matrix that takes small steps in the reference to the grid, at the centre."""
        return jacobian(self.matrix, self.footprint.centre)

    @cached_property
    def zoom(self) -> float:
        """Output pixels per reference pixel, at the centre."""
        return 1 / local_scale(np.linalg.inv(self.matrix), Box.of(self.shape).centre)

    def crop(self, box: Box) -> Grid:
        """A part of this grid, in its pixels. The part may reach outside it."""
        return Grid(translation(-box.x, -box.y) @ self.matrix, box.shape)

    def coarser(self, step: int) -> Grid:
        """The same area, with each step x step block as one pixel."""
        height, width = self.shape
        return Grid(magnification(1 / step) @ self.matrix, (-(-height // step), -(-width // step)))
