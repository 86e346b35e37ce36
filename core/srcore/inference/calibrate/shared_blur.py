"""Defocus and smear, from the zeros that they put in the frames' power spectrum.

Each candidate is scored by the Whittle likelihood: a power law, times the blur, summed over its
aliases, plus noise. A smooth factor is fitted with each, so that neither a Gaussian blur nor the
scene's own slope and grain can pass for a disc or a line.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import fft, special

from srcore.estimates import Registration
from srcore.geometry import Array, Box, project
from srcore.inference.register.patches import informative_boxes
from srcore.jobs import Job
from srcore.model.camera import Model
from srcore.model.observations import Observations
from srcore.model.optics import SHARP_WIDTH, USUAL_WIDTH
from srcore.model.sampling import plain_brightness
from srcore.parallel import in_background

STAGE = "Looking for defocus and smear"
_SOFT = 0.47  # pixels of Gaussian blur, under which there is no room for a disc or a line
_EXPONENT = 2.5  # of a natural scene's spectrum
_SIDES = (48, 96)  # of a window, in pixels
_SIDE_OVER_BLUR = 45
_WINDOWS, _FRAMES = 6, 8
_TAPER_LOSS = 2.0  # neighbouring frequencies of a tapered window are not independent
_LARGEST_RATIO = 8.0  # of the periodogram over the model, beyond which a peak is the scene's own
_LEAST_RADIUS, _LEAST_LENGTH = 1.2, 2.0  # pixels: smaller ones have no zero that a frame can show
_COARSE, _FINE = 1.06, 1.015  # ratios between the sizes that are tried
_CLEAR_LEAD = 20.0  # nats; `_LINE_LEAD` for a line in any direction, of which there are many more
_LINE_LEAD = 25.0
_SHUTTER_LEAD = 6.0
_FREQUENCIES_FOR_A_SEARCH = 600  # fewer hold one object, whose own spectrum has zeros
_LEAST_SPEED = 1.0  # pixels per frame
_UNSTEADY = 0.5  # the change of velocity from frame to frame, over the velocity
_SCORING_STEPS = 6
_ALIASES = np.mgrid[-1:2, -1:2].reshape(2, -1, 1)
_DEPTH = 0.004  # of the scene's power, that is left in a zero by lenses that are not ideal


@dataclass(frozen=True, eq=False)
class Periodogram:
    """The mean power at frequencies (2, n) in cycles per pixel, from `windows` places in the scene."""

    frequencies: Array
    power: Array
    windows: int

    @classmethod
    def of(cls, observations: Observations, model: Model) -> Periodogram:
        """Of the same informative places in a few frames."""
        known, region = model.registration, observations.region
        side = int(np.clip(_SIDE_OVER_BLUR * known.psf_sigma, *_SIDES))
        height, width = min(side, region.height), min(side, region.width)
        boxes = observations.patches or informative_boxes(observations, model, side, _WINDOWS) or [region]
        if min(region.shape) < side:
            boxes = [
                replace(region, x=x, width=width) for x in range(region.x, region.x + region.width - width + 1, width)
            ]
        taper = np.outer(*(np.sin(np.pi * (np.arange(n) + 0.5) / n) for n in (height, width)))
        powers = []
        for k in known.some_used(_FRAMES):
            for place in boxes[:_WINDOWS]:
                x, y = project(np.linalg.inv(known.frames[k].matrix), place.centre) - Box(0, 0, width, height).centre
                left = int(np.clip(round(x), 0, observations.whole.width - width))
                top = int(np.clip(round(y), 0, observations.whole.height - height))
                light = model.camera.tone.decode(
                    plain_brightness(observations, model.camera, k, Box(left, top, width, height))
                )
                powers.append(np.abs(fft.rfft2((light - np.average(light, weights=taper)) * taper)) ** 2)
        frequencies = np.array(np.meshgrid(fft.rfftfreq(width), fft.fftfreq(height)))
        # The taper smears the lowest frequencies over their neighbours.
        kept = np.hypot(frequencies[0] * width, frequencies[1] * height) > 2.5
        covered = min(len(boxes[:_WINDOWS]), max(region.area / (height * width), 1))
        return cls(frequencies[:, kept], np.mean(powers, 0)[kept] / np.sum(taper**2), round(covered))

    def discs(self, radii: Array) -> Array:
        """(candidates, aliases, n): the power gain of each."""
        phase = 2 * np.pi * np.hypot(*self._aliased) * radii[:, None, None].astype(np.float32)
        return (2 * special.j1(phase) / phase) ** 2

    def lines(self, extents: Array) -> Array:
        """The same for (candidates, 2) lines."""
        return np.sinc(np.tensordot(extents.astype(np.float32), self._aliased, 1)) ** 2

    @property
    def _aliased(self) -> Array:
        return (self.frequencies[:, None] + _ALIASES).astype(np.float32)

    def log_likelihoods(self, gains: Array) -> Array:
        """Of each candidate, at its best smooth factor and noise, by Fisher scoring."""
        fx, fy = self._aliased
        sharp = np.exp(-((np.pi * SHARP_WIDTH) ** 2) * 2 * (fx * fx + fy * fy))
        shapes = ((gains + _DEPTH) * (sharp * np.hypot(fx, fy) ** -_EXPONENT)).sum(1).astype(float)
        radius, angle = np.hypot(*self.frequencies), np.arctan2(*self.frequencies)
        harmonics = [wave(n * angle) for n in (2, 4) for wave in (np.cos, np.sin)]
        smooth = np.array([np.ones_like(radius), np.log(radius), 4 * radius**2, *harmonics])
        # Weak priors on all but the level.
        precision = np.diag([0, 1 / 0.5**2, 1 / 5**2, *[1 / 0.7**2] * 4, 1 / 2**2])
        noise = np.quantile(self.power, 0.1) + 1e-20
        fit = np.zeros((len(gains), len(precision)))
        fit[:, 0] = np.median(np.log(self.power / shapes + 1e-20)[:, radius <= np.quantile(radius, 0.1)], axis=1)
        count = self.windows / _TAPER_LOSS
        basis = np.vstack([smooth, np.ones_like(radius)])
        for step in range(_SCORING_STEPS + 1):
            scene = shapes * np.exp(fit[:, :-1] @ smooth)
            total = scene + noise * np.exp(fit[:, -1:])
            ratio = self.power / total
            if step == _SCORING_STEPS:
                break
            slopes = basis * (scene / total)[:, None]
            slopes[:, -1] = 1 - scene / total
            gradient = count * (slopes @ (np.minimum(ratio, _LARGEST_RATIO) - 1)[..., None])[..., 0] - fit @ precision
            curvature = count * slopes @ slopes.swapaxes(1, 2) + precision + 1e-6 * np.eye(len(precision))
            change = np.linalg.solve(curvature, gradient[..., None])[..., 0]
            fit += change / np.maximum(np.abs(change).max(1, keepdims=True) / 2, 1)
        capped = np.minimum(ratio, _LARGEST_RATIO)
        misfit = np.log(total) + capped + _LARGEST_RATIO * np.log(np.maximum(ratio / _LARGEST_RATIO, 1))
        return -count * misfit.sum(1) - np.sum(fit @ precision * fit, 1) / 2


def learn_shared_blur(observations: Observations, model: Model) -> Job[Registration]:
    """A disc, a smear along the motion or a line, if one clearly beats a Gaussian."""
    known = model.registration
    speed = _steady_velocity(known)
    if (
        known.is_periodic
        or known.is_shaken
        or known.blur.measured is not None
        or (known.psf_sigma < _SOFT and speed is None)
    ):
        return known
    return (yield from in_background(STAGE, lambda: _best_shape(observations, model, speed)))


def _steady_velocity(known: Registration) -> Array | None:
    """That of a subject or a camera that keeps moving one way; a hand's jitter says nothing of the smear."""
    pairs = [k for k in known.used if k + 1 < len(known.frames) and known.frames[k + 1].used][:64]
    if len(pairs) < 3:
        return None
    steps = np.array([known.frames[k].shift(known.centre) - known.frames[k + 1].shift(known.centre) for k in pairs])
    velocity = np.median(steps, 0)
    speed = math.hypot(*velocity)
    return (
        velocity
        if speed > _LEAST_SPEED and np.median(np.linalg.norm(steps - velocity, axis=1)) < _UNSTEADY * speed
        else None
    )


def _sizes(least: float, most: float, ratio: float) -> Array:
    return least * ratio ** np.arange(max(math.ceil(math.log(max(most, least) / least, ratio)), 0) + 1)


def _best_shape(observations: Observations, model: Model, velocity: Array | None) -> Registration:
    known, fixed = model.registration, model.assumptions.fixed
    spectrum = Periodogram.of(observations, model)
    if len(spectrum.power) < 50:
        return known
    blur = known.blur
    neutral: dict[str, Any] = {"defocus": 0.0, "smear": (0.0, 0.0), "shutter": 0.0}
    if any(getattr(blur, name) != value for name, value in neutral.items() if name in fixed):
        return known
    plain = spectrum.log_likelihoods(spectrum.lines(np.zeros((1, 2))))[0]
    found: list[tuple[float, dict]] = [(0.0, {})]
    if "shutter" not in fixed and velocity is not None:
        shutters = np.linspace(0.05, 1, 39)
        leads = spectrum.log_likelihoods(spectrum.lines(np.outer(shutters, velocity))) - plain
        found.append((leads.max() - _SHUTTER_LEAD, {"shutter": float(shutters[leads.argmax()])}))
    # Enlarging puts zeros of its own in the spectrum.
    is_soft = known.psf_sigma >= _SOFT and known.processing.enlargement == 1
    is_worth_a_search = is_soft and len(spectrum.power) > _FREQUENCIES_FOR_A_SEARCH
    if "defocus" not in fixed and is_worth_a_search:
        radii = _sizes(_LEAST_RADIUS, 4 * known.psf_sigma, _COARSE)
        radii = radii[spectrum.log_likelihoods(spectrum.discs(radii)).argmax()] * _FINE ** np.arange(-4, 5)
        leads = spectrum.log_likelihoods(spectrum.discs(radii)) - plain
        found.append(
            (leads.max() - _CLEAR_LEAD, {"defocus": float(radii[leads.argmax()])})
            if radii[leads.argmax()] > _LEAST_RADIUS
            else found[0]
        )
    if "smear" not in fixed and is_worth_a_search:
        lead, extent = _best_line(spectrum, 10 * known.psf_sigma)
        found.append((lead - plain - _LINE_LEAD, {"smear": extent}))
    _, change = max(found, key=lambda pair: pair[0])
    shaped = replace(known, blur=replace(blur, **neutral | change))
    if not change or "psf_width" in fixed:
        return shaped
    return replace(
        shaped, values=replace(known.values, psf_width=USUAL_WIDTH * known.zoom * known.processing.enlargement)
    )


def _best_line(spectrum: Periodogram, longest: float) -> tuple[float, tuple[float, float]]:
    """A line's zeros are stripes, which the cepstrum turns into a dip at its own length and direction."""
    span = np.arange(-longest, longest + 0.01, 0.25)
    extents = np.dstack(np.meshgrid(span, span[span >= 0])).reshape(-1, 2)
    extents = extents[np.hypot(*extents.T) >= _LEAST_LENGTH]
    radius = np.hypot(*spectrum.frequencies)
    trend = np.array([np.ones_like(radius), np.log(radius), radius, radius**2]).T
    logs = np.log(spectrum.power + 1e-20)
    ripples = logs - trend @ np.linalg.lstsq(trend, logs)[0]
    cepstrum = np.cos((2 * np.pi * extents @ spectrum.frequencies).astype(np.float32)) @ ripples
    around = np.mgrid[-2:3, -2:3].reshape(2, -1).T
    best = extents[cepstrum.argmin()]
    for step in (0.25, 0.07):
        candidates = best + step * around
        scores = spectrum.log_likelihoods(spectrum.lines(candidates))
        best = candidates[scores.argmax()]
    return float(scores.max()) if math.hypot(*best) > _LEAST_LENGTH else -math.inf, (float(best[0]), float(best[1]))
