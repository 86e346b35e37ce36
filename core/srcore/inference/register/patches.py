"""Where the reference says most about motion and blur: places with contrast in both directions."""

from __future__ import annotations

import math
from dataclasses import replace

import cv2
import numpy as np

from srcore.burst import Burst
from srcore.errors import InputError
from srcore.estimates import Registration
from srcore.geometry import Array, Box
from srcore.inference.register.texture import despiked, noise_of
from srcore.jobs import Job
from srcore.model import colour
from srcore.model.camera import Model
from srcore.model.imaging import binned
from srcore.model.observations import Observations
from srcore.model.sampling import plain_brightness, valid_pixels
from srcore.parallel import in_background

_SEARCH_SIDE = 700
_PATCH_SIDE, _PATCHES = 10, 14
PAPER_PATCH = 9
_PAPER_REACH = 16  # pixels by which the paper's patch may leave the middle
_PAPER_STEP = 0.0074  # the mean squared step between a frame's pixels under A = 0.04, r = 1 and γ = 2 at zoom 4
_AMPLE_CONTRAST = 4  # times that: more is no better
_CENTRAL_FAVOUR = 0.5  # the share of the best score with which the middle is kept
_FAINTEST = 0.03  # over the best box's score
_NOISE_SLOPE = 0.2  # the score that noise alone gives, over the noise
_CROWDING = 0.8  # the share of its score that a place loses beside a chosen one


def informative_boxes(observations: Observations, model: Model, side: int, count: int) -> list[Box]:
    """Up to `count` squares within the region, of high contrast and spread apart."""
    region = observations.region
    reference = model.registration.reference
    plane = plain_brightness(observations, model.camera, reference, region)
    if (valid := valid_pixels(observations, model.camera, reference, region)) is None:
        valid = np.ones(region.shape, bool)
    step = max(math.isqrt(region.area) // _SEARCH_SIDE, 1)
    side = min(side, *region.shape)
    reach = max(side // step, 1)
    score = _cornerness(despiked(binned(plane, step)), reach)
    usable = valid & (plane < model.camera.tone.clipping_level(model.registration.frames[reference]))
    if not usable.all():
        score *= cv2.pow(cv2.blur(binned(usable.view(np.uint8), step).astype(np.float32), (reach, reach)), 4)
    # Other frames miss the region's rim.
    rim = min(max(reach // 2 + 3, min(score.shape) // 16), (min(score.shape) - 1) // 2)
    score = np.pad(score[rim : len(score) - rim, rim : score.shape[1] - rim] + 1e-12, rim)
    rows, columns = (np.arange(n, dtype=np.float32) for n in score.shape)
    distance = math.sqrt(score.size / count) / 2
    least = _FAINTEST * score.max()
    boxes = []
    least = max(least, min(_NOISE_SLOPE * model.registration.values.noise / step, 0.7 * score.max()))
    for _ in range(count):
        y, x = np.unravel_index(score.argmax(), score.shape)
        if not score[y, x] > least:
            break
        left = min(max(int(x) * step - side // 2, 0), region.width - side)
        top = min(max(int(y) * step - side // 2, 0), region.height - side)
        boxes.append(Box(region.x + left, region.y + top, side, side))
        near = (Box(int(x), int(y), 1, 1).grown(round(3 * distance)) & Box.of(score.shape)).slices
        down, across = (np.exp(-((d / distance) ** 2)) for d in (rows[near[0]] - int(y), columns[near[1]] - int(x)))
        score[near] *= 1 - np.outer(_CROWDING * down, across)
        score[max(y - reach + 1, 0) : y + reach, max(x - reach + 1, 0) : x + reach] = 0
    return boxes


def _cornerness(plane: Array, reach: int) -> Array:
    """The RMS slope in the weakest direction, with a little of the strongest for scenes of stripes."""
    smooth = cv2.GaussianBlur(plane, (3, 3), 0)
    gx, gy = (cv2.Sobel(smooth, -1, d, 1 - d, scale=1 / 8) for d in (1, 0))
    xx, yy, xy = (cv2.blur(product, (reach, reach)) for product in (gx * gx, gy * gy, gx * gy))
    return np.sqrt(np.maximum(0.505 * (xx + yy) - cv2.magnitude((xx - yy) / 2, xy), 0))


def place_patches(observations: Observations, model: Model, central: bool = False) -> Job[Registration]:
    """The user's patches, or else automatic ones, or the paper's one `central` patch."""
    burst = observations.burst
    reference = model.registration.reference
    chosen = [patch & observations.whole for patch in observations.patches]
    if not chosen and central:
        chosen = [(yield from in_background("Placing the patch", lambda: paper_patch(observations, model)))]
    if not chosen:
        patches = yield from in_background(
            "Placing patches", lambda: informative_boxes(observations, model, _PATCH_SIDE, _PATCHES)
        )
    elif not (patches := [patch for patch in chosen if not is_flat(burst, reference, patch)]):
        raise InputError(
            f"{burst.labels[reference]}: the patch is featureless or off the frame: move it onto some detail"
        )
    return replace(model.registration, patches=tuple(patches or [central_patch(observations.region)]))


def paper_patch(observations: Observations, model: Model) -> Box:
    """The paper's central patch, unless one nearby comes much closer to the contrast that its prior expects.

    It cannot lie far out: there a turn moves the frames by more than the recipe finds from no motion.
    """
    middle = central_patch(observations.region)
    near = middle.grown(_PAPER_REACH) & observations.region.grown(-2)
    if min(near.shape) <= PAPER_PATCH:
        return middle
    reference = model.registration.reference
    contrast = weakest_contrast(plain_brightness(observations, model.camera, reference, near))
    if (valid := valid_pixels(observations, model.camera, reference, near)) is not None:
        contrast *= cv2.erode(valid.view(np.uint8), np.ones((PAPER_PATCH,) * 2, np.uint8))
    half = PAPER_PATCH // 2
    x, y = np.meshgrid(np.arange(near.width - 2 * half) + near.x, np.arange(near.height - 2 * half) + near.y)
    distance = np.hypot(x - middle.x, y - middle.y)
    score = contrast[half:-half, half:-half].clip(0, _AMPLE_CONTRAST) * np.exp(-((distance / _PAPER_REACH) ** 2) / 2)
    if score.flat[distance.argmin()] >= _CENTRAL_FAVOUR * score.max():
        return middle
    return Box(int(x.flat[score.argmax()]), int(y.flat[score.argmax()]), PAPER_PATCH, PAPER_PATCH)


def weakest_contrast(plane: Array) -> Array:
    """About each pixel: the mean squared step in a paper's patch, in its weakest direction, over what A expects."""
    across, down = (np.diff(plane, axis=axis, append=plane.take([-1], axis)) for axis in (1, 0))
    xx, yy = (cv2.blur(step * step, (PAPER_PATCH,) * 2) for step in (across, down))
    # Steps from one pixel share its value, so the cross term takes slopes that do not.
    slope_down, slope_across = np.gradient(plane)
    xy = cv2.blur(slope_across * slope_down, (PAPER_PATCH,) * 2)
    return ((xx + yy) / 2 - np.hypot((xx - yy) / 2, xy)) / _PAPER_STEP


def central_patch(region: Box) -> Box:
    """The paper's: 9x9 pixels in the middle."""
    x, y = (round(middle) - PAPER_PATCH // 2 for middle in region.centre)
    return Box(x, y, PAPER_PATCH, PAPER_PATCH) & region


def is_flat(burst: Burst, k: int, patch: Box) -> bool:
    """Whether the patch shows nothing but noise in this frame."""
    whole = Box.of(burst.shape)
    if min((box := patch & whole).shape) < 3:
        return True
    around = box.grown(64) & whole
    plane = colour.brightness(burst.read(k).pixels[around.slices], burst.metadata)
    smooth = cv2.GaussianBlur(plane[box.relative_to(around).slices], (3, 3), 0)
    # One frame cannot tell very fine texture from noise, so the patch must also be dull for this frame.
    stride = max(max(burst.shape) // 200, 1)
    overall = burst.read(k).pixels[::stride, ::stride].std(dtype=float)
    return float(smooth.std()) <= min(0.6 * noise_of(plane), 0.2 * overall) + 1e-6 * float(np.abs(plane).max())
