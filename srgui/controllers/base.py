"""What every controller works with."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QObject, QSettings

from srcore.errors import InputError
from srcore.notebook import Notebook
from srcore.settings import Settings
from srgui.session import Session
from srgui.views.main_window import MainWindow
from srgui.worker import Lane


class Context(QObject):
    """The session, the window, the stored preferences and all the lanes."""

    def __init__(self) -> None:
        super().__init__()
        self.session = Session()
        self.window = MainWindow()
        self.preferences = QSettings(QSettings.Format.IniFormat, QSettings.Scope.UserScope, "srgui", "srgui")
        self.lanes: list[Lane] = []
        self.shown_lanes: list[Lane] = []

    def lane(self, shown: bool = False) -> Lane:
        """A `shown` lane has its progress in the status bar, and obeys Stop."""
        self.lanes.append(lane := Lane(self))
        lane.failed.connect(self.window.banner.show_error)
        if shown:
            self.shown_lanes.append(lane)
            lane.progressed.connect(self.window.status.show_progress)
            lane.busy_changed.connect(self._show_activity)
        return lane

    def _show_activity(self) -> None:
        busy = any(lane.is_busy for lane in self.shown_lanes)
        self.window.commands["stop"].setEnabled(busy)
        if not busy:
            self.window.status.show_idle()

    def stop(self) -> None:
        """Abandon every job whose progress is shown."""
        for lane in self.shown_lanes:
            lane.stop()
        self.window.status.show_idle("Stopped")

    def bind(self, name: str, call: Callable[[], object]) -> None:
        """Give a menu item its meaning."""
        self.window.commands[name].triggered.connect(self.window.banner.hide)
        self.window.commands[name].triggered.connect(lambda: call())

    def edit(self, make: Callable[[], Settings], settled: bool = True) -> None:
        """Change the settings, or say why that cannot be and put the views back."""
        try:
            settings = make()
            settings.grid(self.session.burst.shape)
        except InputError as error:
            self.window.banner.show_error(error)
            settings = self.session.settings
        self.session.change(settings, settled)

    def annotate(self, make: Callable[[], Notebook], settled: bool = True) -> None:
        """The same for the notebook."""
        try:
            notebook = make()
        except InputError as error:
            self.window.banner.show_error(error)
            notebook = self.session.notebook
        self.session.annotate(notebook, settled)

    @property
    def folder(self) -> Path:
        """Where file dialogs start."""
        return Path(str(self.preferences.value("folder", Path.home())))
