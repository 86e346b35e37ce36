"""The Look panel: how the picture is shown, and exporting it so."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtWidgets import QAbstractSpinBox, QCheckBox, QSizePolicy, QSlider
from superqt import QLabeledDoubleSlider

from srcore.geometry import Array
from srcore.levels import Levels
from srcore.look import COLOUR_MAPS, LOOK_RANGES, Look
from srgui.views.plots import CHANNEL_COLOURS, GREY, plot_in
from srgui.views.widgets import Choice, SidePanel, button, form, number_box, row, silenced, small_button

# (title, step, what it does)
_SLIDERS = {
    "gamma": ("Gamma", 0.05, "Above 1, the middle tones get brighter"),
    "sharpen": ("Sharpen", 0.1, "The amount of an unsharp mask, for the eye only"),
    "radius": ("Radius", 0.1, "That mask's sigma, in input pixels"),
    "red": ("Red", 0.02, "White balance: red's gain over green's"),
    "blue": ("Blue", 0.02, "White balance: blue's gain over green's"),
    "saturation": ("Saturation", 0.05, "0 is grey, and 1 leaves the colours alone"),
    "rotation": ("Rotation", 1, "Clockwise, in degrees"),
}
_FOR_COLOUR = ("red", "blue", "saturation")
_EXTRAS = {"labels": "Labels", "colour_bar": "Colour bar", "scale_bar": "Scale bar"}
_HISTOGRAM_HEIGHT = 96  # pixels
_LARGEST_LEVEL = 1e12
_LEVEL_DIGITS = 3  # of the span between black and white


class LookPanel(SidePanel):
    """`changed` carries fields of Look, and whether the user has let go."""

    changed = Signal(dict, bool)

    def __init__(self) -> None:
        super().__init__()
        self._held: str | None = None
        self.holder = pg.GraphicsLayoutWidget()
        self.holder.setAccessibleName("Histogram, with the black and white levels")
        self.holder.setFixedHeight(_HISTOGRAM_HEIGHT)
        self.holder.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.holder.ci.setContentsMargins(4, 2, 4, 0)
        self.plot = plot_in(self.holder, "", "")
        self.plot.hideAxis("left")
        self.plot.setMouseEnabled(True, False)
        self.curves = [self.plot.plot(stepMode="center") for _ in CHANNEL_COLOURS]
        self.levels = pg.LinearRegionItem(swapMode="block", pen=pg.mkPen("#e69f00", width=2), brush=(*GREY, 40))
        self.plot.addItem(self.levels)
        self.black, self.white = (
            number_box(f"{name} level", (-_LARGEST_LEVEL, _LARGEST_LEVEL), 1) for name in ("Black", "White")
        )
        for box in (self.black, self.white):
            box.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            box.setMinimumWidth(56)
            box.setButtonSymbols(QAbstractSpinBox.ButtonSymbols.NoButtons)
        self.auto_levels = small_button("Auto", "Take the levels from the reference frame")
        self.sliders = {name: self._slider(name, *texts) for name, texts in _SLIDERS.items()}
        self.balance = button("Balance the white", "Make the picture's mean colour grey")
        self.colours = Choice("Colour map", {name.capitalize(): name for name in COLOUR_MAPS})
        self.turn_left = small_button("−90°", "A quarter turn anticlockwise")
        self.turn_right = small_button("+90°", "A quarter turn clockwise")
        self.flip = small_button("Flip", "Swap left and right", checkable=True)
        self.reset = small_button("Reset all", "Show the picture as it is")
        self.extras = {name: QCheckBox(text) for name, text in _EXTRAS.items()}
        self.only_in_view = QCheckBox("Only in view")
        self.only_in_view.setToolTip("Leave out what lies beyond the edges of the view")
        self.export = button("Export…", "Write the picture as it is shown")
        self.copy = button("Copy", "Put the picture on the clipboard as it is shown")
        self._lay_out()
        self._connect()

    def _slider(self, name: str, title: str, step: float, tip: str) -> QLabeledDoubleSlider:
        slider: Any = QLabeledDoubleSlider(Qt.Orientation.Horizontal)
        slider.setRange(*((-180, 180) if name == "rotation" else LOOK_RANGES[name]))
        slider.setDecimals(1 if name == "rotation" else 2)
        slider.setSingleStep(step)
        slider.setPageStep(5 * step)
        slider.setAccessibleName(title)
        slider.setToolTip(tip)
        slider.findChild(QSlider).installEventFilter(self)
        slider.valueChanged.connect(partial(self._slid, name))
        return slider

    def _lay_out(self) -> None:
        def rows(*names: str) -> list[tuple[str, QLabeledDoubleSlider]]:
            return [(_SLIDERS[name][0], self.sliders[name]) for name in names]

        self._tones = form(
            "",
            ("Levels", row(self.black, self.white, self.auto_levels)),
            *rows("gamma", "sharpen", "radius", *_FOR_COLOUR),
            self.balance,
            ("Colour map", self.colours),
            *rows("rotation"),
            row(self.turn_left, self.turn_right, self.flip, None, self.reset),
        )
        labels, colour_bar, scale_bar = self.extras.values()
        self.fill(
            self.holder,
            self._tones,
            form(
                "As I see it", row(labels, colour_bar), row(scale_bar, self.only_in_view), row(self.export, self.copy)
            ),
        )

    def _connect(self) -> None:
        self.levels.sigRegionChanged.connect(lambda _: self._dragged(settled=False))
        self.levels.sigRegionChangeFinished.connect(lambda _: self._dragged(settled=True))
        for box in (self.black, self.white):
            box.valueChanged.connect(lambda _: self._change("levels", (self.black.value(), self.white.value())))
        self.auto_levels.clicked.connect(lambda: self._change("levels", None))
        self.colours.on_chosen(partial(self._change, "colour_map"))
        for name, tick in {**self.extras, "flip": self.flip}.items():
            tick.clicked.connect(lambda _, name=name, tick=tick: self._change(name, tick.isChecked()))

    def _change(self, name: str, value: object, settled: bool = True) -> None:
        self.changed.emit({name: value}, settled)

    def _slid(self, name: str, value: float) -> None:
        self._change(name, round(float(value), self.sliders[name].decimals()), self._held != name)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """A press on a slider's groove moves it before it counts as pressed, so the mouse itself is watched."""
        if event.type() in (QEvent.Type.MouseButtonPress, QEvent.Type.MouseButtonRelease):
            for name, slider in self.sliders.items():
                if watched.parent() is slider:
                    self._held = name if event.type() == QEvent.Type.MouseButtonPress else None
                    self._slid(name, slider.value())
        return super().eventFilter(watched, event)

    def _dragged(self, settled: bool) -> None:
        self._held = None if settled else "levels"
        low, high = (round(float(level), self.black.decimals()) for level in self.levels.getRegion())
        self._change("levels", (low, max(high, low + 10 ** -self.black.decimals())), settled)

    def show_look(self, look: Look, automatic: Levels, is_colour: bool) -> None:
        """`automatic` are the levels of a look that has none."""
        low, high = look.levels or automatic
        decimals = min(max(_LEVEL_DIGITS - math.floor(math.log10(automatic[1] - automatic[0])), 0), 20)
        with silenced(self.black, self.white, self.levels, *self.sliders.values()):
            for box, level in ((self.black, low), (self.white, high)):
                box.setDecimals(decimals)
                box.setSingleStep(10 ** (1 - decimals))
                box.setValue(level)
            if self._held != "levels":
                self.levels.setRegion((low, high))
            for name, slider in self.sliders.items():
                if self._held != name:
                    slider.setValue(getattr(look.turned(0), name))
        self.auto_levels.setEnabled(look.levels is not None)
        self.colours.show_value(look.colour_map)
        for name, tick in {**self.extras, "flip": self.flip}.items():
            tick.setChecked(getattr(look, name))
        rows: Any = self._tones.layout()
        for part in (*(self.sliders[name] for name in _FOR_COLOUR), self.balance):
            rows.setRowVisible(part, is_colour)
        rows.setRowVisible(self.colours, not is_colour)

    def show_histogram(self, edges: Array, counts: Array) -> None:
        """`counts` is (channels, bins). Their roots are drawn, so that an empty sky does not hide the rest."""
        colours = CHANNEL_COLOURS if len(counts) == len(CHANNEL_COLOURS) else (GREY,)
        for n, curve in enumerate(self.curves):
            curve.setVisible(n < len(counts))
            if n < len(counts):
                curve.setData(edges, np.sqrt(counts[n]), pen=colours[n])
        self.plot.setXRange(float(edges[0]), float(edges[-1]), padding=0.05)
