"""What the camera did after its sensor: sharpening, and interpolating a mosaic."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from srcore.estimates import Registration
from srcore.geometry import Array, Box
from srcore.inference.calibrate.edges import edge_profiles, overshoots
from srcore.inference.calibrate.grain import NoiseSpectrum
from srcore.inference.register.texture import is_patterned
from srcore.jobs import Job, quietly
from srcore.model import colour
from srcore.model.camera import Model
from srcore.model.observations import Observations
from srcore.parallel import gathered

STAGE = "Looking for sharpening"
_FRAMES = 8
_PICTURE_FRAMES = 20
_SIDE = 400  # pixels around the region, at least, in which edges are looked for
_FITTING_SPECTRUM = 0.1  # the misfit under which the noise is white noise, sharpened or not
_NEARLY_FITTING = 0.2
_LEAST_BY_NOISE, _ERROR_BY_NOISE = 0.35, 0.1
_CLEAR_EDGE = 15  # its height over the noise
_LEAST_NOISE_SHARE = 0.3  # of the residuals' variance, for their spectrum to be the noise's
_FEWEST_EDGES = 60
_LEAST_BY_EDGES = 0.6  # scenes have rims and glints of their own, which reach about this
_SOFTEST_QUARTER = -0.2  # a camera sharpens every edge, so few may fall short of a plain step
_IF_LIKELY = 0.25  # edges may show this much less if the noise rises with frequency, or a mosaic was interpolated
_LEVEL = (0.92, 1.12)  # the rise of noise that was not sharpened: then overshoot is mostly the scene's own
_ERROR_BY_EDGES = 0.25
_MOST = 2.0
_MOST_BY_EDGES = 1.3  # thin strokes overstate it, and undoing too much washes the picture out
_ROUGHER = 0.15  # the log of the ratio by which measured green is rougher than interpolated green


def learn_sharpening(observations: Observations, model: Model, noise: NoiseSpectrum | None) -> Job[Registration]:
    """The noise tells exactly, unless a codec or a mosaic has coloured it too. Then edges tell roughly."""
    known = model.registration
    if "sharpening" in model.assumptions.fixed or model.metadata.bayer or model.metadata.linear:
        return known
    by_noise, misfit = noise.sharpening() if noise else (0.0, np.inf)
    # The picture takes up one frame's share of the noise, and mostly at low frequencies.
    by_noise = (1 + by_noise) * math.sqrt(1 - 1 / min(len(known.used), _PICTURE_FRAMES)) - 1
    rise = noise.rise if noise and known.noise_share > _LEAST_NOISE_SHARE else math.nan
    is_white = _LEVEL[0] < rise < _LEVEL[1] or (misfit < _NEARLY_FITTING and by_noise < _ERROR_BY_NOISE)
    if misfit < _FITTING_SPECTRUM and by_noise > _LEAST_BY_NOISE and rise > _LEVEL[1]:
        # What the model leaves unexplained lies mostly at low frequencies too.
        amount, error = by_noise / math.sqrt(known.noise_share), _ERROR_BY_NOISE / known.noise_share
    else:
        found = yield from quietly(gathered(STAGE, partial(_overshoots, observations, model), known.some_used(_FRAMES)))
        amounts, weights = (np.concatenate(column) for column in zip(*found, strict=True))
        is_likely = bool(known.processing.mosaic) or rise > _LEVEL[1]
        amount, error = _typical(amounts, weights, is_likely, is_white), _ERROR_BY_EDGES
        if amount and is_patterned(observations, model):
            amount = 0.0
    processing = replace(known.processing, sharpening=min(amount, _MOST), sharpening_error=error * bool(amount))
    return replace(known, processing=processing)


def _around_a_patch(observations: Observations, model: Model, k: int) -> Box:
    """From an even row and column. Each frame looks at another patch."""
    patches = model.registration.patches
    x, y = (2 * round(middle / 2) - _SIDE // 2 for middle in patches[k % len(patches)].centre)
    return Box(x, y, _SIDE, _SIDE) & observations.whole


def _overshoots(observations: Observations, model: Model, k: int) -> tuple[Array, Array]:
    box = _around_a_patch(observations, model, k)
    if min(box.shape) < 16:
        return np.zeros(0), np.zeros(0)
    profiles = edge_profiles(colour.brightness(observations.burst.read(k).pixels[box.slices], model.metadata))
    known = model.registration
    is_clear = np.ptp(profiles.mean(1), axis=1) > _CLEAR_EDGE * known.values.noise * known.intensity.span
    return overshoots(profiles[is_clear & (profiles.max((1, 2)) < (model.metadata.white or np.inf))])


def _typical(amounts: Array, weights: Array, is_likely: bool, is_white: bool) -> float:
    if len(amounts) < _FEWEST_EDGES:
        return 0.0
    softest, median = np.quantile(amounts, (0.25, 0.5), weights=weights, method="inverted_cdf")
    if is_white and not is_likely and softest < _MOST_BY_EDGES:  # No scene overshoots so far on nearly every edge.
        return 0.0
    if median > _MOST:  # Stars and thin strokes, and no steps.
        return 0.0
    is_shown = median > _LEAST_BY_EDGES - _IF_LIKELY * is_likely and (is_likely or softest > _SOFTEST_QUARTER)
    return min(float(median), _MOST_BY_EDGES) if is_shown else 0.0


def learn_mosaic(observations: Observations, model: Model) -> Job[Registration]:
    """Interpolated pixels are smoother than measured ones, in a 2x2 pattern that stays put in every frame."""
    known = model.registration
    if (
        "mosaic" in model.assumptions.fixed
        or model.metadata.bayer
        or not observations.burst.colour
        or min(model.frame_shape) < 16
    ):
        return known
    frames = known.some_used(_FRAMES)
    roughness = np.array((yield from quietly(gathered(STAGE, partial(_roughness, observations, model), frames))))
    green = roughness[:, 1]
    lead = (green[:, 1] + green[:, 2] - green[:, 0] - green[:, 3]) / 2
    pattern = ""
    if np.abs(lead).min() > _ROUGHER and abs(lead.sum()) == np.abs(lead).sum():
        first, second = (0, 3) if lead[0] > 0 else (1, 2)
        redder = (roughness[:, 0] - roughness[:, 2]).mean(0)
        # Where colour was stored coarsely, red still shows as the rougher brightness of the two.
        tell = redder if model.metadata.chroma_step == 1 else green.mean(0)
        red, blue = (first, second) if tell[first] > tell[second] else (second, first)
        pattern = "".join({red: "R", blue: "B"}.get(site, "G") for site in range(4))
    return replace(known, processing=replace(known.processing, mosaic=pattern))


def _roughness(observations: Observations, model: Model, k: int) -> Array:
    """(colours, sites): the log of how far each pixel of a 2x2 cell typically lies from its neighbours' mean."""
    box = _around_a_patch(observations, model, k)
    pixels = observations.burst.read(k).pixels[box.slices].astype(np.float32)
    bend = np.abs(cv2.Laplacian(pixels, -1))
    relative = (bend / (cv2.blur(bend, (4, 4)) + 0.1 * bend.mean() + 1e-20))[2:-2, 2:-2]
    return np.log([relative[row::2, column::2].mean((0, 1)) + 1e-9 for row, column in np.ndindex(2, 2)]).T
