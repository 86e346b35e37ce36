"""The unsharp mask that most phones and recorders apply."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from srcore.geometry import Array

RADIUS = 1.0  # the sigma of its Gaussian, in pixels


@dataclass(frozen=True)
class UnsharpMask:
    """recorded = x + amount · (x - G x), on a frame's own pixels and after its noise."""

    amount: float = 0.0

    @property
    def _tail_sigma(self) -> float:
        return RADIUS * math.sqrt(2 + self.amount)

    @property
    def reach(self) -> int:
        """How far `undo` looks, in pixels."""
        return math.ceil(3 * self._tail_sigma) if self.amount else 0

    def undo(self, recorded: Array) -> Array:
        """The inverse is a geometric series in G. All but its first two terms make nearly one Gaussian."""
        if not self.amount:
            return recorded
        ratio = self.amount / (1 + self.amount)
        once = cv2.GaussianBlur(recorded, (7, 7), RADIUS)
        tail = cv2.GaussianBlur(recorded, (2 * self.reach + 1,) * 2, self._tail_sigma)
        return cv2.addWeighted(cv2.scaleAdd(once, ratio, recorded), 1 - ratio, tail, ratio**2, 0)

    def gain(self, frequency: Array) -> Array:
        """At distances from zero frequency, in radians per pixel."""
        return 1 + self.amount * (1 - np.exp(-((RADIUS * frequency) ** 2) / 2))
