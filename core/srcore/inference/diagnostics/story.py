"""A registration told from its very start to its very end, with the evidence on one scale."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace

import numpy as np

from srcore.burst import Burst
from srcore.estimates import Registration
from srcore.inference.diagnostics.yardstick import Yardstick
from srcore.jobs import HEARTBEAT, Iteration, Job, Progress
from srcore.settings import Settings
from srcore.trace import NO_MOTION, Scored, Trace

_BLOCKS = 4  # few, since every iteration pays for them


class _Scorer:
    """Keeps the iterations, to score them again whenever the camera's processing changes what the samples are."""

    def __init__(self, burst: Burst, settings: Settings) -> None:
        self._burst = burst
        self._settings = settings
        self._yardstick: Yardstick | None = None
        self._seen: list[Registration] = []
        self._heights: list[float | None] = []

    def read_samples(self, known: Registration) -> Job[None]:
        if not self._yardstick or self._yardstick.base.processing != known.at(self._settings).processing:
            self._yardstick = yield from Yardstick.of(self._burst, self._settings, known, _BLOCKS)
            self._heights = []

    def report(self, step: Iteration) -> Job[None]:
        assert self._yardstick
        self._seen.append(step.registration)
        for known in self._seen[len(self._heights) :]:
            self._heights.append(self._yardstick.height(self._settings, known))
            yield HEARTBEAT
        yield Scored(step.stage, step.done, step.total, step.registration, tuple(self._heights))


def narrated(
    burst: Burst,
    settings: Settings,
    start: Registration | None,
    register: Callable[[Burst, Settings, Registration | None], Job[Registration]],
) -> Job[Registration]:
    """The same registration. Its iterations begin with no motion, or with `start`, and end with its answer."""
    job = register(burst, settings, start)
    if _tells_itself(settings):
        return (yield from job)
    scorer = _Scorer(burst, settings)
    last: Iteration | None = None
    with closing(job):
        while True:
            try:
                progress = next(job)
            except StopIteration as end:
                answer: Registration = end.value
                break
            if not isinstance(progress, Iteration):
                yield progress
                continue
            yield from scorer.read_samples(progress.registration)
            if not last:
                first = start.at(settings) if start else _unmoved(progress.registration)
                yield from scorer.report(Iteration("Resumed" if start else NO_MOTION, 0, 0, first))
            yield from scorer.report(progress)
            last = progress
    if last and last.registration is not answer:
        yield from scorer.read_samples(answer)
        yield from scorer.report(replace(last, registration=answer))
    return answer


def final_heights(burst: Burst, settings: Settings, trace: Trace) -> Job[list[float | None]]:
    """The log evidence of each iteration on the samples of all the patches.

    The few that serve during a run favour the iterations that were fitted to them.
    """
    steps = [shot.registration for shot in trace if shot.registration]
    if not steps or _tells_itself(settings):
        return [shot.log_evidence for shot in trace]
    yardstick = yield from Yardstick.of(burst, settings, steps[-1])
    heights: dict[Registration, float | None] = {}
    for done, known in enumerate(steps):
        yield Progress("Scoring the iterations", done, len(steps))
        if known not in heights:
            heights[known] = yardstick.height(settings, known)
    return [heights[known] for known in steps]


def _tells_itself(settings: Settings) -> bool:
    """The paper's recipe starts from no motion, and keeps to the same samples."""
    return settings.paper_recipe and not settings.refine


def _unmoved(known: Registration) -> Registration:
    return replace(known, frames=tuple(replace(frame, matrix=np.eye(3)) for frame in known.frames))
