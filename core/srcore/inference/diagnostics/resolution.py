"""The finest detail that held-out frames confirm, as a frequency over one frame's Nyquist frequency.

A wave whose signal-to-noise ratio in the whole burst is ρ comes through by ρ / (1 + ρ), and then explains
ρ² / (1 + ρ) of χ². It counts as resolved if over half of it comes through.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from srcore.estimates import Registration
from srcore.geometry import Array, Point
from srcore.inference.calibrate.held_out import EDGES, Prediction

_RESOLVED = 0.55  # ρ: under 1, since detail gathers at edges, where it stands out more than it does on average
_SHARING = 1.5
_SHARPENING_DOUBT = 0.3
_MOSAIC = 0.25  # of the pixels measure red, or blue
_CHANCE = 2.0  # standard deviations of what is explained, that do not count
_MIDDLES = (EDGES[1:] + EDGES[:-1]) / 2
_STEP = 0.01
_LEAST = 0.02  # ρ


@dataclass(frozen=True, eq=False)
class Spectrum:
    """For each band of `held_out.EDGES`: ρ, and the share of it that tells of the scene's own detail there."""

    ratio: Array
    share: Array
    zoom: float

    @classmethod
    def of(cls, prediction: Prediction, known: Registration, point: Point) -> Spectrum:
        """From the held-out frames of a place around `point`."""
        sure = np.maximum(prediction.explained - _CHANCE * np.sqrt(prediction.spread), 0)
        each = sure / np.maximum(prediction.modes, 1)
        ratio = (each + np.sqrt(each * each + 4 * each)) / 2
        # Held-out frames also confirm the errors that they share with the others, and a mosaic's green alone.
        trusted = (known.independence(len(known.used)) / known.sensor.redness) ** _SHARING
        trusted /= 1 + (known.processing.sharpening_error / _SHARPENING_DOUBT) ** 2
        trusted *= _MOSAIC if known.processing.mosaic else 1
        # Detail that one frame's pixels could hold needs less trust.
        coarse = math.sqrt(trusted)
        return cls(coarse * ratio, np.where(_MIDDLES < 1, 1, coarse) * _separated(known.phases(point)), known.zoom)

    def resolution(self, frames: float = 1.0) -> float:
        """With so many times the frames."""
        return self._span(frames * self.ratio * self.share / _RESOLVED)

    def of_one_frame(self, known: Registration) -> float:
        """Up to where the enlarged reference is off by under half the scene's power, through blur and noise."""
        variance = known.core_sigma**2 + known.shared_blur + known.own_blur(known.reference)
        passed = np.exp(-variance * (math.pi * _MIDDLES) ** 2 / 2)
        frames = len(known.used) * known.independence(len(known.used))
        error = (1 - passed) ** 2 + passed**2 * frames / (self.ratio + 1e-9)
        return min(self._span(0.5 / error), 1 / known.processing.enlargement)

    def _span(self, ratios: Array) -> float:
        """How many frequencies have a ratio over 1. A blur's zeros make gaps, so it is not the last that counts."""
        frequencies = np.arange(_STEP / 2, min(self.zoom, EDGES[-1]), _STEP)
        within = self.zoom > EDGES[:-1]
        logs = np.interp(frequencies, _MIDDLES[within], np.log(np.maximum(ratios[within], _LEAST)))
        return _STEP * float(np.count_nonzero(logs > 0))


def _separated(phases: Array) -> Array:
    """Along each axis, what is left of a wave's samples once its coarser aliases have explained all they can."""
    shares = []
    for order in range(math.ceil(EDGES[-1])):
        waves = np.exp(2j * np.pi * phases.T[..., None] * np.arange(order + 1))
        gram = waves.conj().swapaxes(1, 2) @ waves / len(phases) + 1e-6 * np.eye(order + 1)
        shares.append(np.mean(1 / np.linalg.inv(gram)[:, -1, -1].real))
    # Where little is left, the errors of the motion take most of that.
    return np.square(shares)[_MIDDLES.astype(int)]
