"""How much each sample counts: Gaussian noise, contaminated by whatever else passes the camera.

A sample is an outlier if it or its neighbourhood is far from its prediction. Beside an edge more is
allowed, or aliasing, which is what carries the detail, would be thrown away.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import cv2
import numpy as np

from srcore.geometry import Array
from srcore.model import _sensor
from srcore.model.footage import Footage
from srcore.model.imaging import Samples

_NEIGHBOURS = np.ones((3, 3), np.uint8)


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
        weight = _sensor.fill_gaps(predicted, samples.value)
        weight *= samples.weight
        contrast = cv2.morphologyEx(predicted, cv2.MORPH_GRADIENT, _NEIGHBOURS)
        return cls(samples, predicted, samples.value - predicted, contrast, weight)


def edge_heights(footage: Footage, seen: Comparison) -> Array:
    """The contrast beyond what noise alone would give."""
    return np.maximum(seen.contrast - np.float32(2 * footage.registration.values.noise), 0)


def with_noise_model(footage: Footage, seen: Comparison) -> Samples:
    """The samples with the precision that they have if they are inliers."""
    registration, sensor = footage.registration, footage.registration.sensor
    # The reference cannot be misregistered, so it wins beside edges.
    edge_error = sensor.edge_error * (0.5 if seen.samples.frame == registration.reference else 1)
    edge_variance = (edge_error / registration.sample_noise) ** 2
    weight = _sensor.precisions(
        seen.weight, seen.predicted, edge_heights(footage, seen), sensor.noise_slope, edge_variance
    )
    return replace(seen.samples, weight=weight)


def agreement_with_reference(footage: Footage, seen: Comparison) -> Array:
    """0 to 1, against the enlarged reference. It is aliased, so only coarse differences count."""
    smooth = cv2.GaussianBlur(seen.residual * (seen.weight > 0), (3, 3), 0)
    # Aliasing explains a difference only where both show an edge.
    own_contrast = cv2.morphologyEx(seen.samples.value, cv2.MORPH_GRADIENT, _NEIGHBOURS)
    return _inliers(footage, replace(seen, contrast=cv2.min(seen.contrast, own_contrast)), smooth, 0.5, 0.1)


def agreement_with_prediction(footage: Footage, seen: Comparison) -> Array:
    """0 to 1, against a picture made from earlier frames only, which may still be aliased."""
    return _inliers(footage, seen, cv2.GaussianBlur(seen.residual, (3, 3), 0), 0.5, 0.05, spare_reference=False)


def agreement_with_picture(footage: Footage, seen: Comparison, spare_reference: bool = True) -> Array:
    """0 to 1, against a picture made from all the frames."""
    registration = footage.registration
    if footage.settings.noise_model == "mixture" and registration.sensor.mixture:
        from srcore.model.mixture import ScaleMixture

        deviations = seen.residual * np.sqrt(seen.weight)
        share = ScaleMixture(registration.sensor.mixture).precision(deviations).astype(np.float32)
    else:
        tolerance = max(registration.sensor.edge_error, 0.02)
        share = _inliers(footage, seen, seen.residual, 1, tolerance, spare_reference)
    # A clipped sample only says that the scene is at least that bright.
    level = footage.clipping_level(seen.samples.frame)
    if seen.samples.value.max() >= level:
        share[(seen.samples.value >= level) & (seen.residual < 0)] = 0
    return share


def _inliers(
    footage: Footage,
    seen: Comparison,
    residual: Array,
    noise_share: float,
    tolerance: float,
    spare_reference: bool = True,
) -> Array:
    registration = footage.registration
    if footage.settings.noise_model == "gaussian" or (spare_reference and seen.samples.frame == registration.reference):
        return np.ones_like(residual)
    brightest = 1 + max(registration.sensor.noise_slope * float(seen.predicted[::4, ::4].max()), 0)
    variance = noise_share * brightest * (registration.sample_noise / registration.frames[seen.samples.frame].gain) ** 2
    own = _sensor.surprise(residual, seen.weight, seen.contrast, variance, tolerance)
    pooled = cv2.GaussianBlur(np.minimum(own, 20), (5, 5), 0)
    return _sensor.inlier_share(own, pooled, 2.0)
