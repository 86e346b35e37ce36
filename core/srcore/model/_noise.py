"""Loops that weigh samples. A sample off the grid has a NaN prediction."""

import numpy as np

from srcore.compiled import inlined, kernel
from srcore.geometry import Array

_ZERO, _ONE = np.float32(0), np.float32(1)
_USUAL_ALONE = np.float32(12)  # the z² that one sample may reach at no cost
_USUAL_POOLED = np.float32(2)  # and its neighbourhood's mean z²
_LARGEST_POOLED = np.float32(20)  # z² beyond this says no more about the neighbours
_NEGLIGIBLE = np.float32(0.01)


@inlined
def _larger(a: float, b: float) -> float:
    return a if a > b else b


@inlined
def _smaller(a: float, b: float) -> float:
    return a if a < b else b


@kernel
def compared(predicted: Array, value: Array, weight: Array) -> Array:
    """Stacked: the residual, the prediction's range over 3x3 pixels, and the weight where there is a prediction.

    Where there is none, the sample's own value is put in its place.
    """
    height, width = value.shape
    out = np.empty((3, height, width), np.float32)
    flat, values, weights = predicted.ravel(), value.ravel(), weight.ravel()
    residual, kept = out[0].ravel(), out[2].ravel()
    for n in range(flat.size):
        missing = np.isnan(flat[n])
        kept[n] = _ZERO if missing else weights[n]
        flat[n] = values[n] if missing else flat[n]
        residual[n] = values[n] - flat[n]
    high, low = np.empty(width + 2, np.float32), np.empty(width + 2, np.float32)
    for i in range(height):
        above, below = max(i - 1, 0), min(i + 1, height - 1)
        for j in range(width):
            a, b, c = predicted[above, j], predicted[i, j], predicted[below, j]
            high[j + 1], low[j + 1] = _larger(_larger(a, b), c), _smaller(_smaller(a, b), c)
        high[0], low[0], high[-1], low[-1] = high[1], low[1], high[-2], low[-2]
        for j in range(width):
            top = _larger(_larger(high[j], high[j + 1]), high[j + 2])
            out[1, i, j] = top - _smaller(_smaller(low[j], low[j + 1]), low[j + 2])
    return out


@kernel
def variance(scaled: Array, stretch: Array, contrast: Array, terms: Array) -> Array:
    """See `Noise`. `stretch` is the tone curve's slope, or empty."""
    sensor, slope, least, edge_error = terms[0], terms[1], terms[2], terms[3]
    out = np.empty_like(scaled)
    for n in range(out.size):
        out[n] = sensor * _larger(least, _ONE + slope * scaled[n])
    for n in range(stretch.size):
        out[n] *= stretch[n] * stretch[n]
    for n in range(out.size):
        out[n] += (edge_error * contrast[n]) * (edge_error * contrast[n])
    return out


@kernel
def squared_z(residual: Array, variance: Array, weight: Array) -> Array:
    """Stacked: z², which is 0 without weight, and the same held down for pooling."""
    out = np.empty((2, *residual.shape), np.float32)
    own, pooled = out[0].ravel(), out[1].ravel()
    residuals, variances, weights = residual.ravel(), variance.ravel(), weight.ravel()
    for n in range(own.size):
        own[n] = residuals[n] * residuals[n] / variances[n] if weights[n] > 0 else _ZERO
        pooled[n] = _smaller(own[n], _LARGEST_POOLED)
    return out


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
