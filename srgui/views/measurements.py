"""The Measurements panel."""

from __future__ import annotations

import pyqtgraph as pg
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QWidget

from srcore.notebook import Units
from srcore.results import Profile
from srcore.trace import frame_colour
from srgui.views.plots import CHANNEL_COLOURS, plot_in
from srgui.views.table import Table
from srgui.views.widgets import column, form, plain_label, row, small_button

_HINT = "On the Result tab, press Measure, Spot or Profile, and draw on the picture. Double-click a name to change it."
_SIDE_WIDTH = 210  # pixels
_PLOT_WIDTH = 260
_BAND = 1.96  # standard deviations


class Measurements(QWidget):
    """A table of the marks, the profile of a line, and the units. `units_typed` carries the three texts."""

    units_typed = Signal(str, str, str)

    def __init__(self) -> None:
        super().__init__()
        self.table = Table("Measurements", has_names=True)
        self.table.setToolTip("± is one standard deviation. It leaves out the camera's own calibration")
        self.hint = plain_label(_HINT, wrap=True)
        self.unit = self._field("The unit of the values, such as °C")
        self.pixel_size = self._field("The width of an input pixel")
        self.pixel_unit = self._field("The unit of that width, such as mm")
        self.baseline = small_button("Baseline", "Take the differences from the selected one")
        self.remove = small_button("Remove", "Remove the selected one")
        self.export = small_button("CSV…", "Export the measurements")
        self.holder = pg.GraphicsLayoutWidget()
        self.holder.setAccessibleName("The values along a line")
        self.holder.ci.setContentsMargins(2, 6, 8, 0)
        self.holder.setFixedWidth(_PLOT_WIDTH)
        self.plot = plot_in(self.holder, "value", "distance")
        units = form("", ("Unit", self.unit), ("Pixel size", row(self.pixel_size, self.pixel_unit)))
        side = column(units, row(self.baseline, self.remove, self.export), None)
        side.setFixedWidth(_SIDE_WIDTH)
        middle = column(self.hint, self.table, grow=self.table)
        row(side, middle, self.holder, grow=middle, into=self).setContentsMargins(4, 4, 2, 2)
        self.show_profile(None, Units(), 1)

    def _field(self, name: str) -> QLineEdit:
        field = QLineEdit(maxLength=40)
        field.setAccessibleName(name)
        field.setToolTip(name)
        field.editingFinished.connect(self._typed)
        return field

    def _typed(self) -> None:
        fields = self.unit, self.pixel_size, self.pixel_unit
        if any(field.isModified() for field in fields):
            for field in fields:
                field.setModified(False)
            self.units_typed.emit(*(field.text().strip() for field in fields))

    def show_units(self, typed: Units, in_files: Units) -> None:
        """What the files say shows in an empty field."""
        fields = self.unit, self.pixel_size, self.pixel_unit
        for field, own, usual in zip(fields, _texts(typed), _texts(in_files), strict=True):
            field.setPlaceholderText(usual)
            if not field.isModified():
                field.setText(own)

    def show_profile(self, profile: Profile | None, units: Units, length: float) -> None:
        """With its 95% band. `length` is the line's, in input pixels."""
        self.plot.clear()
        self.holder.setVisible(profile is not None)
        if not profile:
            return
        self.plot.name_axis("left", units.unit or "value")
        self.plot.name_axis("bottom", "distance", units.length_unit)
        distance = profile.distance * (length * units.pitch / (profile.distance[-1] or 1))
        colours = CHANNEL_COLOURS if profile.value.shape[1] == len(CHANNEL_COLOURS) else (frame_colour(0),)
        for colour, value, sigma in zip(colours, profile.value.T, profile.sigma.T, strict=True):
            edges = (pg.PlotCurveItem(distance, value + side * _BAND * sigma) for side in (-1, 1))
            self.plot.addItem(pg.FillBetweenItem(*edges, brush=colour + "40"))
            self.plot.plot(distance, value, pen=pg.mkPen(colour, width=1.5))


def _texts(units: Units) -> tuple[str, str, str]:
    return units.unit, f"{units.pixel_size:.10g}" if units.pixel_size else "", units.pixel_unit
