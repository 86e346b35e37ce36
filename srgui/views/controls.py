"""The settings panel."""

from __future__ import annotations

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QCheckBox, QDoubleSpinBox, QFormLayout, QGroupBox, QScrollArea, QToolButton, QWidget

from srcore.estimates import Hyperparameters
from srcore.settings import CHOICES, Settings
from srgui.views.knob import Knob
from srgui.views.widgets import Choice, button, column, plain_label, row

_KNOBS = {
    "prior_variance": (
        "Contrast A",
        "",
        (1e-5, 3.0),
        "How much contrast the scene is expected to have. "
        "Lower smooths faint texture away; higher keeps it, with more noise.",
    ),
    "prior_length": (
        "Finest detail r",
        " px",
        (0.3, 8.0),
        "The size of the finest detail expected, in output pixels. Larger gives a softer picture.",
    ),
    "noise": (
        "Noise",
        "",
        (3e-4, 0.5),
        "The noise of one pixel, as a share of the picture's range. Higher trusts the frames less and smooths more.",
    ),
    "psf_width": (
        "PSF width γ",
        " px",
        (0.2, 20.0),
        "The camera's blur, in output pixels. Wider sharpens more; too wide makes halos.",
    ),
}
_CHOICES = {
    "method": ("Method", "Bayes is the best. Joint MAP over-fits. The other two are for comparison"),
    "motion": ("Motion", "How a frame may differ from the reference"),
    "prior": ("Prior", "What pictures are expected to look like"),
    "flow": ("Local motion", "Dense flow for parallax, curled pages, rolling shutter and seeing"),
    "flow_penalty": ("Flow smoothness", "The penalty on differences between neighbouring flow vectors"),
    "psf_shape": ("PSF shape", "A Gaussian, or a square pixel with a Gaussian"),
    "noise_model": ("Noise model", "Contaminated rejects outliers; a mixture is fitted to the residuals"),
    "optimiser": ("Optimiser", "How the evidence is maximised"),
    "loss": ("Estimate", "The posterior's mode, or its mean or median by sampling, which is slower"),
}
_NAMES = {
    "map": "Joint MAP",
    "shift-add": "Shift and add",
    "edge": "Edge-preserving",
    "multiscale": "Multi-scale GP",
    "gp": "GP (the paper's)",
    "learned": "Learned, from a file…",
    "box": "Pixel box",
    "scg": "Scaled CG",
    "em": "EM",
}
PRESET_NAMES = {"Automatic": "automatic", "Paper (Tipping & Bishop 2002)": "paper"}


class Controls(QScrollArea):
    """`changed` carries fields of Settings, and whether the user has let go."""

    changed = Signal(dict, bool)

    def __init__(self) -> None:
        super().__init__()
        self.preset = Choice("Preset", PRESET_NAMES)
        self.zoom = QDoubleSpinBox(minimum=1, maximum=8, singleStep=0.5, suffix=" ×")
        self.zoom.setKeyboardTracking(False)
        self.zoom.setAccessibleName("Zoom")
        self.output_size = plain_label()
        self.area = Choice(
            "Area",
            {"Whole frame": "whole", "A region": "region", "Four corners, head-on": "corners"},
            "Only this part is followed and enlarged, so a moving plate works. Drag it on the Frame tab",
        )
        self.add_patch = button("Add", "Add a patch of your own, where motion, blur and noise are measured")
        self.auto_patches = button("Auto", "Place the patches automatically")
        self.refine = QCheckBox("Refine on the whole region")
        self.refine.setToolTip("Off, only the patches count")
        self.live = QCheckBox("Live")
        self.live.setChecked(True)
        self.live.setToolTip("Estimate everything again after each change. Turn it off for big jobs")
        self.knobs = {name: Knob(name, *texts) for name, texts in _KNOBS.items()}
        self.choices = {
            name: Choice(title, {_NAMES.get(value, value.capitalize()): value for value in CHOICES[name]}, tip)
            for name, (title, tip) in _CHOICES.items()
        }
        self._lay_out()
        self.zoom.valueChanged.connect(partial(self._change, "zoom"))
        self.refine.clicked.connect(lambda checked: self._change("refine", checked))
        for name, knob in self.knobs.items():
            knob.changed.connect(partial(self._change, name))
        for name, choice in self.choices.items():
            choice.on_chosen(partial(self._change, name))

    def _change(self, name: str, value: object, settled: bool = True) -> None:
        self.changed.emit({name: value}, settled)

    def _group(self, title: str, *rows: tuple[str, QWidget] | QWidget | str) -> QGroupBox:
        group = QGroupBox(title)
        form = QFormLayout(group)
        form.setContentsMargins(6, 4, 6, 4)
        form.setVerticalSpacing(4)
        for entry in rows:
            entry = (_CHOICES[entry][0], self.choices[entry]) if isinstance(entry, str) else entry
            form.addRow(*entry) if isinstance(entry, tuple) else form.addRow(entry)
        return group

    def _lay_out(self) -> None:
        self.advanced = QToolButton(autoRaise=True, arrowType=Qt.ArrowType.RightArrow)
        self.advanced.setText("Advanced")
        self.advanced.setCheckable(True)
        self.advanced.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        more = self._group("", "method", "flow", "flow_penalty", "psf_shape", "noise_model", "optimiser", "loss")
        more.hide()
        self.advanced.toggled.connect(more.setVisible)
        self.advanced.toggled.connect(
            lambda shown: self.advanced.setArrowType(Qt.ArrowType.DownArrow if shown else Qt.ArrowType.RightArrow)
        )
        panel = column(
            row(self.preset, self.live, grow=self.preset),
            self._group("Output", ("Zoom", row(self.zoom, self.output_size)), ("Area", self.area)),
            self._group("Registration", ("Patches", row(self.add_patch, self.auto_patches)), "motion", self.refine),
            self._group("Model", "prior", *self.knobs.values()),
            self.advanced,
            more,
            None,
        )
        panel.setContentsMargins(2, 4, 4, 4)
        for choice in (self.preset, self.area, *self.choices.values()):
            choice.setMinimumWidth(110)
        self.setWidget(panel)
        self.setWidgetResizable(True)
        self.setFrameShape(QScrollArea.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setMinimumWidth(max(panel.minimumSizeHint().width(), more.minimumSizeHint().width()) + 24)

    def show_settings(self, settings: Settings, learned: Hyperparameters, output_size: str) -> None:
        self.preset.show_value("paper" if settings.paper_recipe else "automatic")
        self.zoom.blockSignals(True)
        self.zoom.setValue(settings.zoom)
        self.zoom.blockSignals(False)
        self.output_size.setText(output_size)
        self.area.show_value("corners" if settings.corners else "region" if settings.region else "whole")
        self.auto_patches.setEnabled(bool(settings.patches))
        self.refine.setChecked(settings.refine)
        for name, choice in self.choices.items():
            choice.show_value(getattr(settings, name))
        # The paper's recipe is fixed.
        for part in (self.refine, self.choices["motion"], self.choices["flow"]):
            part.setEnabled(not settings.paper_recipe)
        for name, knob in self.knobs.items():
            knob.show_value(getattr(learned.overridden(settings), name), getattr(settings, name) is None)
