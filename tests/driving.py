"""Driving the window as a user does."""

import time

from PySide6.QtCore import QEvent, QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent, QKeyEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog, QLineEdit, QTabBar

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


def drag(widget, start, end, steps=4, meanwhile=lambda: None):
    # pyqtgraph skips moves that come faster than 100 a second.
    for action, point in [(QTest.mouseMove, start + QPoint(1, 0)), (QTest.mouseMove, start)]:
        pause(0.015)
        action(widget, point)
    QTest.mousePress(widget, LEFT, pos=start)
    for step in range(1, steps + 1):
        pause(0.015)
        QTest.mouseMove(widget, start + (end - start) * step / steps)
    meanwhile()
    QTest.mouseRelease(widget, LEFT, pos=end)


def drag_on_picture(app, start, end, **more):
    """Between two points in reference pixels."""
    canvas = app.window.viewer.canvas
    drag(canvas.viewport(), canvas.widget_point(start), canvas.widget_point(end), **more)


def drag_slider(slider, share):
    def at(share):
        return QPoint(round(8 + share * (slider.width() - 16)), slider.height() // 2)

    drag(slider, at(slider.value() / slider.maximum()), at(share))


def choose(choice, value):
    """Open the list, and walk to the value with the keys."""
    place = choice.findData(value)
    assert place >= 0
    QTest.keyClick(choice, Qt.Key.Key_Space)
    for key in (Qt.Key.Key_Home, *[Qt.Key.Key_Down] * place, Qt.Key.Key_Return):
        QTest.keyClick(choice.view(), key)


def pick(app, command):
    """Click an item in its menu."""
    action = app.window.commands[command]
    menu = next(menu for menu in app.window.menus.values() if action in menu.actions())
    menu.popup(app.window.pos())
    QTest.mouseClick(menu, LEFT, pos=menu.actionGeometry(action).center())
    menu.hide()


def open_dialog(app, kind):
    wait_until(lambda: any(dialog.isVisible() for dialog in app.window.findChildren(kind)))
    return [dialog for dialog in app.window.findChildren(kind) if dialog.isVisible()][-1]


def name_file(app, path):
    dialog = open_dialog(app, QFileDialog)
    dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
    dialog.accept()


def click(widget):
    QTest.mouseClick(widget, LEFT, pos=QPoint(min(10, widget.width() // 2), widget.height() // 2))


def type_into(widget, text):
    """Replace what a field holds, and press Enter."""
    widget.setFocus()
    QTest.keyClick(widget, Qt.Key.Key_A, Qt.KeyboardModifier.ControlModifier)
    for letter in text:  # keyClicks takes only ASCII.
        QApplication.sendEvent(widget, QKeyEvent(QEvent.Type.KeyPress, 0, Qt.KeyboardModifier.NoModifier, letter))
    QTest.keyClick(widget, Qt.Key.Key_Return)


def show_panel(app, panel):
    tabs = app.window.panels.tabBar()
    QTest.mouseClick(tabs, LEFT, pos=tabs.tabRect(app.window.panels.indexOf(panel)).center())
    settle(app)


def show_dock(app, title):
    for tabs in app.window.findChildren(QTabBar, options=Qt.FindChildOption.FindDirectChildrenOnly):
        for n in range(tabs.count()):
            if tabs.isVisible() and tabs.tabText(n) == title:
                QTest.mouseClick(tabs, LEFT, pos=tabs.tabRect(n).center())
    settle(app)


def click_row(table, n, column=1):
    """The row that is shown in this place."""
    table.scrollTo(index := table.model().index(n, column))
    QTest.mouseClick(table.viewport(), LEFT, pos=table.visualRect(index).center())


def rename_row(table, n, name):
    click_row(table, n, 0)
    QTest.keyClick(table, Qt.Key.Key_F2)
    type_into(table.findChildren(QLineEdit)[-1], name)
    pause(0.02)


def plot_point(plot, x, y):
    """The widget that shows a plot, and where this point of it lies there."""
    holder = plot.getViewWidget()
    return holder.viewport(), holder.mapFromScene(plot.vb.mapViewToScene(QPointF(x, y)))


def click_on_picture(app, point):
    canvas = app.window.viewer.canvas
    QTest.mouseClick(canvas.viewport(), LEFT, pos=canvas.widget_point(point))
