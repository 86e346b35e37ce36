"""The burst's own noise model, from the histogram of its residuals."""

from dataclasses import replace

import numpy as np

from srcore.estimates import Registration
from srcore.geometry import Array
from srcore.inference.reconstruct.luma import solve_luma
from srcore.inference.reconstruct.plane import Window
from srcore.inference.register.refinement import Refiner
from srcore.jobs import Job
from srcore.model.camera import Model
from srcore.model.mixture import ScaleMixture
from srcore.model.observations import Observations
from srcore.model.outliers import Comparison
from srcore.model.sampling import all_samples
from srcore.parallel import gathered

_MOST_RESIDUALS = 50_000


def standard_residuals(observations: Observations, model: Model) -> Job[Array]:
    """Residuals over their expected size, outliers included."""
    frames = model.registration.some_used(24)

    def of(window: Window) -> Array:
        blurred = solve_luma(observations, model, window.grid, frames).blurred()
        parts = []
        for samples in all_samples(observations, model, window.grid, frames):
            seen = Comparison.of(samples, blurred.predict(samples))
            weight = model.camera.outliers.weighted(seen).weight
            parts.append((seen.residual * np.sqrt(weight))[window.holds(samples) & (weight > 0)])
        return np.concatenate(parts)

    values = np.concatenate((yield from gathered("Measuring residuals", of, Refiner(observations, model).windows)))
    return values[:: len(values) // _MOST_RESIDUALS + 1]


def learn_noise_mixture(observations: Observations, model: Model) -> Job[Registration]:
    """Fit three Gaussians to the residuals."""
    mixture = ScaleMixture.fit((yield from standard_residuals(observations, model)), 3, 60)
    return replace(model.registration, sensor=replace(model.registration.sensor, mixture=mixture.components))
