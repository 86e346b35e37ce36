"""A check of the error map that needs no truth: two results from disjoint frames must agree within their bars."""

from __future__ import annotations

import numpy as np

from srcore.geometry import Array, Box
from srcore.inference.reconstruct.plane import Window
from srcore.inference.reconstruct.tile import solve_tile
from srcore.inference.reconstruct.uncertainty import tile_uncertainty
from srcore.model.camera import Model
from srcore.model.observations import Observations

_MOST_FRAMES = 64
_FINEST_ZOOM = 4


def halves_agree(observations: Observations, model: Model, box: Box) -> Array:
    """For each pixel of a box of the reference: whether the earlier and the later frames agree within 95% bars.

    Both have the same camera and prior, so this tests the errors of noise and motion, and not what both lack.
    """
    known = model.registration
    window = Window.over(model, box, min(known.zoom, _FINEST_ZOOM))
    frames = sorted(known.some_used(_MOST_FRAMES))
    pictures = []
    variances = []
    for n, half in enumerate((frames[: len(frames) // 2], frames[len(frames) // 2 :])):
        tile = solve_tile(observations, model, window.grid, half)
        pictures.append(tile.picture * known.intensity.span)
        variances.append(tile_uncertainty(observations, model, tile, (n,)).sigma ** 2)
    return ((pictures[0] - pictures[1]) ** 2 < 1.96**2 * np.add(*variances))[window.core.slices].ravel()
