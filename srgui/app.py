"""Putting the window together, and its manners: layout, theme, help and closing."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QEvent, QObject, QSize, QTimer
from PySide6.QtGui import QCloseEvent, QFileOpenEvent, QIcon
from PySide6.QtWidgets import QApplication, QMessageBox, QTextBrowser, QVBoxLayout

from srcore.reports.estimates import program_version
from srgui.controllers.advising import PresetController
from srgui.controllers.base import Context
from srgui.controllers.comparing import CompareController
from srgui.controllers.experimenting import ExperimentController
from srgui.controllers.finishing import LookController
from srgui.controllers.judging import VerdictController
from srgui.controllers.marking import MarkingController
from srgui.controllers.measuring import MeasureController
from srgui.controllers.opening import OpenController
from srgui.controllers.pinning import PinController
from srgui.controllers.plotting import PlotController
from srgui.controllers.portraying import CameraController
from srgui.controllers.ranking import QualityController
from srgui.controllers.running import RunController
from srgui.controllers.saving import SaveController
from srgui.controllers.setting import SettingsController
from srgui.controllers.sweeping import SweepController
from srgui.controllers.teaching import PatchController
from srgui.controllers.viewing import ViewController
from srgui.resources_path import resource
from srgui.views.dialogs import Dialog
from srgui.views.theme import choose_theme, paint_plots, paint_widgets
from srgui.worker import Collector

_SCREEN_SHARE = 0.92  # of each side, for the first window
_SMALLEST = QSize(1260, 680)
_LARGEST = QSize(1900, 1100)


class App(Context):
    """The window with all its controllers."""

    def __init__(self) -> None:
        super().__init__()
        self.running = RunController(self)
        self.setting = SettingsController(self)
        self.comparing = CompareController(self)
        self.viewing = ViewController(self, self.running, self.comparing)
        self.teaching = PatchController(self)
        self.marking = MarkingController(self, self.viewing, self.teaching)
        self.plotting = PlotController(self, self.running)
        self.portraying = CameraController(self)
        self.pinning = PinController(self, self.running, self.comparing)
        self.sweeping = SweepController(self, self.viewing)
        self.ranking = QualityController(self)
        self.measuring = MeasureController(self)
        self.saving = SaveController(self, self.viewing)
        self.finishing = LookController(self, self.viewing, self.saving)
        self.opening = OpenController(self, self.running, self.saving)
        self.advising = PresetController(self, self.running, self.opening)
        self.judging = VerdictController(self, self.running)
        self.experimenting = ExperimentController(self, self.saving)
        self._may_close = False
        self._collector = Collector(self)
        self.window.closing.connect(self._close)
        self.bind("quit", self.window.close)
        self.bind("help", self._help)
        self.bind("about", self._about)
        for name in ("system", "light", "dark"):
            self.bind(f"theme_{name}", partial(self._set_theme, name))
        self.bind("reset_layout", self.window.arrange)
        self.bind(
            "picture_only", lambda: self.window.show_picture_only(self.window.commands["picture_only"].isChecked())
        )
        self._lay_out()
        self.window.installEventFilter(self)
        self._set_theme(str(self.preferences.value("theme", "system")))

    def _lay_out(self) -> None:
        """As the window was left, or else to suit the screen."""
        window = self.window
        window.resize((window.screen().availableSize() * _SCREEN_SHARE).expandedTo(_SMALLEST).boundedTo(_LARGEST))
        if geometry := self.preferences.value("geometry"):
            window.restoreGeometry(geometry)
        window.arrange()
        if docks := self.preferences.value("docks"):
            window.restoreState(docks)

    def _paint(self) -> None:
        paint_plots(self.window)
        paint_widgets(self.window)
        self.window.paint_icons()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.PaletteChange:
            self._paint()
        return False

    def _set_theme(self, name: str) -> None:
        self.preferences.setValue("theme", name)
        choose_theme(name)
        self._paint()

    def _help(self) -> None:
        dialog = Dialog(self.window, "First steps")
        text = QTextBrowser()
        text.setMarkdown(resource("first-steps.md").read_text("utf-8"))
        QVBoxLayout(dialog).addWidget(text)
        dialog.resize(680, 620)
        dialog.show()

    def _about(self) -> None:
        text = (
            f"srgui {program_version()}\n\nBayesian super-resolution after Tipping & Bishop (2002), "
            "with uncertainty after Szeliski.\n\nIt is built on Qt, NumPy, SciPy, Numba, OpenCV and FFmpeg."
        )
        box = QMessageBox(QMessageBox.Icon.NoIcon, "About srgui", text, QMessageBox.StandardButton.Close, self.window)
        box.finished.connect(box.deleteLater)
        box.open()

    def _close(self, event: QCloseEvent) -> None:
        if not self._may_close:
            event.ignore()
            QTimer.singleShot(0, self, lambda: self.saving.unless_unsaved(self._close_when_written))
            return
        self.preferences.setValue("geometry", self.window.saveGeometry())
        self.window.show_picture_only(False)
        self.preferences.setValue("docks", self.window.saveState())
        self.shut_down()

    def _close_when_written(self) -> None:
        if self.saving.is_writing:
            self.window.banner.show_message("The window will close when the present job is done. Stop abandons it.")
            QTimer.singleShot(200, self, self._close_when_written)
        else:
            self._may_close = True
            self.window.close()

    def shut_down(self) -> None:
        """Stop all work, and wait for the threads to end."""
        self._may_close = True
        self.window.hide()
        for timer in self.findChildren(QTimer):
            timer.stop()
        for lane in self.lanes:
            lane.stop()
        for lane in self.lanes:
            lane.wait()

    def dispose(self) -> None:
        """Delete the widgets now. Left to Python's exit, they go in an order that can crash Qt."""
        self.shut_down()
        self.window.deleteLater()
        self.deleteLater()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)


class _Application(QApplication):
    """macOS hands over files dropped on the icon as events."""

    app: App | None = None
    _dropped: tuple[Path, ...] = ()

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QFileOpenEvent):
            self._dropped += (Path(event.file()),)
            QTimer.singleShot(200, self, self._open_dropped)
        return super().event(event)

    def _open_dropped(self) -> None:
        if self.app:
            paths = self._dropped
            self._dropped = ()
            self.app.opening.open(paths)


def start_app() -> tuple[QApplication, App]:
    """The application, with its window on screen."""
    application = _Application(sys.argv[:1])
    application.setApplicationName("srgui")
    application.setDesktopFileName("srgui")
    application.setStyle("Fusion")
    application.setWindowIcon(QIcon(str(resource("icon.png"))))
    # Every call into Qt gives up the GIL, and by default a worker may keep it for 5 ms each time.
    sys.setswitchinterval(0.0002)
    application.app = app = App()
    sys.excepthook = lambda _, error, __: app.window.banner.show_error(error)
    app.window.show()
    return application, app


def run_window(paths: Sequence[Path]) -> int:
    """Open these inputs, and return the exit status once the window is closed."""
    application, app = start_app()
    QTimer.singleShot(0, app, lambda: app.opening.open(paths))
    QTimer.singleShot(100, app, app.running.warm_up)
    status = application.exec()
    app.dispose()
    return status
