"""The window's layout and menus. Controllers give the actions their meaning."""

from __future__ import annotations

from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction, QCloseEvent, QDragEnterEvent, QDropEvent, QKeySequence
from PySide6.QtWidgets import QMainWindow, QMenu, QSplitter, QStyle, QTabWidget

from srcore.lab import EXPERIMENTS
from srcore.reports.outputs import OUTPUTS
from srgui.views.camera import CameraPanel
from srgui.views.controls import Controls
from srgui.views.convergence import Convergence
from srgui.views.frames import FrameList
from srgui.views.panels import Explorer, Measurements, Phases, Table
from srgui.views.status import Banner, Status
from srgui.views.viewer import Viewer
from srgui.views.widgets import column

Key = QKeySequence.StandardKey
# (name, text, shortcut), None for a separator, or (text, entries) for a submenu
_EXPORTS = [(f"export_{name}", output.title + "…", "") for name, output in OUTPUTS.items() if name != "output"]
MENUS: dict[str, list] = {
    "&File": [
        ("open", "&Open…", Key.Open),
        ("open_folder", "Open &folder…", "Ctrl+Shift+O"),
        ("Open &recent", []),
        ("sample", "Sa&mple", ""),
        ("simulate", "S&imulate a burst…", ""),
        (
            "&Correct the frames",
            [
                ("masks", "Mask files…", ""),
                ("dark", "Dark frames…", ""),
                ("flat", "Flat frames…", ""),
                ("bayer", "Colour mosaic…", ""),
            ],
        ),
        None,
        ("save", "&Save project", Key.Save),
        ("save_as", "Save project &as…", "Ctrl+Shift+S"),
        ("export_output", "&Export…", "Ctrl+E"),
        ("Export mo&re", [("export_depth", "Picture at a chosen depth…", ""), *_EXPORTS]),
        None,
        ("quit", "&Quit", "Ctrl+Q"),
    ],
    "&Edit": [
        ("undo", "&Undo", Key.Undo),
        ("redo", "&Redo", Key.Redo),
        None,
        ("copy_command", "Copy the equivalent &command", ""),
    ],
    "&View": [
        ("fit", "&Fit the picture", "Ctrl+0"),
        ("zoom_in", "Zoom &in", Key.ZoomIn),
        ("zoom_out", "Zoom &out", Key.ZoomOut),
        ("&Theme", [("theme_system", "System", ""), ("theme_light", "Light", ""), ("theme_dark", "Dark", "")]),
    ],
    "&Run": [("run", "&Run", "Ctrl+R"), ("stop", "&Stop", "Esc"), None, ("batch", "&Batch…", "")],
    "&Advanced": [(f"lab_{name}", experiment.title + "…", "") for name, experiment in EXPERIMENTS.items()],
    "&Help": [("help", "&First steps", "F1"), ("about", "&About", "")],
}
_Icon = QStyle.StandardPixmap
_TOOLBAR = {
    "open": _Icon.SP_DialogOpenButton,
    "sample": _Icon.SP_FileDialogContentsView,
    "run": _Icon.SP_MediaPlay,
    "stop": _Icon.SP_MediaStop,
    "export_output": _Icon.SP_DialogSaveButton,
}


class MainWindow(QMainWindow):
    """`commands` has each menu item's action, by the name that it has in MENUS."""

    dropped = Signal(list)
    closing = Signal(QCloseEvent)

    def __init__(self) -> None:
        super().__init__()
        self.setAcceptDrops(True)
        self.frames = FrameList()
        self.viewer = Viewer()
        self.controls = Controls()
        self.camera = CameraPanel()
        side = QTabWidget()
        side.addTab(self.controls, "Settings")
        side.addTab(self.camera, "Camera")
        self.convergence = Convergence()
        self.explorer = Explorer()
        self.phases = Phases()
        self.measurements = Measurements()
        self.table = Table()
        self.panels = QTabWidget()
        self.banner = Banner()
        self.status = Status()
        self.panels.setDocumentMode(True)
        self.panels.addTab(self.convergence, "Convergence")
        self.panels.addTab(self.explorer, "Evidence explorer")
        self.panels.addTab(self.phases, "Sample positions")
        self.panels.addTab(self.measurements, "Measurements")
        self.panels.addTab(self.table, "Table")
        upper = self._split(Qt.Orientation.Horizontal, {self.frames: 200, self.viewer: 780}, 1)
        left = self._split(Qt.Orientation.Vertical, {upper: 440, self.panels: 180}, 0)
        left.setStretchFactor(0, 3)
        left.setStretchFactor(1, 1)
        whole = self._split(Qt.Orientation.Horizontal, {left: 990, side: 280}, 0)
        self.splitters = {"upper": upper, "left": left, "whole": whole}
        self.setCentralWidget(column(self.banner, whole, grow=whole))
        self.setStatusBar(self.status)
        self.commands: dict[str, QAction] = {}
        self.menus: dict[str, QMenu] = {}
        for title, entries in MENUS.items():
            self._fill(self.menuBar().addMenu(title), entries)
        self.toolbar = self.addToolBar("Main")
        self.toolbar.setMovable(False)
        self.toolbar.toggleViewAction().setVisible(False)
        self.toolbar.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.toolbar.setIconSize(self.toolbar.iconSize() * 0.7)
        for name, icon in _TOOLBAR.items():
            if name in ("run", "export_output"):
                self.toolbar.addSeparator()
            self.commands[name].setIcon(self.style().standardIcon(icon))
            self.toolbar.addAction(self.commands[name])

    @staticmethod
    def _split(direction: Qt.Orientation, sizes: dict, growing: int) -> QSplitter:
        splitter = QSplitter(direction)
        for widget in sizes:
            splitter.addWidget(widget)
        splitter.setStretchFactor(growing, 1)
        splitter.setCollapsible(growing, False)
        splitter.setSizes(list(sizes.values()))
        return splitter

    def _fill(self, menu: QMenu, entries: list) -> None:
        self.menus[menu.title().replace("&", "")] = menu
        for entry in entries:
            if entry is None:
                menu.addSeparator()
            elif len(entry) == 2:
                self._fill(menu.addMenu(entry[0]), entry[1])
            else:
                name, text, shortcut = entry
                self.commands[name] = menu.addAction(text)
                self.commands[name].setShortcuts(shortcut if isinstance(shortcut, Key) else [QKeySequence(shortcut)])

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        self.dropped.emit([Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()])

    def closeEvent(self, event: QCloseEvent) -> None:
        self.closing.emit(event)
