"""A frame's gain and offset against the reference, from large shapes only.

Fitted to fine detail, a gain is pulled towards zero by whatever the two frames do not share: noise and aliasing.
"""

from __future__ import annotations

import math
from dataclasses import replace
from functools import cache

import cv2
import numpy as np

from srcore.estimates import FrameEstimate
from srcore.geometry import Array

_MOST_PIXELS = 64 * 64
_SMOOTHING = 1.5  # pixels of the level
_SIGNIFICANT = 3.0  # standard errors
_ROUNDS = 3
_DARKEST = 0.6  # of the pixels that are not missing: the rest are near to clipping, or stars
_BRACKET = math.log(1.3)
_PEDESTAL = 0.02  # of the middle of the range


def level_for_exposure(levels: list[Array], area: int) -> int:
    """The first level of a pyramid on which a region of this area is small."""
    return min(max(math.ceil(math.log(area / _MOST_PIXELS, 4)), 0), len(levels) - 1)


def with_rough_exposure(frame: FrameEstimate, level: Array, reference: Array, black: float) -> FrameEstimate:
    """A pure gain, from the histograms before anything is aligned. Missing pixels count as bright: most are clipped.

    `black` is the scaled intensity of no light.
    """
    own, usual = (np.sort(plane[plane == plane]) - black for plane in (level, reference))
    count = round(_DARKEST * min(len(own), len(usual)))
    own, usual = own[count // 2 : count].sum(), usual[count // 2 : count].sum()
    if not (own > 0 and usual > 0):
        return frame
    gain = float(own / usual)
    return replace(frame, gain=gain, offset=black * (1 - gain))


def is_bracketed(frame: FrameEstimate, black: float) -> bool:
    """Whether it was exposed for much longer or shorter than the reference, and differs in nothing else."""
    return abs(math.log(frame.gain)) > _BRACKET and abs(frame.offset - black * (1 - frame.gain)) < _PEDESTAL * abs(
        black
    )


def with_exposure(frame: FrameEstimate, level: Array, reference: Array, to_level: Array, black: float) -> FrameEstimate:
    """`reference` is a part of the reference's level, and `to_level` takes its pixels to those of the frame's."""
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    moved = cv2.warpPerspective(level, to_level, reference.shape[::-1], None, flags, cv2.BORDER_CONSTANT, (math.nan,))
    seen = np.isfinite(moved + reference)
    if seen.sum() < 16:
        return frame
    share = cv2.GaussianBlur(seen.astype(np.float32), (0, 0), _SMOOTHING)[seen]
    x, y = (
        cv2.GaussianBlur(np.where(seen, plane, np.float32(0)), (0, 0), _SMOOTHING)[seen] / share
        for plane in (reference, moved)
    )
    # A gain is kept only as far as it differs from the likelier of these: none, or a change of exposure.
    middle, own_middle = _median(x), _median(y)
    pure = (own_middle - black) / (middle - black) if min(middle, own_middle) > black else 1.0

    @cache
    def misfit(gain: float) -> float:
        residual = y - gain * x
        return float(np.abs(residual - _median(residual)).sum())

    is_likelier = abs(math.log(frame.gain / pure)) < abs(math.log(frame.gain)) or misfit(pure) < misfit(1)
    usual = pure if abs(math.log(pure)) > _BRACKET and is_likelier else 1.0
    gain = min((usual, frame.gain), key=misfit)
    for _ in range(_ROUNDS):
        residual = y - gain * x
        squared = (residual - _median(residual)) ** 2
        # A tenth of a bright spot's height is no surprise.
        weight = 1 / (1 + squared / ((0.1 * gain * (x - middle)) ** 2 + (16 * _median(squared) + 1e-20))) ** 2
        weight = weight / weight.sum()
        mean, own_mean = float(weight @ x), float(weight @ y)
        dx, dy = x - mean, y - own_mean
        xx, xy, yy = (float(weight @ product) + 1e-20 for product in (dx * dx, dx * dy, dy * dy))
        gain = math.sqrt(yy / xx)
        # Each place's own error counts, since a few stars may carry the whole fit.
        spread = float(np.linalg.norm(weight * dx * (dy - gain * dx))) * math.sqrt(4 * math.pi) * _SMOOTHING
        error = spread / (abs(xy) or 1e-20)
        gain = usual * (gain / usual) ** max(1 - (_SIGNIFICANT * error / (math.log(gain / usual) or 1)) ** 2, 0)
        offset = own_mean - gain * mean
    return replace(frame, gain=gain, offset=offset)


def _median(values: Array) -> float:
    """numpy's own spends most of its time on checks, for so few values."""
    return float(np.partition(values, len(values) // 2)[len(values) // 2])
