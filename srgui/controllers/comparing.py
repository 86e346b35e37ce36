"""The two pictures of the Compare tab."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from srcore.burst import Burst
from srcore.inference.reconstruct.bicubic import enlarge
from srcore.jobs import Job
from srcore.notebook import Pin
from srcore.results import Result
from srcore.truth import Truth
from srgui.controllers.base import Context
from srgui.engine import Engine

USUAL_SIDES = ("bicubic", "result")
_FROM_THE_RESULT = {"Result": "result", "Bicubic": "bicubic", "Plain stack": "stack"}


@dataclass(frozen=True, eq=False)
class Side:
    """A picture that was made from `origin`. `score` compares it with a simulation's truth."""

    origin: object
    result: Result
    score: str


class CompareController:
    """Offers what can be compared, and has the chosen pictures made."""

    def __init__(self, context: Context) -> None:
        self.session = context.session
        self.viewer = context.window.viewer
        self._lane = context.lane(shown=True)
        self._made: dict[str, Side] = {}
        self._making: list[int] = []
        self.session.on("burst", call=self._new_burst)
        self.session.on("result", "pins", call=self._offer)

    @property
    def keys(self) -> tuple[str, ...]:
        """What is chosen, from the left."""
        return tuple(side.currentData() for side in self.viewer.sides)

    @property
    def names(self) -> list[str]:
        """The same, as the user knows them."""
        return [side.currentText() for side in self.viewer.sides]

    def choose(self, *keys: str) -> None:
        """From the left. What is not on offer gives way to the usual."""
        for side, key, usual in zip(self.viewer.sides, keys, USUAL_SIDES, strict=True):
            side.show_value(key if side.findData(key) >= 0 else usual)

    def _new_burst(self) -> None:
        self._lane.stop()
        self._made = {}
        self._offer()
        self.choose(*USUAL_SIDES)

    def _offer(self) -> None:
        session = self.session
        offered = list(_FROM_THE_RESULT.items())
        offered += [("Previous result", "previous")] if session.previous else []
        offered += [("Truth", "truth")] if session.loaded and session.loaded.truth else []
        offered += [(each.pin.name, each.key) for each in session.pins]
        chosen = self.keys
        for side in self.viewer.sides:
            if [(side.itemText(n), side.itemData(n)) for n in range(side.count())] != offered:
                side.clear()
                for name, key in offered:
                    side.addItem(name, key)
        self.choose(*chosen)

    def _source(self, key: str) -> tuple[object, Result | Pin]:
        """What a side depends on, and what it is made from."""
        session = self.session
        if pinned := next((each for each in session.pins if each.key == key), None):
            return pinned, pinned.result or pinned.pin
        result = session.previous if key == "previous" else session.result
        assert result
        return result.image, result

    def sides(self, when_ready: Callable[[], object]) -> list[Side | None]:
        """The two that are chosen. Those that are still to be made are None; there must be a result."""
        loaded = self.session.loaded
        assert loaded
        sources = {key: self._source(key) for key in self.keys}
        self._made = {
            key: side for key, side in self._made.items() if key in sources and sources[key][0] is side.origin
        }
        # The window can draw the usual two by itself.
        missing = [key for key in sources if key not in self._made and (loaded.truth or key not in USUAL_SIDES)]
        wanted = [hash((key, id(sources[key][0]))) for key in missing]

        def job() -> Job[dict[str, Side]]:
            made = {}
            for key in missing:
                origin, source = sources[key]
                result = yield from _picture(key, loaded.burst, loaded.truth, source)
                made[key] = Side(origin, result, "" if key == "truth" else _score(loaded.truth, result))
            return made

        def keep(made: dict[str, Side]) -> None:
            self._made |= made
            for pinned in self.session.pins:
                if pinned.key in made and not pinned.result:
                    self.session.complete(pinned, made[pinned.key].result)
            when_ready()

        if not missing:
            self._lane.stop()
        elif not (self._lane.is_busy and wanted == self._making):
            self._making = wanted
            self._lane.start(job(), keep)
        return [self._made.get(key) for key in self.keys]


def _picture(key: str, burst: Burst, truth: Truth | None, source: Result | Pin) -> Job[Result]:
    if isinstance(source, Pin):
        return (yield from Engine().super_resolve(burst, source.settings, registration=source.registration))
    known = source.registration
    if key == "stack":
        return (yield from Engine().reconstruct(burst, replace(source.settings, method="shift-add"), known))
    if key == "bicubic":
        return replace(source, image=enlarge(burst, source.grid, known.reference), registration=known.reference_alone())
    if key == "truth" and truth:
        return replace(source, image=truth.on(source.grid, known.reference))
    return source


def _score(truth: Truth | None, result: Result) -> str:
    if not truth:
        return ""
    error = truth.motion_error(result)
    return f"PSNR {truth.psnr(result):.2f} dB" + ("" if math.isnan(error) else f", motion error {error:.3f} px")
