"""Loops over the 2x2 cells of a picture. A cell has a slope along x, one along y, and a twist."""

import numpy as np

from srcore.compiled import inlined, kernel
from srcore.geometry import Array

_HALF, _ONE = np.float32(0.5), np.float32(1)


@inlined
def _cell(upper: Array, lower: Array, j: int) -> tuple:
    top, bottom = upper[j + 1] - upper[j], lower[j + 1] - lower[j]
    down = lower[j] - upper[j] + lower[j + 1] - upper[j + 1]
    return _HALF * (top + bottom), _HALF * down, _HALF * (bottom - top)


@inlined
def _add_adjoint(upper: Array, lower: Array, fx: Array, fy: Array, twist: Array) -> None:
    for j in range(fx.size):
        upper[j] += _HALF * (twist[j] - fx[j] - fy[j])
        lower[j] += _HALF * (fy[j] - fx[j] - twist[j])
    right_upper = upper[1:]
    right_lower = lower[1:]
    for j in range(fx.size):
        right_upper[j] += _HALF * (fx[j] - fy[j] - twist[j])
        right_lower[j] += _HALF * (fx[j] + fy[j] + twist[j])


@kernel
def slope_products(picture: Array) -> Array:
    """(3, h - 1, w - 1): xx, yy and xy of each cell's slopes. The twist counts towards both squares."""
    height, width = picture.shape
    products = np.empty((3, height - 1, width - 1), np.float32)
    for i in range(height - 1):
        upper = picture[i]
        lower = picture[i + 1]
        xx = products[0, i]
        yy = products[1, i]
        xy = products[2, i]
        for j in range(width - 1):
            gx, gy, twist = _cell(upper, lower, j)
            xx[j], yy[j], xy[j] = gx * gx + twist * twist, gy * gy + twist * twist, gx * gy
    return products


@kernel
def inverse_tensors(products: Array, floor: float, strength: float, weakest: float) -> Array:
    """strength·(T + floor·I)⁻¹ + weakest·I for each cell's 2x2 tensor T."""
    inverse = np.empty_like(products)
    xx, yy, xy = products[0].ravel(), products[1].ravel(), products[2].ravel()
    wxx = inverse[0].ravel()
    wyy = inverse[1].ravel()
    wxy = inverse[2].ravel()
    least = np.float32(floor)
    scale = np.float32(strength)
    base = np.float32(weakest)
    for n in range(xx.size):
        flat = max(xx[n] * yy[n] - xy[n] * xy[n], np.float32(0))
        factor = scale / (flat + least * (xx[n] + yy[n] + least))
        wxx[n] = base + factor * (yy[n] + least)
        wyy[n] = base + factor * (xx[n] + least)
        wxy[n] = -factor * xy[n]
    return inverse


@kernel
def apply_tensors(tensors: Array, picture: Array) -> Array:
    """The gradient of ½ Σ gᵀ T g over the cells."""
    height, width = picture.shape
    out = np.zeros((height, width), np.float32)
    fx, fy, ft = np.empty(width - 1, np.float32), np.empty(width - 1, np.float32), np.empty(width - 1, np.float32)
    for i in range(height - 1):
        upper = picture[i]
        lower = picture[i + 1]
        xx = tensors[0, i]
        yy = tensors[1, i]
        xy = tensors[2, i]
        for j in range(width - 1):
            gx, gy, twist = _cell(upper, lower, j)
            fx[j], fy[j], ft[j] = xx[j] * gx + xy[j] * gy, xy[j] * gx + yy[j] * gy, (xx[j] + yy[j]) * twist
        _add_adjoint(out[i], out[i + 1], fx, fy, ft)
    return out


@kernel
def spread_cells(fluxes: Array) -> Array:
    """The adjoint of taking each cell's slopes and twist."""
    out = np.zeros((fluxes.shape[1] + 1, fluxes.shape[2] + 1), np.float32)
    for i in range(fluxes.shape[1]):
        _add_adjoint(out[i], out[i + 1], fluxes[0, i], fluxes[1, i], fluxes[2, i])
    return out
