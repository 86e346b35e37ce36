"""The list of frames, with include boxes, thumbnails and reasons."""

from __future__ import annotations

from collections.abc import Sequence
from html import escape
from typing import Any

from PySide6.QtCore import QAbstractListModel, QModelIndex, QPersistentModelIndex, QSize, Qt, Signal
from PySide6.QtGui import QColor, QImage, QPainter, QPixmap
from PySide6.QtWidgets import QListView, QSlider, QVBoxLayout, QWidget

from srcore.burst import clock_time
from srcore.estimates import Registration
from srcore.geometry import Array
from srcore.settings import Settings
from srcore.trace import frame_colour
from srgui.views.widgets import button, plain_label, row

THUMBNAIL = 36
Index = QModelIndex | QPersistentModelIndex


class _Frames(QAbstractListModel):
    ticked = Signal(int, bool)

    def __init__(self) -> None:
        super().__init__()
        self.labels: Sequence[str] = ()
        self.times: Sequence[float] = ()
        self.settings = Settings()
        self.estimates: Registration | None = None
        self.reference: int | None = None
        self.thumbnails: dict[int, Array] = {}

    def rowCount(self, parent: Index | None = None) -> int:
        return len(self.labels)

    def flags(self, index: Index) -> Qt.ItemFlag:
        return super().flags(index) | Qt.ItemFlag.ItemIsUserCheckable

    def _state(self, k: int) -> tuple[bool, str]:
        if k in self.settings.excluded:
            return False, "left out by you"
        frame = self.estimates and self.estimates.frames[k]
        if not frame or k in self.settings.forced or frame.reason_kind in ("excluded", "unneeded"):
            return True, ""
        return frame.used, frame.reason

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        k = index.row()
        used, reason = self._state(k)
        if role == Qt.ItemDataRole.DisplayRole:
            time = f"  {clock_time(self.times[k])}" if self.times else ""
            return f"{k}{'  reference' if k == self.reference else ''}{time}\n{reason or self.labels[k]}"
        if role == Qt.ItemDataRole.CheckStateRole:
            return Qt.CheckState.Checked if used else Qt.CheckState.Unchecked
        if role == Qt.ItemDataRole.ToolTipRole:
            return f"<p>{escape(self.labels[k])}<br>{escape(reason)}</p>"
        return self._icon(k) if role == Qt.ItemDataRole.DecorationRole else None

    def _icon(self, k: int) -> QPixmap:
        icon = QPixmap(THUMBNAIL + 6, THUMBNAIL)
        icon.fill(Qt.GlobalColor.transparent)
        with QPainter(icon) as painter:
            painter.fillRect(0, 0, 4, THUMBNAIL, QColor(frame_colour(k)))
            if (pixels := self.thumbnails.get(k)) is not None:
                painter.drawImage(6, 0, image_of(pixels))
        return icon

    def setData(self, index: Index, value: Any, role: int = Qt.ItemDataRole.EditRole) -> bool:
        self.ticked.emit(index.row(), Qt.CheckState(value) == Qt.CheckState.Checked)
        return True


def image_of(pixels: Array) -> QImage:
    """From contiguous 8-bit grey or RGB."""
    layout = QImage.Format.Format_RGB888 if pixels.ndim == 3 else QImage.Format.Format_Grayscale8
    return QImage(pixels.data, pixels.shape[1], pixels.shape[0], pixels.strides[0], layout).copy()


class FrameList(QWidget):
    """The list, its scrubber and the buttons that choose the reference."""

    selected = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.model = _Frames()
        self.list = QListView()
        self.ticked = self.model.ticked
        self.list.setModel(self.model)
        self.list.setAccessibleName("Frames")
        self.list.setUniformItemSizes(True)
        self.list.setIconSize(QSize(THUMBNAIL + 6, THUMBNAIL))
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.scrubber = QSlider(Qt.Orientation.Horizontal)
        self.scrubber.setAccessibleName("Frame number")
        self.summary = plain_label("Frames")
        self.make_reference = button("Set reference", "The result will lie on the selected frame")
        self.auto_reference = button("Auto", "Choose a sharp, central frame as the reference")
        self.auto_reference.setMaximumWidth(56)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(4, 4, 0, 4)
        for part in (self.summary, self.list, self.scrubber, row(self.make_reference, self.auto_reference)):
            layout.addWidget(part)
        self.list.selectionModel().currentRowChanged.connect(lambda index, _: self.selected.emit(index.row()))
        self.scrubber.valueChanged.connect(self.selected)

    def show_frames(self, labels: Sequence[str], times: Sequence[float], shape: tuple[int, int]) -> None:
        """A new burst. `times` are in seconds, and empty for stills."""
        self.model.beginResetModel()
        self.model.times = times
        self.model.labels = labels
        self.model.thumbnails = {}
        self.model.estimates = None
        self.model.endResetModel()
        self.scrubber.blockSignals(True)
        self.scrubber.setMaximum(len(labels) - 1)
        self.scrubber.blockSignals(False)
        self.summary.setText(f"{len(labels)} frames of {shape[1]}×{shape[0]}")

    def show_state(self, settings: Settings, estimates: Registration | None, reference: int | None) -> None:
        """Which frames are used, and why not."""
        self.model.settings = settings
        self.model.estimates = estimates
        self.model.reference = reference
        self.auto_reference.setEnabled(settings.reference is not None)
        self.list.viewport().update()

    def show_thumbnail(self, k: int, pixels: Array) -> None:
        """From 8-bit pixels."""
        self.model.thumbnails[k] = pixels
        self.list.update(self.model.index(k))

    def show_selected(self, k: int) -> None:
        self.list.setCurrentIndex(self.model.index(k))
        self.scrubber.setValue(k)
