"""Shift-and-add: each output pixel is the mean of the samples that land near it."""

import cv2
import numpy as np

from srcore.geometry import Array, Grid
from srcore.model import colour
from srcore.model.footage import Footage
from srcore.model.imaging import DataTerm, Samples


def shift_and_add(footage: Footage, grid: Grid) -> Array:
    """Grey or RGB, in scaled intensities."""

    def mean(found: list[Samples], spacing: float = 1) -> Array:
        # Wide enough to bridge the gaps between samples.
        sigma = spacing * grid.zoom * max(0.6 / len(footage.registration.used) ** 0.5, 0.15)
        return DataTerm(grid.shape, found).average(sigma)

    if footage.burst.metadata.bayer:
        used = footage.registration.used
        return np.dstack([mean([s for k in used if (s := footage.samples(k, grid, 1, name))], 2) for name in "RGB"])
    luma = footage.all_samples(grid)
    if not footage.burst.colour:
        return mean(luma)
    pairs, step = [footage.chroma(samples, grid) for samples in luma], footage.burst.metadata.chroma_step
    chroma = [mean([pair[n] for pair in pairs], step) for n in (0, 1)]
    return cv2.transform(np.dstack([mean(luma), *chroma]), colour.FROM_YCC)
