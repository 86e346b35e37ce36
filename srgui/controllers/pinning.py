"""Pinned runs: keeping them, scoring them, and going back to one."""

from __future__ import annotations

import math
from dataclasses import replace

from srcore.burst import Burst
from srcore.jobs import Job
from srcore.notebook import Pin
from srcore.reports.wording import differences
from srcore.results import Result
from srcore.truth import Truth
from srgui.controllers.base import Context
from srgui.controllers.comparing import CompareController
from srgui.controllers.running import RunController
from srgui.engine import Engine
from srgui.session import Pinned

Scores = list[float | None]

# Each score's heading, format, and the sign that makes the best one the greatest. The last two need a truth.
_SCORES = (
    ("log evidence", "{:.1f}", 1),
    ("held-out (dB)", "{:+.2f}", 1),
    ("resolution", "{:.1f} ×", 1),
    ("PSNR (dB)", "{:.2f}", 1),
    ("motion error (px)", "{:.3f}", -1),
)
_WITHOUT_TRUTH = 3
_PRESENT = "(not pinned)"


class PinController:
    """Keeps the Runs panel up to date while it is in view. The present result has a row too, pinned or not."""

    def __init__(self, context: Context, running: RunController, comparing: CompareController) -> None:
        self.session = context.session
        self.window = context.window
        self.panel = context.window.runs
        self.running = running
        self.comparing = comparing
        self._lane = context.lane()
        self._scored: list[Pin] = []
        self._scores: list[Scores] = []
        context.bind("pin", self._pin)
        self.session.on("burst", call=self._lane.stop)
        self.session.on("result", "pins", call=self._show)
        self.window.panel_shown.connect(self._show)
        self.panel.pin.clicked.connect(self.window.commands["pin"].trigger)
        self.panel.remove.clicked.connect(self._remove)
        self.panel.compare.clicked.connect(self._compare)
        self.panel.table.row_clicked.connect(self._restore)
        self.panel.table.renamed.connect(self._rename)

    def _pin(self) -> None:
        self.session.pin()
        self.window.show_panel(self.panel)

    def _at(self, n: int | None) -> Pinned | None:
        return self.session.pins[n] if n is not None and n < len(self.session.pins) else None

    def _restore(self, n: int) -> None:
        if (pinned := self._at(n)) and (pinned is not self.session.shown_pin or self.session.is_outdated):
            self.running.restore(pinned)

    def _remove(self) -> None:
        if pinned := self._at(self.panel.table.selected):
            self.session.unpin(pinned)

    def _rename(self, n: int, name: str) -> None:
        if pinned := self._at(n) or self.session.pin():
            self.session.rename(pinned, name)

    def _compare(self) -> None:
        """The result, against the last pinned run that is not the result."""
        if others := [each for each in self.session.pins if each is not self.session.shown_pin]:
            self.comparing.choose(others[-1].key, "result")
            self.window.viewer.show_tab("Compare")
            self.window.viewer.mode_changed.emit()

    def _runs(self) -> list[tuple[Pin, Result | None]]:
        session = self.session
        runs = [(each.pin, each.result) for each in session.pins]
        if (result := session.result) and not session.shown_pin:
            runs.append((Pin(_PRESENT, result.settings, result.registration, result.verdict), result))
        return runs

    def _show(self) -> None:
        session = self.session
        if not (session.loaded and self.panel.isVisible()):
            self._lane.stop()
            return
        runs = self._runs()
        pins = [pin for pin, _ in runs]
        loaded = session.loaded
        pinned = list(session.pins)

        def scored(found: tuple[list[Result | None], list[Scores]]) -> None:
            for each, result in zip(pinned, found[0], strict=False):
                if result and not (each.result and each.result.verdict):
                    session.complete(each, result)
            self._scored = [pin for pin, _ in self._runs()]
            self._scores = found[1]
            self._fill(self._scored)

        if _marks(pins) != _marks(self._scored) or len(self._scores) != len(pins):
            self._scored = []
            self._scores = []
            self._lane.start(_scoring(loaded.burst, loaded.truth, runs), scored)
        else:
            self._lane.stop()
        self._fill(pins)

    def _fill(self, pins: list[Pin]) -> None:
        session = self.session
        kinds = _SCORES if session.loaded and session.loaded.truth else _SCORES[:_WITHOUT_TRUTH]
        scores = self._scores or [[None] * len(kinds) for _ in pins]
        differing = differences([pin.settings for pin in pins])
        rows = [
            (
                pin.name,
                *("" if value is None else form.format(value) for value, (_, form, _) in zip(own, kinds, strict=True)),
                text if pin.registration else f"To be run again. {text}",
            )
            for pin, own, text in zip(pins, scores, differing, strict=True)
        ]
        best = []
        for column, (_, _, sign) in enumerate(kinds, 1):
            known = {n: sign * float(row[column].split()[0]) for n, row in enumerate(rows) if row[column]}
            if len(set(known.values())) > 1:
                best += [(n, column) for n, value in known.items() if value == max(known.values())]
        self.panel.table.show_rows(("run", *(title for title, _, _ in kinds), "what differs"), rows, best)
        shown = session.shown_pin
        self.panel.table.select(session.pins.index(shown) if shown else len(rows) - 1 if session.result else None)
        self.panel.pin.setEnabled(bool(session.result and not shown))
        self.panel.remove.setEnabled(bool(session.pins))
        self.panel.compare.setEnabled(bool(session.result) and len(rows) > 1)


def _marks(pins: list[Pin]) -> list[tuple[object, ...]]:
    """What the scores depend on."""
    return [(pin.settings, pin.registration) for pin in pins]


def _scoring(
    burst: Burst, truth: Truth | None, runs: list[tuple[Pin, Result | None]]
) -> Job[tuple[list[Result | None], list[Scores]]]:
    """Each run's result, if it had to be completed, and its scores. The evidence is counted from the best."""
    engine = Engine()
    estimated = [(pin.settings, pin.registration) for pin, _ in runs if pin.registration]
    heights = yield from engine.common_evidence(burst, estimated)
    top = max((height for height in heights if height is not None), default=0.0)
    results = []
    scores: list[Scores] = []
    for pin, result in runs:
        height = heights.pop(0) if pin.registration else None
        if not result and pin.registration and (truth or not pin.verdict):
            result = yield from engine.reconstruct(burst, pin.settings, pin.registration)
        verdict = pin.verdict or ((yield from engine.assess(burst, result)) if result else None)
        own = [None if height is None else height - top]
        own += [verdict.held_out_gain_db, verdict.resolution_gain] if verdict else [None, None]
        if truth:
            own += [truth.psnr(result), truth.motion_error(result)] if result else [None, None]
        results.append(result and replace(result, verdict=verdict))
        scores.append([None if value is None or math.isnan(value) else value for value in own])
    return results, scores
