"""Learning the camera part by part, on a few windows. A part that the data do not call for stays neutral."""

from __future__ import annotations

from dataclasses import replace

from srcore.estimates import Registration
from srcore.inference.calibrate import grain
from srcore.inference.calibrate.frame_blur import learn_frame_blur, learn_widths, with_blurred_named
from srcore.inference.calibrate.processing import learn_mosaic, learn_sharpening
from srcore.inference.calibrate.shared_blur import learn_shared_blur
from srcore.inference.calibrate.tone import learn_tone
from srcore.inference.calibrate.trials import Trials
from srcore.inference.register import flow
from srcore.inference.register.alignment import require_two
from srcore.inference.register.odd_rows import refine_odd_rows
from srcore.inference.register.refinement import Refiner, refine
from srcore.jobs import Iteration, Job
from srcore.model.camera import Model
from srcore.model.observations import Observations
from srcore.parallel import in_background

STAGE = "Learning the camera"
_SETTLING_ROUNDS = 2


def motion_and_camera(observations: Observations, model: Model) -> Job[Registration]:
    """Global motion, then what was done to each frame, then local motion, then what all frames share."""
    refiner = yield from in_background("Choosing where to refine", lambda: Refiner(observations, model))
    model = model.updated(require_two(observations, (yield from refine(observations, model, refiner))))
    model = model.updated((yield from refine_odd_rows(observations, model, refiner)))
    spectrum = yield from in_background(STAGE, lambda: grain.NoiseSpectrum.of(grain.comparisons(refiner.planes)))
    redness = spectrum.redness if spectrum else 1.0
    model = model.updated((yield from learn_mosaic(observations, model)))
    model = model.updated((yield from learn_sharpening(observations, model, spectrum)))
    trials = Trials(observations, model, refiner.parts)
    model = model.updated((yield from learn_frame_blur(trials, model)))
    if model.registration.is_shaken:
        model = model.updated((yield from grain.noise_from_residuals(trials, model)))
        refiner = yield from in_background(STAGE, lambda: Refiner(observations, model))
        model = model.updated((yield from refine(observations, model, refiner, _SETTLING_ROUNDS)))
    wanted = model.assumptions.flow
    if wanted or (wanted is None and (yield from flow.is_wanted(refiner, redness))):
        model = model.updated((yield from flow.follow_locally(observations, model)))
        if model.registration.blur.local:
            model = model.updated((yield from learn_widths(trials, model)))
    elif not model.registration.is_shaken:  # Else the residuals were those of the motion or the blur.
        sensor = replace(model.registration.sensor, redness=max(redness, 1.0))
        model = model.updated(replace(model.registration, sensor=sensor))
    yield Iteration(STAGE, 1, 2, model.registration)
    model = model.updated((yield from _shared_parts(observations, model, trials, redness)))
    yield Iteration(STAGE, 2, 2, model.registration)
    return with_blurred_named(model.registration)


def _shared_parts(observations: Observations, model: Model, trials: Trials, redness: float) -> Job[Registration]:
    model = model.updated((yield from learn_shared_blur(observations, model)))
    if not model.registration.is_shaken:
        model = model.updated((yield from learn_tone(trials, model)))
    if model.registration.shared_blur and not model.camera.tone.is_linear:  # Its zeros are deeper in light.
        model = model.updated((yield from learn_shared_blur(observations, model)))
    return (yield from grain.learn_shared_noise(trials, model, redness))
