"""From the blur that the evidence sees to the blur of the camera.

The evidence measures the camera's blur plus whatever else softens the frames: the scene itself, errors
of motion, a codec. No number of samples separates these, so its own error bar is far too small. Here
that doubt is weighed against what cameras are like.
"""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from srcore.estimates import Registration
from srcore.model.camera import Model
from srcore.model.observations import Observations
from srcore.model.sampling import brightness

# (share, median in pixels, spread of the logarithm): a square pixel behind a lens in focus, and anything else.
_CAMERAS = ((0.6, 0.37, 0.14), (0.4, 0.5, 0.7))
_BARE_PIXELS = ((0.3, 0.31, 0.08), (0.3, 0.37, 0.14), (0.4, 0.5, 0.7))  # once the evidence has seen the square
# The doubt of the logarithm has these parts.
_SCENE_DOUBT = 0.24  # over the blur in output pixels, to the power 1.5
_MOST_SCENE_DOUBT = 0.3
_FINEST_ZOOM = 4  # no scene gets sharper beyond it
_ONE_PLACE = 1500  # pixels: a region of this size shows one thing, whose softness is its own
_PER_EDGE_ERROR = 3.0  # what misplaces edges also blurs them, so this and the next two are biases as well
_SHARED_NOISE = 0.1
_STILL_DOUBT = 0.12
_TRIPOD = (0.75, 0.97)  # the bunching of the samples, from which r grows and at which it has grown
_STILL_LENGTH = 1.2  # r, in input pixels
_PERIODIC_DOUBT = 0.3
_SHARPEST = 0.16  # pixels: a bare pixel of which only a third is sensitive
_BARE_PIXEL = 0.32
_SURROUNDINGS = 50  # pixels around the best patch
_STARS, _SKY = 0.03, 0.08  # so few pixels stand above this share of the brightest
_SEEN = 8.0  # nats
_BLOTCHY = 1.6  # the redness of the residuals
_PER_REDNESS = 0.3
_SOFT = (0.55, 0.9)  # pixels
_BIAS = 0.6  # of those three


def camera_width(known: Registration, area: int, square_lead: float) -> Registration:
    """With γ and its error from the posterior. `area` is that of the region, in pixels.

    `square_lead` is by how many nats the evidence prefers a square pixel to a Gaussian.
    """
    enlargement = known.processing.enlargement
    seen = max(known.core_sigma / enlargement, 1e-3)
    scene = min(_SCENE_DOUBT / (seen * min(known.zoom * enlargement, _FINEST_ZOOM)) ** 1.5, _MOST_SCENE_DOUBT)
    misfit = math.hypot(_PER_EDGE_ERROR * known.sensor.edge_error, _SHARED_NOISE * (known.sensor.correlation > 0))
    # Soft frames with blotchy noise have been through more than is modelled.
    misfit += (
        _PER_REDNESS * math.log(known.sensor.redness) * float(np.clip((seen - _SOFT[0]) / (_SOFT[1] - _SOFT[0]), 0, 1))
    )
    misfit = math.hypot(misfit, _STILL_DOUBT * _stillness(known))
    doubt = math.hypot(
        scene * math.sqrt(1 + _ONE_PLACE / area), misfit, known.errors.psf_width / (known.values.psf_width + 1e-9)
    )
    if known.is_periodic:  # A few frequencies say nothing of how the others fall off.
        return _with_width(known, _CAMERAS[0][1] / seen, _PERIODIC_DOUBT)
    logs = math.log(seen) - _BIAS * misfit + doubt * np.linspace(-4, 4, 161)
    cameras = _BARE_PIXELS if square_lead > _SEEN else _CAMERAS
    prior = sum(
        share / spread * np.exp(-(((logs - math.log(median)) / spread) ** 2) / 2) for share, median, spread in cameras
    )
    posterior = (prior + 1e-12) * np.exp(-(np.linspace(-4, 4, 161) ** 2) / 2)
    low, chosen, high = np.exp(
        np.interp((0.16, 0.5, 0.84), (np.cumsum(posterior) - posterior / 2) / posterior.sum(), logs)
    )
    chosen = min(chosen, math.sqrt(chosen * seen))  # Too wide a blur does far more harm than too narrow a one.
    return _with_width(known, float(chosen / seen), float((high - low) / 2 / chosen))


def no_sharper_than_pixels(observations: Observations, model: Model) -> Registration:
    """Pixels collect all the light on them, wherever a star falls. Only an extended scene in motion can show less.

    A codec that copies frames leaves no aliasing to tell by, and what changes between frames passes for aliasing.
    """
    known = model.registration
    is_misleading = (
        known.sensor.correlation > 0 or known.sensor.redness > _BLOTCHY or _is_star_field(observations, model)
    )
    if "prior_length" not in model.assumptions.fixed and not model.assumptions.prior.single_kernel:
        # Else the picture would bulge at each place that is sampled, and sag between.
        least_length = np.interp(known.bunching().mean(), _TRIPOD, (0, _STILL_LENGTH * known.zoom))
        length = max(known.values.prior_length, float(least_length))
        known = replace(known, values=replace(known.values, prior_length=length))
    doubt = 1.0 if is_misleading else _stillness(known)
    least = _SHARPEST + doubt * (_BARE_PIXEL - _SHARPEST)
    if doubt and known.core_sigma < _SOFT[0] and "psf_shape" not in model.assumptions.fixed:
        known = replace(known, psf_shape="box")
    if known.core_sigma >= least:
        return known
    width = least * math.sqrt(2) * known.zoom
    error = math.hypot(known.errors.psf_width, width - known.values.psf_width)
    return replace(known, values=replace(known.values, psf_width=width), errors=replace(known.errors, psf_width=error))


def _stillness(known: Registration) -> float:
    """1 if all frames sample the same places, so that no aliasing tells the camera's blur from the scene's."""
    return float(np.clip(2 * known.bunching().mean() - 0.6, 0, 1))


def _is_star_field(observations: Observations, model: Model) -> bool:
    """Points have no falling spectrum, so the evidence takes their blur for too narrow."""
    around = model.registration.patches[0].grown(_SURROUNDINGS) & observations.region
    plane = brightness(observations, model.camera, model.registration.reference, around)
    light = np.abs(plane - np.median(plane))
    return bool(np.quantile(light, 1 - _STARS) < _SKY * light.max())


def _with_width(known: Registration, factor: float, relative_error: float) -> Registration:
    width = factor * known.values.psf_width
    return replace(
        known,
        values=replace(known.values, psf_width=width),
        errors=replace(known.errors, psf_width=relative_error * width),
    )
