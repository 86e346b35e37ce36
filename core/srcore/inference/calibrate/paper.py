"""Tipping & Bishop's own recipe: from no motion and γ = zoom, free the shifts, the rotations, then the rest."""

from __future__ import annotations

import math
from contextlib import closing
from dataclasses import replace

import numpy as np

from srcore.burst import Burst
from srcore.estimates import FrameEstimate, Registration
from srcore.geometry import translation
from srcore.inference.calibrate.blocks import paper_blocks
from srcore.inference.calibrate.evidence import LENGTH, VARIANCE
from srcore.inference.calibrate.learning import EXACT, FreeParameters, learn, unfixed
from srcore.inference.register.alignment import require_two
from srcore.inference.register.patches import place_patches, weakest_contrast
from srcore.inference.register.survey import without_unreadable
from srcore.inference.register.texture import noise_of
from srcore.interpret import problem_of
from srcore.jobs import Job, Progress, quietly
from srcore.model.camera import Model
from srcore.model.observations import Observations
from srcore.model.optics import USUAL_WIDTH
from srcore.model.priors import ProcessFamily
from srcore.model.sampling import plain_brightness
from srcore.parallel import in_background
from srcore.settings import PRESETS, Settings

_STEPS = 20  # of each stage
_ON_THE_WAY = 1.0  # nats from the top at which a stage may end, if the next frees its parameters too
_GIVEN = ("prior_variance", "prior_length", "noise")  # start at the paper's values, even if they are to be learned
_TOLERANCE = 2  # the factor by which frames may differ from what the fixed values expect


def from_no_motion(observations: Observations, model: Model) -> Job[Registration]:
    """The paper's starting point. A frame that the user has nudged starts there."""
    known = require_two(observations, (yield from without_unreadable(observations, model)))
    movable = set(known.used) - {known.reference}
    nudged = {n.frame: FrameEstimate(translation(n.dx, n.dy)) for n in observations.nudges if n.frame in movable}
    values = known.values if "psf_width" in model.assumptions.fixed else replace(known.values, psf_width=known.zoom)
    return replace(known.with_frames(nudged), values=values, motion_model=model.assumptions.motion or "rigid")


def paper_recipe(observations: Observations, model: Model, joint: bool) -> Job[Registration]:
    """With `joint`, the picture is maximised instead of summed out."""
    model = model.updated((yield from place_patches(observations, model, central=True)))
    turns = model.registration.motion_model != "shift"
    fixed = model.assumptions.fixed
    model = _with_values(model, **{name: PRESETS["paper"][name] for name in _GIVEN if name not in fixed})

    def stage(model: Model, name: str, free: FreeParameters, enough: float = EXACT) -> Job[Model]:
        found = paper_blocks(observations, model)
        return model.updated((yield from _on_the_pool(learn(observations, model, found, free, name, _STEPS, enough))))

    model = yield from stage(model, "Shifts", FreeParameters(shifts=True, joint=joint), _ON_THE_WAY)
    moving = FreeParameters(shifts=True, turns=turns, joint=joint)
    model = yield from stage(model, "Rotations", moving, _ON_THE_WAY)
    if joint or not model.assumptions.prior.single_kernel or fixed & {"prior_length", "psf_width"}:
        return (yield from stage(model, "PSF width", replace(moving, shared=unfixed(model)))).registration
    # One kernel cannot tell the camera's blur from the scene's. The multi-scale prior can, so it finds γ first.
    family = ProcessFamily()
    multiscale = replace(model, assumptions=replace(model.assumptions, prior=family))
    shared = sorted({VARIANCE, *unfixed(model)})
    found = yield from stage(
        _with_values(multiscale, prior_length=family.usual_length), "PSF width", replace(moving, shared=shared)
    )
    model = _with_values(model.updated(found.registration), prior_variance=model.registration.values.prior_variance)
    free = FreeParameters([LENGTH] if "prior_variance" in fixed else [LENGTH, VARIANCE])
    return (yield from stage(model, "Prior", free)).registration


def _on_the_pool(job: Job[Registration]) -> Job[Registration]:
    """One step takes several evaluations of a large block. Only on the pool can it be abandoned between them."""

    def step() -> Progress | Registration:
        try:
            return next(job)
        except StopIteration as end:
            return end.value

    with closing(job):
        while isinstance(outcome := (yield from quietly(in_background("", step))), Progress):
            yield outcome
    return outcome


def _with_values(model: Model, **values: float) -> Model:
    return model.updated(replace(model.registration, values=replace(model.registration.values, **values)))


def paper_misfits(burst: Burst, settings: Settings, registration: Registration) -> list[str]:
    """In plain words, how the frames differ from what a fixed A, r and noise expect. Empty if they suit."""
    if not settings.removes_blur:  # The baselines use none of them.
        return []
    observations, model = problem_of(burst, settings, registration)
    known = model.registration
    values = known.values
    plane = plain_brightness(observations, model.camera, known.reference, observations.region)
    misfits = []
    if settings.prior_variance and settings.prior_length and model.assumptions.prior.single_kernel:
        blurred = values.prior_variance / (1 + 2 * (USUAL_WIDTH * known.zoom / values.prior_length) ** 2)
        ratio = math.sqrt(np.mean(plane**2, dtype=float) / (blurred + values.noise**2))
        if ratio > _TOLERANCE:
            misfits.append(f"they have {ratio:.1f} times the contrast that A and r expect, which weaves a mesh")
        contrasts = [
            weakest_contrast(plain_brightness(observations, model.camera, known.reference, patch))[
                patch.height // 2, patch.width // 2
            ]
            for patch in known.patches
        ]
        if max(contrasts) < 1 / _TOLERANCE:
            misfits.append("the patch has too little contrast to fix the motion")
    if settings.noise and (noise := noise_of(plane)) > _TOLERANCE * settings.noise:
        misfits.append(f"their noise is about {noise:.2f}, not {settings.noise:g}")
    return misfits
