"""From a picture in its own units to whole numbers for the screen and for export."""

from typing import Literal

import cv2
import numpy as np

from srcore.burst import Metadata
from srcore.geometry import Array

Depth = Literal["8", "16", "float"]
Levels = tuple[float, float]

GAMMA = 2.2
_BAND_ROWS = 256  # converted at a time, to spare a float copy of a large picture


def export_levels(image: Array, metadata: Metadata, depth: Depth) -> Levels:
    """The values that become black and white.

    Units are kept where they fit. Data with no natural white, or that would fill little of 8 bits
    (12 bits inside 16, radiometric counts), is stretched from its lowest value to its highest.
    """
    white = metadata.white
    if white and white <= 255:
        return 0, white
    if white and depth == "16":
        return 0, 65535
    low, high = float(image.min()), float(image.max())
    if white and (high - low > white / 4 or metadata.bayer):
        return 0, white
    return low, high if high > low else low + 1


def quantised(image: Array, levels: Levels, depth: Depth, gamma: bool = False) -> Array:
    """Whole numbers for the screen or a file: rounded and clipped, never wrapped. NaN becomes mid-grey.

    `gamma` codes linear light for viewing.
    """
    if depth == "float":
        return image.astype(np.float32, copy=False)
    whole = np.empty(image.shape, np.uint8 if depth == "8" else np.uint16)
    low, high = levels
    for start in range(0, len(image), _BAND_ROWS):
        rows = slice(start, start + _BAND_ROWS)
        share = np.subtract(image[rows], low, dtype=np.float32, order="C")
        share *= np.float32(1 / (high - low))
        share = cv2.patchNaNs(share.clip(0, 1, out=share), 0.5)
        if gamma:
            np.power(share, 1 / GAMMA, out=share)
        share *= np.iinfo(whole.dtype).max
        whole[rows] = np.rint(share, out=share)
    return whole
