"""What several experiments start from."""

from __future__ import annotations

from dataclasses import replace

from srcore import pipeline
from srcore.geometry import Box
from srcore.inference.register.patches import informative_boxes
from srcore.jobs import Job
from srcore.lab import Bench
from srcore.model.footage import Footage


def registered(bench: Bench) -> Job[Footage]:
    """The bench's frames with their estimates, which are computed if there are none."""
    settings = replace(bench.settings, method="bayes")
    known = bench.registration if bench.settings.removes_blur else None
    return Footage(
        bench.frames, settings, (known or (yield from pipeline.register(bench.frames, settings))).at(settings)
    )


def small_box(bench: Bench, footage: Footage, output_side: int) -> Box:
    """A square of the reference: the middle of what the user is looking at, or else an informative one."""
    region = footage.region
    side = min(max(round(output_side / footage.settings.zoom), 4), *region.shape)
    if not bench.around and (boxes := informative_boxes(footage, side, 1)):
        return boxes[0]
    x, y = (round(middle - side / 2) for middle in (bench.around or region).centre)
    x, y = min(max(x, region.x), region.x + region.width - side), min(max(y, region.y), region.y + region.height - side)
    return Box(x, y, side, side)
