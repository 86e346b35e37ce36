"""One hyperparameter: a logarithmic slider, a number and an Auto box."""

from __future__ import annotations

import math

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import QAbstractSpinBox, QCheckBox, QDoubleSpinBox, QGridLayout, QLabel, QSlider, QWidget

from srcore.settings import RANGES
from srgui.views.widgets import plain_label, silenced

_STEPS = 300
_WIDEST_NUMBER = "10.00000"  # so that all the sliders are as long
_BUTTONS_ROOM = 26  # pixels


class Knob(QWidget):
    """`changed` carries the value, or None for Auto, and whether the user has let go."""

    changed = Signal(object, bool)

    def __init__(self, name: str, title: str, unit: str, span: tuple[float, float], tip: str) -> None:
        super().__init__()
        self._low = span[0]
        self._ratio = span[1] / span[0]
        self.setToolTip(f"<p>{tip}</p>")
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setMaximum(_STEPS)
        self.slider.setSingleStep(3)
        self.number = QDoubleSpinBox(suffix=unit)
        self.number.setKeyboardTracking(False)
        self.number.setDecimals(2 if unit else 5)
        self.number.setRange(max(RANGES[name][0], 0 if unit else 1e-5), RANGES[name][1])
        self.number.setStepType(QAbstractSpinBox.StepType.AdaptiveDecimalStepType)
        self.number.setFixedWidth(self.fontMetrics().horizontalAdvance(_WIDEST_NUMBER) + _BUTTONS_ROOM)
        self.auto = QCheckBox("Auto")
        layout = QGridLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setVerticalSpacing(0)
        for n, (part, role) in enumerate(
            ((QLabel(title), ""), (self.number, "value"), (self.slider, "slider"), (self.auto, "automatic"))
        ):
            part.setAccessibleName(f"{title} {role}")
            layout.addWidget(part, *divmod(n, 2))
        self.hint = plain_label(wrap=True)
        self.hint.setForegroundRole(QPalette.ColorRole.PlaceholderText)
        self.hint.hide()
        layout.addWidget(self.hint, 2, 0, 1, 2)
        layout.setColumnStretch(0, 1)
        self.slider.valueChanged.connect(lambda _: self.changed.emit(self._slid(), not self.slider.isSliderDown()))
        self.slider.sliderReleased.connect(self._released)
        self.number.valueChanged.connect(lambda value: self.changed.emit(value, True))
        self.auto.clicked.connect(lambda auto: self.changed.emit(None if auto else self.number.value(), True))

    def _released(self) -> None:
        if not self.auto.isChecked():
            self.changed.emit(self._slid(), True)

    def _slid(self) -> float:
        return float(f"{self._low * self._ratio ** (self.slider.value() / _STEPS):.3g}")

    def show_value(self, value: float, automatic: bool) -> None:
        """A number that is being typed, and a slider that is held, are left alone."""
        self.auto.setChecked(automatic)
        with silenced(self.slider, self.number):
            if not (automatic and self.number.hasFocus() and self.number.lineEdit().isModified()):
                self.number.setValue(value)
            if not self.slider.isSliderDown():
                self.slider.setValue(round(_STEPS * math.log(max(value / self._low, 1), self._ratio)))

    def show_hint(self, text: str) -> None:
        """A line below it, or none."""
        self.hint.setText(text)
        self.hint.setVisible(bool(text))
