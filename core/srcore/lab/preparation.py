"""What several experiments start from."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from srcore import pipeline
from srcore.geometry import Box
from srcore.inference.register.patches import informative_boxes
from srcore.interpret import problem_of
from srcore.jobs import Job
from srcore.lab import Bench
from srcore.model.camera import Model
from srcore.model.observations import Observations


def registered(bench: Bench, **changes: Any) -> Job[tuple[Observations, Model]]:
    """The bench's frames with their estimates, which are computed if there are none.

    `changes` to the settings apply to the model, and not to how the estimates are found.
    """
    settings = replace(bench.settings, method="bayes")
    known = bench.registration if bench.settings.removes_blur else None
    known = known or (yield from pipeline.register(bench.frames, settings))
    return problem_of(bench.frames, replace(settings, **changes), known)


def small_box(bench: Bench, observations: Observations, model: Model, output_side: int) -> Box:
    """A square of the reference: the middle of what the user is looking at, or else an informative one."""
    region = observations.region
    side = min(max(round(output_side / model.registration.zoom), 4), *region.shape)
    if not bench.around and (boxes := informative_boxes(observations, model, side, 1)):
        return boxes[0]
    x, y = (round(middle - side / 2) for middle in (bench.around or region).centre)
    x, y = min(max(x, region.x), region.x + region.width - side), min(max(y, region.y), region.y + region.height - side)
    return Box(x, y, side, side)
