"""The course of a run, for plots."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from srcore.estimates import Registration, spread
from srcore.geometry import Array
from srcore.jobs import Iteration, Progress

NO_MOTION = "No motion"  # the stage of an iteration that only shows where a run starts
_MOST_PLOTTED = 200


@dataclass(frozen=True, eq=False)
class Scored(Iteration):
    """An iteration, with the log evidence of every one so far on the same samples."""

    heights: tuple[float | None, ...]


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The estimates after one iteration. `shifts` (input pixels) and `rotations` (degrees) follow `frames`.

    One that comes from a project has no `registration`.
    """

    stage: str
    frames: list[int]
    shifts: Array
    rotations: Array
    psf_width: float
    log_evidence: float | None
    registration: Registration | None = None

    @classmethod
    def of(cls, stage: str, registration: Registration) -> Snapshot:
        """Of a bounded number of frames, spread over the burst."""
        frames = spread(list(range(len(registration.frames))), _MOST_PLOTTED)
        shifts = np.full((len(frames), 2), np.nan)
        rotations = np.full(len(frames), np.nan)
        for n, k in enumerate(frames):
            if (frame := registration.frames[k]).used:
                shifts[n] = frame.shift(registration.centre)
                rotations[n] = frame.rotation(registration.centre)
        width = registration.values.psf_width
        return cls(stage, frames, shifts, rotations, width, registration.log_evidence, registration)


class Trace(list[Snapshot]):
    """One snapshot per iteration."""

    def record(self, progress: Progress) -> None:
        """Keep an iteration; other reports are ignored."""
        if isinstance(progress, Iteration):
            self.append(Snapshot.of(progress.stage, progress.registration))
        if isinstance(progress, Scored):
            self.score(progress.heights)

    def score(self, heights: Sequence[float | None]) -> None:
        """Replace the log evidence of every iteration."""
        self[:] = [replace(shot, log_evidence=height) for shot, height in zip(self, heights, strict=True)]

    @property
    def shortfalls(self) -> Array:
        """-log10(1 + nats below the best iteration): a scale that shows both the first leap and the last steps."""
        heights = np.array([shot.log_evidence for shot in self], float)
        return -np.log10(1 + np.fmax.reduce(heights, initial=-np.inf) - heights)

    @property
    def stages(self) -> list[tuple[int, str]]:
        """Where each stage begins."""
        return [(n, shot.stage) for n, shot in enumerate(self) if not n or shot.stage != self[n - 1].stage]


_PALETTE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#8c6d31", "#7f7f7f")


def frame_colour(k: int) -> str:
    """A frame's colour in every plot. Most are from Okabe and Ito's palette for colour-blind readers."""
    return _PALETTE[k % len(_PALETTE)]
