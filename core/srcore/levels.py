"""From a picture in its own units to whole numbers for the screen and for export."""

import math
from typing import Literal

import cv2
import numpy as np
from numpy.typing import ArrayLike

from srcore.burst import Metadata
from srcore.geometry import Array

Depth = Literal["8", "16", "float"]
Levels = tuple[float, float]

GAMMA = 2.2
_FAIR_SHARE = 0.25  # of the range up to white: a picture that spans less is stretched for the eye
_VIEWED_QUANTILES = (0.001, 0.9999)
_MARGIN = 0.05  # of the stretch, left free at each end
_SAMPLED_SIDE = 300  # pixels, about, from which the quantiles are taken
_BAND_ROWS = 256  # converted at a time, to spare a float copy of a large picture


def viewing_levels(image: Array, white: float | None, linear: bool = False) -> Levels:
    """The values that become black and white for the eye.

    A picture that fills a fair part of its range is left as it is. Dim, flat or measured ones are stretched,
    whatever a few hot pixels hold. Linear light keeps its black.
    """
    step = max(math.isqrt(image.size) // _SAMPLED_SIDE, 1)
    low, high = (float(level) for level in np.nanquantile(image[::step, ::step], _VIEWED_QUANTILES))
    if linear and high > 0:
        return 0, white if white and high > _FAIR_SHARE * white else (1 + _MARGIN) * high
    if white and high - low > _FAIR_SHARE * white:
        return 0, white
    if high == low:  # A small target on an even ground, or nothing at all.
        low, high = float(np.nanmin(image)), float(np.nanmax(image))
    margin = _MARGIN * (high - low) or 0.5
    return low - margin, high + margin


def export_levels(image: Array, metadata: Metadata, depth: Depth) -> Levels:
    """The values that become black and white in a file: the frames' own units where they fit, or else a stretch."""
    white = metadata.white
    if white and white <= 255:
        return 0, white
    if depth == "8" or metadata.linear:
        return viewing_levels(image, white, metadata.linear)
    if white:
        return 0, 65535
    low, high = float(image.min()), float(image.max())
    return low, high if high > low else low + 1


def in_srgb(image: Array, matrix: ArrayLike | None) -> Array:
    """A raw camera's colours through its `Metadata.colour_matrix`. Any other picture is left alone."""
    if matrix is None or image.ndim == 2:
        return image
    return cv2.transform(image.astype(np.float32, copy=False), np.array(matrix))


def as_viewed(image: Array, metadata: Metadata) -> Array:
    """In a screen's colours, and with square pixels. The shorter side of a pixel is kept, so no detail is lost."""
    image = in_srgb(image, metadata.colour_matrix)
    aspect = metadata.pixel_aspect
    if aspect == 1:
        return image
    size = round(image.shape[1] * max(aspect, 1)), round(image.shape[0] / min(aspect, 1))
    return cv2.resize(image.astype(np.float32, copy=False), size, interpolation=cv2.INTER_CUBIC)


def quantised(image: Array, levels: Levels, depth: Depth, gamma: bool = False, lift: float = 1.0) -> Array:
    """Whole numbers for the screen or a file: rounded and clipped, never wrapped. NaN becomes mid-grey.

    `gamma` codes linear light for viewing, and a `lift` above 1 brightens the middle tones further.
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
        if gamma or lift != 1:
            np.power(share, 1 / (lift * GAMMA**gamma), out=share)
        share *= np.iinfo(whole.dtype).max
        whole[rows] = np.rint(share, out=share)
    return whole
