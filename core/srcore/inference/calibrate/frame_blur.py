"""Each frame's own blur: nothing, a width, or a free-form kernel, as held-out samples call for."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial

import numpy as np

from srcore.estimates import KERNEL_ZOOM, Registration
from srcore.inference.calibrate import shake
from srcore.inference.calibrate.tone import DISPLAY_GAMMA, may_be_coded, recorded_misfit, with_gamma
from srcore.inference.calibrate.trials import Trials
from srcore.inference.reconstruct.moments import STRETCH_TERMS, WIDTH_TERM, Moments
from srcore.jobs import Iteration, Job, quietly
from srcore.model.camera import Model
from srcore.model.optics import SHARP_WIDTH
from srcore.parallel import gathered

STAGE = "Comparing the frames' blur"
# A term is called for if it explains this share of the held-out χ², and is this large, in pixels².
_CLEAR_GAIN, _SOME_GAIN = 0.08, 0.015
_SHAKEN_STRETCH = 0.12
_BLURRED = 0.06
_SPREAD_OF_WIDTHS = 0.2  # over the shared variance
_LEAST_SPREAD = 0.04
_SHARPEST_SHARE = 0.1  # of the frames, whose blur counts as the shared one
_MOST_COMPARED = 100  # among more frames than this, an odd blurred one hardly counts
_TONE_ROUND = 7  # of learning the kernels, after which the other tone curve is tried
_CLEARLY_BETTER = 0.97
_WIDTH_ROUNDS = 3
_WIDEST = 9.0  # pixels²
_REMARKABLE = 0.09  # pixels² beyond the median frame's, from which a frame is named as blurred


def learn_frame_blur(trials: Trials, model: Model) -> Job[Registration]:
    """If most frames are shaken, all get kernels; if widths vary, all get widths; else only odd frames get kernels."""
    kind = model.assumptions.frame_blur
    if kind == "off" or (not kind and (model.registration.is_periodic or model.registration.is_grainy)):
        return model.registration
    yield from trials.solve(model)
    frames = model.registration.some_used(_MOST_COMPARED)
    moments = dict(zip(frames, (yield from gathered(STAGE, partial(_moments, trials, model, 3), frames)), strict=True))
    usual = float(np.median([each.widening for each in moments.values()]))
    if kind == "kernel" or (not kind and _mostly_shaken(list(moments.values()))):
        return (yield from _all_kernels(trials, model))
    if kind == "width" or _widths_vary(list(moments.values()), usual, model.registration.psf_sigma**2):
        known = replace(model.registration, blur=replace(model.registration.blur, local=True))
        return (yield from learn_widths(trials, model.updated(known)))
    least = max(_BLURRED, model.registration.psf_sigma**2 / 3)
    odd = [
        k
        for k, each in moments.items()
        if each.widening - usual > least and each.held_out_gain(WIDTH_TERM) > _CLEAR_GAIN
    ]
    return (yield from _kernels(trials, model, odd, shake.AMONG_SHARP)) if odd else model.registration


def _moments(trials: Trials, model: Model, terms: int, k: int) -> Moments:
    parts = ((samples, blurred, KERNEL_ZOOM) for samples, blurred, _ in trials.samples_of(model, k))
    return Moments.of(parts, model.camera.noise, terms)


def _mostly_shaken(moments: list[Moments]) -> bool:
    """A stretch that all frames share is the lens's or the scene's."""
    stretches = np.array([each.stretch for each in moments])
    own = np.linalg.norm(stretches - np.median(stretches, 0), axis=1)
    gains = [each.held_out_gain(STRETCH_TERMS) for each in moments]
    return bool(np.quantile(own, 0.6) > _SHAKEN_STRETCH and np.quantile(gains, 0.6) > _CLEAR_GAIN)


def _widths_vary(moments: list[Moments], usual: float, shared_variance: float) -> bool:
    spread = 1.48 * np.median([abs(each.widening - usual) for each in moments])
    gain = np.median([each.held_out_gain(WIDTH_TERM) for each in moments])
    return bool(spread > max(_SPREAD_OF_WIDTHS * shared_variance, _LEAST_SPREAD) and gain > _SOME_GAIN)


def _all_kernels(trials: Trials, model: Model) -> Job[Registration]:
    """From the Gaussian that the evidence found, which becomes each frame's first kernel."""
    trials.widen(model, shake.REACH, shake.WINDOWS)
    is_open = "gamma" not in model.assumptions.fixed and may_be_coded(model)
    if is_open and model.metadata.white == 255:
        model = model.updated(with_gamma(model.registration, DISPLAY_GAMMA))
    yield from trials.solve(model, shake.BLIND[0], 4)
    known = model.registration
    if "psf_width" not in model.assumptions.fixed:
        known = replace(known, values=replace(known.values, psf_width=SHARP_WIDTH * known.zoom))
    start = shake.gaussian_kernel(max(model.registration.core_sigma**2 - known.core_sigma**2, 0))
    model = model.updated(known.with_frames({k: replace(known.frames[k], kernel=start) for k in known.used}))
    early, late = shake.BLIND[:_TONE_ROUND], shake.BLIND[_TONE_ROUND:]
    model = model.updated((yield from shake.learn_kernels(trials, model, known.used, early)))
    if is_open:
        model = model.updated((yield from _better_tone(trials, model, early[-1])))
    return (yield from _kernels(trials, model, known.used, late))


def _better_tone(trials: Trials, model: Model, strength: float) -> Job[Registration]:
    """Frames that are blurred differently agree only in the light in which they were blurred."""
    known = model.registration
    other = model.updated(with_gamma(known, DISPLAY_GAMMA if model.camera.tone.is_linear else 1.0))
    yield from trials.solve(model, strength)
    present = recorded_misfit(trials, model, trials.planes)
    other = other.updated((yield from quietly(shake.learn_kernels(trials, other, known.used, (strength,) * 2))))
    yield from trials.solve(other, strength)
    return other.registration if recorded_misfit(trials, other, trials.planes) < _CLEARLY_BETTER * present else known


def _kernels(trials: Trials, model: Model, shaken: list[int], strengths: tuple[float, ...]) -> Job[Registration]:
    if set(shaken) & set(trials.frames):
        model = model.updated((yield from shake.learn_kernels(trials, model, shaken, strengths)))
    if others := [k for k in shaken if k not in trials.frames]:
        yield from trials.solve(model, strengths[-1])
        return (yield from shake.fit_other_kernels(trials, model, others))
    return model.registration


def learn_widths(trials: Trials, model: Model) -> Job[Registration]:
    """Newton steps on each frame's variance. What the sharpest frames have too is left to γ."""
    frames = model.registration.used
    for done in range(_WIDTH_ROUNDS):
        yield from trials.solve(model)
        known = model.registration
        steps = yield from quietly(gathered(STAGE, partial(_moments, trials, model, 1), frames))
        optics = model.camera.optics
        widths = np.array(
            [
                optics.rounded_variance(known.frames[k].extra_blur) + step.widening
                for k, step in zip(frames, steps, strict=True)
            ]
        )
        shared = float(np.quantile(widths, _SHARPEST_SHARE))
        widths = (widths - shared).clip(0, _WIDEST).tolist()
        known = known.with_frames(
            {k: replace(known.frames[k], extra_blur=w) for k, w in zip(frames, widths, strict=True)}
        )
        if "psf_width" not in model.assumptions.fixed:
            width = math.sqrt(max(2 * (known.core_sigma**2 + shared), SHARP_WIDTH**2)) * known.zoom
            known = replace(known, values=replace(known.values, psf_width=width))
        model = model.updated(known)
        yield Iteration(STAGE, done + 1, _WIDTH_ROUNDS, known)
    return model.registration


def with_blurred_named(registration: Registration) -> Registration:
    """A frame that is far more blurred than most says so, although it counts in full for what it still shows."""
    own = {k: registration.own_blur(k) for k in registration.used}
    usual = float(np.median(list(own.values())))
    named = {}
    for k, variance in own.items():
        if variance - usual > max(_REMARKABLE, 3 * usual) and not registration.frames[k].reason:
            reason = f"blurred by about {math.sqrt(variance - usual):.1f} px more than the others"
            named[k] = replace(registration.frames[k], reason=reason, reason_kind="blurred")
    return registration.with_frames(named)
