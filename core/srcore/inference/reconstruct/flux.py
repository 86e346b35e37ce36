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

from srcore.geometry import Array
from srcore.inference.reconstruct.plane import Plane
from srcore.inference.reconstruct.reference import from_reference
from srcore.model.camera import Model
from srcore.model.outliers import Comparison

_SCALES = (4.0, 2.0, 1.0)  # input pixels, coarsest first
_SIGNIFICANT = 2.5  # standard deviations
_SPOT = 1.2  # input pixels
_SURELY = 5.0  # standard deviations, for the reference alone
_ALIASING = 0.01  # of an edge's height


def with_flux_restored(plane: Plane) -> Plane:
    """The same plane, nearer the posterior mean."""
    light = plane.tone.decode(plane.unknown)
    step = max(int(plane.grid.zoom), 1)
    size = tuple(max(side // step, 1) for side in light.shape[::-1])
    pull, density = (
        cv2.resize(part, size, interpolation=cv2.INTER_AREA) * step**2
        for part in (plane.data.target() - plane.data.apply(light), plane.data.density())
    )
    coarse = cv2.resize(light, size, interpolation=cv2.INTER_AREA)
    change = np.zeros_like(pull)
    for scale in _SCALES:
        sigma = scale * plane.grid.zoom / step
        weight = cv2.GaussianBlur(density, (0, 0), sigma) + 1e-3 * density.mean() + 1e-20
        mean = cv2.GaussianBlur(pull - density * change, (0, 0), sigma) / weight
        # A faint star is surer than what it lacks, so what the picture shows of it counts too.
        shown = cv2.GaussianBlur(coarse, (0, 0), sigma) - cv2.GaussianBlur(coarse, (0, 0), 2 * sigma)
        squared_z = np.maximum(mean * mean, (mean + shown) ** 2) * weight * (4 * math.pi * sigma**2)
        change += mean * np.maximum(1 - _SIGNIFICANT**2 / (squared_z + 1e-20), 0)
    light = light + cv2.resize(change, light.shape[::-1], interpolation=cv2.INTER_CUBIC)
    return replace(plane, unknown=plane.tone.encode(light))


def with_reference_flux(model: Model, plane: Plane) -> Plane:
    """A pixel counts all the light on it, however it aliases. So a spot has the flux that the reference gives it."""
    own = plane.samples_of(model.registration.reference)
    if not own or model.bayer or model.registration.is_buried or model.camera.lattice.spacing > 1:
        return plane
    seen = Comparison.of(own, plane.blurred().predict(own))
    variance = model.camera.noise.with_edge_error(_ALIASING).variance(
        np.maximum(seen.predicted, own.value), seen.contrast
    )
    residual = seen.residual * (seen.weight > 0)
    # The sum of the residuals around each pixel, against its noise.
    total = cv2.GaussianBlur(residual, (0, 0), _SPOT)
    spread = cv2.GaussianBlur(variance, (0, 0), _SPOT / math.sqrt(2)) / (4 * math.pi * _SPOT**2)
    is_sure = cv2.dilate((total * total > _SURELY**2 * spread).view(np.uint8), np.ones((5, 5), np.uint8))
    if not is_sure.any():
        return plane
    change = from_reference(cv2.GaussianBlur(residual * is_sure, (3, 3), 0), own.box, plane.grid, cv2.INTER_LINEAR)
    return replace(plane, unknown=plane.tone.encode(plane.tone.decode(plane.unknown) + change))


def without_undershoot(picture: Array, black: float, zoom: float) -> Array:
    """Merely clipping the dark ring around a star would add light, so the star gives up as much."""
    if picture.min() >= black:
        return picture
    light = np.maximum(picture - black, 0)
    added = light - (picture - black)
    sigma = _SPOT * zoom
    share = cv2.GaussianBlur(added / (cv2.GaussianBlur(light, (0, 0), sigma) + np.float32(1e-9)), (0, 0), sigma)
    return black + light * np.maximum(1 - share, 0)
