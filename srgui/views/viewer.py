"""The middle of the window: tabs, tools and the canvas, or the invitation to open something."""

from __future__ import annotations

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QCheckBox, QLabel, QSpinBox, QStackedWidget, QTabBar, QToolButton, QWidget

from srgui.views.canvas import COLOUR_MAPS, Canvas
from srgui.views.overlays import Overlays
from srgui.views.widgets import Choice, button, column, plain_label, row

MODES = {
    "Frame": {"As recorded": "frame", "Aligned": "aligned", "Blink with reference": "blink", "Local motion": "flow"},
    "Result": {"Best picture": "result", "Other plausible pictures": "plausible"},
    "Compare": {"Against bicubic": "compare"},
    "Uncertainty": {"Error (σ)": "sigma", "Measured or assumed": "measured"},
    "Residual": {"Frame minus result": "residual", "Weights": "weights"},
}
_TOOLS = {
    "mask": ("Mask", "Drag to paint out pixels that should not be used"),
    "nudge": ("Nudge", "Drag this frame onto the reference, if it was not found"),
    "mean": ("Measure", "Drag a box to get its mean with an error bar"),
    "line": ("Profile", "Drag a line to plot the values along it"),
}


class Viewer(QStackedWidget):
    """The canvas with its tabs, modes, tools and note."""

    mode_changed = Signal()
    tool_changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.canvas = Canvas()
        self.overlays = Overlays(self.canvas.view)
        self.tabs = QTabBar()
        self.tabs.setAccessibleName("What to show")
        self.tabs.setExpanding(False)
        self.tabs.setDrawBase(False)
        for name in MODES:
            self.tabs.addTab(name)
        self.modes = Choice("How to show it", MODES["Frame"])
        self.modes.setSizeAdjustPolicy(Choice.SizeAdjustPolicy.AdjustToContents)
        self.colours = Choice("Colour map", COLOUR_MAPS)
        self.tools = {name: self._toggle(*texts) for name, texts in _TOOLS.items()}
        self.play = self._toggle("Play", "Step through the frames. Aligned, a good registration stands still")
        self.brush = QSpinBox(minimum=1, maximum=500, value=3, suffix=" px")
        self.brush.setToolTip("The brush's radius")
        self.brush.setAccessibleName("Brush radius")
        self.every_frame = QCheckBox("All frames")
        self.clear_marks = button("Clear", "Remove all marks of this kind")
        self.note = plain_label(wrap=True)
        self.note.setMinimumHeight(2 * self.fontMetrics().lineSpacing() + 4)
        self.note.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.open_button = button("Open frames or a clip…")
        self.sample_button = button("Try the sample")
        fit = button("Fit", "Show the whole picture (Ctrl+0)", self.canvas.fit)
        tools = row(
            self.modes,
            self.play,
            *self.tools.values(),
            self.brush,
            self.every_frame,
            self.clear_marks,
            None,
            self.colours,
            fit,
        )
        self.addWidget(self._invitation())
        self.addWidget(column(self.tabs, tools, self.canvas, self.note, grow=self.canvas))
        self.tabs.currentChanged.connect(self._tab_changed)
        self.modes.on_chosen(lambda _: self.mode_changed.emit())
        self.colours.on_chosen(self.canvas.set_colour_map)
        for name, tool in self.tools.items():
            tool.clicked.connect(lambda checked, name=name: self.set_tool(name if checked else None))
        self._tab_changed()

    @staticmethod
    def _toggle(text: str, tip: str) -> QToolButton:
        tool = QToolButton()
        tool.setText(text)
        tool.setToolTip(tip)
        tool.setCheckable(True)
        return tool

    def _invitation(self) -> QWidget:
        text = QLabel(
            "<h2>Drop frames, a folder, a stack or a video here</h2>"
            "<p>Several shots of one scene, each shifted a little, become one sharper picture.</p>"
        )
        text.setAlignment(Qt.AlignmentFlag.AlignCenter)
        text.setWordWrap(True)
        return column(None, text, row(None, self.open_button, self.sample_button, None), None)

    @property
    def tab(self) -> str:
        return self.tabs.tabText(self.tabs.currentIndex())

    def show_tab(self, name: str) -> None:
        self.tabs.setCurrentIndex(list(MODES).index(name) if name in MODES else 0)

    @property
    def mode(self) -> str:
        return self.modes.currentData()

    @property
    def tool(self) -> str | None:
        return next((name for name, tool in self.tools.items() if tool.isChecked()), None)

    def set_tool(self, chosen: str | None) -> None:
        for name, tool in self.tools.items():
            tool.setChecked(name == chosen)
        self.brush.setVisible(chosen == "mask")
        self.every_frame.setVisible(chosen == "mask")
        self.clear_marks.setVisible(chosen in ("mask", "nudge"))
        self.canvas.set_tool(chosen is not None)
        self.tool_changed.emit()

    def _tab_changed(self) -> None:
        self.modes.set_items(MODES[self.tab])
        offered = {"Frame": ("mask", "nudge"), "Residual": ()}.get(self.tab, ("mean", "line"))
        for name, tool in self.tools.items():
            tool.setVisible(name in offered)
        self.play.setVisible(self.tab in ("Frame", "Residual"))
        self.play.setChecked(False)
        self.set_tool(self.tool if self.tool in offered else None)
        self.mode_changed.emit()
