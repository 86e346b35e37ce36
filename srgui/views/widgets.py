"""Small helpers for building widgets."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QShowEvent, QWheelEvent
from PySide6.QtWidgets import (
    QComboBox,
    QDoubleSpinBox,
    QFormLayout,
    QGroupBox,
    QHBoxLayout,
    QLabel,
    QPushButton,
    QScrollArea,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

_SCROLL_BAR_ROOM = 18  # pixels
_NARROWEST_CHOICE = 90


class Choice(QComboBox):
    """Its items carry values. The wheel scrolls the panel around it instead of changing it."""

    def __init__(self, name: str, items: Mapping[str, Any], tip: str = "") -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setToolTip(tip or name)
        self.setMinimumWidth(_NARROWEST_CHOICE)
        self.set_items(items)

    def set_items(self, items: Mapping[str, Any]) -> None:
        """Values by their texts. The first is selected."""
        self.clear()
        for text, value in items.items():
            self.addItem(text, value)

    def show_value(self, value: Any) -> None:
        """Select it without telling anyone."""
        self.setCurrentIndex(self.findData(value))

    def on_chosen(self, call: Callable[[Any], object]) -> None:
        """Call a function with the value whenever the user chooses one."""
        self.activated.connect(lambda _: call(self.currentData()))

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


class SidePanel(QScrollArea):
    """A column of controls that scrolls, and is never cut off at the side."""

    shown = Signal()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self.shown.emit()

    def fill(self, *parts: QWidget) -> None:
        """From the top down."""
        panel = column(*parts, None)
        panel.setContentsMargins(4, 4, 4, 4)
        self.setWidget(panel)
        self.setWidgetResizable(True)
        self.setFrameShape(QScrollArea.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setMinimumWidth(panel.minimumSizeHint().width() + _SCROLL_BAR_ROOM)


@contextmanager
def silenced(*parts: QObject) -> Iterator[None]:
    """Set values in these without their signals."""
    before = [part.blockSignals(True) for part in parts]
    try:
        yield
    finally:
        for part, was_blocked in zip(parts, before, strict=True):
            part.blockSignals(was_blocked)


def plain_label(text: str = "", wrap: bool = False) -> QLabel:
    """Never read as markup, since file names end up in labels."""
    label = QLabel(text)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(wrap)
    label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    return label


def button(text: str, tip: str = "", call: Callable[[], object] | None = None) -> QPushButton:
    """One that Enter does not press."""
    widget = QPushButton(text)
    widget.setToolTip(tip)
    widget.setAutoDefault(False)
    if call:
        widget.clicked.connect(lambda: call())
    return widget


def small_button(text: str, tip: str, checkable: bool = False) -> QToolButton:
    """One that is no wider than its text."""
    widget = QToolButton()
    widget.setText(text)
    widget.setToolTip(tip)
    widget.setCheckable(checkable)
    return widget


def number_box(
    name: str, limits: tuple[float, float], step: float, unit: str = "", decimals: int = 2
) -> QDoubleSpinBox:
    """It reports a typed value only once that is complete."""
    box = QDoubleSpinBox(decimals=decimals, singleStep=step, suffix=unit)
    box.setRange(*limits)
    box.setKeyboardTracking(False)
    box.setAccessibleName(name)
    return box


def _boxed(
    layout: QHBoxLayout | QVBoxLayout, parts: tuple[QWidget | None, ...], grow: QWidget | None, into: QWidget | None
) -> QWidget:
    holder = into or QWidget()
    holder.setLayout(layout)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(4)
    for part in parts:
        if part is None:
            layout.addStretch(1)
        else:
            layout.addWidget(part, int(part is grow))
    return holder


def row(*parts: QWidget | None, grow: QWidget | None = None, into: QWidget | None = None) -> QWidget:
    """Side by side, in a new widget or `into` a given one. None is a gap that stretches."""
    return _boxed(QHBoxLayout(), parts, grow, into)


def column(*parts: QWidget | None, grow: QWidget | None = None, into: QWidget | None = None) -> QWidget:
    """As `row`, from the top down."""
    return _boxed(QVBoxLayout(), parts, grow, into)


def form(title: str, *rows: tuple[str, QWidget] | QWidget) -> QWidget:
    """Labelled rows, in a frame if there is a title."""
    group = QGroupBox(title) if title else QWidget()
    layout = QFormLayout(group)
    layout.setContentsMargins(*((6, 4, 6, 4) if title else (0, 0, 0, 0)))
    layout.setVerticalSpacing(4)
    for entry in rows:
        if isinstance(entry, tuple):
            layout.addRow(*entry)
        else:
            layout.addRow(entry)
    return group
