"""The panels that compare settings: pinned runs, and a sweep."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QAbstractSpinBox, QLabel, QWidget

from srcore.geometry import Array
from srcore.settings import RANGES
from srgui.views.panels import HYPERPARAMETERS, PlotBesideText
from srgui.views.table import Table
from srgui.views.widgets import Choice, button, column, number_box, row

_GAP = 0.04  # between crops, as a share of their width
_SMALLEST_VALUE = 1e-5


class RunsPanel(QWidget):
    """The table of pinned runs, with what can be done to the selected one."""

    def __init__(self) -> None:
        super().__init__()
        self.table = Table("Pinned runs", has_names=True)
        self.table.setToolTip("A click restores a run, and a double click renames it")
        self.pin = button("Pin", "Keep the present result, to compare others with it")
        self.compare = button("Compare", "Show the last other pinned run beside the result")
        self.remove = button("Remove", "Forget the selected run")
        row(column(self.pin, self.compare, self.remove, None), self.table, grow=self.table, into=self)
        self.setContentsMargins(4, 4, 2, 2)


class SweepPanel(PlotBesideText):
    """A row of crops. `taken` carries the number of the one that was clicked."""

    taken = Signal(int)

    def __init__(self) -> None:
        name = Choice("Which value to sweep", HYPERPARAMETERS)
        ends = [number_box(f"{end} value", (0, 1), 1, decimals=5) for end in ("Lowest", "Highest")]
        start = button("Sweep", "Solve the middle of the view for each of a range of values")
        above = row(name, start, grow=name), row(ends[0], QLabel("to"), ends[1])
        super().__init__(
            "Click a crop to take its value. In brackets: its log evidence, less the best.", "", "", *above
        )
        self.name = name
        self.lowest, self.highest = ends
        self.start = start
        for end in ends:
            end.setStepType(QAbstractSpinBox.StepType.AdaptiveDecimalStepType)
        self.plot.hideAxis("left")
        self.plot.setAspectLocked(True)
        self.plot.invertY(True)
        self.crops: list[pg.ImageItem] = []
        self.holder.scene().sigMouseClicked.connect(self._clicked)
        self.show_crops([], [])

    def show_range(self, low: float, high: float) -> None:
        """For the chosen hyperparameter, within its limits."""
        least, most = RANGES[self.name.currentData()]
        for end, value in ((self.lowest, low), (self.highest, high)):
            end.setRange(max(least, _SMALLEST_VALUE), most)
            end.setValue(float(f"{value:.2g}"))

    def show_crops(self, pictures: Sequence[Array], labels: Sequence[str]) -> None:
        """From 8-bit pixels."""
        self.plot.clear()
        self.crops = [pg.ImageItem(picture, axisOrder="row-major", levels=(0, 255)) for picture in pictures]
        for n, (item, picture) in enumerate(zip(self.crops, pictures, strict=True)):
            item.setRect(n + _GAP / 2, 0, 1 - _GAP, (1 - _GAP) * picture.shape[0] / picture.shape[1])
            self.plot.addItem(item)
        self.plot.getAxis("bottom").setTicks([[(n + 0.5, label) for n, label in enumerate(labels)]])
        self.plot.showAxis("bottom", bool(labels))
        self.plot.vb.setDefaultPadding(0)
        self.plot.enableAutoRange()

    def _clicked(self, event: Any) -> None:
        n = math.floor(self.plot.vb.mapSceneToView(event.scenePos()).x())
        if 0 <= n < len(self.crops):
            self.taken.emit(n)
