"""The panels that show the estimates: their plots, the evidence, the samples' positions and the table."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from PySide6.QtCore import QTimer

from srcore.burst import clock_time
from srcore.estimates import Registration
from srcore.trace import Snapshot
from srgui.controllers.base import Context
from srgui.controllers.running import RunController
from srgui.engine import engine_job
from srgui.layers import Placement

_COLUMNS = ("weight", "shift x (px)", "shift y (px)", "rotation (°)", "scale", "gain", "note")


class PlotController:
    """Keeps the visible panel up to date."""

    def __init__(self, context: Context, running: RunController) -> None:
        self.context = context
        self.session = context.session
        self.window = context.window
        window = self.window
        session = self.session
        self._exploring = context.lane(shown=True)
        self._tabulated: Registration | None = None
        self._lane = context.lane()
        self._explored: object = None
        # Iterations can come faster than the plots can be drawn.
        self._drawing: Iterator[None] = iter(())
        self._is_due = False
        self._timer = QTimer(context, interval=100)
        self._timer.timeout.connect(self._tick)
        session.on("estimates", "frame", "result", call=self._schedule)
        session.on("burst", call=self._new_burst)
        running.began.connect(window.convergence.begin)
        running.scored.connect(self._schedule)
        window.panel_shown.connect(self._schedule)
        window.convergence.frame_clicked.connect(session.select)
        window.table.row_clicked.connect(session.select)
        window.explorer.name.on_chosen(lambda _: self._show())
        window.explorer.chosen.connect(
            lambda name, value: context.edit(lambda: replace(session.settings, **{name: value}))
        )

    def _schedule(self) -> None:
        self._is_due = True
        if not self._timer.isActive():
            self._timer.start()

    def _tick(self) -> None:
        for _ in self._drawing:
            return
        if self._is_due:
            self._is_due = False
            self._show()
            next(self._drawing, None)
        else:
            self._timer.stop()

    @property
    def is_drawing(self) -> bool:
        """Whether a panel has yet to catch up."""
        return self._timer.isActive()

    def _new_burst(self) -> None:
        for lane in (self._exploring, self._lane):
            lane.stop()
        self.window.explorer.show_curve(None)
        self._drawing = iter(())

    def _show(self) -> None:
        window = self.window
        session = self.session
        panel = window.panels.currentWidget() if window.panels.isVisible() else None
        known = session.estimates
        if panel is window.convergence:
            self._drawing = window.convergence.drawing(session.trace, known, session.frame, self._truth())
        elif panel is window.explorer:
            self._explore()
        elif panel is window.table:
            self._show_table(known)
        elif panel is window.phases and (done := session.registration):
            centre = window.viewer.canvas.visible(Placement(session.burst.shape)).centre
            k = session.frame
            self._lane.call(
                lambda: done.phases(centre),
                lambda found: window.phases.show_phases(done.used, found, k),
            )
        elif panel is window.phases:
            window.phases.show_phases([], np.empty((0, 2)), 0)

    def _truth(self) -> Snapshot | None:
        loaded = self.session.loaded
        known = self.session.estimates
        return Snapshot.of("", loaded.truth.estimates_like(known)) if loaded and loaded.truth and known else None

    def _show_table(self, known: Registration | None) -> None:
        table = self.window.table
        times = self.session.burst.times if self.session.loaded else ()
        columns = ("frame", *["time"] * bool(times), *_COLUMNS)

        def rows() -> list[tuple[object, ...]]:
            frames = range(len(known.frames)) if known else ()
            return [(k, *map(clock_time, times[k : k + 1]), *_row(known, k)) for k in frames if known]

        def show(found: list[tuple[object, ...]]) -> None:
            self._tabulated = known
            table.show_rows(columns, found)
            table.select(self.session.frame)

        if known is self._tabulated:
            table.select(self.session.frame)
        else:
            self._lane.call(rows, show)

    def _explore(self) -> None:
        burst = self.session.burst
        result = self.session.result
        name = self.window.explorer.name.currentData()
        if result and result.settings.removes_blur and self._explored != (result.registration, name):
            self._explored = result.registration, name
            job = engine_job(
                lambda engine: engine.evidence_curve(burst, result.settings, result.registration, name),
            )
            self._exploring.start(job, self.window.explorer.show_curve)


def _row(known: Registration, k: int) -> tuple[object, ...]:
    frame = known.frames[k]
    centre = known.centre
    if not frame.used:
        return 0, *[""] * 5, frame.reason
    x, y = frame.shift(centre)
    xx, _, yy = frame.shift_covariance
    turn = f"{frame.rotation(centre):.3f} ± {frame.rotation_error:.3f}"
    return (
        frame.weight,
        f"{x:.3f} ± {xx**0.5:.3f}",
        f"{y:.3f} ± {yy**0.5:.3f}",
        turn,
        frame.scale(centre),
        frame.gain,
        frame.reason,
    )
