"""The burst's own noise model, from the histogram of its residuals."""

from dataclasses import replace

import numpy as np

from srcore.estimates import Registration
from srcore.geometry import Array
from srcore.inference.reconstruct.luma import solve_brightness
from srcore.inference.reconstruct.plane import Window
from srcore.inference.register.refinement import windows_of
from srcore.jobs import Job
from srcore.model import sensor
from srcore.model.footage import Footage
from srcore.model.mixture import ScaleMixture
from srcore.parallel import gathered

_MOST_RESIDUALS = 50_000


def standard_residuals(footage: Footage) -> Job[Array]:
    """Residuals over their expected size, outliers included."""
    frames = footage.registration.some_used(24)

    def of(window: Window) -> Array:
        blurred, parts = solve_brightness(footage, window.grid, frames).blurred(), []
        for samples in footage.all_samples(window.grid, frames):
            seen = sensor.Comparison.of(samples, blurred.predict(samples))
            weight = sensor.with_noise_model(footage, seen).weight
            parts.append((seen.residual * np.sqrt(weight))[window.holds(samples) & (weight > 0)])
        return np.concatenate(parts)

    values = np.concatenate((yield from gathered("Measuring residuals", of, windows_of(footage))))
    return values[:: len(values) // _MOST_RESIDUALS + 1]


def learn_noise_mixture(footage: Footage) -> Job[Registration]:
    mixture = ScaleMixture.fit((yield from standard_residuals(footage)), 3, 60)
    return replace(footage.registration, sensor=replace(footage.registration.sensor, mixture=mixture.components))
