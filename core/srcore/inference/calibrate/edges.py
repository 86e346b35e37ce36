"""In-camera sharpening, from how far isolated step edges overshoot."""

from __future__ import annotations

import cv2
import numpy as np
from scipy.special import ndtr

from srcore.geometry import Array
from srcore.model.sharpening import RADIUS

_ACROSS = np.arange(-4.5, 4.51, 0.5)  # pixels from the edge
_ALONG = np.arange(-1.5, 1.6)
_RIM = 7
_COHERENCE = 0.85  # of the structure tensor, from which a place is a straight edge
_MOST_EDGES = 800  # of one picture
_WIDTHS = np.array([0.3, 0.37, 0.45, 0.53, 0.62, 0.72, 0.85, 1.0, 1.3, 1.7])  # pixels
_WIDEST = 1.05  # beyond it, a little sharpening looks like a little less blur
_WORST_FIT = 0.08  # RMS, over the edge's height
_BEST_FIT = 0.015  # a closer fit than this earns no more weight
_RAGGEDNESS = 0.3  # how much a difference along the edge counts against the fit


def edge_profiles(plane: Array) -> Array:
    """(edges, along, across): the picture around its strongest straight edges, dark side first."""
    smooth = cv2.GaussianBlur(plane, (0, 0), 1)
    gx, gy = (cv2.Sobel(smooth, -1, d, 1 - d) for d in (1, 0))
    slope = cv2.magnitude(gx, gy)
    xx, yy, xy = (cv2.GaussianBlur(product, (0, 0), 1.5) for product in (gx * gx, gy * gy, gx * gy))
    straight = (cv2.magnitude(xx - yy, 2 * xy) > _COHERENCE * (xx + yy)) & (slope > np.quantile(slope[::2, ::2], 0.7))
    rows, columns = np.argwhere(straight[_RIM:-_RIM, _RIM:-_RIM])[:30_000].T + _RIM
    if not len(rows):
        return np.zeros((0, len(_ALONG), len(_ACROSS)), np.float32)
    here = slope[rows, columns]
    nx, ny = gx[rows, columns] / here, gy[rows, columns] / here
    before, after = (_at(slope, columns + side * nx, rows + side * ny) for side in (-1, 1))
    crests = np.flatnonzero((here > before) & (here >= after))
    crests = crests[np.argsort(-here[crests])[:_MOST_EDGES]]
    if not len(crests):
        return np.zeros((0, len(_ALONG), len(_ACROSS)), np.float32)
    x, y, nx, ny, before, here, after = (v[crests, None, None] for v in (columns, rows, nx, ny, before, here, after))
    across = _ACROSS + (before - after) / (2 * (before - 2 * here + after))
    return _at(plane, x + across * nx - _ALONG[:, None] * ny, y + across * ny + _ALONG[:, None] * nx)


def _at(plane: Array, x: Array, y: Array) -> Array:
    # A sharper interpolation would ring, and overshoot by itself.
    xs, ys = (axis.astype(np.float32).reshape(len(x), -1) for axis in (x, y))
    return cv2.remap(plane, xs, ys, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE).reshape(x.shape)


def _basis(width: float) -> Array:
    """A blurred step, its unsharp mask, a level, a shift, and the lean that a tone curve gives."""
    z = _ACROSS / width
    bump = np.exp(-z * z / 2)
    mask = ndtr(z) - ndtr(_ACROSS / np.hypot(width, RADIUS))
    return np.stack([ndtr(z) - 0.5, mask, np.ones_like(z), bump, bump * z * z], 1)


def overshoots(profiles: Array) -> tuple[Array, Array]:
    """The amount of unsharp mask that each clean, sharp step shows, and its weight."""
    if not len(profiles):
        return np.zeros(0), np.zeros(0)
    means = profiles.mean(1).T
    bases = [_basis(width) for width in _WIDTHS]
    fits = np.array([np.linalg.pinv(basis) @ means for basis in bases])
    errors = np.array([np.mean((basis @ fit - means) ** 2, 0) for basis, fit in zip(bases, fits, strict=True)])
    best = errors.argmin(0)
    height, mask = fits[best, :2, np.arange(len(best))].T
    height = np.maximum(height, 1e-9)
    ragged = profiles[..., np.abs(_ACROSS) > 1.4].var(1).mean(1)
    misfit = np.sqrt(errors.min(0) + _RAGGEDNESS * ragged) / height
    clean = (misfit < _WORST_FIT) & (_WIDTHS[best] < _WIDEST)
    return (mask / height)[clean], 1 / (misfit[clean] ** 2 + _BEST_FIT**2)
