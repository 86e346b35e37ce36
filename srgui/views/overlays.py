"""What is drawn over the picture: patches, the region, its corners, brush strokes, arrows and measurements."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import zip_longest

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QObject, QPointF, Qt, Signal
from PySide6.QtGui import QColor, QPainterPath, QPen
from PySide6.QtWidgets import QGraphicsItem, QGraphicsPathItem

from srcore.geometry import Array, Box, Point
from srcore.settings import Stroke
from srgui.views.outlines import Corner, Outline

_PATCH = "#56b4e9"
_FLAT = "#d55e00"
_REGION = "#f0e442"
_MARK = "#7ff0c8"
_PLACE = "#e69f00"
_MAP_OPACITY = 0.55
_BARB = 0.3  # of an arrow's length


class Overlays(QObject):
    """Boxes are in the shown frame's pixels. `patch_dragged` is sent all along a drag, and `patch_moved` at its end."""

    patch_dragged = Signal(int, object)
    patch_moved = Signal(int, object)
    patch_removed = Signal(int)
    region_moved = Signal(object)
    corners_moved = Signal(tuple)
    mark_moved = Signal(int, tuple)

    def __init__(self, view: pg.ViewBox) -> None:
        super().__init__(view)
        self._stage = view.stage
        self.patches: list[Outline] = []
        self.marks: list[Outline] = []
        self.places: list[Outline] = []
        self.region = Outline(self._stage, _REGION, 5)
        self.region.handleSize = 8
        self.region.addScaleHandle((1, 1), (0, 0))
        self.region.addScaleHandle((0, 0), (1, 1))
        self.region.sigRegionChangeFinished.connect(lambda item: self.region_moved.emit(item.box))
        self.corners = [Corner(size=14, pen=pg.mkPen(_REGION, width=2)) for _ in range(4)]
        rim = pg.mkPen("k", width=4)
        self._outline, self.arrows, self._sketch = (
            pg.PlotCurveItem(pen=pg.mkPen(colour, width=1.5), shadowPen=rim) for colour in (_REGION, _REGION, "w")
        )
        self._strokes: list[QGraphicsPathItem] = []
        self.map = pg.ImageItem(axisOrder="row-major", colorMap="viridis", opacity=_MAP_OPACITY)
        self._add(self.map, 1)
        for item in (*self.corners, self._outline, self.arrows, self._sketch):
            self._add(item, 20)
        for corner in self.corners:
            corner.sigPositionChanged.connect(self._draw_outline)
            corner.sigPositionChangeFinished.connect(lambda _: self.corners_moved.emit(self._corner_points()))
        self.show_region(None, None)
        self.show_map(None)

    def _add(self, item: QGraphicsItem, height: int) -> None:
        item.setParentItem(self._stage)
        item.setZValue(height)

    def show_patches(self, boxes: Sequence[Box], flat: Sequence[bool], labels: Sequence[str], automatic: bool) -> None:
        """Flat ones are red, and automatic ones dashed. `flat` and `labels` may be empty."""
        while len(self.patches) < len(boxes):
            self._add_patch()
        style = Qt.PenStyle.DashLine if automatic else Qt.PenStyle.SolidLine
        for item, box, is_flat, label in zip_longest(self.patches, boxes, flat, labels):
            item.place(box)
            item.setZValue(3 if automatic else 10)  # A region is dragged in preference to patches that it placed.
            item.setPen(pg.mkPen(_FLAT if is_flat else _PATCH, width=2, style=style))
            if is_flat and not item.isMoving:
                item.say("too flat", _FLAT)
            elif not item.isMoving:
                item.say(label or "")

    def _add_patch(self) -> None:
        item = Outline(self._stage, _PATCH, 10)
        number = len(self.patches)
        item.handleSize = 4
        item.addScaleHandle((1, 1), (0, 0))
        item.setToolTip("Patch: drag to move, drag its corner to resize, right-click to remove")
        item.setAcceptedMouseButtons(Qt.MouseButton.RightButton)
        item.sigClicked.connect(partial(self._patch_clicked, number))
        item.sigRegionChanged.connect(partial(self._patch_changed, number))
        item.sigRegionChangeFinished.connect(partial(self._patch_dropped, number))
        self.patches.append(item)

    def _patch_clicked(self, number: int, _: Outline, event: pg.GraphicsScene) -> None:
        if event.button() == Qt.MouseButton.RightButton:
            self.patch_removed.emit(number)

    def _patch_changed(self, number: int, item: Outline) -> None:
        if item.isMoving:
            self.patch_dragged.emit(number, item.box)

    def _patch_dropped(self, number: int, item: Outline) -> None:
        item.isMoving = False  # pyqtgraph clears it only after this signal.
        self.patch_moved.emit(number, item.box)

    def show_map(self, shares: Array | None, step: int = 1) -> None:
        """Values from 0 to 1 over the frame, each for `step` by `step` of its pixels."""
        self.map.setVisible(shares is not None)
        if shares is not None:
            self.map.setImage(shares, levels=(0, 1))
            self.map.setRect(0, 0, shares.shape[1] * step, shares.shape[0] * step)

    def show_region(self, box: Box | None, corners: Sequence[Point] | None) -> None:
        """Either, or neither."""
        self.region.place(box)
        for n, item in enumerate(self.corners):
            item.setVisible(bool(corners))
            if corners:
                item.setPos(corners[n][0] + 0.5, corners[n][1] + 0.5)
        self._outline.setVisible(bool(corners))

    def _corner_points(self) -> tuple[Point, ...]:
        return tuple((round(item.pos().x() - 0.5, 2), round(item.pos().y() - 0.5, 2)) for item in self.corners)

    def _draw_outline(self) -> None:
        self._outline.setData(*(np.array(self._corner_points())[[0, 1, 2, 3, 0]] + 0.5).T)

    def show_strokes(self, strokes: Sequence[Stroke]) -> None:
        """In place of those that were shown."""
        for item in self._strokes:
            self._stage.scene().removeItem(item)
        self._strokes = []
        for stroke in strokes:
            path = QPainterPath(QPointF(stroke.points[0][0] + 0.499, stroke.points[0][1] + 0.5))
            for x, y in stroke.points:
                path.lineTo(x + 0.5, y + 0.5)
            item = QGraphicsPathItem(path)
            item.setPen(
                QPen(QColor(213, 94, 0, 130), 2 * stroke.radius, c=Qt.PenCapStyle.RoundCap, j=Qt.PenJoinStyle.RoundJoin)
            )
            self._add(item, 2)
            self._strokes.append(item)

    def show_arrows(self, segments: Array | None) -> None:
        """(n, 2, 2): the tail and the head of each."""
        tails, heads = (np.empty((0, 2, 2)) if segments is None else segments).swapaxes(0, 1)
        back = _BARB * (tails - heads)
        aside = back[:, ::-1] * (0.5, -0.5)
        ends = np.stack([tails, heads, heads + back + aside, heads, heads + back - aside, heads], 1)
        self.arrows.setData(*ends.reshape(-1, 2).T, connect="pairs")

    def show_marks(self, outlines: Sequence[tuple[str, Array] | None], movable: bool) -> None:
        """Each mark's name and points, or None for one that is not shown."""
        while len(self.marks) < len(outlines):
            item = Outline(self._stage, _MARK, 12, whole_pixels=False)
            item.sigRegionChangeFinished.connect(partial(self._mark_dropped, len(self.marks)))
            self.marks.append(item)
        _show_named(self.marks, outlines, movable)

    def show_places(self, outlines: Sequence[tuple[str, Array]]) -> None:
        """Where the verdict was measured, each with what it found."""
        while len(self.places) < len(outlines):
            self.places.append(Outline(self._stage, _PLACE, 2, whole_pixels=False))
        _show_named(self.places, outlines, movable=False)

    def _mark_dropped(self, number: int, item: Outline) -> None:
        item.isMoving = False
        self.mark_moved.emit(number, tuple(item.pos() - item.preMoveState["pos"]))

    def sketch(self, points: Sequence[Point]) -> None:
        """A path that follows the pointer; none clears it."""
        self._sketch.setData(*np.reshape(points, (-1, 2)).T)


def _show_named(items: list[Outline], outlines: Sequence[tuple[str, Array] | None], movable: bool) -> None:
    for item, outline in zip_longest(items, outlines):
        item.translatable = movable
        if outline:
            item.trace(outline[1])
            item.say(outline[0])
        else:
            item.hide()
