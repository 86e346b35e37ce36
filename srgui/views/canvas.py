"""The picture, with pan and zoom, a swipe line and a colour bar."""

from __future__ import annotations

import math
from functools import cache
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt, QTimer, Signal

from srcore.geometry import Box, Point
from srgui.layers import Layer, Placement

COLOUR_MAPS = {"Grey": "grey", "Inferno": "inferno", "Viridis": "viridis", "Cividis": "cividis"}


@cache
def colour_map(name: str) -> pg.ColorMap:
    """By pyqtgraph's name, or "grey"."""
    return pg.ColorMap(None, ["black", "white"]) if name == "grey" else pg.colormap.get(name)


class _View(pg.ViewBox):
    """While a tool is in use, dragging with the left button is the tool's, and the middle one pans."""

    dragged = Signal(tuple, tuple, bool)
    has_tool = False

    def mouseDragEvent(self, event: Any, axis: int | None = None) -> None:
        if not (self.has_tool and event.button() == Qt.MouseButton.LeftButton):
            return super().mouseDragEvent(event, axis)
        event.accept()
        start, now = (self.mapToView(place) for place in (event.buttonDownPos(), event.pos()))
        self.dragged.emit((start.x(), start.y()), (now.x(), now.y()), event.isFinish())
        return None


class Canvas(pg.GraphicsLayoutWidget):
    """Draws the visible part of one layer, or of two side by side."""

    hovered = Signal(tuple)

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Picture")
        self.setAcceptDrops(False)
        self.ci.setContentsMargins(2, 6, 2, 6)
        self.view = _View(lockAspect=True, invertY=True, enableMenu=False)
        self.view.disableAutoRange()
        self.addItem(self.view)
        self.bar = pg.ColorBarItem(interactive=False, width=12, colorMapMenu=False)
        self.addItem(self.bar)
        self.layer: Layer | None = None
        self._left: Layer | None = None
        self._grey_map = "grey"
        self._items = [pg.ImageItem(axisOrder="row-major") for _ in range(2)]
        self.swipe = pg.InfiniteLine(
            movable=True, pen=pg.mkPen("#e69f00", width=2), hoverPen=pg.mkPen("#e69f00", width=4)
        )
        for text, side in (("bicubic", 1), ("result", 0)):
            pg.InfLineLabel(self.swipe, text, position=0.03, anchors=[(side, 0)] * 2, color="w", fill=(0, 0, 0, 150))
        self.swipe.setCursor(Qt.CursorShape.SplitHCursor)
        self.swipe.hide()
        for item in (*self._items, self.swipe):
            self.view.addItem(item, ignoreBounds=True)
        self._timer = QTimer(self, singleShot=True, interval=0)
        self._timer.timeout.connect(self._draw)
        for signal in (self.view.sigRangeChanged, self.view.sigResized, self.swipe.sigPositionChanged):
            signal.connect(self._schedule)
        self.scene().sigMouseMoved.connect(self._hover)

    def _schedule(self, *_: object) -> None:
        self._timer.start()

    def show_layer(self, layer: Layer | None, left: Layer | None = None) -> None:
        """With `left`, the swipe line divides the two."""
        if left and layer and not self.swipe.isVisible():
            x, _, width, _ = layer.placement.rectangle(self.visible(layer.placement))
            self.swipe.setValue(x + width / 2)
        self.layer = layer
        self._left = left
        self.swipe.setVisible(left is not None)
        is_grey = bool(layer and layer.source.ndim == 2)
        self.bar.setVisible(is_grey)
        self.bar.setMaximumWidth(90 if is_grey else 0)
        if layer and is_grey:
            self.bar.setColorMap(colour_map(layer.colour_map or self._grey_map))
            self.bar.setLevels(layer.levels)
            self.bar.getAxis("left").setLabel(layer.label)
        self._schedule()

    def set_pixel_aspect(self, aspect: float) -> None:
        """Draw pixels so many times wider than high."""
        self.view.setAspectLocked(True, aspect)

    def set_colour_map(self, name: str) -> None:
        """For grey layers that have none of their own."""
        self._grey_map = name
        self.show_layer(self.layer, self._left)

    def set_tool(self, active: bool) -> None:
        """While a tool is active, the left button drags for it."""
        self.view.has_tool = active
        self.view.setCursor(Qt.CursorShape.CrossCursor if active else Qt.CursorShape.ArrowCursor)

    def fit(self, placement: Placement | None = None) -> None:
        """Show the whole of a placement; by default, the layer's."""
        if placement := placement or (self.layer.placement if self.layer else None):
            self.view.setRange(QRectF(*placement.rectangle(Box.of(placement.shape))), padding=0.02)

    def visible(self, placement: Placement) -> Box:
        """The placement's pixels that are in view."""
        (left, right), (top, bottom) = self.view.viewRange()
        return placement.box_between((left, top), (right, bottom))

    def widget_point(self, point: Point) -> Any:
        """From the view's coordinates to the widget's pixels."""
        return self.mapFromScene(self.view.mapViewToScene(QPointF(*point)))

    def _hover(self, position: QPointF) -> None:
        point = self.view.mapSceneToView(position)
        self.hovered.emit((point.x(), point.y()))

    def _draw(self) -> None:
        pixels_per_unit = self.view.width() * self.devicePixelRatio() / self.view.viewRect().width()
        for item, layer in zip(self._items, (self.layer, self._left), strict=True):
            box = self.visible(layer.placement) if layer else Box(0, 0, 0, 0)
            if layer and self._left:
                divide = layer.placement.pixel_at((self.swipe.value(), 0))[0]
                box &= Box(0, 0, divide, 10**9) if layer is self._left else Box(divide, 0, 10**9, 10**9)
            if not layer or not box.area or not pixels_per_unit:
                item.clear()
                continue
            step = max(math.ceil(layer.placement.zoom / pixels_per_unit - 0.2), 1)
            shades = layer.shades(box, step)
            table = (
                colour_map(layer.colour_map or self._grey_map).getLookupTable(nPts=256) if shades.ndim == 2 else None
            )
            item.setImage(np.ascontiguousarray(shades), levels=None, autoLevels=False, lut=table)
            item.setRect(*layer.placement.rectangle(Box(box.x, box.y, shades.shape[1] * step, shades.shape[0] * step)))
