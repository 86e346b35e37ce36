"""Refining the motion on the whole region: a few solver steps, then one Gauss-Newton step per frame."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

from srcore.estimates import FrameEstimate, Registration
from srcore.geometry import Array, Box, project
from srcore.inference.reconstruct.luma import solve_again, solve_luma
from srcore.inference.reconstruct.plane import Plane, Window
from srcore.inference.register import gauss_newton
from srcore.inference.register.exposure import is_bracketed
from srcore.inference.register.patches import informative_boxes
from srcore.inference.register.pattern import pattern_from_residuals
from srcore.jobs import Iteration, Job, quietly
from srcore.model.camera import Model
from srcore.model.imaging import BlurredPicture, binned
from srcore.model.observations import Observations
from srcore.model.outliers import Comparison
from srcore.model.sampling import frame_samples
from srcore.parallel import gathered, in_parallel

STAGE = "Refining motion"
_MOST_FRAMES = 20  # that make the picture; the others are only compared with it
_WHOLE_AREA = 170 * 170
_WINDOW_SIDE, _WINDOWS = 56, 6
_MANY_FRAMES, _WINDOWS_OF_MANY = 200, 4  # so many frames average their errors of motion
_PENALTY = 7.0  # in χ², per parameter of motion
_LEAST_TO_HALVE = 48  # rows
CELLS = (8, 24)  # pixels: the size of a codec's blocks, and one that only real motion fills
_MOST_SHARING = 4.0
_MISFIT = 0.12  # the error beside edges from which fine detail would pull every gain towards zero
_UNCHANGED = 0.01  # the log of a gain
_FEW = 0.25
_SHARP = 0.45  # pixels of blur
_OVER_RELAXATION = 1.3
_PERIODIC_ROUNDS = 1
_STILL = 0.1  # pixels
_FAR = 0.15  # pixels: a longer step is followed by another
_PER_EDGE_ERROR = 0.2  # pixels more: motion need not be far surer than the model fits
_ROUNDS, _SETTLED = 6, 0.002  # at most so many, or until frames move by less than so many pixels


def working_zoom(model: Model) -> int:
    """The coarsest grid that holds what the frames show."""
    return 3 if model.registration.psf_sigma < _SHARP else 2


def informative_parts(observations: Observations, model: Model) -> list[Box]:
    """A small region whole, in two halves for two cores; the most informative parts of a large one."""
    region = observations.region
    if region.area > _WHOLE_AREA:
        boxes = informative_boxes(observations, model, _WINDOW_SIDE, _WINDOWS)
        return boxes or [region & Box(region.x, region.y, 2 * _WINDOW_SIDE, 2 * _WINDOW_SIDE)]
    if region.height < _LEAST_TO_HALVE:
        return [region]
    half = region.height // 2
    return [replace(region, height=half), replace(region, y=region.y + half, height=region.height - half)]


def refined_area(region: Box) -> int:
    """About how many of the reference's pixels decide motion and exposure."""
    return region.area if region.area <= _WHOLE_AREA else _WINDOWS * _WINDOW_SIDE**2


class Refiner:
    """Holds the windows' pictures from one round to the next."""

    def __init__(self, observations: Observations, model: Model) -> None:
        self.parts = informative_parts(observations, model)
        self.windows = [Window.over(model, box, working_zoom(model)) for box in self.parts]
        self.anchor = gauss_newton.Anchor.of(observations.region)
        self.frames = model.registration.some_used(_MOST_FRAMES)
        self.planes: list[Plane] = []
        self.blurred: list[BlurredPicture] = []

    def solve(self, observations: Observations, model: Model, frames: list[int]) -> Job[None]:
        """Bring each window's picture up to date, from these frames."""

        def solved(n: int) -> Plane:
            if self.planes:
                return solve_again(observations, model, self.planes[n], frames)
            return solve_luma(observations, model, self.windows[n].grid, frames, (1, 1))

        self.planes = yield from quietly(gathered(STAGE, solved, range(len(self.windows))))
        self.blurred = [plane.blurred() for plane in self.planes]

    def equations(self, observations: Observations, model: Model, k: int, windows: int = _WINDOWS) -> Array:
        """The normal equations of one frame's motion and exposure, against the windows' pictures."""
        outliers = model.camera.outliers
        sums = np.zeros((11, 11))
        for window, blurred in islice(zip(self.windows, self.blurred, strict=True), windows):
            if samples := frame_samples(observations, model, k, window.grid):
                slopes = blurred.predict_slopes(samples)
                seen = Comparison.of(samples, slopes[0])
                share = outliers.against_picture(seen, spare_reference=model.registration.is_grainy)
                weight = outliers.weighted(seen).weight * share * window.holds(samples)
                sums += self.anchor.equations(window.grid, samples.x, samples.y, slopes, seen.residual, weight)
        # Whatever fine detail the picture lacks would bias the gain, so it stays if the large shapes saw no change.
        changes = {n: abs(math.log(model.registration.frames[n].gain)) > _UNCHANGED for n in (*self.frames, k)}
        is_steady = not changes[k] and sum(changes.values()) <= _FEW * len(changes)
        is_steady |= any(
            is_bracketed(model.registration.frames[n], model.registration.intensity.black) for n in changes
        )
        if is_steady or model.registration.is_buried or model.camera.noise.edge_error > _MISFIT:
            gauss_newton.hold_gain(sums)
        return sums

    def local_motion(self, cell: int) -> tuple[float, float]:
        """The share of one half of the samples' χ² that a shift per cell, fitted to the other half, explain.

        Then the RMS size of those shifts, in input pixels.
        """
        explained = 0.0
        total = 1e-9
        information = 1e-9
        for window, plane in zip(self.windows, self.planes, strict=True):
            blurred = plane.blurred()
            for samples in plane.samples[1::3]:
                if min(samples.box.shape) < cell:
                    continue
                slopes = blurred.predict_slopes(samples)
                residual, gx, gy = np.nan_to_num([samples.value - slopes[0], slopes[1], slopes[2]])
                weight = samples.weight * window.holds(samples)
                # Alternate pairs of columns, so that neither fields nor mosaics favour one half.
                first = weight * (np.arange(samples.box.width) // 2 % 2).astype(np.float32)
                xx, yy, xy = (binned(weight * product, cell) / 2 for product in (gx * gx, gy * gy, gx * gy))
                ax, ay, bx, by = (binned(w * g * residual, cell) for w in (first, weight - first) for g in (gx, gy))
                information += float(np.sum(xx + yy)) / 2 * plane.grid.zoom**2
                xx, yy = (term + 0.1 * (xx + yy) + 1 / cell**2 for term in (xx, yy))
                explained += float(np.sum((ax * (yy * bx - xy * by) + ay * (xx * by - xy * bx)) / (xx * yy - xy * xy)))
                total += float(binned(weight * residual**2, cell).sum()) / 2
        return explained / total, math.sqrt(max(explained, 0) / information)


def refine(observations: Observations, model: Model, refiner: Refiner, rounds: int = _ROUNDS) -> Job[Registration]:
    """Some frames make the picture and move with it. The rest are then compared with that picture."""
    frames = refiner.frames
    sharing = 1.0
    if model.registration.is_periodic:  # Its few waves and their aliases can be bent to fit almost any motion.
        rounds = min(rounds, _PERIODIC_ROUNDS)
    if stands_still(model.registration, observations.region):
        yield from refiner.solve(observations, model, frames)
        yield Iteration(STAGE, 1, 1, model.registration)
        return model.registration
    for done in range(rounds):
        yield from refiner.solve(observations, model, frames)
        fits = dict(zip(frames, in_parallel(partial(refiner.equations, observations, model), frames), strict=True))
        if done == 0 and not model.assumptions.motion:
            # Errors that a cell's samples share, as when a codec moves whole blocks, count once.
            (small, _), (large, _) = yield from quietly(gathered(STAGE, refiner.local_motion, CELLS))
            sharing = float(np.clip(1 + CELLS[0] ** 2 * (small - large), 1, _MOST_SHARING))
        registration, distance = _moved(model, refiner.anchor, fits, done, rounds, sharing)
        if done > 0 and model.camera.outliers.expected:
            pattern = pattern_from_residuals(observations, model, refiner.planes)
            registration = replace(registration, sensor=replace(registration.sensor, fixed_pattern=pattern))
        model = model.updated(registration)
        yield Iteration(STAGE, done + 1, rounds, registration)
        if done >= 2 and distance < _SETTLED + _PER_EDGE_ERROR * model.camera.noise.edge_error:
            break
    if others := [k for k in registration.used if k not in frames]:
        yield from refiner.solve(observations, model, frames)
        compare = partial(_compared, observations, model, refiner)
        compared = yield from gathered("Registering the other frames", compare, others)
        registration = registration.with_frames(dict(zip(others, compared, strict=True)))
        yield Iteration(STAGE, rounds, rounds, registration)
    return registration


def stands_still(known: Registration, region: Box) -> bool:
    """Frames that alias alike are best compared with each other. A picture could be bent to part them."""
    corners = region.corners
    moves = [np.abs(project(known.frames[k].matrix, corners) - corners).max() for k in known.used]
    return bool(np.quantile(moves, 0.9) < _STILL) and not known.is_grainy


def _moved(
    model: Model, anchor: gauss_newton.Anchor, fits: dict[int, Array], done: int, rounds: int, sharing: float
) -> tuple[Registration, float]:
    """One step, and how far it typically went.

    Every frame moves, the reference too; afterwards the scene is again what the reference shows.
    """
    registration = model.registration
    family = registration.motion_model
    frames = registration.frames
    reference = registration.reference
    if not model.assumptions.motion and done < 3:
        penalty = _PENALTY * sharing * gauss_newton.overconfidence(registration)
        family = gauss_newton.best_family(
            [(frames[k], sums) for k, sums in fits.items() if k != reference], anchor, penalty
        )
    # Each frame has pulled the picture towards itself, so a plain step falls short.
    stretch = _OVER_RELAXATION if 0 < done < rounds - 1 else 1.0
    steps = {k: gauss_newton.step(frames[k], sums, family, anchor, stretch) for k, sums in fits.items()}
    moved = {reference: frames[reference]}
    for k in steps.keys() - {reference}:
        # The reference's own position is uncertain too.
        own = fits[k]
        anchoring = fits[reference][2, 2]
        information = own * anchoring / (own[2, 2] + anchoring + 1e-20)
        moved[k] = gauss_newton.with_errors(
            gauss_newton.relative_to(steps[k].frame, steps[reference].frame), information, family, anchor
        )
    distance = float(np.median([step.distance for step in steps.values()]))
    return replace(registration.with_frames(moved), motion_model=family, log_evidence=None), distance


def _compared(observations: Observations, model: Model, refiner: Refiner, k: int) -> FrameEstimate:
    """A frame that had no part in the picture, moved onto it."""
    registration = model.registration
    family = registration.motion_model
    windows = _WINDOWS if len(registration.used) < _MANY_FRAMES else _WINDOWS_OF_MANY
    sums = refiner.equations(observations, model, k, windows)
    step = gauss_newton.step(registration.frames[k], sums, family, refiner.anchor)
    if step.distance > _FAR:
        sums = refiner.equations(observations, model.updated(registration.with_frames({k: step.frame})), k, windows)
        step = gauss_newton.step(step.frame, sums, family, refiner.anchor)
    return gauss_newton.with_errors(step.frame, sums / 2, family, refiner.anchor)
