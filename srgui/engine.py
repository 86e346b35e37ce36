"""The window's one door to the engine. Importing that takes half a second, so a worker does it, on first use."""

from __future__ import annotations

import threading
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from srcore.jobs import Job

T = TypeVar("T")

_IMPORTING = threading.Lock()


class Engine:
    """Every function that needs the compiled kernels. Make one on a worker, never on the GUI thread."""

    def __init__(self) -> None:
        with _IMPORTING:  # No two threads may import parts of the engine at once.
            from srcore import batch, lab, pipeline
            from srcore.inference.calibrate import paper
            from srcore.inference.diagnostics import (
                disagreement,
                explore,
                inspection,
                measure,
                portrait,
                readings,
                story,
                yardstick,
            )
            from srcore.inference.register import patches

        self.warm_up = pipeline.warm_up
        self.first_look = pipeline.first_look
        self.register = partial(story.narrated, register=pipeline.register)
        self.final_heights = story.final_heights
        self.super_resolve = pipeline.super_resolve
        self.preview = pipeline.preview
        self.reconstruct = pipeline.reconstruct
        self.with_uncertainty = pipeline.with_uncertainty
        self.assess = pipeline.assess
        self.is_flat = patches.is_flat
        self.aligned_frame = inspection.aligned_frame
        self.fit_of_frame = inspection.fit_of_frame
        self.evidence_curve = explore.evidence_curve
        self.sweep = explore.sweep
        self.common_evidence = yardstick.common_evidence
        self.patch_estimates = disagreement.patch_estimates
        self.residual_motion = disagreement.residual_motion
        self.paper_misfits = paper.paper_misfits
        self.read_mark = readings.read_mark
        self.read_marks = readings.read_marks
        self.plausible_pictures = measure.plausible_pictures
        self.camera_portrait = portrait.camera_portrait
        self.run_batch = batch.run_batch
        self.run_experiment = lab.run_experiment


def engine_job(start: Callable[[Engine], Job[T]]) -> Job[T]:
    """A job that imports the engine at its first step, on whichever thread runs it."""
    return (yield from start(Engine()))
