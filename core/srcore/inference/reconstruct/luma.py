"""The brightness of one tile, from its samples."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from srcore.geometry import Array, Grid
from srcore.inference.reconstruct.moments import Moments
from srcore.inference.reconstruct.plane import Plane, first_guess, tolerance_of
from srcore.inference.reconstruct.reference import screened, with_aliasing_forgiven
from srcore.inference.reconstruct.solver import most_probable
from srcore.model.camera import Model
from srcore.model.data_term import empty_term
from srcore.model.imaging import BlurredPicture, Samples
from srcore.model.observations import Observations
from srcore.model.outliers import Comparison
from srcore.parallel import checkpoint


def solve_luma(
    observations: Observations,
    model: Model,
    grid: Grid,
    frames: list[int] | None = None,
    rounds: tuple[int, int] = (2, 2),
    start: Array | None = None,
) -> Plane:
    """Solve for some rounds, weigh the samples again against that picture, and solve for some more."""
    prior = model.prior_on(grid)
    found, shares = screened(observations, model, grid, frames)
    if (independence := model.registration.independence(len(found))) < 1:
        found = [replace(samples, weight=samples.weight * np.float32(independence)) for samples in found]
    data = empty_term(grid.shape, found, prior.softness)
    for samples, share in zip(found, shares, strict=True):
        checkpoint()
        data.add(samples, samples.weight * share)
    tolerance = tolerance_of(model)
    tone = model.camera.tone
    if rounds[0] > 1:
        shares = with_aliasing_forgiven(model, Plane(grid, prior, found, data, np.empty(0), tone), shares)
    start = first_guess(data, grid, tone) if start is None else start
    unknown = most_probable(data, prior, start, rounds[0], tolerance, tone)
    blurred = BlurredPicture(tone.decode(unknown), prior.softness)
    for n, (samples, share) in enumerate(zip(found, shares, strict=True)):
        checkpoint()
        seen = Comparison.of(samples, blurred.predict(samples))
        better = model.camera.outliers.against_picture(seen)
        data.add(samples, seen.weight * (better - share))
        found[n] = replace(samples, weight=seen.weight * better)
    if model.registration.blur.local and rounds[0] > 1:
        found = _with_local_widths(model, grid, found, blurred)
        data = empty_term(grid.shape, found, prior.softness)
        for samples in found:
            checkpoint()
            data.add(samples)
    return Plane(grid, prior, found, data, most_probable(data, prior, unknown, rounds[1], tolerance, tone), tone)


def _with_local_widths(model: Model, grid: Grid, found: list[Samples], blurred: BlurredPicture) -> list[Samples]:
    """Under seeing, a frame that is sharp here may be soft elsewhere. What all share here is the scene's."""
    optics = model.camera.optics
    steps = [Moments.of([(samples, blurred, grid.zoom)], model.camera.noise, 1).sure_widening for samples in found]
    usual = float(np.median(steps or 0))
    changed = []
    for samples, step in zip(found, steps, strict=True):
        own = optics.rounded_variance(model.registration.frames[samples.frame].extra_blur) + step - usual
        changed.append(replace(samples, psf=optics.psf(samples.frame, grid, samples.box, own=own)))
    return changed
