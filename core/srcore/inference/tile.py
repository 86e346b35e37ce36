"""The brightness of one tile, from its samples."""

from __future__ import annotations

from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.fft import next_fast_len

from srcore.geometry import Array, Box, Grid, translation
from srcore.inference.solver import most_probable
from srcore.model import sensor
from srcore.model.footage import Footage
from srcore.model.imaging import BlurredPicture, DataTerm, Samples, filled_average
from srcore.model.priors import Prior, prior_on
from srcore.model.psf import Psf
from srcore.parallel import checkpoint
from srcore.tune import T


@dataclass(frozen=True, eq=False)
class Plane:
    """One solved plane on a grid. `samples` carry the weights that `data` was summed with."""

    grid: Grid
    prior: Prior
    samples: list[Samples]
    data: DataTerm
    unknown: Array

    def softened(self, unknown: Array) -> Array:
        return Psf(self.prior.softness).blur(unknown)

    @property
    def picture(self) -> Array:
        return self.softened(self.unknown)

    def blurred(self) -> BlurredPicture:
        return BlurredPicture(self.unknown, self.prior.softness)


def with_halo(footage: Footage, box: Box, zoom: float) -> Box:
    """The box, grown until its own pixels do not feel the border, to a size that suits the DCT."""
    registration = footage.registration
    reach = (2.5 * registration.psf_sigma + 1.5) * zoom + registration.values.prior_length + 4
    halo = 2 * round(reach / 2)
    height, width = (2 * next_fast_len(-(-side // 2) + halo, real=True) for side in box.shape)
    return Box(box.x - halo, box.y - halo, width, height)


@dataclass(frozen=True, eq=False)
class Window:
    """A part of the reference, on a working grid that has a halo around `core`."""

    grid: Grid
    core: Box

    @classmethod
    def over(cls, footage: Footage, box: Box, zoom: float) -> Window:
        grid = Grid.over(box, zoom)
        outer = with_halo(footage, Box.of(grid.shape), zoom)
        return cls(grid.crop(outer), Box.of(grid.shape).relative_to(outer))

    def holds(self, samples: Samples) -> Array:
        (left, top), _, (right, bottom), _ = self.core.corners.tolist()
        return (samples.x >= left) & (samples.x < right) & (samples.y >= top) & (samples.y < bottom)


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
        from srcore.model.colour import sites

        green = sites(bayer, "G", box).astype(bool)
        valid = green if valid is None else valid & green
        intensity = footage.registration.intensity
        plane = ((footage.burst.read(k).pixels[box.slices] - intensity.centre) / intensity.span).astype(np.float32)
    seen = np.ones(box.shape, np.float32)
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


def solve_brightness(
    footage: Footage,
    grid: Grid,
    frames: list[int] | None = None,
    rounds: tuple[int, int] = (2, 3),
    start: Array | None = None,
) -> Plane:
    """Solve for some rounds, weigh the samples again against that picture, and solve for some more."""
    prior = prior_on(grid, footage.settings, footage.registration)
    found, shares = screened(footage, grid, frames)
    correlation = footage.registration.sensor.correlation
    if correlation:
        independence = np.float32(1 / (1 + correlation * (len(found) - 1)))
        found = [replace(samples, weight=samples.weight * independence) for samples in found]
    data = DataTerm(grid.shape, softness=prior.softness)
    for samples, share in zip(found, shares, strict=True):
        checkpoint()
        data.add(samples, samples.weight * share)
    tolerance = T("tol", 0.02) * footage.registration.sample_noise
    if rounds[0] > 1:
        shares = _with_aliasing_forgiven(footage, Plane(grid, prior, found, data, np.empty(0)), shares)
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


def _with_aliasing_forgiven(footage: Footage, plane: Plane, shares: list[Array]) -> list[Array]:
    """Fine stripes alias into coarse ones, so frames may differ wildly and yet show the same scene.

    Where a picture made from all the samples fits the reference too, the samples that fit it are taken back.
    The plane's data term is updated to the new shares.
    """
    found, data, grid = plane.samples, plane.data, plane.grid
    own = next((samples for samples in found if samples.frame == footage.registration.reference), None)
    doubted = sum(np.count_nonzero(share < 0.3) for share in shares)
    if not own or len(found) < 8 or doubted < T("doubt", 8) * len(found):
        return shares
    for samples, share in zip(found, shares, strict=True):
        checkpoint()
        data.add(samples, samples.weight * (1 - share))
    trial = BlurredPicture(most_probable(data, plane.prior, data.average(grid.zoom / 4 + 0.1), 2), plane.prior.softness)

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
    kept = residual * (float(patience) * np.clip(T("again", 7) * (shared / (power + 1e-12) - T("amin", 0.03)), 0, 1))
    return replace(plane, unknown=plane.unknown + _from_reference(kept, own.box, plane.grid, cv2.INTER_CUBIC))
