"""What the window is working on. It knows nothing of Qt."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np

from srcore.burst import Burst
from srcore.estimates import Registration
from srcore.geometry import Box, Point, project
from srcore.io.source import Source
from srcore.notebook import Notebook, Pin, Units
from srcore.results import Result
from srcore.settings import Hyperparameter, Settings, Stage
from srcore.simulate import Simulation
from srcore.trace import Trace
from srcore.truth import Truth

Topic = Literal["burst", "settings", "estimates", "result", "frame", "notebook", "pins", "saved"]
_State = tuple[Settings, Notebook]


@dataclass(frozen=True, eq=False)
class Loaded:
    """Frames with their origin: files, or a simulation."""

    name: str
    burst: Burst
    source: Source | None = None
    simulation: Simulation | None = None
    settings: Settings = field(default_factory=Settings)
    truth: Truth | None = None
    is_sample: bool = False


@dataclass(eq=False)
class Pinned:
    """A pin, with its picture and its plots if those are at hand. `key` names it for as long as it is kept."""

    key: str
    pin: Pin
    result: Result | None = None
    trace: Trace = field(default_factory=Trace)


class Session:
    """`registration` is the last complete one; `estimates` is the newest, which may be a first look.

    Undo covers the settings and the notebook, but for its notes, whose editor has an undo of its own.
    """

    def __init__(self) -> None:
        self._listeners: dict[Topic, list[Callable[[], object]]] = defaultdict(list)
        self._reset(None)

    def _reset(self, loaded: Loaded | None) -> None:
        self.loaded = loaded
        self.settings = loaded.settings if loaded else Settings()
        self.registration: Registration | None = None
        self.estimates: Registration | None = None
        self.result: Result | None = None
        self.trace = Trace()
        self.frame = 0
        self.project_path: Path | None = None
        self.previous: Result | None = None
        self.notebook = Notebook()
        self.pins: list[Pinned] = []
        self.unsaved = False
        self._moving = False
        self._registered_with = self.settings
        self._settled = self._state
        self._undone: list[_State] = []
        self._done: list[_State] = []
        self._pin_numbers = count(1)
        self._made_with = (self.notebook.cut, self.trace)

    @property
    def _state(self) -> _State:
        return self.settings, replace(self.notebook, notes="")

    def on(self, *topics: Topic, call: Callable[[], object]) -> None:
        """Call a function after each change to any of the topics."""
        for topic in topics:
            self._listeners[topic].append(call)

    def _tell(self, *topics: Topic) -> None:
        for call in dict.fromkeys(call for topic in topics for call in self._listeners[topic]):
            call()

    @property
    def burst(self) -> Burst:
        """The loaded frames; there must be some."""
        assert self.loaded
        return self.loaded.burst

    @property
    def units(self) -> Units:
        """The user's, or else the files'."""
        return self.notebook.units.over(self.burst.metadata)

    def load(self, loaded: Loaded, notebook: Notebook | None = None, pins: Sequence[Pin] = ()) -> None:
        """Start afresh, with no result and no history."""
        self._reset(loaded)
        self.notebook = notebook or Notebook()
        self.pins = [Pinned(f"pin {next(self._pin_numbers)}", pin) for pin in pins]
        self._settled = self._state
        self.frame = min(loaded.settings.reference or 0, len(loaded.burst) - 1)
        self._tell(*get_args(Topic))

    def reload(self, loaded: Loaded) -> None:
        """The same frames, corrected otherwise. The work so far goes on, with its project and its history."""
        self.loaded = loaded
        self.registration = self.estimates = self.result = self.previous = None
        self.pins = [Pinned(each.key, each.pin.without_estimates()) for each in self.pins]
        self.trace = Trace()
        self.unsaved = True
        self._tell(*get_args(Topic))

    def select(self, frame: int) -> None:
        """Make this the frame that is shown, if there is such a frame."""
        if self.loaded and frame != self.frame and 0 <= frame < len(self.burst):
            self.frame = frame
            self._tell("frame")

    def change(self, settings: Settings, settled: bool = True, notebook: Notebook | None = None) -> None:
        """Changes that are not `settled`, as while a slider moves, become one step of undo."""
        self._step((settings, notebook or self.notebook), settled, "settings")

    def annotate(self, notebook: Notebook, settled: bool = True) -> None:
        """As `change`, for what leaves the result as it is."""
        self._step((self.settings, notebook), settled, "notebook")

    def set_notes(self, notes: str) -> None:
        """Nobody but their editor shows them."""
        self.unsaved |= notes != self.notebook.notes
        self.notebook = replace(self.notebook, notes=notes)
        self._tell("saved")

    def _step(self, state: _State, settled: bool, topic: Topic) -> None:
        if settled and (state[0], replace(state[1], notes="")) != self._settled:
            self._done.append(self._settled)
            self._undone.clear()
        self._apply(state, settled, topic)

    def _apply(self, state: _State, settled: bool = True, *topics: Topic) -> None:
        """The `topics` are told even if nothing has changed, so that a refused edit is put back."""
        settings, notebook = state
        notebook = replace(notebook, notes=self.notebook.notes)
        changed: list[Topic] = []
        changed += ["settings"] if settings != self.settings else []
        changed += ["notebook"] if notebook != self.notebook else []
        self.unsaved |= bool(changed)
        self.settings = settings
        self.notebook = notebook
        self._moving = not settled
        if settled:
            self._settled = self._state
        self._tell(*changed, *topics, "saved")

    def undo(self) -> None:
        """Go back to before the last change."""
        if self._done:
            self._undone.append(self._settled)
            self._apply(self._done.pop())

    def redo(self) -> None:
        """Make the last undone change again."""
        if self._undone:
            self._done.append(self._settled)
            self._apply(self._undone.pop())

    @property
    def is_settled(self) -> bool:
        """False while a slider is being moved."""
        return not self._moving

    @property
    def can_undo(self) -> bool:
        """Whether anything has been changed."""
        return bool(self._done)

    @property
    def can_redo(self) -> bool:
        """Whether the last thing done was an undo."""
        return bool(self._undone)

    def show_estimates(self, estimates: Registration) -> None:
        """Estimates that are still on their way."""
        self.estimates = estimates
        self._tell("estimates")

    def set_registration(self, registration: Registration, settings: Settings) -> None:
        """A complete one, with the settings that it was made under."""
        self.registration = registration
        self._registered_with = settings
        self.show_estimates(registration)

    def set_result(self, result: Result, is_new: bool = True) -> None:
        """A result that `is_new` is unsaved work."""
        self.unsaved |= is_new
        if not self.result or result.image is not self.result.image:
            self._carry_marks(result.registration)
            self.previous = self.result
            self._made_with = (self.notebook.cut, self.trace)
        elif pinned := self.shown_pin:
            self.complete(pinned, result)
        self.result = result
        self._tell("result", "saved")

    def _carry_marks(self, known: Registration) -> None:
        """A mark whose frame is no longer used is tied to the new reference, while the last result still knows how."""
        if self.result:
            earlier = self.result.registration
            marks = self.notebook.marks
            unused = set(range(len(known.frames))) - set(known.used)
            marks = tuple(mark.tied_to(known.reference, earlier) if mark.frame in unused else mark for mark in marks)
            self.notebook = replace(self.notebook, marks=marks)
            self._settled = self._settled[0], replace(self._settled[1], marks=marks)

    @property
    def shown_pin(self) -> Pinned | None:
        """The one whose picture is the result."""
        image = self.result.image if self.result else None
        return next((each for each in self.pins if each.result and each.result.image is image), None)

    def pin(self) -> Pinned | None:
        """Keep the result, if there is one and it is not kept already."""
        if (result := self.result) and not self.shown_pin:
            taken = {each.pin.name for each in self.pins}
            number = next(n for n in self._pin_numbers if f"Run {n}" not in taken)
            cut, trace = self._made_with
            pin = Pin(f"Run {number}", result.settings, result.registration, result.verdict, cut)
            self.pins.append(Pinned(f"pin {number}", pin, result, trace))
            self._pins_changed()
        return self.shown_pin

    def complete(self, pinned: Pinned, result: Result) -> None:
        """Give a pin the picture that was made from it."""
        pinned.result = result
        pinned.pin = replace(pinned.pin, registration=result.registration, verdict=result.verdict or pinned.pin.verdict)

    def rename(self, pinned: Pinned, name: str) -> None:
        """Names need not differ."""
        pinned.pin = replace(pinned.pin, name=name)
        self._pins_changed()

    def unpin(self, pinned: Pinned) -> None:
        """If it is the result, that stays."""
        self.pins.remove(pinned)
        self._pins_changed()

    def _pins_changed(self) -> None:
        self.unsaved = True
        self._tell("pins", "saved")

    def mark_saved(self, project_path: Path | None = None) -> None:
        """Under a new name, if one is given."""
        self.project_path = project_path or self.project_path
        self.unsaved = False
        self._tell("saved")

    @property
    def reusable_registration(self) -> Registration | None:
        """The last registration, if it is of the same frames, region and kind of motion."""
        earlier = self._registered_with
        if self.registration and self.settings.reference == self.registration.reference:
            earlier = replace(earlier, reference=self.settings.reference)
        return None if self.settings.invalidates(Stage.MOTION, earlier) else self.registration

    @property
    def starting_point(self) -> Registration | None:
        """Where a live run resumes. A value that is automatic again starts afresh: it may have been wild."""
        freed = (
            getattr(self.settings, name) is None is not getattr(self._registered_with, name)
            for name in get_args(Hyperparameter)
        )
        return None if any(freed) else self.reusable_registration

    @property
    def is_outdated(self) -> bool:
        """Whether the settings have changed since the result was made."""
        return self.result is not None and self.result.settings != self.settings

    @property
    def reference(self) -> int | None:
        """The user's choice, or else the automatic one if that is known."""
        if self.settings.reference is None and self.estimates:
            return self.estimates.reference
        return self.settings.reference

    def _offset_of_frame(self, point: Point) -> Point:
        """How far a point of the reference lies from there in the selected frame, if that is known."""
        known = self.registration
        if not known or known.reference != self.reference or not known.frames[self.frame].used:
            return 0.0, 0.0
        x, y = project(np.linalg.inv(known.frames[self.frame].matrix), point) - point
        return float(x), float(y)

    def with_fixed_reference(self) -> Settings:
        """The settings with a fixed reference, so that places drawn on the selected frame keep their meaning."""
        settings = self.settings
        known = self.registration
        if (known and known.reference == self.reference) or self.frame in settings.excluded:
            return replace(settings, reference=self.reference if self.reference not in settings.excluded else None)
        return replace(settings, reference=self.frame)

    def with_selected_reference(self) -> Settings:
        """The region moves with the scene, if it is known how. Patches and nudges start afresh."""
        settings = self.including([self.frame], True) if self.frame in self.settings.excluded else self.settings
        region = settings.region and self.moved(settings.region, 1) & Box.of(self.burst.shape)
        corners: Any = settings.corners and self.moved_points(settings.corners, 1)
        return replace(settings, reference=self.frame, region=region, corners=corners, patches=(), nudges=())

    def moved(self, box: Box, direction: int) -> Box:
        """From the reference to the selected frame, or back if `direction` is -1."""
        dx, dy = (direction * round(offset) for offset in self._offset_of_frame(box.centre))
        return replace(box, x=box.x + dx, y=box.y + dy)

    def moved_points(self, points: tuple[Point, ...], direction: int) -> tuple[Point, ...]:
        """As `moved`, for points."""
        offsets = map(self._offset_of_frame, points)
        return tuple((x + direction * dx, y + direction * dy) for (x, y), (dx, dy) in zip(points, offsets, strict=True))

    def including(self, frames: Sequence[int], wanted: bool) -> Settings:
        """Ticking a frame that was dropped overrules the reason."""
        settings = self.settings
        excluded = set(settings.excluded) - set(frames)
        forced = set(settings.forced) - set(frames)
        if wanted:
            known = self.estimates.frames if self.estimates else ()
            dropped = {k for k, frame in enumerate(known) if not frame.used} - set(settings.excluded)
            forced |= set(frames) & (dropped | set(settings.forced))
        else:
            excluded |= set(frames)
        reference = None if settings.reference in excluded else settings.reference
        return replace(settings, excluded=tuple(sorted(excluded)), forced=tuple(sorted(forced)), reference=reference)

    def including_only(self, frames: Sequence[int]) -> Settings:
        """With every other frame left out."""
        settings = self.including(frames, True)
        others = tuple(sorted(set(range(len(self.burst))) - set(frames)))
        forced = tuple(k for k in settings.forced if k in frames)
        reference = settings.reference if settings.reference in frames else None
        return replace(settings, excluded=others, forced=forced, reference=reference)

    @property
    def patches(self) -> tuple[Box, ...]:
        """The user's own, or else the automatic ones."""
        return self.settings.patches or (self.estimates.patches if self.estimates else ())
