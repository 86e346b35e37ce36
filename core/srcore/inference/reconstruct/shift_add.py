"""Shift-and-add: each output pixel is the mean of the samples that land near it."""

import cv2
import numpy as np

from srcore.geometry import Array, Grid
from srcore.model import colour
from srcore.model.camera import Model
from srcore.model.data_term import StencilTerm
from srcore.model.imaging import Samples
from srcore.model.observations import Observations
from srcore.model.sampling import all_samples, chroma_samples, frame_samples

_GAP = 0.6  # input pixels, for one frame
_NARROWEST = 0.15


def shift_and_add(observations: Observations, model: Model, grid: Grid) -> Array:
    """Grey or RGB, in scaled intensities."""

    def mean(found: list[Samples], spacing: float = 1) -> Array:
        # Wide enough to bridge the gaps between samples.
        sigma = spacing * grid.zoom * max(_GAP / len(model.registration.used) ** 0.5, _NARROWEST)
        return StencilTerm(grid.shape, found).average(sigma)

    if model.bayer:
        used = model.registration.used
        return np.dstack(
            [
                mean([s for k in used if (s := frame_samples(observations, model, k, grid, 1, name))], 2)
                for name in "RGB"
            ]
        )
    luma = all_samples(observations, model, grid)
    if not observations.burst.colour:
        return mean(luma)
    pairs = [chroma_samples(observations, model, samples, grid) for samples in luma]
    step = model.metadata.chroma_step
    chroma = [mean([pair[n] for pair in pairs], step) for n in (0, 1)]
    return cv2.transform(np.dstack([mean(luma), *chroma]), colour.FROM_YCC)
