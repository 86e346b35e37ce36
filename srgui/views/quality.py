"""The Quality panel: each frame's sharpness and weight, and a cut that keeps the best."""

from __future__ import annotations

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QLabel

from srcore.geometry import Array
from srcore.trace import frame_colour
from srgui.views.panels import PlotBesideText
from srgui.views.plots import GREY, plot_in
from srgui.views.widgets import number_box, row, silenced

_HINT = "Blue: sharpness, grey if left out. Green: weight. Drag the orange line to keep only the sharpest."
_FEW_FRAMES = 100  # get larger dots


class QualityPanel(PlotBesideText):
    """`cut` carries the share of the frames to keep, in percent."""

    cut = Signal(float)
    frame_clicked = Signal(int)

    def __init__(self) -> None:
        percent = number_box("The share of the frames to keep", (1, 100), 5, " %", decimals=0)
        super().__init__(_HINT, "sharpness", "frame", row(QLabel("Keep the best"), percent, None))
        self.percent = percent
        self._weight_plot = plot_in(self.holder, "weight", "frame")
        self._weight_plot.setYRange(0, 1, padding=0.1)
        self._weight_plot.setXLink(self.plot)
        self.ranking = plot_in(self.holder, "sharpness", "sharpest first (%)")
        self.ranking.setXRange(0, 100, padding=0.04)
        self.ranking.setMouseEnabled(False, False)
        self.dots, self._ranked, self.weights = (pg.ScatterPlotItem(pen=None) for _ in range(3))
        self.line = pg.InfiniteLine(
            100, movable=True, bounds=(1, 100), pen=pg.mkPen(frame_colour(1), width=3), hoverPen=pg.mkPen(GREY, width=5)
        )
        self.line.setCursor(Qt.CursorShape.SplitHCursor)
        self.plot.addItem(self.dots)
        self._weight_plot.addItem(self.weights)
        self.ranking.addItem(self._ranked)
        self.ranking.addItem(self.line, ignoreBounds=True)
        self._brushes = pg.mkBrush(*GREY, 120), pg.mkBrush(frame_colour(0))
        self.line.sigDragged.connect(lambda line: self._show_percent(line.value()))
        self.line.sigPositionChangeFinished.connect(lambda line: self.cut.emit(round(line.value())))
        self.percent.valueChanged.connect(self.cut)
        for dots in (self.dots, self._ranked, self.weights):
            dots.sigClicked.connect(lambda _, points, *__: self.frame_clicked.emit(points[0].data()))

    def _show_percent(self, percent: float) -> None:
        with silenced(self.percent):
            self.percent.setValue(percent)

    def show_quality(self, sharpness: Array, weights: Array, kept: Array, percent: float) -> None:
        """One of each for every frame, or none. The weights may be missing by themselves."""
        frames = np.arange(len(sharpness))
        size = 6 if len(frames) <= _FEW_FRAMES else 4
        order = np.argsort(-sharpness, kind="stable")
        for dots, x, shown in ((self.dots, frames, frames), (self._ranked, 100 * (frames + 0.5) / len(frames), order)):
            shown_brushes = [self._brushes[int(kept[k])] for k in shown]
            dots.setData(x, sharpness[shown], brush=shown_brushes, size=size, data=shown.tolist())
        weighed = list(range(len(weights)))
        self.weights.setData(weighed, weights, brush=pg.mkBrush(frame_colour(2)), size=size, data=weighed)
        if not self.line.moving:
            self.line.setValue(percent)
            self._show_percent(percent)
