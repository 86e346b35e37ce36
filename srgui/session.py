"""What the window is working on. It knows nothing of Qt."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np

from srcore.burst import Burst
from srcore.estimates import Registration
from srcore.geometry import Box, Point, project
from srcore.io.source import Source
from srcore.results import Result
from srcore.settings import Hyperparameter, Settings, Stage
from srcore.simulate import Simulation
from srcore.trace import Trace

Topic = Literal["burst", "settings", "estimates", "result", "frame", "saved"]


@dataclass(frozen=True, eq=False)
class Loaded:
    """Frames with their origin: files, or a simulation."""

    name: str
    burst: Burst
    source: Source | None = None
    simulation: Simulation | None = None
    settings: Settings = field(default_factory=Settings)


class Session:
    """`registration` is the last complete one; `estimates` is the newest, which may be a first look."""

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
        self.unsaved = self._moving = False
        self._registered_with = self._settled = self.settings
        self._undone: list[Settings] = []
        self._done: list[Settings] = []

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

    def load(self, loaded: Loaded) -> None:
        """Start afresh, with no result and no history."""
        self._reset(loaded)
        self.frame = min(loaded.settings.reference or 0, len(loaded.burst) - 1)
        self._tell("burst", "settings", "estimates", "result", "frame", "saved")

    def reload(self, loaded: Loaded) -> None:
        """The same frames, corrected otherwise. The work so far goes on, with its project and its history."""
        self.loaded = loaded
        self.registration = self.estimates = self.result = None
        self.trace = Trace()
        self.unsaved = True
        self._tell("burst", "settings", "estimates", "result", "frame", "saved")

    def select(self, frame: int) -> None:
        """Make this the frame that is shown, if there is such a frame."""
        if self.loaded and frame != self.frame and 0 <= frame < len(self.burst):
            self.frame = frame
            self._tell("frame")

    def change(self, settings: Settings, settled: bool = True) -> None:
        """Changes that are not `settled`, as while a slider moves, become one step of undo."""
        if settled and settings != self._settled:
            self._done.append(self._settled)
            self._undone.clear()
        self._apply(settings, settled)

    def _apply(self, settings: Settings, settled: bool = True) -> None:
        self.unsaved |= settings != self.settings
        self.settings = settings
        self._moving = not settled
        if settled:
            self._settled = settings
        self._tell("settings", "saved")

    def undo(self) -> None:
        """Go back to the settings before the last change."""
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
        return bool(self._done)

    @property
    def can_redo(self) -> bool:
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
        self.result = result
        self._tell("result", "saved")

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

    def pinned(self) -> Settings:
        """The settings with a fixed reference, so that places drawn on the selected frame keep their meaning."""
        settings = self.settings
        known = self.registration
        if (known and known.reference == self.reference) or self.frame in settings.excluded:
            return replace(settings, reference=self.reference if self.reference not in settings.excluded else None)
        return replace(settings, reference=self.frame)

    def with_selected_reference(self) -> Settings:
        """The region moves with the scene, if it is known how. Patches and nudges start afresh."""
        settings = self.including(self.frame, True) if self.frame in self.settings.excluded else self.settings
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

    def including(self, frame: int, wanted: bool) -> Settings:
        """Ticking a frame that was dropped overrules the reason."""
        settings = self.settings
        excluded = set(settings.excluded) - {frame}
        forced = set(settings.forced) - {frame}
        if not wanted:
            excluded.add(frame)
        elif frame not in settings.excluded:
            forced.add(frame)
        reference = None if settings.reference in excluded else settings.reference
        return replace(settings, excluded=tuple(sorted(excluded)), forced=tuple(sorted(forced)), reference=reference)

    @property
    def patches(self) -> tuple[Box, ...]:
        """The user's own, or else the automatic ones."""
        return self.settings.patches or (self.estimates.patches if self.estimates else ())
