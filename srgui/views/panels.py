"""The other panels under the picture: the evidence explorer, sample positions, patches and notes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, get_args

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QPlainTextEdit, QWidget

from srcore.geometry import Array
from srcore.reports.wording import title_of
from srcore.results import EvidenceCurve
from srcore.settings import Hyperparameter
from srcore.trace import frame_colour
from srgui.views.plots import plot_in
from srgui.views.table import Table
from srgui.views.widgets import Choice, button, column, plain_label, row

HYPERPARAMETERS = {title_of(name): name for name in get_args(Hyperparameter)}
_SIDE_WIDTH = 240  # pixels


class PlotBesideText(QWidget):
    """A plot with these axis labels. Beside it are some widgets `above` a hint."""

    def __init__(self, text: str, left: str, bottom: str, *above: QWidget) -> None:
        super().__init__()
        self.text = plain_label(text, wrap=True)
        self.holder = pg.GraphicsLayoutWidget()
        self.holder.setAccessibleName(f"Plot of {left} against {bottom}")
        self.holder.ci.setContentsMargins(2, 6, 8, 0)
        self.plot = plot_in(self.holder, left, bottom)
        side = column(*above, self.text, None)
        side.setFixedWidth(_SIDE_WIDTH)
        row(side, self.holder, grow=self.holder, into=self).setContentsMargins(4, 4, 2, 2)


class Explorer(PlotBesideText):
    """The log evidence against one hyperparameter."""

    chosen = Signal(str, float)

    def __init__(self) -> None:
        name = Choice("Which value to explore", HYPERPARAMETERS)
        text = (
            "The peak is the value that the frames support best. The line is the present value. Click to set another."
        )
        super().__init__(text, "log evidence", "value", name)
        self.name = name
        self.plot.setLogMode(x=True)
        self.plot.setMouseEnabled(False, False)
        self.curve = self.plot.plot(pen=pg.mkPen(frame_colour(0), width=2), symbol="o", symbolSize=5)
        self.plot.addItem(line := pg.InfiniteLine(pen=pg.mkPen(frame_colour(1), width=2)), ignoreBounds=True)
        self._line = line
        self._values = np.empty(0)
        self.holder.scene().sigMouseClicked.connect(self._clicked)

    def show_curve(self, curve: EvidenceCurve | None) -> None:
        """Or clear the plot."""
        self._values = curve.values if curve else np.empty(0)
        self._line.setVisible(curve is not None)
        self.curve.setData(
            self._values, np.where(np.isfinite(curve.log_evidence), curve.log_evidence, np.nan) if curve else []
        )
        self.plot.name_axis("bottom", self.name.currentText())
        # The usual ticks of a logarithmic axis overlap.
        self.plot.getAxis("bottom").setTicks([[(np.log10(value), f"{value:.2g}") for value in self._values[1::2]]])
        if curve:
            self._line.setValue(np.log10(curve.values[len(curve.values) // 2]))
        else:
            self.plot.setYRange(0, 1)
        self.plot.enableAutoRange()

    def _clicked(self, event: Any) -> None:
        if len(self._values) and self.plot.vb.sceneBoundingRect().contains(event.scenePos()):
            value = float(f"{10 ** self.plot.vb.mapSceneToView(event.scenePos()).x():.3g}")
            self.chosen.emit(self.name.currentData(), float(np.clip(value, self._values[0], self._values[-1])))


class Phases(PlotBesideText):
    """Where each frame's samples fall within a pixel."""

    def __init__(self) -> None:
        text = (
            "Where each frame's samples fall within the pixel at the middle of the view. "
            "The more evenly they fill it, the more detail there is to gain."
        )
        super().__init__(text, "y (input px)", "x (input px)")
        self.plot.setAspectLocked(True)
        self.plot.invertY(True)
        self.plot.setMaximumWidth(_SIDE_WIDTH)
        self.plot.plot([-0.5, 0.5, 0.5, -0.5, -0.5], [-0.5, -0.5, 0.5, 0.5, -0.5], pen=(128, 128, 128))
        self.dots = pg.ScatterPlotItem(pen=None)
        self.plot.addItem(self.dots)

    def show_phases(self, frames: Sequence[int], phases: Array, selected: int) -> None:
        """`phases` is (frames, 2), in input pixels from the pixel's middle."""
        brushes = {colour: pg.mkBrush(colour) for colour in map(frame_colour, frames[:64])}
        sizes = [13 if k == selected else 7 for k in frames]
        self.dots.setData(
            *phases.T, brush=[brushes.get(frame_colour(k), pg.mkBrush("gray")) for k in frames], size=sizes
        )


class TableBesideText(QWidget):
    """A table, with a sentence that says what it is."""

    def __init__(self, name: str, text: str) -> None:
        super().__init__()
        self.table = Table(name)
        side = column(plain_label(text, wrap=True), None)
        side.setFixedWidth(_SIDE_WIDTH)
        row(side, self.table, grow=self.table, into=self).setContentsMargins(4, 4, 2, 2)


class Notes(QWidget):
    """The user's own words, for the report and the project."""

    def __init__(self) -> None:
        super().__init__()
        self.text = QPlainTextEdit(placeholderText="Your notes go into the report and the project.")
        self.text.setAccessibleName("Notes")
        self.text.setTabChangesFocus(True)
        self.text.setAcceptDrops(False)
        self.report = button("Report…", "Write the report, with these notes")
        row(self.text, column(self.report, None), grow=self.text, into=self).setContentsMargins(4, 4, 2, 2)
