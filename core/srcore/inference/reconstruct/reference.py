"""Holding the other frames against the reference, which wins wherever they show something else."""

from __future__ import annotations

from dataclasses import replace

import cv2
import numpy as np

from srcore.geometry import Array, Box, Grid, translation
from srcore.inference.reconstruct.plane import Plane, first_guess
from srcore.inference.reconstruct.solver import most_probable
from srcore.model.camera import Model
from srcore.model.colour import sites
from srcore.model.imaging import Samples, filled_average
from srcore.model.observations import Observations
from srcore.model.outliers import Comparison
from srcore.model.sampling import frame_samples, mosaic_values, plain_brightness, valid_pixels
from srcore.parallel import checkpoint

_DOUBTED = 0.3
_FRAMES_TO_FORGIVE = 12
_DOUBTED_PER_FRAME = 8  # samples, under which a second solve is not worth its time


def enlarged_reference(observations: Observations, model: Model, grid: Grid) -> Array | None:
    """The reference's light on the grid, NaN where it saw nothing."""
    k = model.registration.reference
    box = grid.footprint.grown(3) & observations.whole
    if min(box.shape) < 2:
        return None
    plane = plain_brightness(observations, model.camera, k, box)
    valid = valid_pixels(observations, model.camera, k, box)
    if bayer := model.bayer:
        green = sites(bayer, "G", box).astype(bool)
        valid = green if valid is None else valid & green
        plane = mosaic_values(observations, model, k, box)
    seen: Array = np.ones(box.shape, np.float32)
    if valid is not None:
        total, seen = (cv2.GaussianBlur(part * valid, (3, 3), 0) for part in (plane, seen))
        plane = np.where(valid, plane, filled_average(total, seen))
    picture = from_reference(model.camera.tone.decode(plane), box, grid, cv2.INTER_CUBIC)
    picture[from_reference(np.pad(seen, 1), box.grown(1), grid, cv2.INTER_NEAREST) == 0] = np.nan
    return picture


def screened(
    observations: Observations, model: Model, grid: Grid, frames: list[int] | None
) -> tuple[list[Samples], list[Array]]:
    """Each frame's samples, and how far each agrees with the reference."""
    reference = enlarged_reference(observations, model, grid)
    if reference is None:
        reference = np.full(grid.shape, np.nan, np.float32)
    found = []
    shares = []
    for k in model.registration.used if frames is None else frames:
        checkpoint()
        if samples := frame_samples(observations, model, k, grid):
            seen = Comparison.of(samples, samples.gather(reference))
            # What the reference did not see cannot be tested yet, and counts.
            seen = replace(seen, weight=samples.weight)
            found.append(model.camera.outliers.weighted(seen))
            shares.append(model.camera.outliers.against_reference(seen))
    return found, shares


def with_aliasing_forgiven(model: Model, plane: Plane, shares: list[Array]) -> list[Array]:
    """Fine stripes alias into coarse ones, so frames may differ wildly and yet show the same scene.

    Where a picture made from all the samples fits the reference too, the samples that fit it are taken back.
    The plane's data term is updated to the new shares.
    """
    found = plane.samples
    data = plane.data
    grid = plane.grid
    own = plane.samples_of(model.registration.reference)
    doubted = sum(np.count_nonzero(share < _DOUBTED) for share in shares)
    # A picture can be bent to fit a few frames whatever they show.
    if not own or len(found) < _FRAMES_TO_FORGIVE or doubted < _DOUBTED_PER_FRAME * len(found):
        return shares
    for samples, share in zip(found, shares, strict=True):
        checkpoint()
        data.add(samples, samples.weight * (1 - share))
    unknown = most_probable(data, plane.prior, first_guess(data, grid, plane.tone), 2, tone=plane.tone)
    trial = replace(plane, unknown=unknown).blurred()

    def agreement(samples: Samples) -> Array:
        return model.camera.outliers.against_picture(Comparison.of(samples, trial.predict(samples)), False)

    fits = from_reference(cv2.erode(agreement(own), np.ones((3, 3))), own.box, grid, cv2.INTER_LINEAR)
    forgiven = []
    for samples, share in zip(found, shares, strict=True):
        checkpoint()
        forgiven.append(np.maximum(share, cv2.patchNaNs(samples.gather(fits), 0) * agreement(samples)))
        data.add(samples, samples.weight * (forgiven[-1] - 1))
    return forgiven


def from_reference(plane: Array, box: Box, grid: Grid, interpolation: int) -> Array:
    """Values on a box of the reference's pixels, moved onto the grid."""
    matrix = grid.matrix @ translation(box.x, box.y)
    return cv2.warpPerspective(plane, matrix, grid.shape[::-1], None, interpolation, cv2.BORDER_REPLICATE)
