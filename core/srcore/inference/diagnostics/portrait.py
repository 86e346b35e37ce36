"""The learned camera as a picture and three curves."""

from __future__ import annotations

import math

import numpy as np

from srcore.burst import Burst
from srcore.diagnoses import CameraPortrait
from srcore.estimates import Registration
from srcore.geometry import Array, Box, Grid
from srcore.interpret import problem_of
from srcore.model.camera import Model
from srcore.model.sharpening import UnsharpMask
from srcore.settings import Settings

_ZOOM = 6  # of the kernel's picture
_REACH = 3.5  # standard deviations of the Gaussian that the picture holds
_LEVELS = 33  # points on each curve


def camera_portrait(burst: Burst, settings: Settings, registration: Registration, k: int) -> CameraPortrait:
    """With the kernel of frame `k`, or of the reference if that frame is not used."""
    _, model = problem_of(burst, settings, registration)
    known = model.registration
    shown = k if known.frames[k].used else known.reference
    tone = model.camera.tone
    noise = model.camera.noise
    scaled = np.linspace(-0.5, 0.5, _LEVELS)
    light = tone.decode(scaled)
    deviation = known.values.noise * np.sqrt(noise.growth(light)) / tone.slope(scaled)
    frequency = np.linspace(0, 0.5, _LEVELS)
    return CameraPortrait(
        frame=shown,
        kernel=_kernel(model, shown),
        kernel_zoom=_ZOOM,
        recorded=known.intensity.centre + known.intensity.span * scaled,
        light=(light - light[0]) / (light[-1] - light[0]),
        noise=known.intensity.span * deviation,
        frequency=frequency,
        gain=UnsharpMask(known.processing.sharpening).gain(2 * np.pi * frequency),
    )


def _kernel(model: Model, k: int) -> Array:
    x, y = (round(middle) for middle in model.registration.centre)
    middle = Box(x, y, 1, 1)
    psf = model.camera.optics.psf(k, Grid.over(middle, _ZOOM), middle)
    radius = max(math.ceil(_REACH * psf.sigma) + (psf.kernel.radius if psf.kernel else 0), 2 * _ZOOM)
    impulse = np.zeros((2 * radius + 1,) * 2, np.float32)
    impulse[radius, radius] = 1
    return psf.blur(impulse)
