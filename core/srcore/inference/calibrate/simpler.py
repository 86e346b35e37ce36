"""The net under the camera: one that predicts unseen frames worse than bicubic does gives way to a simpler one."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from scipy.special import ndtri

from srcore.estimates import Blur, Registration
from srcore.inference.calibrate.held_out import (
    NO_PREDICTION,
    TOO_FEW_INSIDE,
    Prediction,
    places_to_test,
    predict_held_out,
)
from srcore.jobs import Job
from srcore.model.camera import Model
from srcore.model.observations import Observations
from srcore.model.optics import SHARP_WIDTH
from srcore.parallel import gathered, in_background

STAGE = "Testing the camera"
_PLACES = 2
_CLEARLY = 0.3  # dB
_BLUR = frozenset(("psf_width", "psf_file", "defocus", "smear", "shutter", "corner_blur", "frame_blur"))


def simpler_if_better(observations: Observations, model: Model) -> Job[Registration]:
    """Each step sets one more part aside, down to an aligned mean that removes only the pixel's own blur."""
    best = replace(model.registration, set_aside="")
    boxes = yield from in_background(STAGE, lambda: places_to_test(observations, model, _PLACES))

    def tested(known: Registration) -> Job[Prediction]:
        found = yield from gathered(STAGE, partial(predict_held_out, observations, model.updated(known)), boxes)
        return sum(found, NO_PREDICTION)

    prediction = yield from tested(best)
    best_gain = prediction.gain_db
    best = _with_misfit(model, best, prediction)
    for simpler in _simpler(model.updated(best)):
        if best_gain > -_CLEARLY:
            break
        if (own := (yield from tested(simpler)).gain_db) > best_gain + _CLEARLY:
            best, best_gain = simpler, own
    return best


def _with_misfit(model: Model, known: Registration, prediction: Prediction) -> Registration:
    """If distant frames differ by more than the noise, the bars must widen. A codec then shared more than it seemed."""
    sensor = replace(known.sensor, excess=1.0)
    if 0 < prediction.inside < TOO_FEW_INSIDE * prediction.count:
        excess = float(1.96 / ndtri((1 + prediction.inside / prediction.count) / 2)) ** 2
        sensor = replace(sensor, excess=excess)
        if sensor.correlation and "shared_noise" not in model.assumptions.fixed:
            others = len(known.used) - 1
            copies = (1 + sensor.correlation * others) * excess**2
            sensor = replace(sensor, correlation=min((copies - 1) / others, 1.0))
    return replace(known, sensor=sensor)


def _simpler(model: Model) -> Iterator[Registration]:
    known = model.registration
    fixed = model.assumptions.fixed
    parts = []
    if known.processing.gamma != 1 and "gamma" not in fixed:
        parts.append("tone curve")
        known = replace(known, processing=replace(known.processing, gamma=1.0))
        yield replace(known, set_aside=", ".join(parts))
    if not fixed & _BLUR:
        parts.append("blur")
        width = min(known.values.psf_width, SHARP_WIDTH * known.zoom * known.processing.enlargement)
        yield replace(
            known,
            frames=tuple(replace(frame, kernel=None, extra_blur=0.0) for frame in known.frames),
            blur=Blur(),
            values=replace(known.values, psf_width=width),
            errors=replace(known.errors, psf_width=math.hypot(known.errors.psf_width, width / 2)),
            set_aside=", ".join(parts),
        )
