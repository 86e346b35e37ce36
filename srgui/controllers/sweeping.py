"""The Sweep panel."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from srcore.diagnoses import Crop
from srcore.geometry import Box
from srcore.reports.finishing import finished, sheet_of
from srcore.settings import RANGES
from srgui.controllers.base import Context
from srgui.controllers.viewing import ViewController
from srgui.engine import engine_job
from srgui.layers import Placement

_COUNT = 7
_CROP_SIDE = 96  # output pixels
_SPANS = {"prior_variance": 30.0, "prior_length": 2.5, "noise": 4.0, "psf_width": 1.6}  # factors, either way
_NARROWEST_MIDDLE = 1e-4
_NARROWEST_SPAN = 1.5


def _shortfall_text(height: float | None, top: float) -> str:
    """Short enough to fit under a crop."""
    if height is None:
        return ""
    below = top - height
    return " (best)" if not below else f" (−{below:.0f})" if below < 1000 else f" (−{below / 1000:.0f}k)"


class SweepController:
    """Solves the middle of the view for a range of one hyperparameter."""

    def __init__(self, context: Context, viewing: ViewController) -> None:
        self.context = context
        self.session = context.session
        self.viewing = viewing
        self.panel = context.window.sweep
        self._lane = context.lane(shown=True)
        self._swept: tuple[str, float, list[Crop]] = ("", 1.0, [])
        self._is_typed = False
        self.session.on("burst", call=self._clear)
        self.session.on("result", call=self._suggest)
        self.session.on("notebook", call=self._show)
        self.panel.name.on_chosen(lambda _: self._clear())
        self.panel.start.clicked.connect(self._sweep)
        self.panel.taken.connect(self._take)
        for end in (self.panel.lowest, self.panel.highest):
            end.editingFinished.connect(lambda: setattr(self, "_is_typed", True))

    def _clear(self) -> None:
        self._lane.stop()
        self._is_typed = False
        self._keep("", 1.0, [])
        self._suggest()

    def _suggest(self) -> None:
        """A range about the present value, unless the user has typed one or is looking at one."""
        result = self.session.result
        self.panel.start.setEnabled(bool(result and result.settings.removes_blur))
        if result and not self._is_typed and not self._swept[2]:
            name = self.panel.name.currentData()
            middle = max(getattr(result.registration.values, name), _NARROWEST_MIDDLE)
            span = min(_SPANS[name], max(RANGES[name][1] / middle, _NARROWEST_SPAN))
            self.panel.show_range(middle / span, middle * span)

    def _sweep(self) -> None:
        burst = self.session.burst
        result = self.session.result
        assert result
        name = self.panel.name.currentData()
        ends = sorted((self.panel.lowest.value(), self.panel.highest.value()))
        values = list(dict.fromkeys(float(f"{value:.3g}") for value in np.geomspace(ends[0], ends[1], _COUNT)))
        whole = Box.of(result.grid.shape)
        visible = self.context.window.viewer.canvas.visible(Placement.of(result.grid))
        x, y = (round(middle) - _CROP_SIDE // 2 for middle in (visible if visible.area else whole).centre)
        box = Box(x, y, _CROP_SIDE, _CROP_SIDE) & whole
        job = engine_job(lambda engine: engine.sweep(burst, result.settings, result.registration, name, values, box))
        self._lane.start(job, lambda crops: self._keep(name, result.grid.zoom, crops))

    def _keep(self, name: str, zoom: float, crops: list[Crop]) -> None:
        self._swept = name, zoom, crops
        self._show()

    def _show(self) -> None:
        _, zoom, crops = self._swept
        look = replace(self.session.notebook.look, labels=False, colour_bar=False, scale_bar=False)
        top = max((crop.log_evidence for crop in crops if crop.log_evidence is not None), default=0.0)
        pictures = []
        labels = []
        for crop in crops:
            metadata = self.session.burst.metadata
            sheet = sheet_of(crop.picture, zoom, self.viewing.levels, look, metadata)
            pictures.append(finished(sheet, look, self.session.units, metadata.pixel_aspect))
            labels.append(f"{crop.value:g}{_shortfall_text(crop.log_evidence, top)}")
        self.panel.show_crops(pictures, labels)

    def _take(self, n: int) -> None:
        name, _, crops = self._swept
        change: dict[str, Any] = {name: crops[n].value}
        self.context.edit(lambda: replace(self.session.settings, **change))
