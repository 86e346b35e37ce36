"""What all plots share."""

from __future__ import annotations

from collections.abc import Sequence
from html import escape

import pyqtgraph as pg
from PySide6.QtGui import QFont, QFontMetrics

GREY = (128, 128, 128)
CHANNEL_COLOURS = ("#d55e00", "#009e73", "#0072b2")
_SMALL_TEXT = 0.88  # of the usual size: the plots are low
_AXIS_MARGIN = 6  # pixels


class _Axis(pg.AxisItem):
    """Its numbers have no more digits than mean something."""

    def tickStrings(self, values: Sequence[float], scale: float, spacing: float) -> list[str]:
        if self.logMode:
            return super().tickStrings(values, scale, spacing)
        return [f"{round(value / spacing) * spacing + 0.0:.6g}" for value in values]


class Plot(pg.PlotItem):
    """With plain axes, and no menu."""

    def __init__(self) -> None:
        super().__init__(enableMenu=False, axisItems={side: _Axis(side) for side in ("left", "bottom")})
        for side in ("left", "bottom"):
            self.getAxis(side).enableAutoSIPrefix(False)
            self.getAxis(side).setStyle(maxTickLevel=0, maxTextLevel=0)
        font = QFont()
        font.setPointSizeF(_SMALL_TEXT * font.pointSizeF())
        for side in ("left", "bottom", "top"):
            self.getAxis(side).setTickFont(font)
            self.getAxis(side).label.setFont(font)
        self._line_height = QFontMetrics(font).lineSpacing()

    def name_axis(self, side: str, text: str, unit: str = "") -> None:
        """Neither is read as markup, since units come from files and users."""
        self.getAxis(side).setLabel(escape(f"{text} ({unit})" if unit else text))
        if side == "bottom":  # pyqtgraph would leave an empty line between the numbers and the name.
            self.getAxis(side).setHeight((2 if text else 1) * self._line_height + _AXIS_MARGIN)


def plot_in(holder: pg.GraphicsLayoutWidget, left: str, bottom: str, **place: int) -> Plot:
    """A new plot with these axis labels, in the next cell or the given `row` and `col`."""
    plot = Plot()
    holder.addItem(plot, **place)
    plot.name_axis("left", left)
    plot.name_axis("bottom", bottom)
    return plot
