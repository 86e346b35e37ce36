"""The Camera panel: what was learned, and a way to fix or switch off each part."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import pyqtgraph as pg
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QDoubleSpinBox, QSizePolicy, QWidget

from srcore.diagnoses import CameraPortrait
from srcore.estimates import Registration
from srcore.reports.camera import learned_parts
from srcore.reports.wording import choice_text, title_of
from srcore.settings import CHOICES, LONGEST_SMEAR, RANGES, Settings
from srcore.trace import frame_colour
from srgui.views.plots import plot_in
from srgui.views.widgets import Choice, SidePanel, button, form, number_box, plain_label, row, silenced

# (unit, step, what it is)
_NUMBERS = {
    "defocus": (" px", 0.1, "The radius of a disc that blurs every frame; 0 for none"),
    "smear": ("", 0.5, "A line that blurs every frame, as x and y in pixels; 0 and 0 for none"),
    "shutter": ("", 0.1, "The share of the time between frames for which each is smeared along its motion"),
    "corner_blur": (" px", 0.1, "How much wider the blur is in the frame's corners; 0 for none"),
    "gamma": ("", 0.1, "Light is the recorded value to this power; 1 for linear data"),
    "sharpening": ("", 0.1, "The amount of the camera's unsharp mask, which is undone; 0 for none"),
    "enlargement": (" ×", 0.5, "How many times the frames were enlarged before they were stored; 1 for not at all"),
    "shared_noise": ("", 0.05, "The share of the noise that frames have in common, as from a codec; 0 for none"),
}
_CHOICES = {
    "frame_blur": "Each frame's own blur: a width, as under seeing, or a free-form kernel, as from shake",
    "mosaic": "The Bayer pattern from which the camera interpolated the colours",
    "odd_rows": "Whether odd rows lie apart from even ones, as from a scanner or unflagged interlace",
    "flow": "Whether parts of a frame move apart, as under a rolling shutter, parallax or seeing",
}
_NEUTRAL = "Nothing but a plain blur and noise."
_PLOT_HEIGHT = 250  # pixels, for all four


class _Part(QWidget):
    """One number, or two, with an Auto box. `changed` carries the value, or None for Auto."""

    changed = Signal(object)

    def __init__(self, name: str, unit: str, step: float, tip: str) -> None:
        super().__init__()
        limits = RANGES.get(name, (-LONGEST_SMEAR, LONGEST_SMEAR))
        count = 1 if name in RANGES else 2
        self.numbers: list[QDoubleSpinBox] = [number_box(title_of(name), limits, step, unit) for _ in range(count)]
        self.auto = QCheckBox("Auto")
        self.auto.setAccessibleName(f"{title_of(name)} automatic")
        self.setToolTip(tip)
        row(*self.numbers, self.auto, into=self)
        for number in self.numbers:
            number.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            number.setMinimumWidth(46)
            number.valueChanged.connect(lambda _: self.changed.emit(self._value()))
        self.auto.clicked.connect(lambda automatic: self.changed.emit(None if automatic else self._value()))

    def _value(self) -> float | tuple[float, ...]:
        values = tuple(number.value() for number in self.numbers)
        return values if len(values) > 1 else values[0]

    def show_value(self, value: float | tuple[float, ...], automatic: bool) -> None:
        self.auto.setChecked(automatic)
        for number, each in zip(self.numbers, value if isinstance(value, tuple) else [value], strict=True):
            if not (number.hasFocus() and number.lineEdit().isModified()):
                with silenced(number):
                    number.setValue(each)


class CameraPanel(SidePanel):
    """`changed` carries fields of Settings, and whether the user has let go."""

    changed = Signal(dict, bool)

    def __init__(self) -> None:
        super().__init__()
        self.plots = pg.GraphicsLayoutWidget()
        self.plots.setAccessibleName("The kernel, the tone curve, the noise and the sharpening")
        self.plots.setFixedHeight(_PLOT_HEIGHT)
        self.plots.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.plots.ci.setContentsMargins(0, 4, 6, 0)
        self.plots.ci.setSpacing(0)
        self._kernel_plot = plot_in(self.plots, "", "kernel (px)", row=0, col=0)
        self._kernel_plot.hideAxis("left")
        self._kernel_plot.setAspectLocked(True)
        self._kernel_plot.invertY(True)
        self.kernel = pg.ImageItem(axisOrder="row-major", colorMap="inferno")
        self._kernel_plot.addItem(self.kernel)
        self._tone_plot = plot_in(self.plots, "light", "recorded", row=0, col=1)
        self._noise_plot = plot_in(self.plots, "noise σ", "recorded", row=1, col=0)
        self._gain_plot = plot_in(self.plots, "sharpening", "cycles per px", row=1, col=1)
        pen = pg.mkPen(frame_colour(0), width=2)
        self.tone_curve = self._tone_plot.plot(pen=pen)
        self.noise_curve = self._noise_plot.plot(pen=pen)
        self.gain_curve = self._gain_plot.plot(pen=pen)
        for plot in (self._kernel_plot, self._tone_plot, self._noise_plot, self._gain_plot):
            plot.setMouseEnabled(False, False)
        self.facts = plain_label(wrap=True)
        self.parts = {name: _Part(name, *texts) for name, texts in _NUMBERS.items()}
        self.choices = {
            name: Choice(title_of(name), {choice_text(value): value for value in CHOICES[name]}, tip)
            for name, tip in _CHOICES.items()
        }
        self.choose_psf = button("Choose…", "A picture of the whole PSF at the frames' scale, such as a star or a bead")
        self.choose_psf.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.clear_psf = button("Clear", "Learn the blur from the frames", partial(self._change, "psf_file", None))
        editors = {**self.parts, **self.choices, "psf_file": row(self.choose_psf, self.clear_psf, grow=self.choose_psf)}
        self._editors = form("", *((title_of(name), editor) for name, editor in editors.items()))
        self.fill(self.plots, self.facts, self._editors)
        for name, part in self.parts.items():
            part.changed.connect(partial(self._change, name))
        for name, choice in self.choices.items():
            choice.on_chosen(partial(self._change, name))

    def _change(self, name: str, value: object) -> None:
        self.changed.emit({name: value}, True)

    def show_settings(self, settings: Settings, known: Registration | None, is_colour: bool) -> None:
        """Parts on Auto show what has been learned so far. Only colours can have been interpolated."""
        learned = learned_parts(known)
        for name, part in self.parts.items():
            fixed = getattr(settings, name)
            part.show_value(learned[name] if fixed is None else fixed, fixed is None)
        for name, choice in self.choices.items():
            choice.show_value(getattr(settings, name))
        self.choose_psf.setText(Path(settings.psf_file).name.replace("&", "&&") if settings.psf_file else "Choose…")
        self.choices["mosaic"].setEnabled(is_colour)
        self.clear_psf.setEnabled(bool(settings.psf_file))
        self._editors.setEnabled(not settings.paper_recipe)

    def show_portrait(self, portrait: CameraPortrait | None, facts: Sequence[tuple[str, str]], unit: str) -> None:
        """`facts` are the parts that are not neutral, and `unit` is that of the frames' values."""
        self.plots.setVisible(portrait is not None)
        if not portrait:
            self.facts.setText("Press Run to learn the camera.")
            self.kernel.clear()
            return
        side = len(portrait.kernel) / portrait.kernel_zoom
        self.kernel.setImage(portrait.kernel, levels=(0, float(portrait.kernel.max())))
        self.kernel.setRect(-side / 2, -side / 2, side, side)
        self._kernel_plot.name_axis("bottom", f"frame {portrait.frame} (px)")
        self.tone_curve.setData(portrait.recorded, portrait.light)
        self.noise_curve.setData(portrait.recorded, portrait.noise)
        self.gain_curve.setData(portrait.frequency, portrait.gain)
        self._gain_plot.setYRange(0, max(float(portrait.gain.max()), 2))
        self._noise_plot.setYRange(0, 1.1 * float(portrait.noise.max()))
        self._noise_plot.name_axis("left", "noise σ", unit)
        self._noise_plot.name_axis("bottom", "recorded", unit)
        self.facts.setText("\n".join(f"{part}: {text}" for part, text in facts) or _NEUTRAL)
