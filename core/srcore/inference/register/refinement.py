"""Refining the motion on the whole region: a few solver steps, then one Gauss-Newton step per frame."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import cv2
import numpy as np

from srcore.estimates import FrameEstimate, Registration
from srcore.geometry import Array, Box
from srcore.inference.reconstruct.luma import solve_luma
from srcore.inference.reconstruct.plane import Plane, Window
from srcore.inference.register import defects, gauss_newton
from srcore.inference.register.patches import informative_boxes
from srcore.inference.register.sharpness import extra_blur, judged
from srcore.jobs import Iteration, Job, quietly
from srcore.model.camera import Model
from srcore.model.imaging import BlurredPicture
from srcore.model.observations import Observations
from srcore.model.outliers import Comparison
from srcore.model.sampling import frame_samples
from srcore.parallel import gathered, in_parallel

STAGE = "Refining motion"
_MOST_FRAMES = 20  # that make the picture; the others are only compared with it
_WHOLE_AREA = 170 * 170
_WINDOW_SIDE, _WINDOWS = 56, 6
_PENALTY = 7.0  # in χ², per parameter of motion
_SHARP = 0.45  # pixels of blur
_OVER_RELAXATION = 1.3
_FAR = 0.15  # pixels: a longer step is followed by another
_ROUNDS, _SETTLED = 6, 0.002  # at most so many, or until frames move by less than so many pixels


def working_zoom(model: Model) -> int:
    """The coarsest grid that holds what the frames show."""
    return 3 if model.registration.psf_sigma < _SHARP else 2


def windows_of(observations: Observations, model: Model) -> list[Window]:
    """A small region whole, in two halves for two cores; the most informative parts of a large one."""
    region = observations.region
    if region.area > _WHOLE_AREA:
        boxes = informative_boxes(observations, model, _WINDOW_SIDE, _WINDOWS)
    elif region.height < 48:
        boxes = [region]
    else:
        half = region.height // 2
        boxes = [replace(region, height=half), replace(region, y=region.y + half, height=region.height - half)]
    zoom = working_zoom(model)
    return [Window.over(model, box, zoom) for box in boxes or [region & Box(region.x, region.y, 128, 128)]]


def refined_area(region: Box) -> int:
    """About how many of the reference's pixels decide motion and exposure."""
    return region.area if region.area <= _WHOLE_AREA else _WINDOWS * _WINDOW_SIDE**2


@dataclass(frozen=True, eq=False)
class Fit:
    """A frame against the picture: its normal equations, and how much more blurred it is, in pixels²."""

    sums: Array
    extra_blur: float


class Refiner:
    """Holds the windows' pictures from one round to the next."""

    def __init__(self, observations: Observations, model: Model) -> None:
        self.windows = windows_of(observations, model)
        self.anchor = gauss_newton.Anchor.of(observations.region)
        self.planes: list[Plane] = []
        self._blurred: list[BlurredPicture] = []

    def solve(self, observations: Observations, model: Model, frames: list[int]) -> Job[None]:
        """Bring each window's picture up to date, from these frames."""

        def solved(n: int) -> Plane:
            start = self.planes[n].unknown if self.planes else None
            return solve_luma(observations, model, self.windows[n].grid, frames, (0 if self.planes else 1, 1), start)

        self.planes = yield from quietly(gathered(STAGE, solved, range(len(self.windows))))
        self._blurred = [plane.blurred() for plane in self.planes]

    def fit(self, observations: Observations, model: Model, k: int, measure_blur: bool) -> Fit:
        """Compare one frame with the windows' pictures."""
        sums = np.zeros((11, 11))
        curvatures: list[Array] = [np.zeros(0)]
        residuals: list[Array] = [np.zeros(0)]
        for window, plane, blurred in zip(self.windows, self.planes, self._blurred, strict=True):
            if not (samples := frame_samples(observations, model, k, window.grid)):
                continue
            slopes = blurred.predict_slopes(samples)
            seen = Comparison.of(samples, slopes[0])
            inside = window.holds(samples)
            weight = model.camera.outliers.weighted(seen).weight * model.camera.outliers.against_picture(seen)
            sums += self.anchor.equations(plane.grid, samples.x, samples.y, slopes, seen.residual, weight * inside)
            if measure_blur:
                inside &= seen.weight > 0
                curvatures.append(cv2.Laplacian(seen.predicted, -1)[inside])
                residuals.append(seen.residual[inside])
        return Fit(sums, extra_blur(np.concatenate(curvatures), np.concatenate(residuals)))


def refine(observations: Observations, model: Model, refiner: Refiner) -> Job[Registration]:
    """Some frames make the picture and move with it. The rest are then compared with that picture."""
    frames = model.registration.some_used(_MOST_FRAMES)
    usual_blur = 0.0
    for done in range(_ROUNDS):
        yield from refiner.solve(observations, model, frames)
        fit = partial(refiner.fit, observations, model, measure_blur=done == 1)
        fits = dict(zip(frames, in_parallel(fit, frames), strict=True))
        registration, distance = _moved(model, refiner.anchor, fits, done)
        if done == 1:
            usual_blur = float(np.median([fit.extra_blur for fit in fits.values()]))
            weighed = {
                k: judged(observations, model, k, registration.frames[k], fits[k].extra_blur - usual_blur)
                for k in frames
            }
            registration = registration.with_frames(weighed)
            frames = [k for k in frames if weighed[k].used]
        if done > 0 and model.camera.outliers.expected:
            pattern = defects.fixed_pattern(observations, model, refiner.planes)
            registration = replace(registration, sensor=replace(registration.sensor, fixed_pattern=pattern))
        model = model.updated(registration)
        yield Iteration(STAGE, done + 1, _ROUNDS, registration)
        if done >= 2 and distance < _SETTLED:
            break
    if others := [k for k in registration.used if k not in frames]:
        yield from refiner.solve(observations, model, frames)
        compared = yield from gathered(
            "Registering the other frames", partial(_compared, observations, model, refiner, usual_blur), others
        )
        registration = registration.with_frames(dict(zip(others, compared, strict=True)))
        yield Iteration(STAGE, _ROUNDS, _ROUNDS, registration)
    return registration


def _moved(model: Model, anchor: gauss_newton.Anchor, fits: dict[int, Fit], done: int) -> tuple[Registration, float]:
    """One step, and how far it typically went.

    Every frame moves, the reference too; afterwards the scene is again what the reference shows.
    """
    registration = model.registration
    family = registration.motion_model
    frames = registration.frames
    reference = registration.reference
    if not model.assumptions.motion and done < 3:
        penalty = _PENALTY * gauss_newton.overconfidence(model.metadata, registration)
        family = gauss_newton.best_family(
            [(frames[k], fit.sums) for k, fit in fits.items() if k != reference], anchor, penalty
        )
    # Each frame has pulled the picture towards itself, so a plain step falls short.
    stretch = _OVER_RELAXATION if 0 < done < _ROUNDS - 1 else 1.0
    steps = {k: gauss_newton.step(frames[k], fit.sums, family, anchor, stretch) for k, fit in fits.items()}
    moved = {reference: FrameEstimate(reason=frames[reference].reason, reason_kind=frames[reference].reason_kind)}
    for k in steps.keys() - {reference}:
        # The reference's own position is uncertain too.
        own = fits[k].sums
        anchoring = fits[reference].sums[2, 2]
        information = own * anchoring / (own[2, 2] + anchoring + 1e-20)
        moved[k] = gauss_newton.with_errors(
            gauss_newton.relative_to(steps[k].frame, steps[reference].frame), information, family, anchor
        )
    distance = float(np.median([step.distance for step in steps.values()]))
    return replace(registration.with_frames(moved), motion_model=family, log_evidence=None), distance


def _compared(observations: Observations, model: Model, refiner: Refiner, usual_blur: float, k: int) -> FrameEstimate:
    """A frame that had no part in the picture, moved onto it."""
    registration = model.registration
    family = registration.motion_model
    fit = refiner.fit(observations, model, k, measure_blur=True)
    step = gauss_newton.step(registration.frames[k], fit.sums, family, refiner.anchor)
    if step.distance > _FAR:
        fit = refiner.fit(observations, model.updated(registration.with_frames({k: step.frame})), k, measure_blur=True)
        step = gauss_newton.step(step.frame, fit.sums, family, refiner.anchor)
    frame = gauss_newton.with_errors(step.frame, fit.sums / 2, family, refiner.anchor)
    return judged(observations, model, k, frame, fit.extra_blur - usual_blur)
