"""A lens that is softer towards the corners of a large frame, from what each patch says of the blur."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from srcore.estimates import Registration
from srcore.inference.calibrate.evidence import VARIANCE, WIDTH, Block
from srcore.inference.calibrate.learning import FreeParameters, LogEvidence, unfixed
from srcore.jobs import Job
from srcore.model.camera import Model
from srcore.model.observations import Observations
from srcore.parallel import gathered

_LEAST_PIXELS = 250_000
_FEWEST_PATCHES = 8
_SIGNIFICANT = 4.0  # standard errors, from the patches' own scatter: the scene's softness varies too
_LEAST_GROWTH = 0.4  # of the variance, from the middle to the corners


def learn_corner_blur(observations: Observations, model: Model, blocks: list[Block]) -> Job[Registration]:
    """The variance grows with the square of the distance from the middle. Patches of the user's mark one subject."""
    known, whole = model.registration, observations.whole
    is_large = observations.region.area > max(_LEAST_PIXELS, whole.area / 2) and not observations.patches
    if not is_large or "corner_blur" in model.assumptions.fixed or WIDTH not in unfixed(model):
        return known
    objective = LogEvidence(observations, model, blocks, FreeParameters())
    parts = yield from gathered(
        "Comparing the corners", lambda block: objective.evidence.of(block, objective.start, None), blocks
    )
    places = np.array([block.position.mean(0) / known.zoom + known.centre for block in blocks])
    owners = np.linalg.norm(places[:, None] - [patch.centre for patch in known.patches], axis=-1).argmin(1)
    radii, variances = [], []
    for n in np.unique(owners):
        own = [part for part, owner in zip(parts, owners, strict=True) if owner == n]
        gradient = sum(part.gradient[[VARIANCE, WIDTH]] for part in own)
        curvature = sum(part.curvature[np.ix_([VARIANCE, WIDTH], [VARIANCE, WIDTH])] for part in own)
        change = float(np.clip(np.linalg.solve(curvature + np.eye(2), gradient)[1], -0.7, 0.7))
        radii.append((math.dist(known.patches[n].centre, whole.centre) / math.hypot(*whole.centre)) ** 2)
        variances.append(known.core_sigma**2 * math.exp(2 * change) + known.blur.corners * radii[-1])
    if len(radii) < _FEWEST_PATCHES or np.ptp(radii) < 0.25:
        return known
    (growth, middle), covariance = np.polyfit(radii, variances, 1, cov=True)
    if middle <= 0 or growth < max(_SIGNIFICANT * math.sqrt(covariance[0, 0]), _LEAST_GROWTH * middle):
        return known
    values = replace(known.values, psf_width=math.sqrt(2 * middle) * known.zoom)
    return replace(known, values=values, blur=replace(known.blur, corners=float(growth)))
