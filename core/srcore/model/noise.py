"""The variance of a sample that is not an outlier. The evidence, the solver and the test for outliers all ask here."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from srcore.geometry import Array
from srcore.model import _noise
from srcore.model.tone import LINEAR, Tone

LEAST_GROWTH = 0.25  # the variance in the shadows is at least this share of that in the middle of the range


@dataclass(frozen=True)
class Noise:
    """Variance = sigma² · (1 + slope · level) + (edge_error · contrast)², in scaled intensities.

    sigma       the standard deviation in the middle of the range, at the reference's exposure
    slope       the relative growth of the variance with the level, as of photon noise
    edge_error  the error beside an edge, as a share of its height: what motion and blur leave unexplained
    tone        the sensor's noise is even in recorded values, and is stretched with them into light
    """

    sigma: float
    slope: float = 0.0
    edge_error: float = 0.0
    tone: Tone = LINEAR

    def with_edge_error(self, edge_error: float) -> Noise:
        """The same, with another tolerance beside edges."""
        return Noise(self.sigma, self.slope, edge_error, self.tone)

    def growth(self, level: Array) -> Array:
        """The sensor's variance at this light, over sigma²."""
        return Noise(1.0, self.slope, 0.0, self.tone).variance(level, level)

    def growth_by_slope(self, level: Array) -> Array:
        """The derivative of `growth` by `slope`."""
        scaled = self.tone.encode(level)
        return scaled * (1 + self.slope * scaled > LEAST_GROWTH) * self.tone.slope(scaled) ** 2

    def misfit(self, contrast: Array) -> Array:
        """The variance that an edge of this height adds."""
        return (self.edge_error * contrast) ** 2

    def variance(self, level: Array, contrast: Array, noisiness: float = 1.0) -> Array:
        """In light. `noisiness` is the frame's own variance over the reference's."""
        scaled = self.tone.encode(level).ravel()
        stretch = scaled[:0] if self.tone.is_linear else self.tone.slope(scaled)
        terms = np.array([self.sigma**2 * noisiness, self.slope, LEAST_GROWTH, self.edge_error], level.dtype)
        return _noise.variance(scaled, stretch, contrast.ravel(), terms).reshape(level.shape)
