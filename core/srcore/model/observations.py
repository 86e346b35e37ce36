"""What was recorded, and what the user said of it. Nothing here is learned."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from srcore.burst import Burst
from srcore.geometry import Array, Box
from srcore.settings import Nudge, Stroke


@dataclass(frozen=True, eq=False)
class Observations:
    """A burst, the part of its reference that is followed, and the user's marks, as in `Settings`."""

    burst: Burst
    region: Box
    excluded: tuple[int, ...] = ()
    forced: tuple[int, ...] = ()
    nudges: tuple[Nudge, ...] = ()
    strokes: tuple[Stroke, ...] = ()
    patches: tuple[Box, ...] = ()

    @property
    def whole(self) -> Box:
        """All the pixels of a frame."""
        return Box.of(self.burst.shape)

    def valid(self, k: int, box: Box) -> Array | None:
        """False at the box's pixels that are missing or painted out; None if there can be none."""
        given = self.burst.read(k).valid
        strokes = [stroke for stroke in self.strokes if stroke.frame in (None, k)]
        if not strokes:
            return None if given is None else given[box.slices]
        kept = np.ones(box.shape, np.uint8) if given is None else given[box.slices].astype(np.uint8)
        for stroke in strokes:
            path = np.rint(np.array([stroke.points[0], *stroke.points]) - (box.x, box.y)).astype(np.int32)
            cv2.polylines(kept, [path], False, (0,), max(round(2 * stroke.radius), 1))
        return kept.view(bool)
