"""Light and dark. The plots follow the palette."""

import pyqtgraph as pg
from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication, QWidget

from srgui.views.canvas import Canvas


def choose_theme(name: str) -> None:
    """An empty palette falls back to the system's."""
    colours = {"light": QColor(239, 239, 239), "dark": QColor(52, 52, 54)}
    palette = QPalette(colours[name]) if name in colours else QPalette()
    if name == "dark":
        palette.setColor(QPalette.ColorRole.Base, QColor(32, 32, 34))
        palette.setColor(QPalette.ColorRole.Highlight, QColor(0, 114, 178))
        for role in (QPalette.ColorRole.Text, QPalette.ColorRole.WindowText, QPalette.ColorRole.ButtonText):
            palette.setColor(QPalette.ColorGroup.Disabled, role, QColor(130, 130, 130))
    QApplication.setPalette(palette)


def paint_plots(window: QWidget) -> None:
    palette = QApplication.palette()
    for view in window.findChildren(pg.GraphicsView):
        # A picture's white or black edge must show against what surrounds it.
        view.setBackground(palette.window().color().darker(112) if isinstance(view, Canvas) else palette.base().color())
        view.setAcceptDrops(False)  # Drops belong to the window.
        for axis in view.scene().items():
            if isinstance(axis, pg.AxisItem):
                axis.setPen(QColor(128, 128, 128))
                axis.setTextPen(palette.text().color())
