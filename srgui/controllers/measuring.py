"""Boxes, spots and lines on the result, and their table."""

from __future__ import annotations

from dataclasses import replace
from itertools import count

import numpy as np

from srcore.diagnoses import Reading
from srcore.errors import SettingsError
from srcore.geometry import Point, project
from srcore.jobs import Job
from srcore.notebook import Mark, MarkKind, Notebook, Units
from srcore.reports.measurements import measurement_columns, measurement_row
from srcore.results import Result
from srgui.controllers.base import Context
from srgui.engine import Engine
from srgui.layers import Placement
from srgui.views.viewer import MEASURING_TOOLS

_Key = tuple[Mark, Mark | None]
_TABS = ("Result", "Compare", "Uncertainty")


class MeasureController:
    """Turns drags into marks, and reads every mark again on each new result."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.session = context.session
        self.window = context.window
        self.viewer = context.window.viewer
        self.panel = context.window.measurements
        self._lane = context.lane(shown=True)
        self._read_on: Result | None = None
        self._readings: dict[_Key, Reading | None] = {}
        self._shown: object = None
        self.session.on("result", "notebook", call=self._show)
        self.viewer.mode_changed.connect(self._show_outlines)
        self.viewer.tool_changed.connect(self._show_outlines)
        self.viewer.canvas.view.dragged.connect(self._dragged)
        self.viewer.overlays.mark_moved.connect(self._moved)
        self.panel.table.renamed.connect(lambda n, name: self._replace(n, replace(self._marks[n], name=name)))
        self.panel.table.selectionModel().selectionChanged.connect(self._show_selected)
        self.panel.remove.clicked.connect(lambda: self._replace(self.panel.table.selected))
        self.panel.baseline.clicked.connect(self._make_baseline)
        self.panel.export.clicked.connect(self.window.commands["export_measurements"].trigger)
        self.panel.units_typed.connect(self._set_units)

    @property
    def _marks(self) -> tuple[Mark, ...]:
        return self.session.notebook.marks

    @property
    def _keys(self) -> list[_Key]:
        """What each reading depends on, which is not the name."""
        places = [replace(mark, name="") for mark in self._marks]
        return [(place, places[0] if n else None) for n, place in enumerate(places)]

    def _set_marks(self, *marks: Mark) -> None:
        self.session.annotate(replace(self.session.notebook, marks=marks))

    def _replace(self, n: int | None, *by: Mark) -> None:
        if n is not None:
            self._set_marks(*self._marks[:n], *by, *self._marks[n + 1 :])

    def _make_baseline(self) -> None:
        if n := self.panel.table.selected:
            self._set_marks(self._marks[n], *self._marks[:n], *self._marks[n + 1 :])
            self.panel.table.select(0)

    def _set_units(self, unit: str, size: str, pixel_unit: str) -> None:
        def typed() -> Notebook:
            try:
                pixel_size = float(size.replace(",", ".")) if size else None
            except ValueError:
                raise SettingsError(f"the pixel size must be a number, not {size}") from None
            return replace(self.session.notebook, units=Units(unit, pixel_size, pixel_unit))

        self._shown = None  # If it is refused, the fields must go back.
        self.context.annotate(typed)

    def _dragged(self, start: Point, now: Point, finished: bool) -> None:
        result = self.session.result
        kind: MarkKind = self.viewer.tool  # type: ignore[assignment]
        if kind not in MEASURING_TOOLS or not result:
            return
        placement = Placement.of(result.grid)
        # A drag may overshoot the edge, and a spot needs room for its pixel.
        inset = result.grid.zoom / 2 if kind == "spot" else 0
        far = np.array(result.grid.shape[::-1]) - 0.5 - inset
        first, last = (tuple(point) for point in placement.to_pixels([start, now]).clip(inset - 0.5, far).tolist())
        taken = {mark.name for mark in self._marks}
        name = next(name for n in count(1) if (name := f"{kind.capitalize()} {n}") not in taken)
        mark = Mark.drawn(name, kind, first, last, result.grid, result.registration.reference)
        outline = mark.on(result.grid, result.registration)
        assert outline is not None
        self.viewer.overlays.sketch([] if finished else placement.to_view([*outline, outline[0]]).tolist())
        extent = np.ptp(outline, axis=0)
        if finished and (extent.max() if kind == "line" else extent.min()) >= 1 - 1e-3:
            self._set_marks(*self._marks, mark)
            self.window.show_panel(self.panel)
            self.panel.table.select(len(self._marks) - 1)

    def _moved(self, n: int, offset: Point) -> None:
        if (result := self.session.result) and n < len(self._marks):
            mark = self._marks[n].tied_to(result.registration.reference, result.registration)
            moved = project(result.grid.matrix, mark.points) + np.multiply(offset, result.grid.zoom)
            points = project(np.linalg.inv(result.grid.matrix), moved)
            self._replace(n, replace(mark, points=tuple((x, y) for x, y in points.tolist())))

    def _show(self) -> None:
        session = self.session
        result = session.result
        if not session.loaded or self._shown == (state := (result, self._marks, session.notebook.units)):
            return
        self._shown = state
        earlier = self._read_on
        if not (result and earlier and result.image is earlier.image and result.uncertainty is earlier.uncertainty):
            self._readings = {}
        self._read_on = result
        self._lane.stop()
        burst = session.burst
        missing = [key for key in self._keys if key not in self._readings]

        def job(result: Result) -> Job[dict[_Key, Reading | None]]:
            found = {}
            for key in missing:
                found[key] = yield from Engine().read_mark(burst, result, *key)
            return found

        def keep(found: dict[_Key, Reading | None]) -> None:
            self._readings |= found
            self._show_table()

        if result and missing:
            self._lane.start(job(result), keep)
        self.panel.show_units(session.notebook.units, Units().over(burst.metadata))
        self._show_table()
        self._show_outlines()

    def _show_table(self) -> None:
        columns = measurement_columns(self._marks)
        rows = [
            measurement_row(mark, self._readings[key], self.session.units)
            if key in self._readings
            else (mark.name, *[""] * (len(columns) - 1))
            for mark, key in zip(self._marks, self._keys, strict=True)
        ]
        self.panel.table.show_rows(columns, rows)
        self.panel.hint.setVisible(not rows)
        self.panel.export.setEnabled(bool(rows and self.session.result))
        self._show_selected()

    def _show_selected(self) -> None:
        n = self.panel.table.selected
        keys = self._keys
        reading = self._readings.get(keys[n]) if n is not None and n < len(keys) else None
        self.panel.remove.setEnabled(n is not None)
        self.panel.baseline.setEnabled(bool(n))
        if reading:
            self.panel.show_profile(reading.profile, self.session.units, reading.size[0])
        else:
            self.panel.show_profile(None, Units(), 0)

    def _show_outlines(self) -> None:
        result = self.session.result
        outlines = []
        if result and self.viewer.tab in _TABS:
            placement = Placement.of(result.grid)
            for mark in self._marks:
                points = mark.on(result.grid, result.registration)
                outlines.append(None if points is None else (mark.name, placement.to_view(points)))
        self.viewer.overlays.sketch([])
        self.viewer.overlays.show_marks(outlines, movable=not self.viewer.tool)
