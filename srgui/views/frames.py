"""The list of frames, with include boxes, thumbnails and reasons."""

from __future__ import annotations

from collections.abc import Sequence
from html import escape
from typing import Any

from PySide6.QtCore import (
    QAbstractListModel,
    QItemSelectionModel,
    QSize,
    Qt,
    Signal,
)
from PySide6.QtGui import QAction, QColor, QImage, QPainter, QPixmap
from PySide6.QtWidgets import QListView, QMenu, QWidget

from srcore.burst import clock_time
from srcore.estimates import Registration
from srcore.geometry import Array
from srcore.notebook import Cut
from srcore.settings import Settings
from srcore.trace import frame_colour
from srgui.views.table import Index
from srgui.views.widgets import button, column, plain_label, row, small_button

THUMBNAIL = 36
_BATCH = 100  # rows that are laid out at a time


class _Frames(QAbstractListModel):
    ticked = Signal(int, bool)

    def __init__(self) -> None:
        super().__init__()
        self.labels: Sequence[str] = ()
        self.times: Sequence[float] = ()
        self.names: Sequence[str] = ()
        self.states: Sequence[tuple[bool, str]] = ()
        self.reference: int | None = None
        self.thumbnails: dict[int, Array] = {}

    def rowCount(self, parent: Index | None = None) -> int:
        return len(self.labels)

    def flags(self, index: Index) -> Qt.ItemFlag:
        return super().flags(index) | Qt.ItemFlag.ItemIsUserCheckable

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        k = index.row()
        used, reason = self.states[k]
        if role == Qt.ItemDataRole.DisplayRole:
            time = f"  {clock_time(self.times[k])}" if self.times else ""
            title = f"{k}{time}{'  reference' if k == self.reference else ''}"
            return f"{title}\n{reason or self.names[k]}".strip()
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
    """The list, its menu and the buttons that choose the reference. `ticked` carries frames and their new state."""

    selected = Signal(int)
    ticked = Signal(list, bool)

    def __init__(self) -> None:
        super().__init__()
        self.model = _Frames()
        self.list = QListView()
        self.list.setModel(self.model)
        self.list.setAccessibleName("Frames")
        self.list.setSelectionMode(QListView.SelectionMode.ExtendedSelection)
        self.list.setWordWrap(True)
        self.list.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.list.setResizeMode(QListView.ResizeMode.Adjust)
        self.list.setLayoutMode(QListView.LayoutMode.Batched)
        self.list.setBatchSize(_BATCH)
        self.list.setIconSize(QSize(THUMBNAIL + 6, THUMBNAIL))
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.summary = plain_label("Frames")
        self.make_reference = button("Set reference", "The result will lie on the selected frame")
        self.auto_reference = small_button("Auto", "Choose a sharp, central frame as the reference")
        self.only_these = QAction("Use only these", self)
        self.menu = QMenu(self)
        self.menu.addAction("Use", lambda: self.ticked.emit(self.selection, True))
        self.menu.addAction("Leave out", lambda: self.ticked.emit(self.selection, False))
        self.menu.addAction(self.only_these)
        self.menu.addSeparator()
        self.menu.addAction("Set reference", self.make_reference.click)
        self.menu.addAction("Select all", self.list.selectAll)
        buttons = row(self.make_reference, self.auto_reference, grow=self.make_reference)
        column(self.summary, self.list, buttons, grow=self.list, into=self).setContentsMargins(4, 4, 4, 4)
        self.list.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.list.customContextMenuRequested.connect(lambda at: self.menu.popup(self.list.viewport().mapToGlobal(at)))
        self.list.selectionModel().currentRowChanged.connect(lambda index, _: self.selected.emit(index.row()))
        self.model.ticked.connect(lambda k, wanted: self.ticked.emit([k], wanted))

    @property
    def selection(self) -> list[int]:
        """The numbers of the selected frames."""
        return sorted(index.row() for index in self.list.selectedIndexes())

    def show_frames(self, labels: Sequence[str], times: Sequence[float], shape: tuple[int, int]) -> None:
        """A new burst. `times` are in seconds, and empty for stills."""
        self.model.beginResetModel()
        self.model.times = times
        self.model.labels = labels
        self.model.names = _own_parts(labels)
        self.model.states = [(True, "")] * len(labels)
        self.model.thumbnails = {}
        self.model.endResetModel()
        self.summary.setText(f"{len(labels)} frames of {shape[1]}×{shape[0]}")

    def show_state(self, settings: Settings, estimates: Registration | None, reference: int | None, cut: Cut) -> None:
        """Which frames are used, and why not."""
        states = _states(len(self.model.labels), settings, estimates, set(cut.frames))
        self.auto_reference.setEnabled(settings.reference is not None)
        if (states, reference) != (self.model.states, self.model.reference):
            self.model.states = states
            self.model.reference = reference
            self.list.doItemsLayout()  # A reason takes as many lines as it needs.

    def show_thumbnail(self, k: int, pixels: Array) -> None:
        """From 8-bit pixels."""
        self.model.thumbnails[k] = pixels
        self.list.update(self.model.index(k))

    def show_selected(self, k: int) -> None:
        """A selection of several stays if this frame leads it."""
        if self.list.currentIndex().row() != k:
            self.list.selectionModel().setCurrentIndex(
                self.model.index(k), QItemSelectionModel.SelectionFlag.ClearAndSelect
            )


def _own_parts(labels: Sequence[str]) -> list[str]:
    """Without the name of the file that all share, and without a number that the list gives anyway."""
    name = labels[0].rpartition("frame ")[0]
    shared = name if all(label.startswith(name + "frame ") for label in labels) else ""
    parts = [label.removeprefix(shared) for label in labels]
    return ["" if part == f"frame {k}" else part for k, part in enumerate(parts)]


def _states(count: int, settings: Settings, estimates: Registration | None, cut: set[int]) -> list[tuple[bool, str]]:
    """Whether each frame is used, and any reason."""
    states = [(True, "")] * count
    for k, frame in enumerate(estimates.frames[:count] if estimates else ()):
        if frame.reason and k not in settings.forced and frame.reason_kind not in ("excluded", "unneeded"):
            states[k] = frame.used, frame.reason
    for k in settings.excluded:
        if k < count:
            states[k] = False, "less sharp" if k in cut else "left out by you"
    return states
