"""From a picture in its own units to whole numbers for export."""

from typing import Literal

import numpy as np

from srcore.burst import Metadata
from srcore.geometry import Array

Depth = Literal["8", "16", "float"]
Levels = tuple[float, float]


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
    """Rounded and clipped, never wrapped. `gamma` codes linear light for viewing."""
    if depth == "float":
        return image.astype(np.float32, copy=False)
    dtype = np.uint8 if depth == "8" else np.uint16
    (low, high), top = levels, np.iinfo(dtype).max
    whole = np.empty(image.shape, dtype)
    for start in range(0, len(image), 256):  # In bands, to spare a float copy of a large picture.
        band = (image[start : start + 256].astype(np.float32) - low) * (top / (high - low))
        band = band.clip(0, top)
        whole[start : start + 256] = np.rint(top * (band / top) ** (1 / 2.2) if gamma else band)
    return whole
