"""Driving the window as a user does."""

import time

from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog, QLineEdit

LEFT = Qt.MouseButton.LeftButton


def pause(seconds):
    """Unlike QTest.qWait, this lets the workers have the GIL."""
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        QApplication.processEvents()
        time.sleep(0.001)


def wait_until(condition, seconds=120):
    end = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < end, "the window never got there"
        pause(0.002)


def settle(app):
    """Wait until nothing is running, and the plots have been drawn."""
    for _ in range(2):
        wait_until(lambda: not any(lane.is_busy for lane in app.lanes) and not app.plotting.is_drawing)
        pause(0.02)


def drop(app, *paths):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
    app.window.dropEvent(QDropEvent(QPointF(), Qt.DropAction.CopyAction, data, LEFT, Qt.KeyboardModifier.NoModifier))


def press(app, command):
    QTest.mouseClick(app.window.toolbar.widgetForAction(app.window.commands[command]), LEFT)


def drag(widget, start, end, steps=4):
    # pyqtgraph skips moves that come faster than 100 a second.
    for action, point in [(QTest.mouseMove, start + QPoint(1, 0)), (QTest.mouseMove, start)]:
        pause(0.015)
        action(widget, point)
    QTest.mousePress(widget, LEFT, pos=start)
    for step in range(1, steps + 1):
        pause(0.015)
        QTest.mouseMove(widget, start + (end - start) * step / steps)
    QTest.mouseRelease(widget, LEFT, pos=end)


def drag_on_picture(app, start, end):
    """Between two points in reference pixels."""
    canvas = app.window.viewer.canvas
    drag(canvas.viewport(), canvas.widget_point(start), canvas.widget_point(end))


def drag_slider(slider, share):
    def at(share):
        return QPoint(round(8 + share * (slider.width() - 16)), slider.height() // 2)

    drag(slider, at(slider.value() / slider.maximum()), at(share))


def choose(choice, value):
    choice.show_value(value)
    choice.activated.emit(choice.currentIndex())


def open_dialog(app, kind):
    wait_until(lambda: any(dialog.isVisible() for dialog in app.window.findChildren(kind)))
    return [dialog for dialog in app.window.findChildren(kind) if dialog.isVisible()][-1]


def name_file(app, path):
    dialog = open_dialog(app, QFileDialog)
    dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
    dialog.accept()
