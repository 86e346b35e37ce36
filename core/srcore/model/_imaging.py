"""Loops over samples, each of which reads 3x3 coefficients of a quadratic B-spline."""

from typing import Any

import numpy as np

from srcore.compiled import inlined, kernel
from srcore.geometry import Array
from srcore.lanes import LANES, load, store

# A pixel's lanes hold the offsets (0, 0..2), (1, -2..2), (2, -2..2) of a symmetric 5x5 stencil, then these.
OFFSETS = [divmod(lane + 2, 5) for lane in range(13)]  # as (dy, dx + 2)
DENSITY, FIRST, SECOND = 13, 14, 15  # Sᵀ D 1, and Sᵀ D y for two planes that were sampled alike
_HALF, _ONE = np.float32(0.5), np.float32(1)
_CHUNK = 256  # samples whose weights are found together, so that this vectorises


def _partner_weights() -> Array:
    """(y or x, own coefficient, power, lane): the weight of each lane's other coefficient, as a polynomial in t."""
    polynomials = np.array([[0.125, -0.5, 0.5], [0.75, 0, -1], [0.125, 0.5, 0.5]])
    table = np.zeros((2, 3, 3, LANES), np.float32)
    table[:, :, 0, DENSITY:] = 1
    for axis, own, lane in np.ndindex(2, 3, DENSITY):
        if 0 <= (other := own + OFFSETS[lane][axis] - 2 * axis) < 3:
            table[axis, own, :, lane] = polynomials[other]
    return table.ravel()


_PARTNERS = _partner_weights()
_ONLY = np.eye(LANES, dtype=np.float32).ravel()
_NOT_VALUES = np.float32(np.arange(LANES) < FIRST)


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


@inlined
def _locate(x: Array, y: Array, height: int, width: int, at: Array, weights: Array, missing: float) -> None:
    """Each sample's first coefficient, and its weights along x then y. Off the grid, those along x are `missing`."""
    for n in range(x.size):
        inside = is_inside(x[n], y[n], height, width)
        (i, wy) = spline(y[n] if inside else _ONE)
        (j, wx) = spline(x[n] if inside else _ONE)
        at[n] = np.uint32(i) * np.uint32(width) + np.uint32(j)
        weights[0, n], weights[1, n], weights[2, n] = wx if inside else (missing, missing, missing)
        weights[3, n], weights[4, n], weights[5, n] = wy


@inlined
def _chunk() -> tuple[Array, Array]:
    return np.empty(_CHUNK, np.uint32), np.empty((6, _CHUNK), np.float32)


@inlined
def _of_sample(weights: Array, n: int) -> tuple:
    return (weights[0, n], weights[1, n], weights[2, n]), (weights[3, n], weights[4, n], weights[5, n])


@kernel
def gather(coefficients: Array, x: Array, y: Array) -> Array:
    """The spline's value at each point, NaN off the grid."""
    height, width = coefficients.shape
    flat = coefficients.ravel()
    values = np.empty(x.size, np.float32)
    at, weights = _chunk()
    for start in range(0, x.size, _CHUNK):
        part = slice(start, start + _CHUNK)
        _locate(x[part], y[part], height, width, at, weights, np.float32(np.nan))
        out = values[part]
        for n in range(out.size):
            wx, wy = _of_sample(weights, n)
            out[n] = weighted_sum(flat, np.uint64(at[n]), np.uint64(width), wx, wy)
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


@inlined
def _project(matrix: Array, xs: Array, ys: Array) -> None:
    (a, b, c) = matrix[0]
    (d, e, f) = matrix[1]
    (g, h, k) = matrix[2]
    for n in range(xs.size):
        x, y = xs[n], ys[n]
        nearness = _ONE / (g * x + h * y + k)
        xs[n], ys[n] = (a * x + b * y + c) * nearness, (d * x + e * y + f) * nearness


@kernel
def projected(matrix: Array, x: Array, y: Array) -> tuple[Array, Array]:
    """Points, taken through a 3x3 matrix."""
    xs, ys = x.copy(), y.copy()
    _project(matrix, xs, ys)
    return xs, ys


@kernel
def land(matrix: Array, displacement: Array, height: int, width: int) -> Array:
    """(2, height, width): where pixels land, after a (height, width, 2) displacement unless it is empty."""
    landed = np.empty((2, height, width), np.float32)
    for i in range(height):
        xs, ys = landed[0, i], landed[1, i]
        for j in range(width):
            xs[j], ys[j] = j, i
        if displacement.size:
            for j in range(width):
                xs[j] += displacement[i, j, 0]
                ys[j] += displacement[i, j, 1]
    _project(matrix, landed[0].ravel(), landed[1].ravel())
    return landed


@inlined
def _spread(flat: Array, at: int, stride: int, value: float, wx: tuple, wy: tuple) -> None:
    for share in (value * wy[0], value * wy[1], value * wy[2]):
        flat[at] += share * wx[0]
        flat[at + np.uint64(1)] += share * wx[1]
        flat[at + np.uint64(2)] += share * wx[2]
        at += stride


@kernel
def scatter(out: Array, x: Array, y: Array, values: Array) -> None:
    """Add Sᵀ times the values."""
    height, width = out.shape
    flat = out.ravel()
    at, weights = _chunk()
    for start in range(0, x.size, _CHUNK):
        part = slice(start, start + _CHUNK)
        _locate(x[part], y[part], height, width, at, weights, np.float32(0))
        own = values[part]
        for n in range(own.size):
            wx, wy = _of_sample(weights, n)
            if wx[1] != 0:
                _spread(flat, np.uint64(at[n]), np.uint64(width), own[n], wx, wy)


@kernel
def add_normal(out: Array, coefficients: Array, x: Array, y: Array, precisions: Array) -> None:
    """Add Sᵀ D S times the coefficients, in one pass over the samples."""
    height, width = coefficients.shape
    flat = coefficients.ravel()
    back = out.ravel()
    stride = np.uint64(width)
    at, weights = _chunk()
    for start in range(0, x.size, _CHUNK):
        part = slice(start, start + _CHUNK)
        _locate(x[part], y[part], height, width, at, weights, np.float32(0))
        own = precisions[part]
        for n in range(own.size):
            wx, wy = _of_sample(weights, n)
            first = np.uint64(at[n])
            _spread(back, first, stride, own[n] * weighted_sum(flat, first, stride, wx, wy), wx, wy)


@inlined
def _polynomial(number: int) -> tuple:
    at = 3 * LANES * number
    return load(_PARTNERS, at), load(_PARTNERS, at + LANES), load(_PARTNERS, at + 2 * LANES)


@inlined
def _value(polynomial: tuple, t: float) -> Any:
    return polynomial[0] + t * (polynomial[1] + t * polynomial[2])


@inlined
def _add_row(flat: Array, at: int, down: Any, across: tuple) -> None:
    store(flat, at, load(flat, at) + down * across[0])
    store(flat, at + LANES, load(flat, at + LANES) + down * across[1])
    store(flat, at + 2 * LANES, load(flat, at + 2 * LANES) + down * across[2])


@kernel
def accumulate(sums: Array, x: Array, y: Array, first: Array, second: Array, precisions: Array) -> None:
    """Add Sᵀ D S, Sᵀ D 1 and each Sᵀ D y to a (height, width, LANES) array that has a margin of two pixels."""
    height, width = sums.shape[0] - 4, sums.shape[1] - 4
    flat = sums.ravel()
    stride = (width + 4) * LANES
    top, middle, bottom = _polynomial(0), _polynomial(1), _polynomial(2)
    left, centre, right = _polynomial(3), _polynomial(4), _polynomial(5)
    for n in range(x.size):
        if precisions[n] != 0 and is_inside(x[n], y[n], height, width):
            (i, wy) = spline(y[n])
            (j, wx) = spline(x[n])
            u, v = wx[2] - wx[0], wy[2] - wy[0]  # from the nearest coefficient
            values = load(_NOT_VALUES, 0) + first[n] * load(_ONLY, FIRST * LANES)
            own = precisions[n] * (values + second[n] * load(_ONLY, SECOND * LANES))
            across = own * wx[0] * _value(left, u), own * wx[1] * _value(centre, u), own * wx[2] * _value(right, u)
            at = (np.int64(i) + 2) * stride + (np.int64(j) + 2) * LANES
            _add_row(flat, at, wy[0] * _value(top, v), across)
            _add_row(flat, at + stride, wy[1] * _value(middle, v), across)
            _add_row(flat, at + 2 * stride, wy[2] * _value(bottom, v), across)


@kernel
def apply_stencil(planes: Array, padded: Array) -> Array:
    """The symmetric stencil applied to an image. Both have a margin of two pixels."""
    height, width = padded.shape[0] - 4, padded.shape[1] - 4
    out = np.empty((height, width), np.float32)
    for i in range(height):
        row = out[i]
        centre = planes[0, i + 2, 2:]
        own = padded[i + 2, 2:]
        for j in range(width):
            row[j] = centre[j] * own[j]
        for lane in range(1, DENSITY):
            dy, dx = (lane + 2) // 5, (lane + 2) % 5 - 2
            ahead = planes[lane, i + 2, 2:]
            pixels_ahead = padded[i + 2 + dy, 2 + dx :]
            behind = planes[lane, i + 2 - dy, 2 - dx :]
            pixels_behind = padded[i + 2 - dy, 2 - dx :]
            for j in range(width):
                row[j] += ahead[j] * pixels_ahead[j] + behind[j] * pixels_behind[j]
    return out
