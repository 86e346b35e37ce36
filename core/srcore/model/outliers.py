"""How much each sample counts: Gaussian noise, contaminated by whatever else passes the camera.

A sample is an outlier if it or its neighbourhood is far from its prediction. Beside an edge more is
allowed, or aliasing, which is what carries the detail, would be thrown away.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import ClassVar

import cv2
import numpy as np

from srcore.estimates import Registration
from srcore.geometry import Array
from srcore.model import _noise
from srcore.model.imaging import Samples
from srcore.model.mixture import ScaleMixture
from srcore.model.noise import Noise

_NEIGHBOURS = np.ones((3, 3), np.uint8)
_NOISE_RANGE = 2.0  # the range over 3x3 predicted pixels that noise alone gives, in standard deviations
_REFERENCE_EDGE_ERROR = 0.5  # over the other frames': the reference cannot be misregistered
_SMOOTHED_NOISE = 0.5  # the variance of a smoothed difference of two frames, generously, over one frame's
# The error allowed beside an edge, as a share of its height, against each kind of prediction.
_ONE_FRAME_TOLERANCE = 0.1
_SHAKEN_TOLERANCE = 3.0  # times that
_FEW_FRAMES_TOLERANCE = 0.05
_PICTURE_TOLERANCE = 0.02


@dataclass(frozen=True, eq=False)
class Comparison:
    """Samples beside their prediction. `contrast` is its range over 3x3 pixels; `weight` is 0 off the grid."""

    samples: Samples
    predicted: Array
    residual: Array
    contrast: Array
    weight: Array

    @classmethod
    def of(cls, samples: Samples, predicted: Array) -> Comparison:
        """Takes over `predicted`, whose NaN become the samples' own values."""
        return cls(samples, predicted, *_noise.compared(predicted, samples.value, samples.weight))


@dataclass(frozen=True, eq=False)
class Outliers:
    """Gaussian noise alone: only clipped samples are left out. Each `against_` method gives 0 to 1 per sample."""

    noise: Noise
    registration: Registration
    expected: ClassVar[bool] = False

    def edge_heights(self, seen: Comparison) -> Array:
        """The contrast beyond what noise alone would give."""
        heights = seen.contrast - np.float32(_NOISE_RANGE * self.registration.values.noise)
        return cv2.threshold(heights, 0, 0, cv2.THRESH_TOZERO, heights)[1]

    def weighted(self, seen: Comparison) -> Samples:
        """The samples with the precision that they have if they are inliers."""
        noise = self.noise
        if seen.samples.frame == self.registration.reference:
            noise = noise.with_edge_error(_REFERENCE_EDGE_ERROR * noise.edge_error)
        noisiness = self.registration.noisiness(seen.samples.frame)
        variance = noise.variance(seen.predicted, self.edge_heights(seen), noisiness)
        return seen.samples.reweighted(cv2.divide(seen.weight, variance, scale=noisiness * noise.sigma**2))

    def against_reference(self, seen: Comparison) -> Array:
        """The enlarged reference is aliased, so only coarse differences count. One buried in noise is no judge."""
        if seen.samples.frame == self.registration.reference or self.registration.is_buried:
            return np.ones_like(seen.residual)
        smooth = cv2.GaussianBlur(seen.residual * (seen.weight > 0), (3, 3), 0)
        # Aliasing explains a difference only where both show an edge.
        shared = cv2.min(seen.contrast, cv2.morphologyEx(seen.samples.value, cv2.MORPH_GRADIENT, _NEIGHBOURS))
        if self.registration.is_shaken:  # Each frame smears an edge its own way, and further than a pixel.
            shared = _SHAKEN_TOLERANCE * cv2.dilate(shared, _NEIGHBOURS, iterations=2)
        return self._inliers(replace(seen, residual=smooth, contrast=shared), _SMOOTHED_NOISE, _ONE_FRAME_TOLERANCE)

    def against_prediction(self, seen: Comparison) -> Array:
        """A picture made from earlier frames only, which may still be aliased."""
        smooth = cv2.GaussianBlur(seen.residual, (3, 3), 0)
        return self._inliers(replace(seen, residual=smooth), _SMOOTHED_NOISE, _FEW_FRAMES_TOLERANCE)

    def against_picture(self, seen: Comparison, spare_reference: bool = True) -> Array:
        """A picture made from all the frames."""
        # Where noise fills the range, a stray sample of the reference is the noise's tail and no bird.
        known = self.registration
        share = self._against_picture(
            seen, spare_reference and seen.samples.frame == known.reference and not known.is_buried
        )
        # A clipped sample only says that the scene is at least that bright.
        if (clipped := seen.samples.value >= seen.samples.clipping_level).any():
            share[clipped & (seen.residual < 0)] = 0
        return share

    def _against_picture(self, seen: Comparison, spared: bool) -> Array:
        if spared:
            return np.ones_like(seen.residual)
        return self._inliers(seen, 1, max(self.noise.edge_error, _PICTURE_TOLERANCE))

    def _inliers(self, seen: Comparison, noise_share: float, tolerance: float) -> Array:
        return np.ones_like(seen.residual)


class Contaminated(Outliers):
    """Szeliski's contaminated Gaussian, with outliers that come in patches."""

    expected = True

    def _inliers(self, seen: Comparison, noise_share: float, tolerance: float) -> Array:
        noisiness = noise_share * self.registration.noisiness(seen.samples.frame)
        variance = self.noise.with_edge_error(tolerance).variance(seen.predicted, seen.contrast, noisiness)
        own, held_down = _noise.squared_z(seen.residual, variance, seen.weight)
        return _noise.inlier_share(own, cv2.GaussianBlur(held_down, (5, 5), 0))


class FittedMixture(Contaminated):
    """A Gaussian scale mixture fitted to the burst's own residuals, once there is one."""

    def _against_picture(self, seen: Comparison, spared: bool) -> Array:
        if not (components := self.registration.sensor.mixture):
            return super()._against_picture(seen, spared)
        return ScaleMixture(components).precision(seen.residual * np.sqrt(seen.weight)).astype(np.float32)
