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
    def _sigmas(self) -> tuple[float, float, float]:
        return RADIUS, RADIUS * math.sqrt(2 + self._ratio / (1 + self._ratio)), RADIUS * math.sqrt(4 + self.amount)

    @property
    def _ratio(self) -> float:
        return self.amount / (1 + self.amount)

    @property
    def reach(self) -> int:
        """How far `undo` looks, in pixels."""
        return math.ceil(3 * self._sigmas[-1]) if self.amount else 0

    def undo(self, recorded: Array) -> Array:
        """The inverse is a geometric series in G. Its later terms are gathered into two Gaussians."""
        if not self.amount:
            return recorded
        ratio = self._ratio
        shares = ((1 - ratio) * ratio, (1 - ratio) * (ratio**2 + ratio**3), ratio**4)
        total: Array = recorded * np.float32(1 - ratio)
        for share, sigma in zip(shares, self._sigmas, strict=True):
            total = cv2.scaleAdd(cv2.GaussianBlur(recorded, (2 * math.ceil(3 * sigma) + 1,) * 2, sigma), share, total)
        return total

    def gain(self, frequency: Array) -> Array:
        """At distances from zero frequency, in radians per pixel."""
        return 1 + self.amount * (1 - np.exp(-((RADIUS * frequency) ** 2) / 2))
