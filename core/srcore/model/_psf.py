"""Correlation with a kernel that is mostly zeros, as the path of a shaken camera is."""

import numpy as np

from srcore.compiled import kernel
from srcore.geometry import Array


@kernel
def add_correlation(out: Array, padded: Array, rows: Array, columns: Array, weights: Array) -> None:
    """out[i, j] += Σ weight · padded[i + row, j + column]. The number of taps is a multiple of four."""
    height, width = out.shape
    for i in range(height):
        line = out[i]
        for n in range(0, weights.size, 4):
            a, b = padded[i + rows[n], columns[n] :], padded[i + rows[n + 1], columns[n + 1] :]
            c, d = padded[i + rows[n + 2], columns[n + 2] :], padded[i + rows[n + 3], columns[n + 3] :]
            wa, wb, wc, wd = weights[n], weights[n + 1], weights[n + 2], weights[n + 3]
            for j in range(width):
                line[j] += wa * a[j] + wb * b[j] + wc * c[j] + wd * d[j]


@kernel
def folded(padded: Array, rows: Array, columns: Array, height: int, width: int) -> Array:
    """The adjoint of padding. `rows` and `columns` say which pixel each padded one was a copy of."""
    out = np.zeros((height, width), np.float32)
    margin = (columns.size - width) // 2
    for i in range(rows.size):
        line = out[rows[i]]
        source = padded[i]
        inner = source[margin:]
        for j in range(width):
            line[j] += inner[j]
        for j in range(margin):
            line[columns[j]] += source[j]
            line[columns[-1 - j]] += source[-1 - j]
    return out
