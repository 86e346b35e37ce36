"""Deciding what to compute when: the first look, previews, the run, the verdict and the error map."""

from __future__ import annotations

import gc
import math
import time
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, TypeGuard

import numpy as np
from PySide6.QtCore import QObject, Signal

from srcore.errors import InputError
from srcore.estimates import Registration
from srcore.geometry import Array, Box
from srcore.jobs import Iteration, Job, Progress, TileDone, watched
from srcore.results import Result, Verdict
from srcore.settings import Settings, Stage
from srcore.trace import NO_MOTION, Trace
from srgui.controllers.base import Context
from srgui.engine import Engine, engine_job
from srgui.layers import Placement
from srgui.session import Pinned

_PREVIEW_SIDES = (64, 256)  # output pixels
_PREVIEW_SECONDS = 0.05  # as much again goes on updating the panels and drawing
_WHOLE_VIEW = 1.6  # times a preview's area: a view of no more is previewed whole
_FEW_TILES = 4  # a picture of no more is shown only when it is whole
_REST_PER_SKETCH = 4  # times as long as the last one took
_EAGER_PIXELS = 4_000_000  # larger results get their error map only when it is asked for


def _is_worth_showing(progress: Progress) -> TypeGuard[TileDone]:
    return isinstance(progress, TileDone) and progress.done < progress.total and progress.total > _FEW_TILES


class RunController(QObject):
    """`draft` is a picture on its way: a preview or the tiles so far, with its settings and where it lies."""

    began = Signal(object)
    draft_changed = Signal()
    scored = Signal()

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.context = context
        self.session = context.session
        self.lane = context.lane(shown=True)
        self._warming = context.lane()
        self._previewing = context.lane()
        self._looking = context.lane()
        self._scoring = context.lane()
        self._unscored: tuple[Settings, Trace] | None = None
        self.draft: tuple[Settings, Box, Array] | None = None
        self._has_run = False
        self._preview_is_due = False
        self._preview_side = _PREVIEW_SIDES[1]
        self._rested_at = 0.0
        self._acted_on: Settings | None = None
        self._looked_at = self.session.settings
        context.bind("run", self.run)
        context.bind("stop", context.stop)
        self.session.on("burst", call=self._new_burst)
        self.session.on("settings", call=self._settings_changed)

    def warm_up(self) -> None:
        """The first launch compiles the kernels; later ones only load them."""
        status = self.context.window.status
        status.show_idle("Preparing the engine (about 15 seconds, the first time only)…")

        def ready(_: None) -> None:
            gc.freeze()  # The engine's own objects are many, and stay.
            if status.stage.text().startswith("Preparing"):
                status.show_idle()

        self._warming.start(engine_job(lambda engine: engine.warm_up()), ready)

    def _new_burst(self) -> None:
        for lane in (self.lane, self._previewing, self._scoring):
            lane.stop()
        self._unscored = None
        self.draft = None
        self._has_run = False
        self.context.window.status.show_idle()
        self._acted_on = self.session.settings
        self.began.emit(Trace())
        self._look()

    def _look(self) -> None:
        """Choose the reference and place the patches, so that they can be seen before a run."""
        burst = self.session.burst
        settings = self.session.settings
        self._looked_at = settings

        def job() -> Job[Registration | None]:
            try:
                return (yield from Engine().first_look(burst, replace(settings, patches=())))
            except InputError:  # Run will say why.
                return None

        def show(first: Registration | None) -> None:
            if first and not self.lane.is_busy and not self.session.reusable_registration:
                is_first = self.session.estimates is None
                self.session.show_estimates(first)
                if is_first and self.session.frame == 0:
                    self.session.select(first.reference)

        self._looking.start(job(), show)

    def _settings_changed(self) -> None:
        session = self.session
        settings = self.session.settings
        if not session.loaded or settings == self._acted_on:
            return
        self.lane.stop()
        if session.reusable_registration and settings.removes_blur:
            self._preview()
        else:
            self._previewing.stop()
            self._show_draft(None)
        self._acted_on = settings if session.is_settled else None
        if not session.is_settled:
            return
        if self._has_run and self.context.window.controls.live.isChecked():
            self.run(session.starting_point)
        elif self._has_run and session.reusable_registration:
            self.reconstruct()
        elif not settings.patches or settings.invalidates(Stage.SURVEY, self._looked_at):
            self._look()

    def _visible(self, settings: Settings) -> Box:
        placement = Placement.of(settings.grid(self.session.burst.shape))
        box = self.context.window.viewer.canvas.visible(placement)
        return box if box.area else Box.of(placement.shape)

    def _previewed_box(self, settings: Settings, side: int) -> Box:
        visible = self._visible(settings)
        x, y = (round(middle) - side // 2 for middle in visible.centre)
        return visible if visible.area <= _WHOLE_VIEW * side**2 else visible & Box(x, y, side, side)

    def _sketch(self, settings: Settings, known: Registration) -> None:
        """A rough picture from a run's estimates so far. It rests in between, to leave the cores to the run."""
        began = time.monotonic()
        if self._previewing.is_busy or began < self._rested_at or not settings.removes_blur:
            return
        burst = self.session.burst
        box = self._previewed_box(settings, _PREVIEW_SIDES[1])

        def job() -> Job[Array | None]:
            try:
                return (yield from Engine().preview(burst, settings, known, box))
            except InputError:  # The run leaves that frame out, or says why it cannot.
                return None

        def show(picture: Array | None) -> None:
            now = time.monotonic()
            self._rested_at = now + _REST_PER_SKETCH * (now - began)
            self._pace(box, now - began)
            if picture is not None:
                self._show_draft((settings, box, picture))

        self._previewing.start(job(), show)

    def _preview(self) -> None:
        """While a slider moves, each preview is allowed to finish, and then the newest value is taken."""
        self._preview_is_due = self._previewing.is_busy
        burst = self.session.burst
        settings = self.session.settings
        registration = self.session.reusable_registration
        if self._preview_is_due or not registration:
            return
        box = self._previewed_box(settings, self._preview_side)
        began = time.monotonic()

        def show(picture: Array) -> None:
            self._pace(box, time.monotonic() - began)
            self._show_draft((settings, box, picture))
            if self._preview_is_due:
                self._preview()

        self._previewing.start(engine_job(lambda engine: engine.preview(burst, settings, registration, box)), show)

    def _pace(self, box: Box, seconds: float) -> None:
        """A costly camera gets a smaller box, so that the picture keeps up with the slider."""
        affordable = math.sqrt(box.area * _PREVIEW_SECONDS / max(seconds, 1e-3))
        self._preview_side = round(float(np.clip(affordable, *_PREVIEW_SIDES)))

    def _show_draft(self, draft: tuple[Settings, Box, Array] | None) -> None:
        self.draft = draft
        self.draft_changed.emit()

    def restore(self, pinned: Pinned) -> None:
        """Go back to a pinned run, computing only what it lacks."""
        session = self.session
        pin = pinned.pin
        for lane in (self.lane, self._previewing, self._looking):
            lane.stop()
        self.draft = None
        self._has_run = True
        self._acted_on = pin.settings
        session.change(pin.settings, notebook=replace(session.notebook, cut=pin.cut))
        if not pin.registration:
            self.run(pinned=pinned)
            return
        self.began.emit(session.trace)
        session.trace = pinned.trace
        session.set_registration(pin.registration, pin.settings)
        if pinned.result:
            self._arrived(pinned.result, is_new=True)
        else:
            self.reconstruct(pinned=pinned)

    def run(self, start: Registration | None = None, pinned: Pinned | None = None) -> None:
        """Register, from earlier estimates if there are any, and then reconstruct. `pinned` gets the result too."""
        session = self.session
        burst = session.burst
        settings = session.settings
        self._looking.stop()
        self._warming.stop()
        earlier = session.trace
        session.trace = Trace()
        self._acted_on = settings
        self._rested_at = 0.0
        self.began.emit(earlier)

        def record(progress: Progress) -> None:
            if isinstance(progress, Iteration):
                session.trace.record(progress)
                session.show_estimates(progress.registration)
                if not start and progress.stage != NO_MOTION:
                    self._sketch(settings, progress.registration)

        def registered(registration: Registration) -> None:
            self._unscored = settings, session.trace
            session.set_registration(registration, settings)
            self.reconstruct(pinned=pinned)

        self._has_run = True
        self.lane.start(engine_job(lambda engine: engine.register(burst, settings, start)), registered, record)
        viewer = self.context.window.viewer
        if not session.result and viewer.tab == "Frame":
            viewer.show_tab("Compare")

    def reconstruct(self, as_saved: bool = False, pinned: Pinned | None = None) -> None:
        """From the session's registration. A result that is `as_saved` leaves nothing unsaved."""
        session = self.session
        burst = session.burst
        settings = session.settings
        registration = session.registration
        assert registration
        first = self._visible(settings)
        self._has_run = True

        # The window's own copy, whose values change on this thread only.
        tiles = np.zeros(settings.grid(burst.shape).shape + ((3,) if burst.colour else ()), np.float32)

        def make_room(progress: Progress) -> None:
            """The first write to fresh memory is slow, so the worker makes it. It changes no value."""
            if _is_worth_showing(progress):
                tiles[progress.box.slices] = 0

        def tile(progress: Progress) -> None:
            if _is_worth_showing(progress):
                tiles[progress.box.slices] = progress.picture
                self._show_draft((settings, Box.of(tiles.shape), tiles))

        def done(result: Result) -> None:
            if pinned:
                session.complete(pinned, result)
            self._arrived(result, is_new=not as_saved)

        job = engine_job(lambda engine: engine.reconstruct(burst, settings, registration, first=first))
        self.lane.start(watched(job, make_room), done, tile)

    def _arrived(self, result: Result, is_new: bool) -> None:
        """Show a result, and add the verdict and the error map that it lacks."""
        session = self.session
        burst = session.burst

        def judged(verdict: Verdict | None) -> None:
            assert session.result
            session.set_result(replace(session.result, verdict=verdict), is_new=False)
            if result.image.shape[0] * result.image.shape[1] <= _EAGER_PIXELS:
                self.find_errors()
            self._score_iterations()

        self._previewing.stop()
        self.draft = None
        session.set_result(result, is_new)
        if result.verdict:
            judged(result.verdict)
        else:
            self.lane.start(engine_job(lambda engine: engine.assess(burst, result)), judged)

    def _score_iterations(self) -> None:
        """This waits for the result, which matters more."""
        if not self._unscored:
            return
        settings, trace = self._unscored
        self._unscored = None
        burst = self.session.burst
        shots = Trace(trace)

        def show(heights: list[float | None]) -> None:
            trace.score(heights)
            self.scored.emit()

        self._scoring.start(engine_job(lambda engine: engine.final_heights(burst, settings, shots)), show)

    def learn(self, names: Iterable[str]) -> None:
        """Set these settings back to automatic, and run."""
        free: dict[str, Any] = dict.fromkeys(names)
        self.context.edit(lambda: replace(self.session.settings, **free))
        if not self.context.window.controls.live.isChecked():
            self.run(self.session.starting_point)

    def find_errors(self) -> None:
        """Add the error map to the result, unless other work is under way."""
        burst = self.session.burst
        result = self.session.result
        if result and result.settings.removes_blur and not result.uncertainty and not self.lane.is_busy:
            job = engine_job(lambda engine: engine.with_uncertainty(burst, result))
            self.lane.start(job, lambda whole: self.session.set_result(whole, is_new=False))
