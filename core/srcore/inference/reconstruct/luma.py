"""The brightness of one tile, from its samples."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from srcore.geometry import Grid
from srcore.inference.reconstruct.moments import Moments
from srcore.inference.reconstruct.plane import Plane, first_guess, tolerance_of
from srcore.inference.reconstruct.reference import screened, with_aliasing_forgiven
from srcore.inference.reconstruct.solver import most_probable
from srcore.model.camera import Model
from srcore.model.data_term import DataTerm, StencilTerm, empty_term, term_of
from srcore.model.imaging import BlurredPicture, Samples
from srcore.model.observations import Observations
from srcore.model.outliers import Comparison
from srcore.model.priors import Prior, above_the_noise
from srcore.model.psf import Psf
from srcore.model.sampling import all_samples

_BOUND_FRAMES = 8
_UNALIASED = 0.6  # pixels of blur


def solve_luma(
    observations: Observations,
    model: Model,
    grid: Grid,
    frames: list[int] | None = None,
    rounds: tuple[int, int] = (2, 2),
    thorough: bool = False,
) -> Plane:
    """Solve for some rounds, weigh the samples again against that picture, and solve for some more."""
    found, shares = screened(observations, model, grid, frames)
    if (independence := np.float32(model.registration.independence(len(found)))) < 1:
        found = [samples.reweighted(samples.weight * independence) for samples in found]
    data = empty_term(grid.shape, found, model.prior_on(grid).softness)
    for samples, share in zip(found, shares, strict=True):
        data.add(samples, samples.weight * share)
    prior = _prior(model, grid, data)
    tolerance = tolerance_of(model)
    tone = model.camera.tone
    if rounds[0] > 1 and model.registration.psf_sigma < _UNALIASED * model.registration.processing.enlargement:
        shares = with_aliasing_forgiven(model, Plane(grid, prior, found, data, np.empty(0), tone), shares)
    # The prior would take the grain of a sharp guess for edges, and keep it.
    start = tone.encode(data.average(grid.zoom)) if model.registration.is_buried else first_guess(data, grid, tone)
    unknown = most_probable(data, prior, start, rounds[0], tolerance, tone, thorough)
    blurred = BlurredPicture(tone.decode(unknown), prior.softness)
    for n, (samples, share) in enumerate(zip(found, shares, strict=True)):
        seen = Comparison.of(samples, blurred.predict(samples))
        better = model.camera.outliers.against_picture(seen)
        data.add(samples, seen.weight * (better - share))
        found[n] = samples.reweighted(seen.weight * better)
    if model.registration.blur.local and rounds[0] > 1:
        found = _with_local_widths(model, grid, found, blurred)
        data = term_of(grid.shape, found, prior.softness)
    return Plane(
        grid, prior, found, data, most_probable(data, prior, unknown, rounds[1], tolerance, tone, thorough), tone
    )


def solve_again(observations: Observations, model: Model, earlier: Plane, frames: list[int]) -> Plane:
    """One more round from an earlier picture, once the model has changed a little."""
    grid, tone, outliers = earlier.grid, model.camera.tone, model.camera.outliers
    blurred = earlier.blurred()
    found = all_samples(observations, model, grid, frames)
    independence = np.float32(model.registration.independence(len(found)))
    for n, samples in enumerate(found):
        seen = Comparison.of(samples, blurred.predict(samples))
        found[n] = samples.reweighted(outliers.weighted(seen).weight * outliers.against_picture(seen) * independence)
    data = term_of(grid.shape, found, earlier.prior.softness)
    prior = _prior(model, grid, data)
    return Plane(
        grid, prior, found, data, most_probable(data, prior, earlier.unknown, 1, tolerance_of(model), tone), tone
    )


def _prior(model: Model, grid: Grid, data: DataTerm) -> Prior:
    prior = model.prior_on(grid)
    if "prior_variance" in model.assumptions.fixed:
        return prior
    return above_the_noise(prior, float(data.density().mean()), grid.zoom)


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


def with_clipped_held(plane: Plane) -> Plane:
    """Where every frame is clipped, nothing bounds the ringing of the solution, so the bound itself does."""
    clipped = [samples for samples in plane.samples if samples.value.max() >= samples.clipping_level]
    if len(clipped) < len(plane.samples):
        return plane
    flags = [
        replace(s, value=(s.value >= s.clipping_level).astype(np.float32), weight=np.ones_like(s.weight))
        for s in clipped[:_BOUND_FRAMES]
    ]
    share = StencilTerm(plane.grid.shape, [replace(s, psf=Psf(0)) for s in flags]).average(plane.grid.zoom / 3)
    level = plane.tone.encode(np.array(max(samples.clipping_level for samples in clipped), np.float32))
    raised = np.maximum(level - plane.unknown, 0) * np.clip(5 * share - 3.5, 0, 1)
    return replace(plane, unknown=plane.unknown + raised)
