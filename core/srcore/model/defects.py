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

    def overlaid(self, box: Box) -> Array | None:
        """True at the pixels of a box whose content is fixed in the frame; None if the frames have none."""
        if self.sensor.overlay is None:
            return None
        rows, columns = (np.arange(part.start, part.stop) // self.sensor.overlay_step for part in box.slices)
        return self.sensor.overlay.take(rows, 0).take(columns, 1) > 0

    def masked(self, valid: Array | None, k: int, box: Box) -> Array | None:
        """`valid`, for a box of frame `k`, without the pixels that do not see the moving scene. None means all."""
        if (overlaid := self.overlaid(box)) is not None:
            valid = ~overlaid if valid is None else valid & ~overlaid
        return self.without_faults(valid, k, box)

    def without_faults(self, valid: Array | None, k: int, box: Box) -> Array | None:
        """The same, keeping the overlay."""
        faults = (self.sensor.hot_pixels, self.sensor.blemishes if k == self.reference else None)
        marked = [points for points in faults if points is not None]
        if not marked:
            return valid
        kept = np.ones(box.shape, bool) if valid is None else valid.copy()
        x, y = (np.vstack(marked) - (box.x, box.y)).T
        inside = (x >= 0) & (y >= 0) & (x < box.width) & (y < box.height)
        kept[y[inside], x[inside]] = False
        return kept

    def without_pattern(self, scaled: Array, box: Box) -> Array:
        """Take the fixed pattern off a box of any frame, in place."""
        if self.sensor.fixed_pattern is not None:
            scaled -= self.sensor.fixed_pattern[box.slices]
        return scaled
