"""The method, stage by stage. Each function is a job: see `srcore.jobs`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from srcore.burst import Burst
from srcore.errors import SettingsError
from srcore.estimates import Registration
from srcore.geometry import Array, Box
from srcore.inference.calibrate import blocks
from srcore.inference.calibrate.camera import motion_and_camera
from srcore.inference.calibrate.corners import learn_corner_blur
from srcore.inference.calibrate.enlargement import learn_enlargement
from srcore.inference.calibrate.evidence import LENGTH, VARIANCE, WIDTH
from srcore.inference.calibrate.learning import (
    EXACT,
    NEAR,
    FreeParameters,
    learn,
    learn_psf_shape,
    unfixed,
)
from srcore.inference.calibrate.paper import from_no_motion, paper_recipe
from srcore.inference.calibrate.residuals import learn_noise_mixture
from srcore.inference.calibrate.simpler import simpler_if_better
from srcore.inference.calibrate.width import camera_width, no_sharper_than_pixels
from srcore.inference.diagnostics.verdict import assess, with_bars_checked
from srcore.inference.reconstruct.tiling import Estimate, assemble, box_picture
from srcore.inference.register import defects, flow
from srcore.inference.register.alignment import align
from srcore.inference.register.odd_rows import find_odd_rows
from srcore.inference.register.overlay import find_overlay, find_still_edges
from srcore.inference.register.patches import place_patches
from srcore.inference.register.pattern import find_pattern
from srcore.inference.register.refinement import stands_still
from srcore.inference.register.survey import resumed, survey
from srcore.inference.register.texture import find_periodic
from srcore.interpret import observations_of, problem_of
from srcore.jobs import Iteration, Job, Progress
from srcore.model.camera import Model
from srcore.model.observations import Observations
from srcore.results import Result
from srcore.settings import Settings

Stage = Callable[[Observations, Model], Job[Registration]]

_FIRST_PATCHES = 6
_ALIGNMENT_ERROR = 0.015  # input pixels: how far the patches may move what the whole region has aligned


def super_resolve(
    burst: Burst, settings: Settings, *, registration: Registration | None = None, uncertainty: bool = False
) -> Job[Result]:
    """Everything: register unless that is done, reconstruct, and say what was gained."""
    registration = registration or (yield from register(burst, settings))
    result = yield from reconstruct(burst, settings, registration, uncertainty=uncertainty)
    return replace(result, verdict=(yield from assess(burst, result)))


def register(burst: Burst, settings: Settings, start: Registration | None = None) -> Job[Registration]:
    """Motion, blur, noise and prior. `start` is an earlier answer for the same frames and region."""
    settings.check_consistent()
    if settings.prior == "gp" and settings.psf_width is settings.prior_length is None and not settings.paper_recipe:
        return (yield from _single_kernel(burst, settings, start))
    observations = observations_of(burst, settings)
    model = resumed(burst, settings, start) if start else (yield from survey(observations, settings))
    if settings.method == "bicubic":
        return model.registration.reference_alone()
    for stage, wanted in _stages(settings, fresh=not start):
        if wanted:
            model = model.updated((yield from stage(observations, model)))
    return model.registration


def _stages(settings: Settings, fresh: bool) -> list[tuple[Stage, bool]]:
    """In order, each with whether these settings call for it."""
    paper = settings.paper_recipe
    joint = settings.method == "map"
    return [
        (from_no_motion, paper and fresh),
        (partial(paper_recipe, joint=joint), paper),
        (learn_enlargement, not paper),
        (find_pattern, fresh and not paper),
        (defects.find_saturation, fresh and not paper),
        (defects.find_spikes, fresh and not paper),
        (find_still_edges, fresh and not paper),
        (find_periodic, fresh and not paper),
        (find_odd_rows, fresh and not paper),
        (align, fresh and not paper),
        (defects.find_hot_pixels, fresh and not paper),
        (find_overlay, fresh and not paper),
        (place_patches, not paper),
        (partial(_evidence_on_patches, alone=not settings.refine), not paper),
        (motion_and_camera, settings.refine),
        (flow.follow_locally, settings.flow == "on" and not settings.refine),
        (_blur_and_noise, not paper),
        (simpler_if_better, settings.refine and not paper),
        (learn_noise_mixture, settings.noise_model == "mixture"),
        (_joint_map, joint and not paper),
    ]


def _evidence_on_patches(observations: Observations, model: Model, alone: bool) -> Job[Registration]:
    """Motion, blur, noise and prior together. Unless this works `alone`, it only has to get near."""
    yield Iteration("Aligning", 1, 1, model.registration)
    turns = model.registration.motion_model != "shift"
    found = yield from blocks.trusted_blocks(
        observations, model, None if alone else _FIRST_PATCHES, every_frame=alone, against_picture=False
    )
    moves = alone or not stands_still(model.registration, observations.region)
    free = FreeParameters(unfixed(model), shifts=moves, turns=moves and turns, drift=1 if alone else _ALIGNMENT_ERROR)
    steps, enough = (20, EXACT) if alone else (3, NEAR)
    return (yield from learn(observations, model, found, free, "Evidence", steps, enough))


def _blur_and_noise(observations: Observations, model: Model) -> Job[Registration]:
    """Outliers and errors of motion bias the blur, so it is measured again on the samples that fit."""
    if model.registration.is_shaken:  # The evidence takes every blur for a Gaussian.
        return model.registration
    found = yield from blocks.trusted_blocks(observations, model, None, every_frame=False, against_picture=True)
    free = FreeParameters(unfixed(model))
    model = model.updated((yield from learn(observations, model, found, free, "Blur and noise", 6)))
    as_gaussian = model.registration.log_evidence or 0
    model = model.updated((yield from learn_psf_shape(observations, model, found)))
    known = yield from learn_corner_blur(observations, model, found)
    if WIDTH in free.shared:
        known = camera_width(known, observations.region.area, (known.log_evidence or 0) - as_gaussian)
        known = no_sharper_than_pixels(observations, model.updated(known))
        yield Iteration("Blur and noise", 1, 1, known)
    return known


def _joint_map(observations: Observations, model: Model) -> Job[Registration]:
    """The baseline that over-fits: motion and blur maximised together with the picture."""
    found = yield from blocks.trusted_blocks(observations, model, 4, every_frame=True, against_picture=False)
    shared = [] if "psf_width" in model.assumptions.fixed else [WIDTH]
    free = FreeParameters(shared, shifts=True, turns=model.registration.motion_model != "shift", joint=True)
    return (yield from learn(observations, model, found, free, "Joint MAP", 20, EXACT))


def _single_kernel(burst: Burst, settings: Settings, start: Registration | None) -> Job[Registration]:
    """One kernel cannot tell the camera's blur from the scene's. The multi-scale prior can, so it goes first."""
    known = yield from register(burst, replace(settings, prior="multiscale", prior_variance=None), start)
    observations, model = problem_of(burst, settings, known)
    if not settings.removes_blur:
        return model.registration
    found = yield from blocks.trusted_blocks(observations, model, None, every_frame=False, against_picture=False)
    free = FreeParameters([LENGTH, VARIANCE] if settings.prior_variance is None else [LENGTH])
    return (yield from learn(observations, model, found, free, "Prior", 8))


def reconstruct(
    burst: Burst, settings: Settings, registration: Registration, *, first: Box | None = None, uncertainty: bool = False
) -> Job[Result]:
    """The picture, and its error bars if asked. Tiles near `first`, a box of the output, come first."""
    check_uncertainty(settings, uncertainty)
    observations, model = problem_of(burst, settings, registration)
    grid = settings.grid(burst.shape)
    yield Progress("Reconstructing", 0, 1)
    whole = yield from assemble(observations, model, grid, _estimate(settings, settings.loss), first, uncertainty)
    used = model.registration
    if not settings.removes_blur:
        used = replace(used, values=replace(used.values, psf_width=0.0))
    return Result(whole.image, grid, settings, used, whole.uncertainty, fallback=whole.fallback)


def _estimate(settings: Settings, of_posterior: Estimate) -> Estimate:
    return settings.method if settings.method == "bicubic" or settings.method == "shift-add" else of_posterior


def with_uncertainty(burst: Burst, result: Result) -> Job[Result]:
    """A result that was made without error bars, with them."""
    again = yield from reconstruct(burst, result.settings, result.registration, uncertainty=True)
    verdict = result.verdict and (yield from with_bars_checked(burst, result, result.verdict))
    return replace(result, uncertainty=again.uncertainty, verdict=verdict)


def first_look(burst: Burst, settings: Settings) -> Job[Registration]:
    """The reference and the patches that a run would start from."""
    observations = observations_of(burst, settings)
    return (yield from place_patches(observations, (yield from survey(observations, settings)), settings.paper_recipe))


def check_uncertainty(settings: Settings, wanted: bool) -> None:
    """Refuse error bars for a method that has none."""
    if wanted and not settings.removes_blur:
        raise SettingsError(f"the {settings.method} method has no posterior, so it gives no error map")


def preview(burst: Burst, settings: Settings, registration: Registration, box: Box) -> Job[Array]:
    """A quick, rough solve of one small box of the output."""
    observations, model = problem_of(burst, settings, registration)
    return (
        yield from box_picture(observations, model, settings.grid(burst.shape), box, _estimate(settings, "preview"))
    )


def warm_up() -> Job[None]:
    """Run everything once on a tiny burst, so that the kernels are compiled before they are needed."""
    import cv2
    import numpy as np

    from srcore.simulate import Camera, simulate

    scene = cv2.GaussianBlur(np.random.default_rng(0).random((48, 48), np.float32), (0, 0), 1.5)
    burst = simulate(scene, Camera(frames=3, zoom=2, rotation=0)).burst
    yield from super_resolve(burst, Settings(zoom=2, flow="on", gamma=2.2), uncertainty=True)
