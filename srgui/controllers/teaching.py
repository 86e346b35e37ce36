"""What the patches have to say: where one would be informative, and what each finds alone."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QObject, Signal

from srcore.burst import Burst
from srcore.diagnoses import PatchEstimate
from srcore.errors import InputError
from srcore.estimates import Registration
from srcore.geometry import Array, Box
from srcore.inference.diagnostics.information import ShiftInformation
from srcore.reports.wording import box_text
from srgui.controllers.base import Context
from srgui.engine import engine_job

_COLUMNS = ("patch", "place", "PSF width γ", "noise", "would move the frames by (px)")
_MAP_DECADES = 1.5  # of error, from the best place to where the map is darkest
_WHILE_DRAGGING = "Yellow is where a patch fixes a shift best, and purple where it cannot."


@dataclass(frozen=True, eq=False)
class _Survey:
    """`shares` run from 0, for a useless place, to 1 for the best, with `step` pixels of the frame to each."""

    information: ShiftInformation
    shares: Array
    step: int


def _survey(burst: Burst, k: int, known: Registration, side: int) -> _Survey | None:
    try:
        information = ShiftInformation.of(burst, k, known)
    except InputError:  # The view says so already.
        return None
    errors, step = information.error_map(side)
    best = float(errors.min())
    decades = np.log10(errors / best) if math.isfinite(best) else errors
    return _Survey(information, (1 - decades / _MAP_DECADES).clip(0, 1).astype(np.float32), step)


class PatchController(QObject):
    """`estimates` has what each patch of the result finds alone, once the Frame tab or the panel has been in view."""

    estimated = Signal()

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.session = context.session
        self.viewer = context.window.viewer
        self.panel = context.window.patches
        self._asking = context.lane()
        self._surveying = context.lane()
        self._asked: Registration | None = None
        self._survey: _Survey | None = None
        self._dragged: tuple[int, Box] | None = None
        self._note = ""
        self.estimates: dict[Box, PatchEstimate | None] = {}
        self.session.on("result", call=self._ask)
        self.viewer.mode_changed.connect(self._ask)
        context.window.panel_shown.connect(self._ask)
        self.viewer.overlays.patch_dragged.connect(self._drag)
        self.viewer.overlays.patch_moved.connect(self._drop)

    def _ask(self) -> None:
        result = self.session.result
        known = result.registration if result and result.settings.removes_blur else None
        if known is self._asked:
            return
        self._asking.stop()
        self._asked = None
        self._keep({})
        if result and known and (self.viewer.mode == "frame" or self.panel.isVisible()):
            self._asked = known
            burst = self.session.burst
            job = engine_job(lambda engine: engine.patch_estimates(burst, result.settings, known))
            self._asking.start(job, lambda found: self._keep(dict(zip(known.patches, found, strict=True))))

    def _keep(self, estimates: dict[Box, PatchEstimate | None]) -> None:
        self.estimates = estimates
        rows = [(n, box_text(box), *_cells(own)) for n, (box, own) in enumerate(estimates.items(), 1)]
        self.panel.table.show_rows(_COLUMNS, rows)
        self.estimated.emit()

    def label(self, patch: Box) -> str:
        """What to write beside a patch."""
        own = self.estimates.get(patch)
        return f"{list(self.estimates).index(patch) + 1}: γ {own.psf_width:.1f}" if own else ""

    def _drag(self, n: int, box: Box) -> None:
        session = self.session
        if not self._dragged and (known := session.estimates):
            self._note = self.viewer.note.text()
            self.viewer.note.say(_WHILE_DRAGGING)
            burst = session.burst
            k = session.frame
            self._surveying.call(lambda: _survey(burst, k, known, max(min(box.shape), 1)), self._surveyed)
        self._dragged = n, box
        self._show_error()

    def _surveyed(self, survey: _Survey | None) -> None:
        self._survey = survey
        if survey:
            self.viewer.overlays.show_map(survey.shares, survey.step)
        self._show_error()

    def _show_error(self) -> None:
        if self._survey and self._dragged:
            n, box = self._dragged
            error = self._survey.information.error(box)
            self.viewer.overlays.patches[n].say(f"shift ± {error:.2g} px" if math.isfinite(error) else "fixes no shift")

    def _drop(self) -> None:
        self._surveying.stop()
        if self.viewer.note.text() == _WHILE_DRAGGING:
            self.viewer.note.say(self._note)
        self._dragged = None
        self._survey = None
        self.viewer.overlays.show_map(None)


def _cells(own: PatchEstimate | None) -> tuple[str, ...]:
    if not own:
        return "no usable pixels", "", ""
    return f"{own.psf_width:.2f} ± {own.psf_width_error:.2f}", f"{own.noise:.2g}", f"{own.motion:.3f}"
