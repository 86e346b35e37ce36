"""Light and dark. The plots follow the palette."""

import pyqtgraph as pg
from PySide6.QtGui import QColor, QIcon, QPainter, QPalette
from PySide6.QtWidgets import QAbstractButton, QApplication, QDockWidget, QStyle, QWidget
from superqt import QCollapsible

from srgui.views.canvas import Canvas

_ICON_SIDE = 32  # pixels
_DOCK_BUTTONS = {
    "qt_dockwidget_closebutton": QStyle.StandardPixmap.SP_TitleBarCloseButton,
    "qt_dockwidget_floatbutton": QStyle.StandardPixmap.SP_TitleBarNormalButton,
}


def choose_theme(name: str) -> None:
    """An empty palette falls back to the system's."""
    colours = {"light": QColor(239, 239, 239), "dark": QColor(52, 52, 54)}
    palette = QPalette(colours[name]) if name in colours else QPalette()
    if name == "dark":
        palette.setColor(QPalette.ColorRole.Base, QColor(32, 32, 34))
        palette.setColor(QPalette.ColorRole.Highlight, QColor(0, 114, 178))
        palette.setColor(QPalette.ColorRole.PlaceholderText, QColor(165, 165, 165))
        for role in (QPalette.ColorRole.Text, QPalette.ColorRole.WindowText, QPalette.ColorRole.ButtonText):
            palette.setColor(QPalette.ColorGroup.Disabled, role, QColor(130, 130, 130))
    QApplication.setPalette(palette)


def inked(icon: QIcon) -> QIcon:
    """The icon's shape in the colour of text, so that it shows on any theme."""
    both = QIcon()
    for mode, group in (
        (QIcon.Mode.Normal, QPalette.ColorGroup.Active),
        (QIcon.Mode.Disabled, QPalette.ColorGroup.Disabled),
    ):
        pixmap = icon.pixmap(_ICON_SIDE)
        with QPainter(pixmap) as painter:
            painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_SourceIn)
            painter.fillRect(pixmap.rect(), QApplication.palette().color(group, QPalette.ColorRole.ButtonText))
        both.addPixmap(pixmap, mode)
    return both


def paint_plots(window: QWidget) -> None:
    """Give all of a window's plots the palette's colours."""
    palette = QApplication.palette()
    for view in window.findChildren(pg.GraphicsView):
        # A picture's white or black edge must show against what surrounds it.
        view.setBackground(palette.window().color().darker(112) if isinstance(view, Canvas) else palette.base().color())
        view.setAcceptDrops(False)  # Drops belong to the window.
        for item in view.scene().items():
            if isinstance(item, pg.AxisItem):
                item.setPen(QColor(128, 128, 128))
                item.setTextPen(palette.text().color())
            elif isinstance(item, pg.LabelItem):
                item.setText(item.text, color=palette.text().color())


def paint_widgets(window: QWidget) -> None:
    """Qt leaves widgets with a style sheet, and icons, in the colours that they began with."""
    for widget in window.findChildren(QWidget):
        if sheet := widget.styleSheet():
            widget.setStyleSheet(sheet)
    for section in window.findChildren(QCollapsible):
        section.setCollapsedIcon("▶")
        section.setExpandedIcon("▼")
    for dock in window.findChildren(QDockWidget):
        for name, icon in _DOCK_BUTTONS.items():
            if button := dock.findChild(QAbstractButton, name):
                button.setIcon(inked(window.style().standardIcon(icon)))
