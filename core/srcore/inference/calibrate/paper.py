"""Tipping & Bishop's own recipe: from no motion and γ = zoom, free the shifts, the rotations, then the rest."""

from __future__ import annotations

from dataclasses import replace

from srcore.estimates import FrameEstimate, Registration
from srcore.geometry import translation
from srcore.inference.calibrate.blocks import paper_blocks
from srcore.inference.calibrate.learning import EXACT, FreeParameters, learn, unfixed
from srcore.inference.register.alignment import require_two
from srcore.inference.register.patches import place_patches
from srcore.inference.register.survey import without_unreadable
from srcore.jobs import Job
from srcore.model.camera import Model
from srcore.model.observations import Observations

_STEPS = 20  # of each stage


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
    for stage, free in (
        ("Shifts", FreeParameters(shifts=True, joint=joint)),
        ("Rotations", FreeParameters(shifts=True, turns=turns, joint=joint)),
        ("PSF width", FreeParameters(unfixed(model), shifts=True, turns=turns, joint=joint)),
    ):
        found = paper_blocks(observations, model)
        model = model.updated((yield from learn(observations, model, found, free, stage, _STEPS, EXACT)))
    return model.registration
