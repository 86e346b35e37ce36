"""The other panels under the picture: the evidence explorer, sample positions, measurements and the table."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QAbstractTableModel, Qt, Signal
from PySide6.QtWidgets import QHBoxLayout, QHeaderView, QTableView, QWidget

from srcore.geometry import Array
from srcore.reports.markup import cell_text
from srcore.results import EvidenceCurve, Profile
from srcore.trace import frame_colour
from srgui.views.frames import Index
from srgui.views.plots import plot_in
from srgui.views.widgets import Choice, column, plain_label

_EXPLORED = {
    "Contrast A": "prior_variance",
    "Finest detail r": "prior_length",
    "Noise": "noise",
    "PSF width γ": "psf_width",
}


class _PlotBesideText(QWidget):
    def __init__(self, text: str, left: str, bottom: str, *above: QWidget) -> None:
        super().__init__()
        self.text = plain_label(text, wrap=True)
        self.holder = pg.GraphicsLayoutWidget()
        self.holder.setAccessibleName(f"Plot of {left} against {bottom}")
        self.holder.ci.setContentsMargins(2, 8, 8, 2)
        self.plot = plot_in(self.holder, left, bottom)
        side = column(*above, self.text, None)
        side.setFixedWidth(250)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(6, 4, 2, 2)
        layout.addWidget(side)
        layout.addWidget(self.holder, 1)


class Explorer(_PlotBesideText):
    """The log evidence against one hyperparameter."""

    chosen = Signal(str, float)

    def __init__(self) -> None:
        name = Choice("Which value to explore", _EXPLORED)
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
        self._values = curve.values if curve else np.empty(0)
        self._line.setVisible(curve is not None)
        self.curve.setData(
            self._values, np.where(np.isfinite(curve.log_evidence), curve.log_evidence, np.nan) if curve else []
        )
        self.plot.setLabel("bottom", self.name.currentText())
        # The usual ticks of a logarithmic axis overlap.
        self.plot.getAxis("bottom").setTicks([[(np.log10(value), f"{value:.2g}") for value in self._values[1::2]]])
        if curve:
            self._line.setValue(np.log10(curve.values[len(curve.values) // 2]))

    def _clicked(self, event: Any) -> None:
        if len(self._values) and self.plot.vb.sceneBoundingRect().contains(event.scenePos()):
            value = float(f"{10 ** self.plot.vb.mapSceneToView(event.scenePos()).x():.3g}")
            self.chosen.emit(self.name.currentData(), float(np.clip(value, self._values[0], self._values[-1])))


class Phases(_PlotBesideText):
    """Where each frame's samples fall within a pixel."""

    def __init__(self) -> None:
        text = (
            "Where each frame's samples fall within the pixel at the middle of the view. "
            "The more evenly they fill it, the more detail there is to gain."
        )
        super().__init__(text, "y (input px)", "x (input px)")
        self.plot.setAspectLocked(True)
        self.plot.invertY(True)
        self.plot.plot([-0.5, 0.5, 0.5, -0.5, -0.5], [-0.5, -0.5, 0.5, 0.5, -0.5], pen=(128, 128, 128))
        self.dots = pg.ScatterPlotItem(pen=None)
        self.plot.addItem(self.dots)

    def show_phases(self, frames: Sequence[int], phases: Array, selected: int) -> None:
        brushes = {colour: pg.mkBrush(colour) for colour in map(frame_colour, frames[:64])}
        sizes = [13 if k == selected else 7 for k in frames]
        self.dots.setData(
            *phases.T, brush=[brushes.get(frame_colour(k), pg.mkBrush("gray")) for k in frames], size=sizes
        )


class Measurements(_PlotBesideText):
    """The last mean and the last profile."""

    def __init__(self) -> None:
        super().__init__("", "value", "distance (output px)")
        self.clear()

    def clear(self) -> None:
        self.text.setText("On the Result tab, press Measure and drag a box for its mean, or Profile and drag a line.")
        self.plot.clear()

    def show_profile(self, profile: Profile, unit: str) -> None:
        """With its 95% band."""
        self.plot.clear()
        self.plot.setLabel("left", unit or "value")
        colours = ("#d55e00", "#009e73", "#0072b2") if profile.value.shape[1] == 3 else ("#0072b2",)
        for colour, value, sigma in zip(colours, profile.value.T, profile.sigma.T, strict=True):
            edges = (pg.PlotCurveItem(profile.distance, value + side * 1.96 * sigma) for side in (-1, 1))
            self.plot.addItem(pg.FillBetweenItem(*edges, brush=colour + "40"))
            self.plot.plot(profile.distance, value, pen=pg.mkPen(colour, width=1.5))


class _Rows(QAbstractTableModel):
    def __init__(self, columns: Sequence[str], count: int, row: Callable[[int], Sequence[object]]) -> None:
        super().__init__()
        self._columns = columns
        self._count = count
        self._row = row

    def rowCount(self, parent: Index | None = None) -> int:
        return self._count

    def columnCount(self, parent: Index | None = None) -> int:
        return len(self._columns)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        return (
            self._columns[section]
            if role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal
            else None
        )

    def data(self, index: Index, role: int = 0) -> Any:
        return cell_text(self._row(index.row())[index.column()]) if role == Qt.ItemDataRole.DisplayRole else None


class Table(QTableView):
    """Rows are made only as they come into view."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Table")
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().lineSpacing() + 6)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)

    def show_rows(self, columns: Sequence[str], count: int, row: Callable[[int], Sequence[object]]) -> None:
        """`row` is asked only for the rows that are in view."""
        earlier = self.selectionModel()
        self.setModel(rows := _Rows(columns, count, row))
        self._rows = rows
        if earlier:
            earlier.deleteLater()
