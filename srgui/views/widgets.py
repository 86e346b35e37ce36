"""Small helpers for building widgets."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QLabel, QPushButton, QVBoxLayout, QWidget


class Choice(QComboBox):
    """Its items carry values. The wheel scrolls the panel around it instead of changing it."""

    def __init__(self, name: str, items: Mapping[str, Any], tip: str = "") -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setToolTip(tip or name)
        self.set_items(items)

    def set_items(self, items: Mapping[str, Any]) -> None:
        self.clear()
        for text, value in items.items():
            self.addItem(text, value)

    def show_value(self, value: Any) -> None:
        self.setCurrentIndex(self.findData(value))

    def on_chosen(self, call: Callable[[Any], object]) -> None:
        self.activated.connect(lambda _: call(self.currentData()))

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


def plain_label(text: str = "", wrap: bool = False) -> QLabel:
    """Never read as markup, since file names end up in labels."""
    label = QLabel(text)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(wrap)
    label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    return label


def button(text: str, tip: str = "", call: Callable[[], object] | None = None) -> QPushButton:
    widget = QPushButton(text)
    widget.setToolTip(tip)
    widget.setAutoDefault(False)
    if call:
        widget.clicked.connect(lambda: call())
    return widget


def _boxed(layout: QHBoxLayout | QVBoxLayout, parts: tuple[QWidget | None, ...], grow: QWidget | None) -> QWidget:
    holder = QWidget()
    holder.setLayout(layout)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(4)
    for part in parts:
        if part is None:
            layout.addStretch(1)
        else:
            layout.addWidget(part, int(part is grow))
    return holder


def row(*parts: QWidget | None, grow: QWidget | None = None) -> QWidget:
    """Side by side. None is a gap that stretches."""
    return _boxed(QHBoxLayout(), parts, grow)


def column(*parts: QWidget | None, grow: QWidget | None = None) -> QWidget:
    return _boxed(QVBoxLayout(), parts, grow)
