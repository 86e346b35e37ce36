"""The log evidence as a function of one hyperparameter: the maximum-likelihood choice, made visible."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from srcore.burst import Burst
from srcore.diagnoses import Crop
from srcore.estimates import Registration
from srcore.geometry import Box
from srcore.inference.calibrate import blocks
from srcore.inference.calibrate.learning import INDEX_OF, FreeParameters, LogEvidence
from srcore.inference.diagnostics.yardstick import Yardstick
from srcore.inference.reconstruct.tiling import box_picture
from srcore.interpret import problem_of
from srcore.jobs import Job, Progress, quietly
from srcore.results import EvidenceCurve
from srcore.settings import RANGES, Hyperparameter, Settings

_SPAN = {"prior_variance": 30.0, "prior_length": 3.0, "noise": 3.0, "psf_width": 2.5}


def evidence_curve(
    burst: Burst, settings: Settings, registration: Registration, name: Hyperparameter, points: int = 15
) -> Job[EvidenceCurve]:
    """Around the present value, which is the middle point. Motion and the other values are held."""
    observations, model = problem_of(burst, settings, registration)
    if settings.paper_recipe:
        found = blocks.paper_blocks(observations, model)
    else:
        found = yield from blocks.trusted_blocks(observations, model, None, every_frame=False, against_picture=True)
    evidence = LogEvidence(observations, model, found, FreeParameters())
    index = INDEX_OF[name]
    middle = max(math.exp(evidence.start[index]), 0.05 * (name == "psf_width"))
    values = (middle * _SPAN[name] ** np.linspace(-1, 1, points)).clip(*RANGES[name])
    heights: list[float] = []
    for value in values:
        yield Progress("Tracing the evidence", len(heights), points)
        point = evidence.start.copy()
        point[index] = math.log(value)
        heights.append(evidence(point).value)
    return EvidenceCurve(values, np.array(heights))


def sweep(
    burst: Burst,
    settings: Settings,
    registration: Registration,
    name: Hyperparameter,
    values: Sequence[float],
    box: Box,
) -> Job[list[Crop]]:
    """A small box of the output under each value. Motion and the other values are held."""
    yardstick = yield from Yardstick.of(burst, settings, registration)
    crops: list[Crop] = []
    for value in values:
        yield Progress("Sweeping", len(crops), len(values))
        change: dict[str, Any] = {name: value}
        tried = replace(settings, **change)
        observations, model = problem_of(burst, tried, registration)
        picture = yield from quietly(box_picture(observations, model, tried.grid(burst.shape), box, "mode"))
        crops.append(Crop(value, picture, yardstick.height(tried, registration)))
    return crops
