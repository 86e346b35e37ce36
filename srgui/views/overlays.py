"""What is drawn over the picture: patches, the region, its corners, brush strokes and arrows."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QObject, QPointF, Qt, Signal
from PySide6.QtGui import QColor, QPainterPath, QPen
from PySide6.QtWidgets import QGraphicsItem, QGraphicsPathItem

from srcore.geometry import Array, Box, Point
from srcore.settings import Stroke

_PATCH = "#56b4e9"
_FLAT = "#d55e00"
_REGION = "#f0e442"


def _box_of(item: pg.ROI) -> Box:
    return Box(*(round(value) for value in (*item.pos(), *item.size())))


class Overlays(QObject):
    """Boxes are in the shown frame's pixels."""

    patch_moved = Signal(int, object)
    patch_removed = Signal(int)
    region_moved = Signal(object)
    corners_moved = Signal(tuple)

    def __init__(self, view: pg.ViewBox) -> None:
        super().__init__(view)
        self._view = view
        self.patches: list[pg.ROI] = []
        self._warnings: list[pg.TextItem] = []
        self.region = self._rectangle(_REGION, 5)
        self.region.addScaleHandle((0, 0), (1, 1))
        self.region.sigRegionChangeFinished.connect(lambda item: self.region_moved.emit(_box_of(item)))
        self.corners = [pg.TargetItem(size=14, pen=pg.mkPen(_REGION, width=2)) for _ in range(4)]
        self._outline, self._arrows = (pg.PlotCurveItem(pen=pg.mkPen(_REGION, width=1.5)) for _ in range(2))
        self._sketch = pg.PlotCurveItem(pen=pg.mkPen("w", width=1.5), shadowPen=pg.mkPen("k", width=4))
        self._strokes: list[QGraphicsPathItem] = []
        for item in (*self.corners, self._outline, self._arrows, self._sketch):
            self._add(item, 20)
        for corner in self.corners:
            corner.sigPositionChanged.connect(self._draw_outline)
            corner.sigPositionChangeFinished.connect(lambda _: self.corners_moved.emit(self._corner_points()))
        self.show_region(None, None)

    def _add(self, item: QGraphicsItem, height: int) -> None:
        self._view.addItem(item, ignoreBounds=True)
        item.setZValue(height)

    def _rectangle(self, colour: str, height: int) -> pg.ROI:
        item = pg.ROI(
            (0, 0),
            (1, 1),
            pen=pg.mkPen(colour, width=2),
            hoverPen=pg.mkPen("w", width=2),
            translateSnap=True,
            scaleSnap=True,
            rotatable=False,
        )
        item.handlePen = pg.mkPen(colour, width=3)
        item.handleSize = 8 if colour == _REGION else 4
        item.addScaleHandle((1, 1), (0, 0))
        self._add(item, height)
        return item

    @staticmethod
    def _place(item: pg.ROI, box: Box | None) -> None:
        item.setVisible(box is not None)
        if box and not item.isMoving:
            item.setPos((box.x, box.y), update=False)
            item.setSize((box.width, box.height), finish=False)

    def show_patches(self, boxes: Sequence[Box], flat: Sequence[bool], automatic: bool) -> None:
        while len(self.patches) < len(boxes):
            self._add_patch()
        for n, (item, warning) in enumerate(zip(self.patches, self._warnings, strict=True)):
            self._place(item, boxes[n] if n < len(boxes) else None)
            item.setZValue(3 if automatic else 10)  # A region is dragged in preference to patches that it placed.
            is_flat = n < len(flat) and flat[n]
            warning.setVisible(is_flat)
            style = Qt.PenStyle.DashLine if automatic else Qt.PenStyle.SolidLine
            item.setPen(pg.mkPen(_FLAT if is_flat else _PATCH, width=2, style=style))

    def _add_patch(self) -> None:
        item = self._rectangle(_PATCH, 10)
        number = len(self.patches)
        item.setToolTip("Patch: drag to move, drag its corner to resize, right-click to remove")
        item.setAcceptedMouseButtons(Qt.MouseButton.RightButton)
        item.sigClicked.connect(partial(lambda number, *_: self.patch_removed.emit(number), number))
        item.sigRegionChangeFinished.connect(
            partial(lambda number, item: self.patch_moved.emit(number, _box_of(item)), number)
        )
        warning = pg.TextItem("too flat", "w", anchor=(0, 1), fill=_FLAT)
        warning.setParentItem(item)
        self.patches.append(item)
        self._warnings.append(warning)

    def show_region(self, box: Box | None, corners: Sequence[Point] | None) -> None:
        self._place(self.region, box)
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
        for item in self._strokes:
            self._view.scene().removeItem(item)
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
        """(n, 2, 2): the two ends of each."""
        self._arrows.setData(*(np.empty((0, 2)) if segments is None else segments.reshape(-1, 2)).T, connect="pairs")

    def sketch(self, points: Sequence[Point]) -> None:
        self._sketch.setData(*np.reshape(points, (-1, 2)).T)
