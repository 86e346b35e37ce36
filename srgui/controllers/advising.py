"""The presets, and what to say when the paper's does not suit the frames."""

from __future__ import annotations

from srcore.estimates import Registration
from srcore.notebook import Notebook
from srgui.controllers.base import Context
from srgui.controllers.opening import OpenController
from srgui.controllers.running import RunController
from srgui.engine import Engine

_PAPER_VALUES = ("prior_variance", "prior_length", "noise")
_SWAPPED = (
    "This is the paper's sample: a grey card that suits its fixed values, photographed by its protocol. "
    "Sample brings back the coloured one."
)


class PresetController:
    """The paper's values suit few pictures, so the built-in sample gives way to one that they do suit."""

    def __init__(self, context: Context, running: RunController, opening: OpenController) -> None:
        self.context = context
        self.session = context.session
        self.banner = context.window.banner
        self.running = running
        self.opening = opening
        self._lane = context.lane()
        self._judged: Registration | None = None
        context.window.controls.preset.on_chosen(self._choose)
        self.session.on("settings", call=self._withdraw)
        self.session.on("result", call=self._judge)

    def _choose(self, name: str) -> None:
        session = self.session
        has_work = session.pins or session.project_path or session.notebook != Notebook()
        if name != "paper" or has_work or not (session.loaded and session.loaded.is_sample):
            self.context.edit(lambda: session.settings.with_preset(name))
            return
        had_run = session.result is not None and self.context.window.controls.live.isChecked()

        def arrived() -> None:
            self.banner.show_message(_SWAPPED)
            if had_run:
                self.running.run()

        self.opening.open_paper_sample(arrived)

    def _withdraw(self) -> None:
        self._lane.stop()
        self.banner.withdraw()

    def _judge(self) -> None:
        result = self.session.result
        if result and result.settings.paper_recipe and result.registration is not self._judged:
            self._judged = result.registration
            burst = self.session.burst
            self._lane.call(lambda: Engine().paper_misfits(burst, result.settings, result.registration), self._say)

    def _say(self, misfits: list[str]) -> None:
        if misfits:
            text = f"The paper's fixed A, r and noise do not suit these frames: {'; '.join(misfits)}."
            self.banner.offer(text, "Learn them", lambda: self.running.learn(_PAPER_VALUES))
