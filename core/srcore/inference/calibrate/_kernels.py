"""The design matrix of a free-form kernel."""

import numpy as np

from srcore.compiled import kernel
from srcore.geometry import Array
from srcore.model._imaging import spline, weighted_sum


@kernel
def shifted_values(coefficients: Array, x: Array, y: Array, offsets: Array) -> Array:
    """(samples, taps): the spline at each point plus each whole (dx, dy). All must lie on the grid."""
    flat, width = coefficients.ravel(), coefficients.shape[1]
    values = np.empty((x.size, len(offsets)), np.float32)
    steps = offsets[:, 1] * width + offsets[:, 0]
    for n in range(x.size):
        (i, wy), (j, wx) = spline(y[n]), spline(x[n])
        at = np.int64(i) * width + np.int64(j)
        for tap in range(steps.size):
            values[n, tap] = weighted_sum(flat, np.uint64(at + steps[tap]), np.uint64(width), wx, wy)
    return values
