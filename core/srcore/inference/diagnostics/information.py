"""How well a part of one frame can fix a shift: the Cramér-Rao bound, from its slopes and the noise."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from srcore.burst import Burst
from srcore.estimates import Registration
from srcore.geometry import Array, Box
from srcore.model import colour

_MAP_SIDE = 800  # pixels, at most
_MOST_ROWS = 200  # of a box, that are looked at
_SIGNIFICANCE = 3  # standard deviations by which the slopes must stand above those of noise


@dataclass(frozen=True, eq=False)
class ShiftInformation:
    """One frame's brightness and its noise, in the input's units. Errors are in its pixels, in the worst direction."""

    plane: Array
    noise: float

    @classmethod
    def of(cls, burst: Burst, k: int, known: Registration) -> ShiftInformation:
        """With the noise as it is known so far."""
        return cls(colour.brightness(burst.read(k).pixels, burst.metadata), known.values.noise * known.intensity.span)

    def error(self, box: Box) -> float:
        """Infinite where the box shows only noise, or only an edge."""
        inner = box & Box.of(self.plane.shape).grown(-1)
        if not inner.area:
            return math.inf
        around = self.plane[inner.grown(1).slices]
        step = math.ceil(max(inner.shape) / _MOST_ROWS)
        across = (around[1:-1:step, 2::step] - around[1:-1:step, :-2:step]) / 2
        down = (around[2::step, 1:-1:step] - around[:-2:step, 1:-1:step]) / 2
        means = (np.mean(product, dtype=float) for product in (across * across, down * down, across * down))
        return float(self._error(inner.area, *map(np.asarray, means)))

    def error_map(self, side: int) -> tuple[Array, int]:
        """The error of a square patch about every `step`-th pixel, and that step."""
        step = math.ceil(max(self.plane.shape) / _MAP_SIDE)
        height, width = (max(length // step, 1) for length in self.plane.shape)
        across, down = (cv2.Sobel(self.plane, -1, d, 1 - d, ksize=1, scale=0.5) for d in (1, 0))
        reach = (max(round(side / step), 1),) * 2
        means = (
            cv2.blur(cv2.resize(first * second, (width, height), interpolation=cv2.INTER_AREA), reach)
            for first, second in ((across, across), (down, down), (across, down))
        )
        return self._error(side**2, *means), step

    def _error(self, count: int, xx: Array, yy: Array, xy: Array) -> Array:
        """From the mean products of the slopes over `count` pixels."""
        of_noise = self.noise**2 / 2
        weakest = (xx + yy) / 2 - np.hypot((xx - yy) / 2, xy) - of_noise
        is_real = weakest > _SIGNIFICANCE * of_noise * math.sqrt(2 / count)
        return np.where(is_real, self.noise / np.sqrt(count * np.where(is_real, weakest, 1)), np.inf)
