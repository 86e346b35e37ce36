"""The panels under the picture, and the tools that measure."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from PySide6.QtCore import QTimer

from srcore.burst import clock_time
from srcore.estimates import FrameEstimate, Hyperparameters, Registration
from srcore.geometry import Box, Point
from srcore.results import Measurement
from srcore.trace import Snapshot
from srgui.controllers.base import Context
from srgui.controllers.running import RunController
from srgui.engine import Engine, engine_job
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
        self._measuring = context.lane(shown=True)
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
        window.panels.currentChanged.connect(lambda _: self._schedule())
        window.convergence.frame_clicked.connect(session.select)
        window.table.clicked.connect(lambda index: session.select(index.row()))
        window.explorer.name.on_chosen(lambda _: self._show())
        window.explorer.chosen.connect(
            lambda name, value: context.edit(lambda: replace(session.settings, **{name: value}))
        )
        window.viewer.canvas.view.dragged.connect(self._dragged)
        window.viewer.tool_changed.connect(lambda: window.viewer.overlays.sketch([]))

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
        for lane in (self._exploring, self._measuring, self._lane):
            lane.stop()
        self.window.explorer.show_curve(None)
        self.window.measurements.clear()
        self.window.viewer.overlays.sketch([])

    def _show(self) -> None:
        window = self.window
        session = self.session
        panel = self.window.panels.currentWidget()
        known = session.estimates
        if panel is window.convergence:
            self._drawing = window.convergence.drawing(session.trace, known, session.frame, self._truth())
        elif panel is window.explorer:
            self._explore()
        elif panel is window.table:
            times = session.burst.times if session.loaded else ()
            columns = ("frame", *["time"] * bool(times), *_COLUMNS)

            def row(k: int) -> tuple[object, ...]:
                return (k, *map(clock_time, times[k : k + 1]), *_row(known, k)) if known else ()

            window.table.show_rows(columns, len(known.frames) if known else 0, row)
            window.table.selectRow(session.frame)
        elif panel is window.phases and (done := session.registration):
            centre = window.viewer.canvas.visible(Placement(session.burst.shape)).centre
            k = session.frame
            self._lane.call(
                lambda: Engine().sample_phases(done, centre),
                lambda found: window.phases.show_phases(done.used, found, k),
            )
        elif panel is window.phases:
            window.phases.show_phases([], np.empty((0, 2)), 0)

    def _truth(self) -> Snapshot | None:
        loaded = self.session.loaded
        known = self.session.estimates
        if not (loaded and loaded.simulation and known):
            return None
        simulation = loaded.simulation
        back = np.linalg.inv(simulation.matrices[known.reference])
        frames = tuple(FrameEstimate(back @ matrix) for matrix in simulation.matrices)
        values = Hyperparameters(psf_width=simulation.psf_width * known.zoom / simulation.camera.zoom)
        return Snapshot.of("", replace(known, frames=frames, values=values))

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

    def _dragged(self, start: Point, now: Point, finished: bool) -> None:
        window = self.window
        result = self.session.result
        tool = self.window.viewer.tool
        if tool not in ("mean", "line") or not result:
            return
        burst = self.session.burst
        placement = Placement.of(result.grid)
        box = placement.box_between(start, now)
        unit = burst.metadata.unit
        x, y, width, height = placement.rectangle(box)
        outline = [(x, y), (x + width, y), (x + width, y + height), (x, y + height), (x, y)]
        window.viewer.overlays.sketch(outline if tool == "mean" else [start, now])
        if not finished:
            return
        window.panels.setCurrentWidget(window.measurements)
        if tool == "mean":
            job = engine_job(lambda engine: engine.region_mean(burst, result, box))
            self._measuring.start(job, lambda found: self._show_mean(box, found, unit))
        else:
            ends = placement.pixel_at(start), placement.pixel_at(now)
            self._measuring.call(
                lambda: Engine().line_profile(result, *ends),
                lambda found: window.measurements.show_profile(found, unit),
            )

    def _show_mean(self, box: Box, found: Measurement, unit: str) -> None:
        lines = found.describe(unit).replace(", ", "\n")
        self.window.measurements.text.setText(
            f"Mean of {box.width}×{box.height} pixels at ({box.x}, {box.y}):\n{lines}\n"
            "± is one standard deviation. It leaves out the camera's own calibration."
        )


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
