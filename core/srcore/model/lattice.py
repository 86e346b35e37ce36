"""The sensor's own samples, in frames that were enlarged before they were stored."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from srcore.geometry import Array, Box, Point


@dataclass(frozen=True)
class Lattice:
    """The sensor's samples lie `spacing` stored pixels apart, from `origin`. The nearest pixel stands for each."""

    spacing: float = 1.0
    origin: Point = (0.0, 0.0)

    def _along(self, start: int, length: int, origin: float) -> tuple[Array, Array]:
        pixels = np.arange(start, start + length)
        nearest = origin + self.spacing * np.rint((pixels - origin) / self.spacing)
        return (nearest - pixels).astype(np.float32), np.floor(nearest + 0.5 + 1e-6) == pixels

    def resampled(self, values: Array, x: Array, y: Array, box: Box) -> tuple[Array, Array, Array, Array]:
        """A box's values and positions, moved onto the lattice; and True at the pixels that stand for a sample."""
        dx, columns = self._along(box.x, box.width, self.origin[0])
        dy, rows = self._along(box.y, box.height, self.origin[1])
        across, down = np.meshgrid(*(np.arange(len(d), dtype=np.float32) + d.clip(-0.5, 0.5) for d in (dx, dy)))
        value, x, y = (
            cv2.remap(part, across, down, interpolation, None, cv2.BORDER_REPLICATE)
            for part, interpolation in ((values, cv2.INTER_CUBIC), (x, cv2.INTER_LINEAR), (y, cv2.INTER_LINEAR))
        )
        return value, x, y, np.outer(rows, columns)
