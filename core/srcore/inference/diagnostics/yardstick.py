"""The log evidence of different estimates on the same samples, so that their heights can be compared.

Each stage of a run sums the evidence over samples of its own choosing, and so does each run.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from srcore.burst import Burst
from srcore.errors import InputError
from srcore.estimates import Registration, spread
from srcore.geometry import project
from srcore.inference.calibrate.blocks import trusted_blocks
from srcore.inference.calibrate.evidence import Block
from srcore.inference.calibrate.learning import FreeParameters, LogEvidence
from srcore.interpret import problem_of
from srcore.jobs import Job, Progress, quietly
from srcore.model.camera import Model
from srcore.settings import Settings

_ALL_BLOCKS = 48
# Settings under which the frames' pixels become other samples.
_READING = ("region", "corners", "gamma", "sharpening", "mosaic", "enlargement")


@dataclass(frozen=True, eq=False)
class Yardstick:
    """Blocks of samples, with the estimates under which they were read."""

    burst: Burst
    base: Registration
    blocks: list[Block]

    @classmethod
    def of(cls, burst: Burst, settings: Settings, known: Registration, most: int = _ALL_BLOCKS) -> Job[Yardstick]:
        """At most so many blocks, from the patches. It has none if they hold no usable pixels."""
        plain = replace(settings, prior="edge", prior_file=None, noise_model="contaminated")
        observations, model = problem_of(burst, plain, known)
        thorough = most >= _ALL_BLOCKS
        try:
            found = yield from quietly(
                trusted_blocks(observations, model, most, every_frame=False, against_picture=thorough)
            )
        except InputError:
            found = []
        return cls(burst, model.registration, [found[n] for n in spread(list(range(len(found))), most)])

    def height(self, settings: Settings, known: Registration) -> float | None:
        """In nats."""
        if not self.blocks:
            return None
        observations, model = problem_of(self.burst, settings, known)
        blocks = [self._placed(block, model) for block in self.blocks]
        evidence = LogEvidence(observations, model, blocks, FreeParameters())
        # The samples' density changes with their scale.
        rescaling = sum(len(block.value) for block in blocks) * math.log(
            self.base.intensity.span / known.intensity.span
        )
        height = evidence(evidence.start).value + rescaling
        return height if math.isfinite(height) else None

    def _placed(self, block: Block, model: Model) -> Block:
        """The same samples, where other estimates put them."""
        base = self.base
        known = model.registration
        places = block.position / base.zoom + base.centre
        blur = np.empty(len(places))
        for n, k in enumerate(block.frames):
            own = block.owner == n
            places[own] = project(known.frames[k].matrix @ np.linalg.inv(base.frames[k].matrix), places[own])
            blur[own] = known.shared_blur + known.own_blur(k)
        blur += model.camera.optics.field_variance(tuple(places.mean(0)))
        scale = base.intensity.span / known.intensity.span
        offset = (base.intensity.centre - known.intensity.centre) / known.intensity.span
        return replace(
            block,
            position=(places - known.centre) * known.zoom,
            value=scale * block.value + offset,
            level=scale * block.level + offset,
            contrast=scale * block.contrast,
            amplitude=1.0 if model.assumptions.prior.single_kernel else block.amplitude,
            extra_blur=2 * known.zoom**2 * block.footprint * blur,
        )


def common_evidence(burst: Burst, runs: Sequence[tuple[Settings, Registration]]) -> Job[list[float | None]]:
    """Of each run, on samples that the first one chooses. None for a run that cannot be held against them."""
    solved = [(settings, known) for settings, known in runs if settings.removes_blur]
    if not solved:
        return [None] * len(runs)
    first, base = solved[0]

    def is_comparable(settings: Settings, known: Registration) -> bool:
        reads_alike = all(getattr(settings, name) == getattr(first, name) for name in _READING)
        return settings.removes_blur and reads_alike and known.frames[base.reference].used

    others = [known for settings, known in solved if is_comparable(settings, known)]
    unshared = [k for k in base.used if not all(known.frames[k].used for known in others)]
    if len(base.used) - len(unshared) < 2:
        return [None] * len(runs)
    shared = base.with_frames({k: base.frames[k].dropped("unneeded", "") for k in unshared})
    yardstick = yield from Yardstick.of(burst, first, shared)
    heights: list[float | None] = []
    for settings, known in runs:
        yield Progress("Comparing the runs", len(heights), len(runs))
        heights.append(yardstick.height(settings, known) if is_comparable(settings, known) else None)
    return heights
