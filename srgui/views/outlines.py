"""Outlines that can be dragged, and that show on any picture at any magnification."""

from __future__ import annotations

from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPainterPath, QPainterPathStroker, QPolygonF

from srcore.geometry import Array, Box

_SMALLEST = 22  # screen pixels: anything smaller gets a ring of this size
_GRIP = 5  # screen pixels around a line that still catch the pointer
_RIM = (0, 0, 0, 200)


class Outline(pg.ROI):
    """A rectangle with a dark rim and a label, or a line if it is given one."""

    def __init__(self, stage: pg.ItemGroup, colour: str, height: int, whole_pixels: bool = True) -> None:
        self._line: QPolygonF | None = None
        super().__init__(
            (0, 0),
            (1, 1),
            pen=pg.mkPen(colour, width=2),
            hoverPen=pg.mkPen("w", width=2),
            translateSnap=whole_pixels,
            scaleSnap=whole_pixels,
            rotatable=False,
            resizable=whole_pixels,
        )
        self.handlePen = pg.mkPen(colour, width=3)
        self.setParentItem(stage)
        self.setZValue(height)
        self.label = pg.TextItem(color="w", anchor=(0, 1))
        self.label.textItem.document().setDocumentMargin(1)
        self.label.setParentItem(self)
        self.say("")

    @property
    def box(self) -> Box:
        """Its whole pixels."""
        return Box(*(round(value) for value in (*self.pos(), *self.size())))

    def place(self, box: Box | None) -> None:
        """Or hide it. It stays with the pointer while it is dragged."""
        self.setVisible(box is not None)
        if box:
            self._place((box.x, box.y), (box.width, box.height))

    def trace(self, points: Array) -> None:
        """The four corners of a rectangle, or the two ends of a line."""
        low = points.min(0)
        self._line = QPolygonF([QPointF(*point) for point in points - low]) if len(points) == 2 else None
        self._place(low, points.max(0) - low)
        self.show()

    def _place(self, corner: Any, size: Any) -> None:
        if not self.isMoving:
            self.setPos(tuple(corner), update=False)
            self.setSize(tuple(size), finish=False)
            self._show_handles()
            self.update()

    def say(self, text: str, fill: Any = _RIM) -> None:
        """Plain text above it."""
        self.label.fill = pg.mkBrush(fill)
        self.label.setText(text)
        self.label.setVisible(bool(text))
        self.label.update()

    def viewTransformChanged(self) -> None:
        super().viewTransformChanged()
        self.prepareGeometryChange()
        self._show_handles()

    def _show_handles(self) -> None:
        """On a tiny outline they would hide it, and take the drags that should move it."""
        for handle in self.getHandles():
            handle.setVisible(handle.isMoving or max(self.size()) >= _SMALLEST * self._pixel / 2)

    @property
    def _pixel(self) -> float:
        """The size of the screen's, in its own coordinates."""
        return self.pixelLength(pg.Point(1, 0)) or 0.0

    def _path(self) -> QPainterPath:
        own = QRectF(0, 0, *self.size()).normalized()
        path = QPainterPath()
        if self._line:
            path.addPolygon(self._line)
            return path
        path.addRect(own)
        radius = _SMALLEST * self._pixel / 2
        if max(own.width(), own.height()) < radius:
            path.addEllipse(own.center(), radius, radius)
        return path

    def boundingRect(self) -> QRectF:
        margin = _GRIP * self._pixel
        return self._path().boundingRect().adjusted(-margin, -margin, margin, margin)

    def shape(self) -> QPainterPath:
        path = self._path()
        if self._line:
            stroker = QPainterPathStroker()
            stroker.setWidth(2 * _GRIP * self._pixel)
            return stroker.createStroke(path)
        path.setFillRule(Qt.FillRule.WindingFill)
        return path

    def paint(self, painter: QPainter, *_: object) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        path = self._path()
        for pen in (pg.mkPen(_RIM, width=4), self.currentPen):
            painter.setPen(pen)
            painter.drawPath(path)


class Corner(pg.TargetItem):
    """A point that is dragged in its parent's coordinates, which the look may have turned."""

    def mapToView(self, place: QPointF) -> QPointF:
        return self.mapToParent(place)
