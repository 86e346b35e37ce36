"""The brightness of one tile, from its samples."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from srcore.geometry import Array, Grid
from srcore.inference.reconstruct.plane import Plane, tolerance_of
from srcore.inference.reconstruct.reference import screened, with_aliasing_forgiven
from srcore.inference.reconstruct.solver import most_probable
from srcore.model import sensor
from srcore.model.footage import Footage
from srcore.model.imaging import BlurredPicture, DataTerm
from srcore.model.priors import prior_on
from srcore.parallel import checkpoint


def solve_brightness(
    footage: Footage,
    grid: Grid,
    frames: list[int] | None = None,
    rounds: tuple[int, int] = (2, 2),
    start: Array | None = None,
) -> Plane:
    """Solve for some rounds, weigh the samples again against that picture, and solve for some more."""
    prior = prior_on(grid, footage.settings, footage.registration)
    found, shares = screened(footage, grid, frames)
    if (independence := footage.registration.independence(len(found))) < 1:
        found = [replace(samples, weight=samples.weight * np.float32(independence)) for samples in found]
    data = DataTerm(grid.shape, softness=prior.softness)
    for samples, share in zip(found, shares, strict=True):
        checkpoint()
        data.add(samples, samples.weight * share)
    tolerance = tolerance_of(footage)
    if rounds[0] > 1:
        shares = with_aliasing_forgiven(footage, Plane(grid, prior, found, data, np.empty(0)), shares)
    start = data.average(grid.zoom / 4 + 0.1) if start is None else start
    unknown = most_probable(data, prior, start, rounds[0], tolerance)
    blurred = BlurredPicture(unknown, prior.softness)
    for n, (samples, share) in enumerate(zip(found, shares, strict=True)):
        checkpoint()
        seen = sensor.Comparison.of(samples, blurred.predict(samples))
        better = sensor.agreement_with_picture(footage, seen)
        data.add(samples, seen.weight * (better - share))
        found[n] = replace(samples, weight=seen.weight * better)
    return Plane(grid, prior, found, data, most_probable(data, prior, unknown, rounds[1], tolerance))
