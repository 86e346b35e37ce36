"""Loops that weigh samples. A sample off the grid has a NaN prediction."""

import numpy as np

from srcore.compiled import kernel
from srcore.geometry import Array

_ZERO, _ONE = np.float32(0), np.float32(1)


@kernel
def fill_gaps(predicted: Array, value: Array) -> Array:
    """Replace NaN by the sample's own value, in place, and return 1 where there was none."""
    on_grid = np.empty_like(value)
    flat, values, flags = predicted.ravel(), value.ravel(), on_grid.ravel()
    for n in range(flat.size):
        missing = np.isnan(flat[n])
        flags[n] = _ZERO if missing else _ONE
        flat[n] = values[n] if missing else flat[n]
    return on_grid


@kernel
def precisions(weight: Array, level: Array, contrast: Array, slope: float, edge_variance: float) -> Array:
    """`weight`, lowered for bright samples and beside edges. `edge_variance` is relative to the noise's."""
    out = np.empty_like(weight)
    flat, weights, levels, contrasts = out.ravel(), weight.ravel(), level.ravel(), contrast.ravel()
    growth, edge, least = np.float32(slope), np.float32(edge_variance), np.float32(0.25)
    for n in range(flat.size):
        flat[n] = weights[n] / (max(_ONE + growth * levels[n], least) + edge * contrasts[n] * contrasts[n])
    return out


@kernel
def surprise(residual: Array, weight: Array, contrast: Array, variance: float, tolerance: float) -> Array:
    """z²: the squared residual over its expected value; 0 for missing samples."""
    out = np.empty_like(residual)
    flat, residuals, weights, contrasts = out.ravel(), residual.ravel(), weight.ravel(), contrast.ravel()
    base, share = np.float32(variance), np.float32(tolerance)
    for n in range(flat.size):
        allowed = share * contrasts[n]
        squared = residuals[n] * residuals[n] / (base + allowed * allowed)
        flat[n] = squared if weights[n] > 0 else _ZERO
    return out


@kernel
def inlier_share(own: Array, pooled: Array, usual: float) -> Array:
    """From a sample's z² and its neighbourhood's, which may reach `usual` at no cost."""
    out = np.empty_like(own)
    flat, owns, pools, limit = out.ravel(), own.ravel(), pooled.ravel(), np.float32(usual)
    for n in range(flat.size):
        around = max(pools[n] / limit, _ONE)
        alone = max(owns[n] / np.float32(12), _ONE)
        share = _ONE / (around * around * around * alone * alone)
        flat[n] = share if share > np.float32(0.01) else _ZERO
    return out
