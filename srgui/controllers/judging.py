"""The verdict beyond its words: where it was measured, and undoing a setting that it blames."""

from __future__ import annotations

from srcore.geometry import Array, project
from srcore.results import Place, Result, Verdict
from srgui.controllers.base import Context
from srgui.controllers.running import RunController
from srgui.layers import Placement

_WORDS = {"sharper": "sharper", "cleaner": "less noise", "nothing": "nothing"}


class VerdictController:
    """The places show while the verdict's details do."""

    def __init__(self, context: Context, running: RunController) -> None:
        self.context = context
        self.session = context.session
        self.viewer = context.window.viewer
        self.running = running
        self._offered: Array | None = None
        self.session.on("result", call=self._offer)
        self.session.on("result", "settings", call=self._show_places)
        self.viewer.mode_changed.connect(self._show_places)
        self.viewer.note.more.toggled.connect(self._show_places)

    @property
    def _verdict(self) -> Verdict | None:
        return self.session.result.verdict if self.session.result and not self.session.is_outdated else None

    def _show_places(self) -> None:
        result, verdict = self.session.result, self._verdict
        is_shown = self.viewer.note.more.isChecked() and self.viewer.tab in ("Result", "Compare")
        places = [_outline(result, place) for place in verdict.places] if result and verdict and is_shown else []
        self.viewer.overlays.show_places(places)

    def _offer(self) -> None:
        result, verdict = self.session.result, self._verdict
        if result and verdict and verdict.harmful and result.image is not self._offered:
            self._offered = result.image
            action = "Learn them" if len(verdict.harmful) > 1 else "Learn it"
            text = " ".join(verdict.details[: len(verdict.harmful)])
            self.context.window.banner.offer(text, action, lambda: self.running.learn(verdict.harmful))


def _outline(result: Result, place: Place) -> tuple[str, Array]:
    words = _WORDS.get(place.outcome, f"{place.resolution_gain:.1f}× finer")
    return words, Placement.of(result.grid).to_view(project(result.grid.matrix, place.box.corners))
