"""The camera's response: from light to recorded values, and on to the scaled intensities that the engine uses."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from srcore.estimates import FrameEstimate, IntensityScale
from srcore.geometry import Array
from srcore.model import _tone

_TOE = 0.08  # share of white under which a power law gives way to its tangent, as in every real curve
_FULL = 0.998  # share of white from which a value counts as clipped


@dataclass(frozen=True)
class Tone:
    """Light is the recorded value to the power `gamma`. `white` is where recorded values clip, if known.

    Light is measured so that it equals the scaled intensity, with a slope of 1, in the middle of the range.
    """

    intensity: IntensityScale
    white: float | None = None
    gamma: float = 1.0

    @property
    def is_linear(self) -> bool:
        """Whether light and scaled intensity are the same."""
        return self.gamma == 1

    def scaled(self, recorded: Array) -> Array:
        """Scaled intensities from a float32 array in the input's units, in place."""
        recorded -= np.float32(self.intensity.centre)
        recorded *= np.float32(1 / self.intensity.span)
        return recorded

    def unscaled(self, scaled: Array) -> Array:
        """In the input's units."""
        return scaled * np.float32(self.intensity.span) + np.float32(self.intensity.centre)

    def bounded(self, picture: Array) -> Array:
        """Held above black, and 8 bits under white. In deeper data, a sharpened star needs room for its flux."""
        return picture if self.white is None else picture.clip(self.black, self.white if self.white <= 255 else None)

    def recorded(self, scaled: Array) -> Array:
        """Both of these."""
        return self.bounded(self.unscaled(scaled))

    @property
    def black(self) -> float:
        """The least recorded value. There is none once a dark frame has been subtracted."""
        has_negatives = self.intensity.centre - self.intensity.span / 2 < -1e-3
        return -math.inf if has_negatives or self.white is None else 0.0

    @property
    def full(self) -> float:
        """The recorded value from which a pixel counts as clipped."""
        return math.inf if self.white is None else _FULL * self.white

    def clipping_level(self, frame: FrameEstimate) -> float:
        """The scaled intensity, at the reference's exposure, at which this frame's sensor is full."""
        return ((self.full - self.intensity.centre) / self.intensity.span - frame.offset) / frame.gain

    @property
    def _middle(self) -> float:
        """The middle of the range, in scaled intensities above black."""
        return self.intensity.centre / self.intensity.span

    @property
    def _toe(self) -> float:
        """Over the middle of the range."""
        return _TOE * (1 + 0.5 / self._middle)

    def decode(self, scaled: Array) -> Array:
        """Light, from scaled intensities."""
        if self.is_linear:
            return scaled
        return _curve(scaled, self._middle, self._toe, self.gamma, self._middle / self.gamma)

    def encode(self, light: Array) -> Array:
        """Scaled intensities, from light."""
        if self.is_linear:
            return light
        return _curve(light, self._middle / self.gamma, self._toe**self.gamma, 1 / self.gamma, self._middle)

    def slope(self, scaled: Array) -> Array:
        """The change of light per unit of scaled intensity."""
        if self.is_linear:
            return np.ones_like(scaled)
        return _curve(scaled, self._middle, self._toe, self.gamma, 1, slope=True)


def _curve(values: Array, unit: float, toe: float, exponent: float, height: float, slope: bool = False) -> Array:
    terms = np.array([unit, toe, exponent, height], values.dtype)
    return _tone.curve(values.ravel(), terms, slope).reshape(values.shape)


LINEAR = Tone(IntensityScale())
