"""The Quality panel."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from srcore.geometry import Array
from srcore.inference.diagnostics.quality import frame_sharpness, with_best
from srgui.controllers.base import Context


class QualityController:
    """Measures the frames when the panel is first looked at, and turns the cut into frames that are left out."""

    def __init__(self, context: Context) -> None:
        self.session = context.session
        self.panel = context.window.quality
        self._lane = context.lane(shown=True)
        self._sharpness: Array = np.empty(0)
        self.session.on("burst", call=self._new_burst)
        self.session.on("settings", "notebook", "result", call=self._show)
        context.window.panel_shown.connect(self._show)
        self.panel.cut.connect(self._cut)
        self.panel.frame_clicked.connect(self.session.select)

    def _new_burst(self) -> None:
        self._lane.stop()
        self._sharpness = np.empty(0)

    def _measured(self, sharpness: Array) -> None:
        self._sharpness = sharpness
        self._show()

    def _show(self) -> None:
        session = self.session
        if not (session.loaded and self.panel.isVisible()):
            return
        if not len(self._sharpness) and not self._lane.is_busy:
            self._lane.start(frame_sharpness(session.burst), self._measured)
        known = session.result.registration.frames if session.result else ()
        kept = ~np.isin(np.arange(len(self._sharpness)), session.settings.excluded)
        weights = np.array([frame.weight for frame in known])
        self.panel.show_quality(self._sharpness, weights, kept, session.notebook.cut.percent)
        self.panel.percent.setEnabled(bool(len(self._sharpness)))
        self.panel.line.setVisible(bool(len(self._sharpness)))

    def _cut(self, percent: float) -> None:
        session = self.session
        if len(self._sharpness):
            settings, cut = with_best(session.settings, self._sharpness, percent, session.notebook.cut)
            session.change(settings, notebook=replace(session.notebook, cut=cut))
