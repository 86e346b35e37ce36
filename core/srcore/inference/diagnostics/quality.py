"""How sharp each frame is, and keeping only the sharpest."""

from __future__ import annotations

import math
from dataclasses import replace

import cv2
import numpy as np

from srcore.burst import Burst
from srcore.errors import InputError, SettingsError
from srcore.geometry import Array
from srcore.jobs import Job
from srcore.model import colour
from srcore.notebook import Cut
from srcore.parallel import checkpoint, gathered
from srcore.settings import Settings

_FINE = 1.0  # pixels: the Gaussian that keeps noise from counting as detail
_COARSE = 3.0  # and one that leaves only what every frame shows
_FEWEST_FRAMES = 2


def frame_sharpness(burst: Burst) -> Job[Array]:
    """Each frame's fine slopes over its coarse ones, so that exposure cancels. The sharpest has 1, a bad one 0."""

    def measure(k: int) -> float:
        try:
            frame = burst.read(k)
        except InputError:
            return 0.0
        plane = colour.brightness(frame.pixels, burst.metadata)
        checkpoint()
        fine, coarse = (_slopes(cv2.GaussianBlur(plane, (0, 0), sigma), frame.valid) for sigma in (_FINE, _COARSE))
        return fine / coarse if coarse else 0.0

    found = np.array((yield from gathered("Measuring sharpness", measure, range(len(burst)))))
    return found / (found.max() or 1)


def _slopes(plane: Array, valid: Array | None) -> float:
    mask = None if valid is None else valid.view(np.uint8)
    return math.hypot(*(cv2.norm(cv2.Sobel(plane, -1, d, 1 - d), cv2.NORM_L2, mask) for d in (0, 1)))


def with_best(settings: Settings, sharpness: Array, percent: float, earlier: Cut) -> tuple[Settings, Cut]:
    """Leave out all but the sharpest `percent` of the frames, in place of an `earlier` cut.

    A chosen reference and forced frames stay, and frames that were left out by hand stay out.
    """
    if not 0 < percent <= 100:
        raise SettingsError(f"the share of frames to keep must be above 0 and at most 100, not {percent:g}")
    by_hand = set(settings.excluded) - set(earlier.frames)
    ranked = [k for k in np.argsort(-sharpness, kind="stable").tolist() if k not in by_hand]
    reference = settings.reference
    if reference is None and (settings.region or settings.corners or settings.nudges):
        # Their coordinates mean the first frame that is in use.
        reference = min(set(range(len(sharpness))) - set(settings.excluded), default=None)
    count = max(round(len(ranked) * percent / 100), _FEWEST_FRAMES)
    left_out = set(ranked[count:]) - {reference, *settings.forced}
    excluded = tuple(sorted(by_hand | left_out))
    return replace(settings, excluded=excluded, reference=reference), Cut(percent, tuple(sorted(left_out)))
