"""The Look panel, the notes, and the picture as it is seen."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PySide6.QtWidgets import QApplication

from srcore.geometry import Array, Box
from srcore.io.writers.pictures import depth_for_the_eye, write_shades
from srcore.jobs import Job
from srcore.levels import Depth
from srcore.look import Look
from srcore.parallel import in_background
from srcore.reports.finishing import finished, mark_outlines
from srcore.reports.outputs import OUTPUTS
from srgui import pictures
from srgui.controllers.base import Context
from srgui.controllers.saving import SaveController
from srgui.controllers.viewing import ViewController
from srgui.engine import Engine
from srgui.layers import Layer, Placement
from srgui.views.frames import image_of

_QUARTER_TURN = 90


class LookController:
    """Keeps the panel, the canvas and the session's look in step."""

    def __init__(self, context: Context, viewing: ViewController, saving: SaveController) -> None:
        self.context = context
        self.session = context.session
        self.viewing = viewing
        self.saving = saving
        self.canvas = context.window.viewer.canvas
        self.panel = panel = context.window.look
        self.notes = context.window.notes.text
        self._lane = context.lane()
        self._counted: Layer | None = None
        self._means: Array = np.ones(3)
        commands = context.window.commands
        self.session.on("notebook", call=self._show)
        viewing.shown.connect(self._count)
        panel.shown.connect(self._count)
        panel.changed.connect(self._change)
        panel.turn_left.clicked.connect(lambda: self._set(self._look.turned(-_QUARTER_TURN)))
        panel.turn_right.clicked.connect(lambda: self._set(self._look.turned(_QUARTER_TURN)))
        panel.reset.clicked.connect(lambda: self._set(Look()))
        panel.balance.clicked.connect(
            lambda: self._set(self._look.balanced(self._means, (self._look.levels or viewing.levels)[0]))
        )
        panel.export.clicked.connect(commands["export_as_seen"].trigger)
        panel.copy.clicked.connect(commands["copy_picture"].trigger)
        context.window.notes.report.clicked.connect(commands["export_html"].trigger)
        self.notes.textChanged.connect(lambda: self.session.set_notes(self.notes.toPlainText()))
        context.bind("export_as_seen", lambda: saving.ask_export("as_seen", write=self.export))
        context.bind("copy_picture", self._copy)

    @property
    def _look(self) -> Look:
        return self.session.notebook.look

    def _set(self, look: Look) -> None:
        self.session.annotate(replace(self.session.notebook, look=look))

    def _change(self, changes: dict[str, Any], settled: bool) -> None:
        self.context.annotate(lambda: replace(self.session.notebook, look=replace(self._look, **changes)), settled)

    def _show(self) -> None:
        self.canvas.set_look(self._look)
        self.panel.show_look(self._look, self.viewing.levels, self.session.burst.colour)
        if self.notes.toPlainText() != self.session.notebook.notes:
            self.notes.blockSignals(True)
            self.notes.setPlainText(self.session.notebook.notes)
            self.notes.blockSignals(False)

    def _count(self) -> None:
        """The histogram is of the last picture of light that was shown."""
        layer = self.canvas.layer
        if not (layer and layer.is_light and self.panel.isVisible()):
            return
        if self._counted and self._counted.source is layer.source:
            return
        self._counted = layer

        def show(found: tuple[Array, Array, Array]) -> None:
            edges, counts, self._means = found
            self.panel.show_histogram(edges, counts)
            self._show()

        self._lane.call(lambda: pictures.histogram(layer), show)

    def _seen(self, depth: Depth) -> Job[Array] | None:
        """A job that makes what the canvas shows now, at the picture's own resolution."""
        canvas = self.canvas
        layer = canvas.layer
        if not layer:
            self.context.window.banner.show_message("This tab shows no picture yet.")
            return None
        whole = Box.of(layer.placement.shape)
        box = canvas.visible(layer.placement) if self.panel.only_in_view.isChecked() else whole
        box = box if box.area else whole
        burst = self.session.burst
        result = self.session.result
        notebook = self.session.notebook
        units = self.session.units
        look = notebook.look
        aspect = burst.metadata.pixel_aspect
        swipe = pictures.Swipe(canvas.left, look.orientation(aspect)[0], canvas.swipe.value()) if canvas.left else None
        names = canvas.names
        has_marks = look.labels and any(item.isVisible() for item in self.context.window.viewer.overlays.marks)

        def job() -> Job[Array]:
            outlines = [("", swipe.ends(layer.placement) - (box.x, box.y))] if swipe else []
            if result and has_marks:
                readings = yield from Engine().read_marks(burst, result, notebook.marks)
                own = Placement.of(result.grid)
                for label, points in mark_outlines(result, notebook, readings, units.unit):
                    outlines.append((label, layer.placement.to_pixels(own.to_view(points)) - (box.x, box.y)))

            def draw() -> Array:
                sheet = replace(pictures.sheet(layer, swipe, box, look, depth), outlines=outlines, captions=names)
                return np.ascontiguousarray(finished(sheet, look, units, aspect))

            return (yield from in_background("Drawing the picture", draw))

        return job()

    def export(self, path: Path) -> None:
        """Write the picture as it is seen."""
        burst = self.session.burst
        settings = self.session.settings
        is_deep = path.suffix.lower() in OUTPUTS["as_seen"].suffixes and depth_for_the_eye(path) == "16"

        def job(seen: Job[Array]) -> Job[None]:
            OUTPUTS["as_seen"].check(path, burst, settings)
            shades = yield from seen
            yield from in_background(f"Writing {path.name}", lambda: write_shades(path, shades, burst))

        if seen := self._seen("16" if is_deep else "8"):
            self.saving.write(path, job(seen))

    def _copy(self) -> None:
        def copy(shades: Array) -> None:
            QApplication.clipboard().setImage(image_of(shades))
            self.context.window.status.show_idle("The picture is on the clipboard")

        if seen := self._seen("8"):
            self.saving.start(seen, copy)
