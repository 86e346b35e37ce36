"""A sharper version of every frame, from the frames so far."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import partial

import cv2
import numpy as np

from srcore import pipeline
from srcore.burst import Burst
from srcore.errors import InputError, SettingsError
from srcore.estimates import FrameEstimate
from srcore.geometry import Array, Box, Grid, project
from srcore.inference.reconstruct.bicubic import enlarge
from srcore.inference.reconstruct.plane import with_halo
from srcore.interpret import problem_of
from srcore.io.writers.sequences import sequence_writer
from srcore.jobs import Job, Progress, quietly
from srcore.lab import Bench
from srcore.lab.findings import Figure, Findings
from srcore.lab.methods.kalman import Filter
from srcore.model import colour
from srcore.model.camera import Model
from srcore.model.observations import Observations
from srcore.parallel import in_background
from srcore.settings import Settings

STRETCH = 32  # frames that are registered together
_MOST_PIXELS = 10_000_000


def run(bench: Bench, process_noise: float) -> Job[Findings]:
    """Filter the whole clip. `process_noise` is in scaled intensities per frame."""
    burst = bench.frames
    settings = replace(bench.settings, method="bayes")
    if math.prod(settings.grid(burst.shape).shape) > _MOST_PIXELS:
        raise SettingsError("a whole clip takes at most 10 megapixels of output per frame: lower the zoom or crop it")
    shown: dict[int, Array] = {}
    with sequence_writer(bench.saving, burst, settings.zoom) if bench.saving else nullcontext() as write:

        def receive(k: int, picture: Array) -> None:
            shown.update({k: picture} if not shown or k >= len(burst) // 2 > max(shown) else {})
            if write:
                write(picture, k)

        account = yield from sharpen_clip(burst, settings, process_noise, receive)
    k = max(shown)
    levels = float(shown[k].min()), float(shown[k].max())
    figures = [Figure(f"Frame {k}, filtered", shown[k], levels)]
    if k in account.views:
        figures.insert(0, Figure(f"Frame {k}, bicubic", enlarge(burst, account.views[k], k), levels))
    summary = f"{len(burst)} frames were filtered; {len(account.enlarged)} matched no others and were only enlarged."
    if account.unreadable:
        summary += f" {len(account.unreadable)} could not be read, and a neighbour's picture stands in for each."
    rows = list(account.unreadable.items())
    return Findings(summary, ("frame", "reason") if rows else (), rows, figures)


@dataclass
class Account:
    """What became of the frames, by their numbers.

    views       the output's grid in each readable frame's own pixels
    enlarged    those that matched no others
    unreadable  those for which a neighbour's picture was handed over, with the reason
    """

    views: dict[int, Grid] = field(default_factory=dict)
    enlarged: list[int] = field(default_factory=list)
    unreadable: dict[int, str] = field(default_factory=dict)


def sharpen_clip(
    burst: Burst, settings: Settings, process_noise: float, receive: Callable[[int, Array], None]
) -> Job[Account]:
    """Hand over a picture for every frame in turn. A region is followed, so that it stands still in them."""
    account = Account()
    latest: list[Array] = []

    def hand_over(k: int, picture: Array) -> None:
        for turn in range(k if latest else 0, k + 1):  # The first picture also stands in for any before it.
            receive(turn, picture)
        account.views[k] = view
        latest[:] = [picture]

    def pass_by(k: int) -> None:
        try:
            picture = enlarge(burst, view, k)
        except InputError as error:
            account.unreadable[k] = str(error)
            if latest:
                receive(k, latest[0])
        else:
            account.enlarged.append(k)
            hand_over(k, picture)

    view = yield from _view_of_first_frame(burst, settings)
    first = 0
    state: Filter | None = None
    while first < len(burst):
        # A stretch begins with the last frame of the one before, if the state was carried that far.
        frames = range(first - bool(state), min(first + STRETCH, len(burst)))
        try:
            observations, model = yield from _registered(burst, frames, settings, view)
        except InputError:  # A cut, a blank or a damaged frame.
            if not state:
                pass_by(first)
                first += 1
            state = None
            continue
        registration = model.registration
        views = {k: _followed(view, registration.frames[k], settings) for k in registration.used}
        grid = _covering(model, view, views)
        current = yield from _started(state, observations, model, grid, process_noise)
        end = max(views) + 1
        for k in range(bool(state), end):
            yield Progress("Filtering", frames[k], len(burst))
            if k in views:
                view = views[k]
                yield from quietly(in_background("", partial(current.update, k)))
                hand_over(frames[k], _as_frame_sees(current, view, k))
            else:
                pass_by(frames[k])
        first = frames[end - 1] + 1
        state = current if end == len(frames) else None
    if not latest:
        raise InputError(account.unreadable[0])
    return account


def _registered(burst: Burst, frames: range, settings: Settings, view: Grid) -> Job[tuple[Observations, Model]]:
    """A stretch, on its first frame, in whose pixels `view` is."""
    part = burst.part(frames)
    strokes = (stroke for stroke in settings.strokes if stroke.frame is None or stroke.frame in frames)
    own = replace(
        settings.for_other_frames(),
        reference=0,
        region=view.footprint & Box.of(burst.shape) if settings.region or settings.corners else None,
        excluded=tuple(frames.index(k) for k in settings.excluded if k in frames),
        forced=tuple(frames.index(k) for k in settings.forced if k in frames),
        strokes=tuple(s if s.frame is None else replace(s, frame=frames.index(s.frame)) for s in strokes),
    )
    return problem_of(part, own, (yield from quietly(pipeline.register(part, own))))


def _view_of_first_frame(burst: Burst, settings: Settings) -> Job[Grid]:
    """A region is drawn on the reference, so it is followed back from there, as far as it can be."""
    view = settings.grid(burst.shape)
    k = min(settings.reference or 0, len(burst) - 1) if settings.region or settings.corners else 0
    while k:
        frames = range(k, max(k - STRETCH, -1), -1)
        try:
            _, model = yield from _registered(burst, frames, settings, view)
        except InputError:
            break
        last = max(model.registration.used)
        view = _followed(view, model.registration.frames[last], settings)
        k = frames[last]
    return view


def _followed(view: Grid, frame: FrameEstimate, settings: Settings) -> Grid:
    """A region moves with the scene. The whole frame stays the whole frame."""
    return Grid(view.matrix @ frame.matrix, view.shape) if settings.region or settings.corners else view


def _started(
    state: Filter | None, observations: Observations, model: Model, grid: Grid, process_noise: float
) -> Job[Filter]:
    """A stretch's filter. If it follows another, it has taken in the frame that they share."""
    if state:
        last = len(state.observations.burst) - 1
        if state.model.registration.frames[last].flow is None:  # Only global motion can carry a state over.
            return state.continued(observations, model, grid, last)
    fresh = Filter(observations, model, grid, process_noise)
    if state:
        yield from quietly(in_background("", partial(fresh.update, 0)))
    return fresh


def _covering(model: Model, first: Grid, views: dict[int, Grid]) -> Grid:
    """A grid on the stretch's first frame that holds all the views, within half its size on each side."""
    base = Grid.over(first.footprint, model.registration.zoom)
    whole = Box.of(base.shape)
    corners = [
        project(base.matrix @ model.registration.frames[k].matrix, view.footprint.corners) for k, view in views.items()
    ]
    box = Box.around(np.vstack(corners)) & whole.grown(max(whole.shape) // 2)
    return base.crop(with_halo(model, box, base.zoom))


def _as_frame_sees(state: Filter, view: Grid, k: int) -> Array:
    """Brightness from the filter, at the frame's place and exposure; colour from the frame itself."""
    registration = state.model.registration
    frame = registration.frames[k]
    pixels = np.dstack(np.meshgrid(*(np.arange(side, dtype=np.float32) for side in view.shape[::-1])))
    places = cv2.perspectiveTransform(pixels, np.linalg.inv(view.matrix))
    if frame.flow is not None:
        nodes = places / registration.flow_step
        places = places + cv2.remap(frame.flow, nodes, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    places = cv2.perspectiveTransform(places, state.grid.matrix @ frame.matrix)
    moved = cv2.remap(state.picture, places, None, cv2.INTER_LANCZOS4, None, cv2.BORDER_CONSTANT, (np.nan,))
    sharp = state.model.camera.tone.recorded(moved * frame.gain + frame.offset)
    plain = enlarge(state.observations.burst, view, k)
    if plain.ndim == 2:
        return np.where(np.isnan(sharp), plain, sharp)
    return plain + np.nan_to_num(sharp - colour.mixed(plain, colour.TO_YCC[:1]))[..., None]
