"""Giving back the light that the prior has flattened or moved.

A mode shrinks whatever is faint or small, and the mean does far less so. What the picture then fails
to explain shows in the mean residual of all frames. At each scale, what of that stands clear of its
noise is added to the picture.
"""

from __future__ import annotations

import math
from dataclasses import replace

import cv2
import numpy as np

from srcore.inference.reconstruct.plane import Plane

_SCALES = (4.0, 2.0, 1.0)  # input pixels, coarsest first
_SIGNIFICANT = 2.5  # standard deviations


def with_flux_restored(plane: Plane) -> Plane:
    """The same plane, nearer the posterior mean."""
    light = plane.tone.decode(plane.unknown)
    step = max(int(plane.grid.zoom), 1)
    size = tuple(max(side // step, 1) for side in light.shape[::-1])
    pull, density = (
        cv2.resize(part, size, interpolation=cv2.INTER_AREA) * step**2
        for part in (plane.data.target() - plane.data.apply(light), plane.data.density())
    )
    change = np.zeros_like(pull)
    for scale in _SCALES:
        sigma = scale * plane.grid.zoom / step
        weight = cv2.GaussianBlur(density, (0, 0), sigma) + 1e-3 * density.mean() + 1e-20
        mean = cv2.GaussianBlur(pull - density * change, (0, 0), sigma) / weight
        squared_z = mean * mean * weight * (4 * math.pi * sigma**2)
        change += mean * np.maximum(1 - _SIGNIFICANT**2 / (squared_z + 1e-20), 0)
    light = light + cv2.resize(change, light.shape[::-1], interpolation=cv2.INTER_CUBIC)
    return replace(plane, unknown=plane.tone.encode(light))
