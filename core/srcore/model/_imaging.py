"""Loops over samples, each of which reads 3x3 coefficients of a quadratic B-spline."""

import numpy as np

from srcore.compiled import inlined, kernel
from srcore.geometry import Array

STENCIL_LANES = 14  # offsets (0, 0..2), (1, -2..2), (2, -2..2) of a symmetric 5x5 stencil, then Sᵀ D y
_HALF, _ONE = np.float32(0.5), np.float32(1)


@inlined
def spline(position: float) -> tuple:
    """The index of the first of three coefficients, and their weights."""
    nearest = np.int32(position + _HALF)
    t = position - np.float32(nearest)
    low, high = _HALF * (_HALF - t) * (_HALF - t), _HALF * (_HALF + t) * (_HALF + t)
    return np.uint64(nearest - 1), (low, _ONE - low - high, high)


@inlined
def spline_slope(position: float) -> tuple:
    """The derivatives of the three weights, per pixel."""
    t = position - np.float32(np.int32(position + _HALF))
    return t - _HALF, -t - t, t + _HALF


@inlined
def is_inside(x: float, y: float, height: int, width: int) -> np.bool:
    """Whether all nine coefficients exist."""
    return (x >= _HALF) & (y >= _HALF) & (x < np.float32(width - 1.501)) & (y < np.float32(height - 1.501))


@inlined
def _row_sum(flat: Array, at: int, wx: tuple) -> float:
    return flat[at] * wx[0] + flat[at + np.uint64(1)] * wx[1] + flat[at + np.uint64(2)] * wx[2]


@inlined
def weighted_sum(flat: Array, at: int, stride: int, wx: tuple, wy: tuple) -> float:
    """Of the 3x3 coefficients from `at`."""
    top, middle = _row_sum(flat, at, wx), _row_sum(flat, at + stride, wx)
    return top * wy[0] + middle * wy[1] + _row_sum(flat, at + stride + stride, wx) * wy[2]


@kernel
def gather(coefficients: Array, x: Array, y: Array) -> Array:
    """The spline's value at each point, NaN off the grid."""
    height, width = coefficients.shape
    flat = coefficients.ravel()
    stride = np.uint64(width)
    values = np.empty(x.size, np.float32)
    for n in range(x.size):
        if is_inside(x[n], y[n], height, width):
            (i, wy) = spline(y[n])
            (j, wx) = spline(x[n])
            values[n] = weighted_sum(flat, i * stride + j, stride, wx, wy)
        else:
            values[n] = np.nan
    return values


@kernel
def gather_slopes(coefficients: Array, x: Array, y: Array) -> Array:
    """(3, n): the value and its derivatives along x and y."""
    height, width = coefficients.shape
    flat = coefficients.ravel()
    stride = np.uint64(width)
    values = np.full((3, x.size), np.nan, np.float32)
    for n in range(x.size):
        if is_inside(x[n], y[n], height, width):
            (i, wy) = spline(y[n])
            (j, wx) = spline(x[n])
            at = i * stride + j
            values[0, n] = weighted_sum(flat, at, stride, wx, wy)
            values[1, n] = weighted_sum(flat, at, stride, spline_slope(x[n]), wy)
            values[2, n] = weighted_sum(flat, at, stride, wx, spline_slope(y[n]))
    return values


@kernel
def land(matrix: Array, displacement: Array, height: int, width: int) -> Array:
    """(2, height, width): where pixels land, after a (height, width, 2) displacement unless it is empty."""
    (a, b, c) = matrix[0]
    (d, e, f) = matrix[1]
    (g, h, k) = matrix[2]
    landed = np.empty((2, height, width), np.float32)
    for i in range(height):
        xs, ys = landed[0, i], landed[1, i]
        for j in range(width):
            xs[j], ys[j] = j, i
        if displacement.size:
            for j in range(width):
                xs[j] += displacement[i, j, 0]
                ys[j] += displacement[i, j, 1]
        for j in range(width):
            x, y = xs[j], ys[j]
            nearness = _ONE / (g * x + h * y + k)
            xs[j], ys[j] = (a * x + b * y + c) * nearness, (d * x + e * y + f) * nearness
    return landed


@kernel
def scatter(out: Array, x: Array, y: Array, values: Array) -> None:
    """Add (n, layers) values to a (height, width, layers) array."""
    height, width, layers = out.shape
    for n in range(x.size):
        if is_inside(x[n], y[n], height, width):
            (i, wy) = spline(y[n])
            (j, wx) = spline(x[n])
            for a in range(3):
                for b in range(3):
                    row = i + np.uint64(a)
                    column = j + np.uint64(b)
                    share = wy[a] * wx[b]
                    for layer in range(layers):
                        out[row, column, layer] += share * values[n, layer]


@kernel
def add_normal(out: Array, coefficients: Array, x: Array, y: Array, weights: Array) -> None:
    """Add Sᵀ D S times the coefficients, in one pass over the samples."""
    height, width = coefficients.shape
    flat = coefficients.ravel()
    back = out.ravel()
    stride = np.uint64(width)
    for n in range(x.size):
        if weights[n] != 0 and is_inside(x[n], y[n], height, width):
            (i, wy) = spline(y[n])
            (j, wx) = spline(x[n])
            at = i * stride + j
            value = weights[n] * weighted_sum(flat, at, stride, wx, wy)
            _add3(back, at, 0, value * wy[0], wx)
            _add3(back, at + stride, 0, value * wy[1], wx)
            _add3(back, at + stride + stride, 0, value * wy[2], wx)


@inlined
def _add3(flat: Array, at: int, lane: int, factor: float, wx: tuple) -> None:
    flat[at + np.uint64(lane)] += factor * wx[0]
    flat[at + np.uint64(lane + 1)] += factor * wx[1]
    flat[at + np.uint64(lane + 2)] += factor * wx[2]


@inlined
def _add_lower_row(flat: Array, at: int, lane: int, factor: float, wx: tuple) -> None:
    _add3(flat, at, lane, factor * wx[0], wx)
    _add3(flat, at, lane + STENCIL_LANES - 1, factor * wx[1], wx)
    _add3(flat, at, lane + 2 * STENCIL_LANES - 2, factor * wx[2], wx)


@inlined
def _add_own_row(flat: Array, at: int, factor: float, value: float, wx: tuple) -> None:
    _add3(flat, at, 0, factor * wx[0], wx)
    flat[at + np.uint64(STENCIL_LANES)] += factor * wx[1] * wx[1]
    flat[at + np.uint64(STENCIL_LANES + 1)] += factor * wx[1] * wx[2]
    flat[at + np.uint64(2 * STENCIL_LANES)] += factor * wx[2] * wx[2]
    flat[at + np.uint64(STENCIL_LANES - 1)] += value * wx[0]
    flat[at + np.uint64(2 * STENCIL_LANES - 1)] += value * wx[1]
    flat[at + np.uint64(3 * STENCIL_LANES - 1)] += value * wx[2]


@kernel
def accumulate(sums: Array, x: Array, y: Array, values: Array, weights: Array) -> None:
    """Add Sᵀ D S and Sᵀ D y to a (height, width, STENCIL_LANES) array."""
    height, width, _ = sums.shape
    flat = sums.ravel()
    lanes = np.uint64(STENCIL_LANES)
    stride = np.uint64(width) * lanes
    for n in range(x.size):
        if weights[n] != 0 and is_inside(x[n], y[n], height, width):
            (i, wy) = spline(y[n])
            (j, wx) = spline(x[n])
            at = i * stride + j * lanes
            top = weights[n] * wy[0]
            middle = weights[n] * wy[1]
            bottom = weights[n] * wy[2]
            _add_own_row(flat, at, top * wy[0], top * values[n], wx)
            _add_lower_row(flat, at, 5, top * wy[1], wx)
            _add_lower_row(flat, at, 10, top * wy[2], wx)
            _add_own_row(flat, at + stride, middle * wy[1], middle * values[n], wx)
            _add_lower_row(flat, at + stride, 5, middle * wy[2], wx)
            _add_own_row(flat, at + stride + stride, bottom * wy[2], bottom * values[n], wx)


@kernel
def planes_of(sums: Array) -> Array:
    """One plane per lane, with a margin of two zeros."""
    height, width, lanes = sums.shape
    planes = np.zeros((lanes, height + 4, width + 4), np.float32)
    for i in range(height):
        for lane in range(lanes):
            row = planes[lane, i + 2, 2:]
            for j in range(width):
                row[j] = sums[i, j, lane]
    return planes


@kernel
def apply_stencil(planes: Array, padded: Array) -> Array:
    """The symmetric stencil applied to an image that has a margin of two pixels."""
    height, width = padded.shape[0] - 4, padded.shape[1] - 4
    out = np.empty((height, width), np.float32)
    for i in range(height):
        row = out[i]
        centre = planes[0, i + 2, 2:]
        own = padded[i + 2, 2:]
        for j in range(width):
            row[j] = centre[j] * own[j]
        for lane in range(1, STENCIL_LANES - 1):
            dy, dx = (lane + 2) // 5, (lane + 2) % 5 - 2
            ahead = planes[lane, i + 2, 2:]
            pixels_ahead = padded[i + 2 + dy, 2 + dx :]
            behind = planes[lane, i + 2 - dy, 2 - dx :]
            pixels_behind = padded[i + 2 - dy, 2 - dx :]
            for j in range(width):
                row[j] += ahead[j] * pixels_ahead[j] + behind[j] * pixels_behind[j]
    return out
