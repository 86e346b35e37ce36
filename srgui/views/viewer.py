"""The middle of the window: tabs, tools and the canvas, or the invitation to open something."""

from __future__ import annotations

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QCheckBox, QLabel, QSlider, QSpinBox, QStackedWidget, QTabBar, QWidget

from srgui.views.canvas import Canvas
from srgui.views.note import Note
from srgui.views.overlays import Overlays
from srgui.views.widgets import Choice, button, column, row, small_button

MODES = {
    "Frame": {
        "As recorded": "frame",
        "Aligned": "aligned",
        "Blink with reference": "blink",
        "Local motion": "flow",
        "Residual motion": "drift",
    },
    "Result": {"Best picture": "result", "Other plausible pictures": "plausible"},
    "Compare": {"Swipe": "compare", "Blink": "alternate", "Subtract": "difference"},
    "Uncertainty": {"Error (σ)": "sigma", "Measured or assumed": "measured"},
    "Residual": {"Frame minus result": "residual", "Weights": "weights"},
}
MEASURING_TOOLS = ("box", "spot", "line")
_TOOLS = {
    "mask": ("Mask", "Drag to paint out pixels that should not be used"),
    "nudge": ("Nudge", "Drag this frame onto the reference, if it was not found"),
    "box": ("Measure", "Drag a box for its mean, with an error bar"),
    "spot": ("Spot", "Click for the mean over one input pixel"),
    "line": ("Profile", "Drag a line for its length and the values along it"),
}
_SIDE_WIDTH = 112  # pixels, of each list of what to compare
_SCRUBBER_WIDTHS = (60, 220)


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
        self.tabs.setUsesScrollButtons(False)
        for name in MODES:
            self.tabs.addTab(name)
        self.modes = Choice("How to show it", MODES["Frame"])
        self.modes.setSizeAdjustPolicy(Choice.SizeAdjustPolicy.AdjustToContents)
        self.sides = [Choice(f"The {side} picture", {}) for side in ("left", "right")]
        self.tools = {name: small_button(*texts, checkable=True) for name, texts in _TOOLS.items()}
        self.play = small_button("Play", "Step through the frames. Aligned, a good registration stands still", True)
        self.scrubber = QSlider(Qt.Orientation.Horizontal)
        self.scrubber.setAccessibleName("Frame number")
        self.brush = QSpinBox(minimum=1, maximum=500, value=3, suffix=" px")
        self.brush.setToolTip("The brush's radius")
        self.brush.setAccessibleName("Brush radius")
        self.every_frame = QCheckBox("All frames")
        self.clear_marks = button("Clear", "Remove all marks of this kind")
        self.fit = small_button("Fit", "Show the whole picture (Ctrl+0)")
        self.actual_size = small_button("100%", "One pixel of the picture to each of the screen's (Ctrl+1)")
        self.note = Note()
        self.open_button = button("Open frames or a clip…")
        self.sample_button = button("Try the sample")
        self._lay_out()
        self.tabs.currentChanged.connect(self._tab_changed)
        for choice in (self.modes, *self.sides):
            choice.on_chosen(lambda _: self.mode_changed.emit())
        for name, tool in self.tools.items():
            tool.clicked.connect(lambda checked, name=name: self.set_tool(name if checked else None))
        self._tab_changed()

    def _lay_out(self) -> None:
        for side in self.sides:
            side.setMaximumWidth(_SIDE_WIDTH)
            side.view().setMinimumWidth(2 * _SIDE_WIDTH)
        self.scrubber.setMinimumWidth(_SCRUBBER_WIDTHS[0])
        self.scrubber.setMaximumWidth(_SCRUBBER_WIDTHS[1])
        choices = self.tabs, self.modes, *self.sides, self.play, self.scrubber
        top = row(*choices, None, *self.tools.values(), self.fit, self.actual_size, grow=self.scrubber)
        self._tool_options = row(None, self.brush, self.every_frame, self.clear_marks)
        self.addWidget(self._invitation())
        page = column(top, self._tool_options, self.canvas, self.note, grow=self.canvas)
        page.layout().setSpacing(1)  # type: ignore[union-attr]
        self.addWidget(page)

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
        """Its name in MODES."""
        return self.tabs.tabText(self.tabs.currentIndex())

    def show_tab(self, name: str, mode: str | None = None) -> None:
        """An unknown tab means the first, and an unknown mode the one that is there."""
        self.tabs.setCurrentIndex(list(MODES).index(name) if name in MODES else 0)
        if mode != self.mode and mode in MODES[self.tab].values():
            self.modes.show_value(mode)
            self.mode_changed.emit()

    @property
    def mode(self) -> str:
        """One of the tab's values in MODES."""
        return self.modes.currentData()

    @property
    def tool(self) -> str | None:
        """The name of the one in use."""
        return next((name for name, tool in self.tools.items() if tool.isChecked()), None)

    def set_tool(self, chosen: str | None) -> None:
        """With None, the left button pans and drags outlines."""
        for name, tool in self.tools.items():
            tool.setChecked(name == chosen)
        self.brush.setVisible(chosen == "mask")
        self.every_frame.setVisible(chosen == "mask")
        self._tool_options.setVisible(chosen in ("mask", "nudge"))
        self.canvas.set_tool(chosen is not None)
        self.tool_changed.emit()

    def _tab_changed(self) -> None:
        self.modes.set_items(MODES[self.tab])
        offered = {"Frame": ("mask", "nudge"), "Residual": ()}.get(self.tab, MEASURING_TOOLS)
        for part in (*self.tools.values(), *self.sides, self.play, self.scrubber):
            part.hide()  # First, or the row would widen the window for a moment.
        for name in offered:
            self.tools[name].show()
        for part in self.sides if self.tab == "Compare" else ():
            part.show()
        for part in (self.play, self.scrubber) if self.tab in ("Frame", "Residual") else ():
            part.show()
        self.play.setChecked(False)
        self.set_tool(self.tool if self.tool in offered else None)
        self.mode_changed.emit()
