"""What the user adds to a result: its look, measurements, units, notes and pinned runs. None changes a pixel of it."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from srcore.burst import Metadata
from srcore.errors import SettingsError
from srcore.estimates import Registration
from srcore.geometry import Array, Grid, Point, project
from srcore.look import Look
from srcore.results import Verdict
from srcore.settings import Settings

MarkKind = Literal["box", "spot", "line"]

_POINTS = {"box": 4, "spot": 1, "line": 2}


@dataclass(frozen=True)
class Mark:
    """A place to measure, tied to the scene.

    points  in the pixels of `frame`: a box's corners, clockwise from the top left; a spot; or a line's two ends
    """

    name: str
    kind: MarkKind
    points: tuple[Point, ...]
    frame: int

    def __post_init__(self) -> None:
        if len(self.points) != _POINTS[self.kind] or not np.isfinite(self.points).all():
            raise SettingsError(f"a {self.kind} needs {_POINTS[self.kind]} points")

    @classmethod
    def drawn(cls, name: str, kind: MarkKind, start: Point, end: Point, grid: Grid, reference: int) -> Mark:
        """From a drag between two points of a grid that lies on the frame `reference`."""
        (left, top), (right, bottom) = np.sort([start, end], 0)
        box = [(left, top), (right, top), (right, bottom), (left, bottom)]
        points = project(np.linalg.inv(grid.matrix), {"box": box, "spot": [end], "line": [start, end]}[kind])
        return cls(name, kind, _as_points(points), reference)

    def _in_reference(self, known: Registration) -> Array | None:
        is_placed = 0 <= self.frame < len(known.frames) and known.frames[self.frame].used
        return project(known.frames[self.frame].matrix, self.points) if is_placed else None

    def on(self, grid: Grid, known: Registration) -> Array | None:
        """Its outline in the grid's pixels, or None if its frame is not used.

        A box keeps its middle and the lengths of its sides, and lies along the grid. A spot is one input pixel.
        """
        if (placed := self._in_reference(known)) is None:
            return None
        points = project(grid.matrix, placed)
        if self.kind == "line":
            return points
        sides = np.linalg.norm(points - np.roll(points, -1, 0), axis=1)
        size = (sides[:2] + sides[2:]) / 2 if self.kind == "box" else np.full(2, grid.zoom)
        return points.mean(0) + size / 2 * np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])

    def tied_to(self, frame: int, known: Registration) -> Mark:
        """The same place in another frame's pixels, if the estimates tell where that is."""
        if (placed := self._in_reference(known)) is None or not known.frames[frame].used:
            return self
        return replace(self, points=_as_points(project(np.linalg.inv(known.frames[frame].matrix), placed)), frame=frame)


def _as_points(points: Array) -> tuple[Point, ...]:
    return tuple((x, y) for x, y in points.round(6).tolist())


@dataclass(frozen=True)
class Units:
    """The label of the values, and the width of an input pixel in `pixel_unit`. Empty ones come from the files."""

    unit: str = ""
    pixel_size: float | None = None
    pixel_unit: str = ""

    def __post_init__(self) -> None:
        if self.pixel_size is not None and not 0 < self.pixel_size < math.inf:
            raise SettingsError(f"the pixel size must be above 0, not {self.pixel_size}")

    def over(self, metadata: Metadata) -> Units:
        """With the gaps filled from the files."""
        return Units(
            self.unit or metadata.unit, self.pixel_size or metadata.pixel_size, self.pixel_unit or metadata.pixel_unit
        )

    @property
    def length_unit(self) -> str:
        """What lengths are given in."""
        return (self.pixel_unit or "units") if self.pixel_size else "input px"

    @property
    def pitch(self) -> float:
        """An input pixel's width, in `length_unit`."""
        return self.pixel_size or 1.0


@dataclass(frozen=True)
class Cut:
    """Only the sharpest `percent` of the frames are kept. `frames` are those that it alone leaves out."""

    percent: float = 100.0
    frames: tuple[int, ...] = ()


@dataclass(frozen=True)
class Notebook:
    """Differences are taken from the first of the `marks`."""

    look: Look = field(default_factory=Look)
    marks: tuple[Mark, ...] = ()
    units: Units = Units()
    notes: str = ""
    cut: Cut = Cut()


@dataclass(frozen=True, eq=False)
class Pin:
    """A run that is kept for comparison. Without a `registration`, as after its inputs changed, it must run again."""

    name: str
    settings: Settings
    registration: Registration | None = None
    verdict: Verdict | None = None
    cut: Cut = Cut()

    def without_estimates(self) -> Pin:
        """For frames that are no longer the same."""
        return replace(self, registration=None, verdict=None)
