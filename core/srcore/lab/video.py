"""A sharper version of every frame, from the frames so far."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace

import cv2
import numpy as np

from srcore import pipeline
from srcore.burst import Burst
from srcore.errors import InputError, SettingsError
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
    settings = replace(bench.settings.for_other_frames(), method="bayes", flow="off")
    grid = settings.grid(burst.shape)
    shown: dict[int, Array] = {}
    if math.prod(grid.shape) > _MOST_PIXELS:
        raise SettingsError("a whole clip takes at most 10 megapixels of output per frame: lower the zoom or crop it")
    with sequence_writer(bench.saving, burst, settings.zoom) if bench.saving else nullcontext() as write:

        def receive(k: int, picture: Array) -> None:
            shown.update({k: picture} if not shown or k >= len(burst) // 2 > max(shown) else {})
            if write:
                write(picture)

        plain = yield from sharpen_clip(burst, settings, process_noise, receive)
    k = max(shown)
    levels = float(shown[k].min()), float(shown[k].max())
    figures = [
        Figure(f"Frame {k}, bicubic", enlarge(burst, grid, k), levels),
        Figure(f"Frame {k}, filtered", shown[k], levels),
    ]
    return Findings(
        f"{len(burst)} frames were filtered; {plain} matched no others and were only enlarged.", figures=figures
    )


def sharpen_clip(
    burst: Burst, settings: Settings, process_noise: float, receive: Callable[[int, Array], None]
) -> Job[int]:
    """Hand over each readable frame's picture in turn. Returns how many could only be enlarged."""
    output = settings.grid(burst.shape)
    first = 0
    plain = 0
    state: Filter | None = None
    while first < len(burst):
        # A stretch begins with the last frame of the one before, if the state was carried that far.
        frames = range(first - bool(state), min(first + STRETCH, len(burst)))
        part = burst.part(frames)
        own = replace(settings, reference=0)
        try:
            observations, model = problem_of(part, own, (yield from quietly(pipeline.register(part, own))))
        except InputError:  # A cut, a blank or a damaged frame: pass it by.
            if not state:
                first, plain = first + 1, plain + _only_enlarged(burst, output, first, receive)
            state = None
            continue
        grid = _covering(observations, model, output)
        last = len(state.observations.burst) - 1 if state else 0
        current = (
            state.continued(observations, model, grid, last)
            if state
            else Filter(observations, model, grid, process_noise)
        )
        used = model.registration.used
        begin = int(bool(state))
        end = max(used) + 1
        for k in range(begin, end):
            yield Progress("Filtering", frames[k], len(burst))
            if k in used:
                yield from quietly(in_background("", lambda: current.update(k)))  # noqa: B023
                receive(frames[k], _as_frame_sees(current, output, k))
            else:
                plain += _only_enlarged(burst, output, frames[k], receive)
        first = frames[end - 1] + 1
        state = current if end == len(frames) else None
    return plain


def _only_enlarged(burst: Burst, output: Grid, k: int, receive: Callable[[int, Array], None]) -> int:
    try:
        picture = enlarge(burst, output, k)
    except InputError:
        return 0
    receive(k, picture)
    return 1


def _covering(observations: Observations, model: Model, output: Grid) -> Grid:
    """The output's grid, grown to hold the stretch's frames, by at most half its size on each side."""
    registration = model.registration
    whole = Box.of(output.shape)
    corners = [
        project(output.matrix @ registration.frames[k].matrix, observations.region.corners) for k in registration.used
    ]
    return output.crop(
        with_halo(model, Box.around(np.vstack(corners)) & whole.grown(max(whole.shape) // 2), output.zoom)
    )


def _as_frame_sees(state: Filter, output: Grid, k: int) -> Array:
    """Brightness from the filter, at the frame's place and exposure; colour from the frame itself."""
    observations = state.observations
    model = state.model
    frame = state.model.registration.frames[k]
    matrix = output.matrix @ np.linalg.inv(state.grid.matrix @ frame.matrix)
    size = output.shape[::-1]
    moved = cv2.warpPerspective(state.picture, matrix, size, None, cv2.INTER_LANCZOS4, cv2.BORDER_CONSTANT, (np.nan,))
    sharp = model.camera.tone.recorded(moved * frame.gain + frame.offset)
    plain = enlarge(observations.burst, output, k)
    if plain.ndim == 2:
        return np.where(np.isnan(sharp), plain, sharp)
    return plain + np.nan_to_num(sharp - colour.mixed(plain, colour.TO_YCC[:1]))[..., None]
