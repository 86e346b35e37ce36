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
from srcore.inference.register.survey import despiked, noise_of
from srcore.jobs import Job
from srcore.model import colour
from srcore.model.footage import Footage
from srcore.model.imaging import binned
from srcore.parallel import in_background

_SEARCH_SIDE = 700
_PATCH_SIDE, _PATCHES = 10, 14
PAPER_PATCH = 9


def informative_boxes(footage: Footage, side: int, count: int) -> list[Box]:
    """Up to `count` squares within the region, of high contrast and spread apart."""
    region, reference = footage.region, footage.registration.reference
    plane = footage.brightness(reference, region)
    if (valid := footage.valid(reference, region)) is None:
        valid = np.ones(region.shape, bool)
    step = max(math.isqrt(region.area) // _SEARCH_SIDE, 1)
    side = min(side, *region.shape)
    reach = max(side // step, 1)
    score = _cornerness(despiked(binned(plane, step)), reach)
    usable = valid & (plane < footage.clipping_level(reference))
    score *= cv2.blur(binned(usable.view(np.uint8), step).astype(np.float32), (reach, reach)) ** 4
    # Other frames miss the region's rim.
    rim = min(max(reach // 2 + 3, min(score.shape) // 16), (min(score.shape) - 1) // 2)
    score = np.pad(score[rim : len(score) - rim, rim : score.shape[1] - rim] + 1e-12, rim)
    rows, columns = (np.arange(n, dtype=np.float32) for n in score.shape)
    distance, least, boxes = math.sqrt(score.size / count) / 2, 0.03 * score.max(), []
    least = max(least, min(0.2 * footage.registration.values.noise / step, 0.7 * score.max()))  # what noise alone gives
    for _ in range(count):
        y, x = np.unravel_index(score.argmax(), score.shape)
        if not score[y, x] > least:
            break
        left = min(max(int(x) * step - side // 2, 0), region.width - side)
        top = min(max(int(y) * step - side // 2, 0), region.height - side)
        boxes.append(Box(region.x + left, region.y + top, side, side))
        score *= 1 - 0.8 * np.outer(*(np.exp(-np.minimum((d / distance) ** 2, 30)) for d in (rows - y, columns - x)))
        score[max(y - reach + 1, 0) : y + reach, max(x - reach + 1, 0) : x + reach] = 0
    return boxes


def _cornerness(plane: Array, reach: int) -> Array:
    """The RMS slope in the weakest direction, with a little of the strongest for scenes of stripes."""
    smooth = cv2.GaussianBlur(plane, (3, 3), 0)
    gx, gy = (cv2.Sobel(smooth, -1, d, 1 - d, scale=1 / 8) for d in (1, 0))
    xx, yy, xy = (cv2.blur(product, (reach, reach)) for product in (gx * gx, gy * gy, gx * gy))
    return np.sqrt(np.maximum(0.505 * (xx + yy) - np.hypot((xx - yy) / 2, xy), 0))


def place_patches(footage: Footage) -> Job[Registration]:
    """The user's patches, or automatic ones."""
    burst, settings, reference = footage.burst, footage.settings, footage.registration.reference
    chosen = [patch & Box.of(burst.shape) for patch in settings.patches]
    if not chosen and settings.paper_recipe:
        chosen = [central_patch(footage.region)]
    if not chosen:
        patches = yield from in_background("Placing patches", lambda: informative_boxes(footage, _PATCH_SIDE, _PATCHES))
    elif not (patches := [patch for patch in chosen if not is_flat(burst, reference, patch)]):
        raise InputError(
            f"{burst.labels[reference]}: the patch is featureless or off the frame: move it onto some detail"
        )
    return replace(footage.registration, patches=tuple(patches or [central_patch(footage.region)]))


def central_patch(region: Box) -> Box:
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
