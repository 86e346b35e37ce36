"""The settings panel."""

from __future__ import annotations

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QDoubleSpinBox, QLayout, QWidget
from superqt import QCollapsible

from srcore.estimates import Hyperparameters
from srcore.reports.wording import choice_text
from srcore.settings import CHOICES, Settings
from srgui.views.knob import Knob
from srgui.views.widgets import Choice, SidePanel, form, plain_label, row, silenced, small_button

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
PRESET_NAMES = {"Automatic": "automatic", "Paper (Tipping & Bishop 2002)": "paper"}


class Controls(SidePanel):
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
        self.add_patch = small_button("Add", "Add a patch of your own, where motion, blur and noise are measured")
        self.auto_patches = small_button("Auto", "Place the patches automatically")
        self.patches_only = QCheckBox("Patches only")
        self.patches_only.setToolTip(
            "<p>The patches alone refine the motion, as in the paper, so it matters where they lie. "
            "Otherwise the whole region does, and they only measure blur and noise.</p>"
        )
        self.live = QCheckBox("Live")
        self.live.setChecked(True)
        self.live.setToolTip("Estimate everything again after each change. Turn it off for big jobs")
        self.knobs = {name: Knob(name, *texts) for name, texts in _KNOBS.items()}
        self.choices = {
            name: Choice(title, {choice_text(value): value for value in CHOICES[name]}, tip)
            for name, (title, tip) in _CHOICES.items()
        }
        self._lay_out()
        self.zoom.valueChanged.connect(partial(self._change, "zoom"))
        self.patches_only.clicked.connect(lambda checked: self._change("refine", not checked))
        for name, knob in self.knobs.items():
            knob.changed.connect(partial(self._change, name))
        for name, choice in self.choices.items():
            choice.on_chosen(partial(self._change, name))

    def _change(self, name: str, value: object, settled: bool = True) -> None:
        self.changed.emit({name: value}, settled)

    def _rows(self, *names: str) -> list[tuple[str, QWidget]]:
        return [(_CHOICES[name][0], self.choices[name]) for name in names]

    def _lay_out(self) -> None:
        self.advanced = QCollapsible("Advanced")
        for layout in self.advanced.findChildren(QLayout):
            layout.setContentsMargins(0, 0, 0, 0)
        self.advanced.addWidget(
            form("", *self._rows("method", "flow", "flow_penalty", "psf_shape", "noise_model", "optimiser", "loss"))
        )
        self.advanced.collapse(animate=False)
        patches = ("Patches", row(self.add_patch, self.auto_patches, None))
        self.fill(
            row(self.preset, self.live, grow=self.preset),
            form("Output", ("Zoom", row(self.zoom, self.output_size)), ("Area", self.area)),
            form("Registration", patches, self.patches_only, *self._rows("motion")),
            form("Model", *self._rows("prior"), *self.knobs.values()),
            self.advanced,
        )

    def show_settings(self, settings: Settings, learned: Hyperparameters, output_size: str) -> None:
        """Values on Auto show what was `learned`."""
        self.preset.show_value("paper" if settings.paper_recipe else "automatic")
        with silenced(self.zoom):
            self.zoom.setValue(settings.zoom)
        self.output_size.setText(output_size)
        self.area.show_value("corners" if settings.corners else "region" if settings.region else "whole")
        self.auto_patches.setEnabled(bool(settings.patches))
        self.patches_only.setChecked(not settings.refine)
        for name, choice in self.choices.items():
            choice.show_value(getattr(settings, name))
        # The paper's recipe is fixed.
        for part in (self.patches_only, self.choices["motion"], self.choices["flow"]):
            part.setEnabled(not settings.paper_recipe)
        for name, knob in self.knobs.items():
            knob.show_value(getattr(learned.overridden(settings), name), getattr(settings, name) is None)
