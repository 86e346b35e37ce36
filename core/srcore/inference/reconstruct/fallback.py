"""The net under the whole model: the picture must explain the reference, whose motion cannot be wrong.

Where it does not, motion was not followed or the camera was misjudged, and the enlarged reference
takes its place.
"""

from __future__ import annotations

import math
from dataclasses import replace

import cv2
import numpy as np

from srcore.geometry import Array
from srcore.inference.reconstruct.peaks import has_waves, white_floor
from srcore.inference.reconstruct.plane import Plane
from srcore.inference.reconstruct.reference import enlarged_reference, from_reference
from srcore.model.camera import Model
from srcore.model.observations import Observations
from srcore.model.outliers import Comparison

_TOLERANCE = 0.04  # of an edge's height
_POOLING = 1.5  # pixels
_SUSPECT, _WRONG = 5.0, 10.0  # the mean z² at which the reference begins to take over, and has done so
_UNDER_WAVES = 0.5  # of the true noise: waves as strong as that then make the reference the better picture
# A picture under the user's own values shows what those do, however it fits.
_BY_THE_USER = frozenset(("prior_variance", "prior_length", "noise", "psf_width"))


def with_fallback(
    observations: Observations, model: Model, plane: Plane, mind_waves: bool
) -> tuple[Plane, Array | None]:
    """The plane, and the share of each pixel that the reference alone supplies; None if that is nowhere."""
    own = plane.samples_of(model.registration.reference)
    if not own or not model.camera.outliers.expected or model.assumptions.fixed & _BY_THE_USER:
        return plane, None
    seen = Comparison.of(own, plane.blurred().predict(own))
    contrast = np.maximum(seen.contrast, cv2.morphologyEx(own.value, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)))
    measured = (seen.weight > 0).astype(np.float32)
    noise = model.camera.noise.with_edge_error(_TOLERANCE)
    # A fine weave that was not followed passes for noise, and is averaged away.
    if mind_waves and has_waves(residual := seen.residual * measured):
        noise = replace(noise, sigma=min(noise.sigma, _UNDER_WAVES * math.sqrt(white_floor(residual))))
    variance = noise.variance(np.maximum(seen.predicted, own.value), contrast)
    squared_z, count = (
        cv2.GaussianBlur(part, (0, 0), _POOLING) for part in (seen.residual**2 / variance * measured, measured)
    )
    share = ((squared_z / (count + 0.01) - _SUSPECT) / (_WRONG - _SUSPECT)).clip(0, 1)
    plain = enlarged_reference(observations, model, plane.grid) if share.any() else None
    if plain is None:
        return plane, None
    share = from_reference(
        cv2.dilate(share, np.ones((3, 3), np.uint8)), own.box, plane.grid, cv2.INTER_LINEAR
    ) * np.isfinite(plain)
    return replace(
        plane, unknown=plane.unknown + share * np.nan_to_num(plane.tone.encode(plain) - plane.unknown)
    ), share
