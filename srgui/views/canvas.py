"""The picture, with pan and zoom, a swipe line and a colour bar."""

from __future__ import annotations

import math
from collections.abc import Sequence
from html import escape
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPoint, QPointF, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QPen, QTransform
from PySide6.QtWidgets import QGraphicsItem, QGraphicsRectItem

from srcore.geometry import Box, Point
from srcore.look import Look
from srgui.layers import Layer, Placement

_SWIPE = "#e69f00"
_BAR_WIDTH = 90  # pixels, with its axis
_PADDING = 0.02  # of a fitted picture
_SLIGHT_SHRINK = 0.2  # a picture that is this much finer than the screen is still drawn pixel for pixel


class _View(pg.ViewBox):
    """While a tool is in use, the left button is the tool's, and the middle one pans. A click is a drag of nothing."""

    dragged = Signal(tuple, tuple, bool)
    has_tool = False

    def __init__(self) -> None:
        super().__init__(lockAspect=True, invertY=True, enableMenu=False)
        self.disableAutoRange()
        self.stage = pg.ItemGroup()
        self.stage.setZValue(1)
        self.addItem(self.stage, ignoreBounds=True)

    def _on_stage(self, place: QPointF) -> Point:
        point = self.mapToItem(self.stage, place)
        return point.x(), point.y()

    def mouseDragEvent(self, event: Any, axis: int | None = None) -> None:
        if self.has_tool and event.button() == Qt.MouseButton.LeftButton:
            event.accept()
            self.dragged.emit(self._on_stage(event.buttonDownPos()), self._on_stage(event.pos()), event.isFinish())
        else:
            super().mouseDragEvent(event, axis)

    def mouseClickEvent(self, event: Any) -> None:
        if self.has_tool and event.button() == Qt.MouseButton.LeftButton:
            event.accept()
            self.dragged.emit(self._on_stage(event.pos()), self._on_stage(event.pos()), True)


class _Side(QGraphicsRectItem):
    """An image that is turned with the look, and cut off at an upright rectangle."""

    def __init__(self, view: pg.ViewBox) -> None:
        super().__init__()
        self.setPen(QPen(Qt.PenStyle.NoPen))
        self.setFlag(QGraphicsItem.GraphicsItemFlag.ItemClipsChildrenToShape)
        view.addItem(self, ignoreBounds=True)
        self.setZValue(0)
        self.stage = pg.ItemGroup()
        self.stage.setParentItem(self)
        self.image = pg.ImageItem(axisOrder="row-major")
        self.image.setParentItem(self.stage)


class Canvas(pg.GraphicsLayoutWidget):
    """Draws the visible part of one layer, or of two side by side.

    Points are in reference pixels with corners at whole numbers, however the look turns them. So are `view.stage`'s.
    """

    hovered = Signal(tuple)

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Picture")
        self.setAcceptDrops(False)
        self.ci.setContentsMargins(2, 2, 2, 2)
        self.view = _View()
        self.addItem(self.view)
        self.bar = pg.ColorBarItem(interactive=False, width=12, colorMapMenu=False)
        self.bar.layout.setContentsMargins(0, 8, 0, 8)
        self.addItem(self.bar)
        self.layer: Layer | None = None
        self.left: Layer | None = None
        self.names: Sequence[str] = ()
        self.look = Look()
        self._aspect = 1.0
        self._fitted: Placement | None = None
        self._sides = [_Side(self.view) for _ in range(2)]
        self._captions = [pg.TextItem(color="w", fill=(0, 0, 0, 150), anchor=(side, 0)) for side in (1, 0)]
        self.swipe = pg.InfiniteLine(movable=True, pen=pg.mkPen(_SWIPE, width=2), hoverPen=pg.mkPen(_SWIPE, width=4))
        self.swipe.setCursor(Qt.CursorShape.SplitHCursor)
        for item in (self.swipe, *self._captions):
            self.view.addItem(item, ignoreBounds=True)
            item.setZValue(2)
            item.hide()
        self._timer = QTimer(self, singleShot=True, interval=0)
        self._timer.timeout.connect(self._draw)
        for signal in (self.view.sigRangeChanged, self.view.sigResized, self.swipe.sigPositionChanged):
            signal.connect(self._schedule)
        self.view.sigRangeChangedManually.connect(self._let_go)
        self.view.sigResized.connect(self._refit)
        self.scene().sigMouseMoved.connect(self._hover)

    def _schedule(self, *_: object) -> None:
        self._timer.start()

    def _let_go(self, *_: object) -> None:
        self._fitted = None

    def _refit(self, *_: object) -> None:
        if self._fitted:
            self.fit(self._fitted)

    def show_layer(self, layer: Layer | None, left: Layer | None = None, names: Sequence[str] = ()) -> None:
        """With `left`, the swipe line divides the two. `names` caption the layers, from the left."""
        self.layer = layer
        self.left = left
        self.names = names
        if left and not self.swipe.isVisible():
            self._centre_swipe()
        self.swipe.setVisible(left is not None)
        for caption, name in zip(self._captions, ("", "", *names)[-2:], strict=True):
            caption.setText(name)
            caption.setVisible(bool(name))
        is_grey = bool(layer and layer.is_grey)
        self.bar.setVisible(is_grey)
        self.bar.setMaximumWidth(_BAR_WIDTH if is_grey else 0)
        if layer and is_grey:
            self.bar.setColorMap(pg.ColorMap(None, layer.ramp(self.look)))
            self.bar.setLevels(layer.levels_under(self.look))
            self.bar.getAxis("left").setLabel(escape(layer.label))
        self._schedule()

    def _centre_swipe(self) -> None:
        if self.layer:
            self.swipe.setValue((self._outline(self.layer.placement) & self.view.viewRect()).center().x())

    def _outline(self, placement: Placement) -> QRectF:
        return self.view.stage.mapRectToParent(QRectF(*placement.rectangle(Box.of(placement.shape))))

    def set_pixel_aspect(self, aspect: float) -> None:
        """Draw pixels so many times wider than high."""
        self._aspect = aspect
        self._orient()

    def set_look(self, look: Look) -> None:
        """Its tones are for layers of light; its turn and flip are for everything."""
        self.look = look
        self._orient()
        self.show_layer(self.layer, self.left, self.names)

    def _orient(self) -> None:
        (a, b), (c, d) = self.look.orientation(self._aspect)
        transform = QTransform(a, c, b, d, 0, 0)
        if transform == self.view.stage.transform():
            return
        seen = self.view.viewRect()
        seen.moveCenter(transform.map(self.view.stage.mapFromParent(seen.center())))
        for stage in (self.view.stage, *(side.stage for side in self._sides)):
            stage.setTransform(transform)
        self.view.setRange(seen, padding=0)
        self._refit()
        self._centre_swipe()

    def set_tool(self, active: bool) -> None:
        """While a tool is active, the left button drags for it."""
        self.view.has_tool = active
        self.view.setCursor(Qt.CursorShape.CrossCursor if active else Qt.CursorShape.ArrowCursor)

    @property
    def is_fitted(self) -> bool:
        """Whether the user has neither panned nor zoomed since the last fit."""
        return self._fitted is not None

    def fit(self, placement: Placement | None = None) -> None:
        """Show the whole of a placement; by default, the layer's."""
        if placement := placement or (self.layer.placement if self.layer else None):
            self._fitted = placement
            outline = self._outline(placement)
            self.view.setRange(outline, padding=_PADDING)
            if not outline.left() < self.swipe.value() < outline.right():
                self.swipe.setValue(outline.center().x())

    def show_range(self, across: Sequence[float], down: Sequence[float]) -> None:
        """As `view.viewRange` gives it."""
        self._let_go()
        self.view.setRange(xRange=across, yRange=down, padding=0)

    def magnify(self, factor: float) -> None:
        """About the middle of the view."""
        self._let_go()
        self.view.scaleBy((1 / factor, 1 / factor))

    def show_actual_size(self) -> None:
        """One pixel of the layer to each of the screen's."""
        if self.layer and self._pixels_per_unit:
            self.magnify(self.layer.placement.zoom / self._pixels_per_unit)

    @property
    def _pixels_per_unit(self) -> float:
        return self.view.width() * self.devicePixelRatio() / self.view.viewRect().width()

    def visible(self, placement: Placement, rectangle: QRectF | None = None) -> Box:
        """The placement's pixels that are in view, or in a rectangle of it."""
        seen = self.view.stage.mapRectFromParent(self.view.viewRect() if rectangle is None else rectangle)
        return placement.box_between((seen.left(), seen.top()), (seen.right(), seen.bottom()))

    def layer_at(self, point: Point) -> Layer | None:
        """The one on that side of the swipe line."""
        is_left = self.view.stage.mapToParent(QPointF(*point)).x() < self.swipe.value()
        return self.left if self.left and is_left else self.layer

    def widget_point(self, point: Point) -> QPoint:
        """Where a point lies in the widget's pixels."""
        return self.mapFromScene(self.view.mapViewToScene(self.view.stage.mapToParent(QPointF(*point))))

    def _hover(self, position: QPointF) -> None:
        point = self.view.stage.mapFromScene(position)
        self.hovered.emit((point.x(), point.y()))

    def _draw(self) -> None:
        seen = self.view.viewRect()
        divide = min(max(self.swipe.value(), seen.left()), seen.right()) if self.left else seen.left()
        right = seen.adjusted(divide - seen.left(), 0, 0, 0)
        left = seen.adjusted(0, 0, divide - seen.right(), 0)
        for caption in self._captions:
            caption.setPos(divide, seen.top())
        for side, layer, part in zip(self._sides, (self.layer, self.left), (right, left), strict=True):
            side.setRect(part)
            box = self.visible(layer.placement, part) if layer else Box(0, 0, 0, 0)
            if not layer or not box.area or not self._pixels_per_unit:
                side.image.clear()
                continue
            step = max(math.ceil(layer.placement.zoom / self._pixels_per_unit - _SLIGHT_SHRINK), 1)
            shades = np.ascontiguousarray(layer.shades(box, step, self.look))
            side.image.setImage(
                shades, levels=None, autoLevels=False, lut=layer.table(self.look) if layer.is_grey else None
            )
            drawn = Box(box.x, box.y, shades.shape[1] * step, shades.shape[0] * step)
            side.image.setRect(*layer.placement.rectangle(drawn))
