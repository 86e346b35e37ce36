"""What stays put on the sensor while the scene moves."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from srcore.estimates import Sensor
from srcore.geometry import Array, Box


@dataclass(frozen=True, eq=False)
class Defects:
    """Pixels that say nothing of the scene, and an offset on the others."""

    sensor: Sensor
    reference: int

    def masked(self, valid: Array | None, k: int, box: Box, shown: bool = False) -> Array | None:
        """`valid`, for a box of frame `k`, without its faulty pixels. None means that all are good.

        What is fixed in the frame counts as faulty too, except in the reference if it is to be `shown`.
        """
        if self.sensor.overlay is not None and not (shown and k == self.reference):
            step = self.sensor.overlay_step
            rows, columns = (np.arange(part.start, part.stop) // step for part in box.slices)
            free = self.sensor.overlay[rows[:, None], columns] == 0
            valid = free if valid is None else valid & free
        faults = (self.sensor.hot_pixels, self.sensor.blemishes if k == self.reference else None)
        marked = [points for points in faults if points is not None]
        if not marked:
            return valid
        kept = np.ones(box.shape, bool) if valid is None else valid.copy()
        x, y = (np.vstack(marked) - (box.x, box.y)).T
        inside = (x >= 0) & (y >= 0) & (x < box.width) & (y < box.height)
        kept[y[inside], x[inside]] = False
        return kept

    def subtract_pattern(self, scaled: Array, box: Box) -> None:
        """Take the fixed pattern off a box of any frame, in place."""
        if self.sensor.fixed_pattern is not None:
            scaled -= self.sensor.fixed_pattern[box.slices]
