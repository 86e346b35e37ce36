"""Finding the frames that are more blurred than the rest."""

import math
from dataclasses import replace

import numpy as np

from srcore.estimates import FrameEstimate
from srcore.geometry import Array
from srcore.model.camera import Model
from srcore.model.observations import Observations

_BLURRED = 0.09  # extra variance, in pixels², from which a frame counts for less
_BLURRED_WEIGHT = 0.3
_TOO_NOISY = 0.1  # to tell a blurred frame from a sharp one


def extra_blur(curvature: Array, residual: Array) -> float:
    """In pixels². Blurring by a variance v adds v/2 times the Laplacian. The median ignores what passes in front."""
    if len(curvature) < 50:
        return 0.0
    strong = np.argpartition(-np.abs(curvature), len(curvature) // 10)[: len(curvature) // 10]
    variances = 2 * residual[strong] * curvature[strong] / (curvature[strong] ** 2 + 1e-12)
    low, middle, high = np.quantile(variances, (0.25, 0.5, 0.75))
    # Only what stands clear of the noise counts. Neighbouring samples are far from independent.
    return math.copysign(max(abs(middle) - 8 * (high - low) / math.sqrt(len(strong)), 0), middle)


def judged(observations: Observations, model: Model, k: int, frame: FrameEstimate, extra_blur: float) -> FrameEstimate:
    """The frame, counting for less if it is more blurred than the others."""
    registration = model.registration
    excess = extra_blur / max(_BLURRED, registration.psf_sigma**2 / 2)
    if excess <= 1 or registration.values.noise > _TOO_NOISY or k in observations.forced or k == registration.reference:
        return frame
    reason = f"blurred by about {math.sqrt(extra_blur):.1f} px more than the others"
    if excess > 4 and len(registration.used) > 4:
        return frame.dropped("blurred", reason)
    return replace(frame, weight=_BLURRED_WEIGHT / excess**2, reason=reason, reason_kind="blurred")
