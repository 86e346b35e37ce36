"""Holding the other frames against the reference, which wins wherever they show something else."""

from __future__ import annotations

from dataclasses import replace

import cv2
import numpy as np

from srcore.geometry import Array, Box, Grid, translation
from srcore.inference.reconstruct.plane import Plane
from srcore.inference.reconstruct.solver import most_probable
from srcore.model import sensor
from srcore.model.colour import sites
from srcore.model.footage import Footage
from srcore.model.imaging import BlurredPicture, Samples, filled_average
from srcore.parallel import checkpoint


def enlarged_reference(footage: Footage, grid: Grid) -> Array | None:
    """The reference's brightness on the grid, NaN where it saw nothing."""
    k = footage.registration.reference
    box = grid.footprint.grown(3) & Box.of(footage.burst.shape)
    if min(box.shape) < 2:
        return None
    plane, valid = footage.brightness(k, box), footage.valid(k, box)
    if (pattern := footage.registration.sensor.fixed_pattern) is not None:
        plane -= pattern[box.slices]
    if bayer := footage.burst.metadata.bayer:
        green = sites(bayer, "G", box).astype(bool)
        valid = green if valid is None else valid & green
        intensity = footage.registration.intensity
        plane = ((footage.burst.read(k).pixels[box.slices] - intensity.centre) / intensity.span).astype(np.float32)
    seen: Array = np.ones(box.shape, np.float32)
    if valid is not None:
        total, seen = (cv2.GaussianBlur(part * valid, (3, 3), 0) for part in (plane, seen))
        plane = np.where(valid, plane, filled_average(total, seen))
    picture = _from_reference(plane, box, grid, cv2.INTER_CUBIC)
    picture[_from_reference(np.pad(seen, 1), box.grown(1), grid, cv2.INTER_NEAREST) == 0] = np.nan
    return picture


def screened(footage: Footage, grid: Grid, frames: list[int] | None) -> tuple[list[Samples], list[Array]]:
    """Each frame's samples, and how far each agrees with the reference."""
    reference = enlarged_reference(footage, grid)
    if reference is None:
        reference = np.full(grid.shape, np.nan, np.float32)
    found, shares = [], []
    for k in footage.registration.used if frames is None else frames:
        checkpoint()
        if samples := footage.samples(k, grid):
            seen = sensor.Comparison.of(samples, samples.read(reference))
            # What the reference did not see cannot be tested yet, and counts.
            seen = replace(seen, weight=samples.weight)
            found.append(sensor.with_noise_model(footage, seen))
            shares.append(sensor.agreement_with_reference(footage, seen))
    return found, shares


def with_aliasing_forgiven(footage: Footage, plane: Plane, shares: list[Array]) -> list[Array]:
    """Fine stripes alias into coarse ones, so frames may differ wildly and yet show the same scene.

    Where a picture made from all the samples fits the reference too, the samples that fit it are taken back.
    The plane's data term is updated to the new shares.
    """
    found, data, grid = plane.samples, plane.data, plane.grid
    own = next((samples for samples in found if samples.frame == footage.registration.reference), None)
    doubted = sum(np.count_nonzero(share < 0.3) for share in shares)
    # A picture can be bent to fit a few frames whatever they show.
    if not own or len(found) < 12 or doubted < 8 * len(found):
        return shares
    for samples, share in zip(found, shares, strict=True):
        checkpoint()
        data.add(samples, samples.weight * (1 - share))
    trial = BlurredPicture(
        most_probable(data, plane.prior, data.average(grid.zoom / 4 + 0.1), 2),
        plane.prior.softness,
    )

    def agreement(samples: Samples) -> Array:
        return sensor.agreement_with_picture(footage, sensor.Comparison.of(samples, trial.predict(samples)), False)

    fits = _from_reference(cv2.erode(agreement(own), np.ones((3, 3))), own.box, grid, cv2.INTER_LINEAR)
    forgiven = []
    for samples, share in zip(found, shares, strict=True):
        checkpoint()
        forgiven.append(np.maximum(share, cv2.patchNaNs(samples.read(fits), 0) * agreement(samples)))
        data.add(samples, samples.weight * (forgiven[-1] - 1))
    return forgiven


def _from_reference(plane: Array, box: Box, grid: Grid, interpolation: int) -> Array:
    """Values on a box of the reference's pixels, moved onto the grid."""
    matrix = grid.matrix @ translation(box.x, box.y)
    return cv2.warpPerspective(plane, matrix, grid.shape[::-1], None, interpolation, cv2.BORDER_REPLICATE)


def as_the_reference_saw_it(footage: Footage, plane: Plane) -> Plane:
    """Put back what only the reference shows, such as its own light and shade, in a short burst.

    A sensor's noise differs from pixel to pixel. The part of the reference's residual that neighbours
    share is taken to be scene. Compression makes noise look the same way, so those bursts are left alone.
    """
    registration = footage.registration
    own = next((samples for samples in plane.samples if samples.frame == registration.reference), None)
    # In a long or noisy burst, removing the noise matters more.
    patience = np.clip((30 - len(registration.used)) / 16, 0, 1) * np.clip(2 - registration.values.noise / 0.015, 0, 1)
    if not own or not patience or footage.burst.metadata.compression or footage.settings.noise_model == "gaussian":
        return plane
    residual = cv2.patchNaNs((own.value - plane.blurred().predict(own)) * (own.weight > 0), 0)
    neighbours = cv2.filter2D(residual, -1, np.array([[0, 0.25, 0], [0.25, 0, 0.25], [0, 0.25, 0]]))
    shared, power = (cv2.blur(residual * other, (17, 17)) for other in (neighbours, residual))
    kept = residual * (float(patience) * np.clip(7 * (shared / (power + 1e-12) - 0.03), 0, 1))
    return replace(plane, unknown=plane.unknown + _from_reference(kept, own.box, plane.grid, cv2.INTER_CUBIC))
