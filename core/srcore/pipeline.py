"""The method, stage by stage. Each function is a job: see `srcore.jobs`."""

from __future__ import annotations

from dataclasses import replace

from srcore.burst import Burst
from srcore.errors import SettingsError
from srcore.estimates import Registration
from srcore.geometry import Array, Box
from srcore.inference.calibrate import blocks
from srcore.inference.calibrate.evidence import LENGTH, VARIANCE, WIDTH
from srcore.inference.calibrate.learning import Freedom, learn, learn_psf_shape, unfixed, without_codec_blur
from srcore.inference.calibrate.residuals import learn_noise_mixture
from srcore.inference.diagnostics.verdict import assess
from srcore.inference.reconstruct.tiling import assemble, tile_picture
from srcore.inference.register import defects, flow
from srcore.inference.register.alignment import align, require_two
from srcore.inference.register.blemishes import find_blemishes
from srcore.inference.register.patches import place_patches
from srcore.inference.register.refinement import Refiner, refine
from srcore.inference.register.survey import resumed, survey, without_unreadable
from srcore.jobs import Iteration, Job, Progress
from srcore.model.footage import Footage
from srcore.parallel import in_background
from srcore.results import Result
from srcore.settings import Settings


def super_resolve(
    burst: Burst, settings: Settings, *, registration: Registration | None = None, uncertainty: bool = False
) -> Job[Result]:
    """Everything: register unless that is done, reconstruct, and say what was gained."""
    registration = registration or (yield from register(burst, settings))
    result = yield from reconstruct(burst, settings, registration, uncertainty=uncertainty)
    return replace(result, verdict=(yield from assess(burst, result)))


def register(burst: Burst, settings: Settings, start: Registration | None = None) -> Job[Registration]:
    """Motion, blur, noise and prior. `start` is an earlier answer for the same frames and region."""
    if settings.prior == "gp" and settings.psf_width is settings.prior_length is None and not settings.paper_recipe:
        return (yield from _single_kernel(burst, settings, start))
    footage = resumed(burst, settings, start) if start else (yield from survey(burst, settings))
    if settings.method == "bicubic":
        return footage.registration.reference_alone()
    if settings.paper_recipe:
        return (yield from _paper_recipe(footage, from_scratch=not start))
    stages = (
        (align, not start),
        (defects.find_hot_pixels, not start),
        (place_patches, True),
        (_evidence_on_patches, True),
        (_refine_on_the_region, settings.refine),
        (find_blemishes, settings.refine and not start),
        (_blur_and_noise, True),
        (learn_noise_mixture, settings.noise_model == "mixture"),
        (_joint_map, settings.method == "map"),
    )
    for stage, wanted in stages:
        if wanted:
            footage = footage.knowing((yield from stage(footage)))
    return footage.registration


def _evidence_on_patches(footage: Footage) -> Job[Registration]:
    """Motion, blur, noise and prior together. If refinement follows, this only has to get near."""
    yield Iteration("Aligning", 1, 1, footage.registration)
    turns, alone = footage.registration.motion_model != "shift", not footage.settings.refine
    found = yield from blocks.trusted_blocks(footage, None if alone else 6, every_frame=alone, against_picture=False)
    freedom = Freedom(unfixed(footage), shifts=True, turns=turns, drift=1 if alone else 0.015)
    return (yield from learn(footage, found, freedom, "Evidence", 20 if alone else 3))


def _refine_on_the_region(footage: Footage) -> Job[Registration]:
    """Global motion, and then local motion if held-out samples say that it helps."""
    refiner = yield from in_background("Choosing where to refine", lambda: Refiner(footage))
    refined = footage.knowing(require_two(footage, (yield from refine(footage, refiner))))
    if (yield from flow.is_wanted(refined, refiner)):
        return (yield from flow.follow_locally(refined))
    return refined.registration


def _blur_and_noise(footage: Footage) -> Job[Registration]:
    """Outliers and errors of motion bias the blur, so it is measured again on the samples that fit."""
    found = yield from blocks.trusted_blocks(footage, None, every_frame=False, against_picture=True)
    footage = footage.knowing((yield from learn(footage, found, Freedom(unfixed(footage)), "Blur and noise", 6)))
    return without_codec_blur(footage.knowing((yield from learn_psf_shape(footage, found))))


def _joint_map(footage: Footage) -> Job[Registration]:
    """The baseline that over-fits: motion and blur maximised together with the picture."""
    found = yield from blocks.trusted_blocks(footage, 4, every_frame=True, against_picture=False)
    shared, turns = [WIDTH] * (footage.settings.psf_width is None), footage.registration.motion_model != "shift"
    return (yield from learn(footage, found, Freedom(shared, shifts=True, turns=turns, joint=True), "Joint MAP", 20))


def _single_kernel(burst: Burst, settings: Settings, start: Registration | None) -> Job[Registration]:
    """One kernel cannot tell the camera's blur from the scene's. The multi-scale prior can, so it goes first."""
    known = yield from register(burst, replace(settings, prior="multiscale", prior_variance=None), start)
    footage = Footage(burst, settings, known.at(settings))
    if not settings.removes_blur:
        return footage.registration
    found = yield from blocks.trusted_blocks(footage, None, every_frame=False, against_picture=False)
    freedom = Freedom([LENGTH, VARIANCE] if settings.prior_variance is None else [LENGTH])
    return (yield from learn(footage, found, freedom, "Prior", 8))


def _paper_recipe(footage: Footage, from_scratch: bool) -> Job[Registration]:
    """Tipping & Bishop's own: from no motion and γ = zoom, free the shifts, the rotations, then the rest."""
    settings = footage.settings
    if from_scratch:
        registration = require_two(footage, (yield from without_unreadable(footage)))
        values = replace(registration.values, psf_width=settings.zoom).overridden(settings)
        footage = footage.knowing(replace(registration, values=values, motion_model="rigid"))
    footage = footage.knowing((yield from place_patches(footage)))
    for stage, freedom in (
        ("Shifts", Freedom(shifts=True)),
        ("Rotations", Freedom(shifts=True, turns=True)),
        ("PSF width", Freedom(unfixed(footage), shifts=True, turns=True)),
    ):
        found, freedom = blocks.paper_blocks(footage), replace(freedom, joint=settings.method == "map")
        footage = footage.knowing((yield from learn(footage, found, freedom, stage, 20)))
    return footage.registration


def reconstruct(
    burst: Burst, settings: Settings, registration: Registration, *, first: Box | None = None, uncertainty: bool = False
) -> Job[Result]:
    """The picture, and its error bars if asked. Tiles near `first`, a box of the output, come first."""
    check_uncertainty(settings, uncertainty)
    footage, grid = Footage(burst, settings, registration.at(settings)), settings.grid(burst.shape)
    yield Progress("Reconstructing", 0, 1)
    image, errors = yield from assemble(footage, grid, first, uncertainty)
    used = footage.registration
    if not settings.removes_blur:
        used = replace(used, values=replace(used.values, psf_width=0.0))
    return Result(image, grid, settings, used, errors)


def with_uncertainty(burst: Burst, result: Result) -> Job[Result]:
    """A result that was made without error bars, with them."""
    again = yield from reconstruct(burst, result.settings, result.registration, uncertainty=True)
    return replace(result, uncertainty=again.uncertainty)


def first_look(burst: Burst, settings: Settings) -> Job[Registration]:
    """The reference and the patches that a run would start from."""
    return (yield from place_patches((yield from survey(burst, settings))))


def check_uncertainty(settings: Settings, wanted: bool) -> None:
    if wanted and not settings.removes_blur:
        raise SettingsError(f"the {settings.method} method has no posterior, so it gives no error map")


def preview(burst: Burst, settings: Settings, registration: Registration, box: Box) -> Job[Array]:
    """A quick, rough solve of one small box of the output."""
    footage, grid = Footage(burst, settings, registration.at(settings)), settings.grid(burst.shape)
    return (yield from tile_picture(footage, grid, box))


def warm_up() -> Job[None]:
    """Run everything once on a tiny burst, so that the kernels are compiled before they are needed."""
    import cv2
    import numpy as np

    from srcore.simulate import Camera, simulate

    scene = cv2.GaussianBlur(np.random.default_rng(0).random((48, 48), np.float32), (0, 0), 1.5)
    burst = simulate(scene, Camera(frames=3, zoom=2, rotation=0)).burst
    yield from super_resolve(burst, Settings(zoom=2, flow="on"), uncertainty=True)
