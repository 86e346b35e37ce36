"""Loops that weigh samples. A sample off the grid has a NaN prediction."""

import numpy as np

from srcore.compiled import kernel
from srcore.geometry import Array

_ZERO, _ONE = np.float32(0), np.float32(1)
_USUAL_ALONE = np.float32(12)  # the z² that one sample may reach at no cost
_USUAL_POOLED = np.float32(2)  # and its neighbourhood's mean z²
_NEGLIGIBLE = np.float32(0.01)


@kernel
def fill_gaps(predicted: Array, value: Array) -> Array:
    """Replace NaN by the sample's own value, in place, and return 1 where there was none."""
    on_grid = np.empty_like(value)
    flat = predicted.ravel()
    values = value.ravel()
    flags = on_grid.ravel()
    for n in range(flat.size):
        missing = np.isnan(flat[n])
        flags[n] = _ZERO if missing else _ONE
        flat[n] = values[n] if missing else flat[n]
    return on_grid


@kernel
def inlier_share(own: Array, pooled: Array) -> Array:
    """From a sample's z² and its neighbourhood's."""
    out = np.empty_like(own)
    flat = out.ravel()
    owns = own.ravel()
    pools = pooled.ravel()
    for n in range(flat.size):
        around = max(pools[n] / _USUAL_POOLED, _ONE)
        alone = max(owns[n] / _USUAL_ALONE, _ONE)
        share = _ONE / (around * around * around * alone * alone)
        flat[n] = share if share > _NEGLIGIBLE else _ZERO
    return out
