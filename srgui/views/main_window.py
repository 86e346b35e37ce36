"""The window's layout and menus. Controllers give the actions their meaning."""

from __future__ import annotations

from pathlib import Path

from PySide6.QtCore import QByteArray, Qt, Signal
from PySide6.QtGui import QAction, QCloseEvent, QDragEnterEvent, QDropEvent, QKeySequence
from PySide6.QtWidgets import QDockWidget, QMainWindow, QMenu, QStyle, QTabWidget, QToolBar, QWidget

from srcore.lab import EXPERIMENTS
from srcore.reports.outputs import OUTPUTS
from srgui.views.camera import CameraPanel
from srgui.views.controls import Controls
from srgui.views.convergence import Convergence
from srgui.views.frames import FrameList
from srgui.views.look import LookPanel
from srgui.views.measurements import Measurements
from srgui.views.panels import Explorer, Notes, Phases, TableBesideText
from srgui.views.quality import QualityPanel
from srgui.views.runs import RunsPanel, SweepPanel
from srgui.views.status import Banner, Status
from srgui.views.table import Table
from srgui.views.theme import inked
from srgui.views.viewer import Viewer
from srgui.views.widgets import column

Key = QKeySequence.StandardKey
# (name, text, shortcut), None for a separator, or (text, entries) for a submenu
_EXPORTS = [
    (f"export_{name}", output.title + "…", "")
    for name, output in OUTPUTS.items()
    if name not in ("output", "as_seen", "html")
]
_PATCHES_HINT = (
    "What each patch would find alone. One that disagrees with the others has another blur, "
    "another motion or too little detail."
)
MENUS: dict[str, list] = {
    "&File": [
        ("open", "&Open…", Key.Open),
        ("open_folder", "Open &folder…", "Ctrl+Shift+O"),
        ("Open &recent", []),
        ("sample", "Sa&mple", ""),
        ("paper_sample", "The &paper's sample", ""),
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
        ("export_as_seen", "Export as I see i&t…", "Ctrl+Shift+E"),
        ("export_html", "Write the report…", ""),
        ("Export mo&re", [("export_depth", "Picture at a chosen depth…", ""), *_EXPORTS]),
        None,
        ("quit", "&Quit", "Ctrl+Q"),
    ],
    "&Edit": [
        ("undo", "&Undo", Key.Undo),
        ("redo", "&Redo", Key.Redo),
        None,
        ("copy_picture", "Copy the &picture as I see it", "Ctrl+Shift+C"),
        ("copy_command", "Copy the equivalent &command", ""),
    ],
    "&View": [
        ("fit", "&Fit the picture", "Ctrl+0"),
        ("actual_size", "&100%", "Ctrl+1"),
        ("zoom_in", "Zoom &in", Key.ZoomIn),
        ("zoom_out", "Zoom &out", Key.ZoomOut),
        None,
        ("picture_only", "&Picture only", "F11"),
        ("&Docks", []),
        ("reset_layout", "&Reset the layout", ""),
        ("&Theme", [("theme_system", "System", ""), ("theme_light", "Light", ""), ("theme_dark", "Dark", "")]),
    ],
    "&Run": [
        ("run", "&Run", "Ctrl+R"),
        ("stop", "&Stop", "Esc"),
        ("pin", "&Pin the result", "Ctrl+P"),
        None,
        ("batch", "&Batch…", ""),
    ],
    "&Advanced": [(f"lab_{name}", experiment.title + "…", "") for name, experiment in EXPERIMENTS.items()],
    "&Help": [("help", "&First steps", "F1"), ("about", "&About", "")],
}
_TOOLBAR = {
    "open": "Open",
    "sample": "Sample",
    "run": "Run",
    "stop": "Stop",
    "pin": "Pin",
    "export_output": "Export",
    "export_html": "Report",
}
_ICONS = {"run": QStyle.StandardPixmap.SP_MediaPlay, "stop": QStyle.StandardPixmap.SP_MediaStop}
_Area = Qt.DockWidgetArea
_WIDE = 1600  # pixels: a narrower window has no column of its own for the frames
_FRAMES_WIDTH = 190
_SIDE_WIDTH = 280
_LOWEST_PANELS = 146
_PANELS_SHARE = 0.18  # of the window's height


class MainWindow(QMainWindow):
    """`commands` has each menu item's action, by the name that it has in MENUS."""

    dropped = Signal(list)
    closing = Signal(QCloseEvent)
    panel_shown = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setAcceptDrops(True)
        self.frames = FrameList()
        self.viewer = Viewer()
        self.controls = Controls()
        self.camera = CameraPanel()
        self.look = LookPanel()
        self.convergence = Convergence()
        self.explorer = Explorer()
        self.sweep = SweepPanel()
        self.runs = RunsPanel()
        self.quality = QualityPanel()
        self.patches = TableBesideText("Patches", _PATCHES_HINT)
        self.phases = Phases()
        self.table = Table("Each frame's estimates")
        self.measurements = Measurements()
        self.notes = Notes()
        self.panels = self._tabbed_panels()
        self.banner = Banner()
        self.status = Status()
        self.setCentralWidget(column(self.banner, self.viewer, grow=self.viewer))
        self.setStatusBar(self.status)
        self.commands: dict[str, QAction] = {}
        self.menus: dict[str, QMenu] = {}
        for title, entries in MENUS.items():
            self._fill(self.menuBar().addMenu(title), entries)
        self.commands["picture_only"].setCheckable(True)
        self.toolbar = self._toolbar()
        sides = {"Settings": self.controls, "Frames": self.frames, "Camera": self.camera, "Look": self.look}
        self.docks = {title: self._dock(title, part) for title, part in {**sides, "Panels": self.panels}.items()}
        bottom = self.docks["Panels"]
        bottom.setFeatures(bottom.features() | QDockWidget.DockWidgetFeature.DockWidgetVerticalTitleBar)
        bottom.visibilityChanged.connect(lambda _: self.panel_shown.emit())
        self.panels.currentChanged.connect(lambda _: self.panel_shown.emit())
        self._put_away: QByteArray | None = None

    def _tabbed_panels(self) -> QTabWidget:
        tabs = QTabWidget()
        tabs.setAccessibleName("Panels")
        tabs.setDocumentMode(True)
        panels: dict[str, QWidget] = {
            "Convergence": self.convergence,
            "Evidence explorer": self.explorer,
            "Sweep": self.sweep,
            "Runs": self.runs,
            "Quality": self.quality,
            "Patches": self.patches,
            "Sample positions": self.phases,
            "Table": self.table,
            "Measurements": self.measurements,
            "Notes": self.notes,
        }
        for title, panel in panels.items():
            tabs.addTab(panel, title)
        return tabs

    def _toolbar(self) -> QToolBar:
        toolbar = QToolBar("Main", self, movable=False)
        toolbar.setObjectName("Main")
        toolbar.toggleViewAction().setVisible(False)
        toolbar.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        toolbar.setIconSize(toolbar.iconSize() * 0.6)
        for name, text in _TOOLBAR.items():
            if name in ("run", "pin"):
                toolbar.addSeparator()
            self.commands[name].setIconText(text)
            toolbar.addAction(self.commands[name])
        self.paint_icons()
        if self.menuBar().isNativeMenuBar():
            self.addToolBar(toolbar)
        else:  # Beside the menus, it takes no height from the picture.
            toolbar.layout().setContentsMargins(0, 0, 0, 0)  # type: ignore[union-attr]
            self.menuBar().setCornerWidget(toolbar)
        return toolbar

    def paint_icons(self) -> None:
        """In the present theme's colours."""
        for name, icon in _ICONS.items():
            self.commands[name].setIcon(inked(self.style().standardIcon(icon)))

    def _dock(self, title: str, part: QWidget) -> QDockWidget:
        dock = QDockWidget(title, self)
        dock.setObjectName(title)
        dock.setWidget(part)
        self.menus["Docks"].addAction(dock.toggleViewAction())
        return dock

    def arrange(self) -> None:
        """The usual layout for a window of this size."""
        self.show_picture_only(False)
        self.setCorner(Qt.Corner.BottomRightCorner, _Area.RightDockWidgetArea)
        self.setTabPosition(_Area.RightDockWidgetArea, QTabWidget.TabPosition.North)
        first = self.docks["Settings"]
        areas = {"Panels": _Area.BottomDockWidgetArea}
        if self.width() >= _WIDE:
            areas["Frames"] = _Area.LeftDockWidgetArea
        for title, dock in self.docks.items():
            dock.setFloating(False)
            self.addDockWidget(areas.get(title, _Area.RightDockWidgetArea), dock)
            dock.show()
            if dock is not first and title not in areas:
                self.tabifyDockWidget(first, dock)
        first.raise_()
        self.resizeDocks([self.docks["Frames"]], [_FRAMES_WIDTH], Qt.Orientation.Horizontal)
        self.resizeDocks([first], [_SIDE_WIDTH], Qt.Orientation.Horizontal)
        height = max(round(_PANELS_SHARE * self.height()), _LOWEST_PANELS)
        self.resizeDocks([self.docks["Panels"]], [height], Qt.Orientation.Vertical)

    def show_picture_only(self, wanted: bool) -> None:
        """Hide every dock, or bring them back as they were."""
        self.commands["picture_only"].setChecked(wanted)
        if wanted and not self._put_away:
            self._put_away = self.saveState()
            for dock in self.docks.values():
                dock.hide()
        elif not wanted and self._put_away:
            self.restoreState(self._put_away)
            self._put_away = None

    def show_panel(self, panel: QWidget) -> None:
        """Bring one of those under the picture into view."""
        self.panels.setCurrentWidget(panel)
        self.docks["Panels"].show()
        self.docks["Panels"].raise_()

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
