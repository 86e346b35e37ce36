"""Blurs as weighted points, which can be convolved, turned and then drawn on any grid."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from srcore.geometry import Array, Point

_NEGLIGIBLE = 0.002  # of the largest tap
_LOBES = 3


@dataclass(frozen=True, eq=False)
class Spots:
    """`places` are (n, 2) as (dx, dy), and `weights` sum to 1."""

    places: Array
    weights: Array

    @classmethod
    def point(cls) -> Spots:
        """No blur."""
        return cls(np.zeros((1, 2)), np.ones(1))

    @classmethod
    def disc(cls, radius: float, spacing: float) -> Spots:
        """Even light over a circle, with points about `spacing` apart."""
        nodes, shares = np.polynomial.legendre.leggauss(math.ceil(radius / spacing) + 1)
        radii = radius * (nodes + 1) / 2
        count = 4 * math.ceil(math.pi * radius / spacing / 2)
        turns = 2 * np.pi * np.arange(count) / count
        places = radii[:, None, None] * np.stack([np.cos(turns), np.sin(turns)], 1)
        weights = np.repeat(shares * radii, count)
        return cls(places.reshape(-1, 2), weights / weights.sum())

    @classmethod
    def line(cls, extent: Point, spacing: float) -> Spots:
        """Even light from -extent/2 to extent/2."""
        nodes, shares = np.polynomial.legendre.leggauss(math.ceil(math.hypot(*extent) / spacing) + 2)
        return cls(np.outer(nodes / 2, extent), shares / 2)

    @classmethod
    def of(cls, taps: Array, spacing: float) -> Spots:
        """The taps of an odd square, `spacing` apart, about their centroid."""
        rows, columns = np.nonzero(taps)
        return cls((np.stack([columns, rows], 1) - len(taps) // 2 - centroid(taps)) * spacing, taps[rows, columns])

    def drawn(self, jacobian: Array) -> Array:
        """An odd square of taps with the same transfer function, once the 2x2 matrix has taken the places there."""
        places = self.places @ jacobian.T
        radius = math.ceil(np.abs(places).max()) + _LOBES - 1
        distances = np.arange(-radius, radius + 1) - places.T[..., None]
        across, down = np.sinc(distances) * np.sinc(distances / _LOBES) * (np.abs(distances) < _LOBES)
        shares = self.weights / (across.sum(1) * down.sum(1))
        return trimmed((down.T * shares) @ across)


def centroid(taps: Array) -> Array:
    """(dx, dy) from the middle of an odd square that sums to 1."""
    offsets = np.arange(len(taps)) - len(taps) // 2
    return np.array([taps.sum(0) @ offsets, taps.sum(1) @ offsets])


def trimmed(taps: Array) -> Array:
    """Without negligible taps and empty margins, and summing to 1."""
    taps = np.where(np.abs(taps) < _NEGLIGIBLE * taps.max(), 0, taps)
    margin = len(taps) // 2 - np.abs(np.argwhere(taps) - len(taps) // 2).max()
    return taps[margin : len(taps) - margin, margin : len(taps) - margin] / taps.sum()


def convolved(first: Array, second: Array) -> Array:
    """Two odd squares of taps, as one."""
    shape = (len(first) + len(second) - 1,) * 2
    return trimmed(np.fft.irfft2(np.fft.rfft2(first, shape) * np.fft.rfft2(second, shape), shape))
