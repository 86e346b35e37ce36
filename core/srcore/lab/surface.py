"""Filling a frame from a few of its pixels."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from srcore.errors import InputError, SettingsError
from srcore.inference.register.survey import survey
from srcore.interpret import observations_of
from srcore.io.writers.sequences import sequence_writer
from srcore.jobs import Job
from srcore.lab import Bench
from srcore.lab.findings import Figure, Findings
from srcore.lab.methods.surface import interpolate, typical_slope_variance
from srcore.model.sampling import brightness, valid_pixels

_MOST_PIXELS = 1_000_000


def run(bench: Bench, keep: float) -> Job[Findings]:
    """Keep this share of the reference's pixels, and fill in the rest."""
    observations = observations_of(bench.frames, bench.settings)
    model = yield from survey(observations, replace(bench.settings, method="bicubic"))
    k = model.registration.reference
    region = observations.region
    intensity = model.registration.intensity
    if region.area > _MOST_PIXELS:
        raise SettingsError("surface interpolation takes at most one megapixel: choose a region")
    picture = brightness(observations, model.camera, k, region)
    valid = valid_pixels(observations, model.camera, k, region)
    valid = np.ones(region.shape, bool) if valid is None else valid
    known = valid & (np.random.default_rng(0).random(region.shape) < keep)
    if known.sum() < 2:
        raise InputError(f"{bench.frames.labels[k]}: fewer than two pixels are left to fill it from")
    noise = bench.settings.noise or max(model.registration.values.noise, 0.01)
    mean, variance = yield from interpolate(picture, known, noise, typical_slope_variance(picture, known))
    sigma = np.sqrt(variance)
    summary = f"{known.sum()} of {region.area} pixels were given."
    if (withheld := valid & ~known).any():
        error = (mean - picture)[withheld]
        summary += (
            f" The withheld ones are filled with an RMS error of {error.std() * intensity.span:.3g},"
            f" and {np.mean(np.abs(error) < 1.96 * sigma[withheld]):.0%} lie within their 95% intervals."
        )
    if bench.saving:
        with sequence_writer(bench.saving, replace(bench.frames, colour=False), 1) as write:
            write(mean * intensity.span + intensity.centre)
            write(variance * intensity.span**2)
    levels = (-0.5, 0.5)
    figures = [Figure("Given", np.where(known, picture, -0.5), levels), Figure("Filled", mean, levels)]
    return Findings(summary, figures=[*figures, Figure("Standard deviation", sigma, (0, float(sigma.max())))])
