"""Refining the motion on the whole region: a few solver steps, then one Gauss-Newton step per frame."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import cv2
import numpy as np

from srcore.estimates import FrameEstimate, Registration
from srcore.geometry import Array, Box
from srcore.inference.reconstruct.luma import solve_brightness
from srcore.inference.reconstruct.plane import Plane, Window
from srcore.inference.register import defects
from srcore.inference.register.patches import informative_boxes
from srcore.inference.register.sharpness import extra_blur, judged
from srcore.jobs import Iteration, Job, quietly
from srcore.model import motion, sensor
from srcore.model.footage import Footage
from srcore.model.imaging import BlurredPicture
from srcore.parallel import gathered, in_parallel

STAGE = "Refining motion"
_MOST_FRAMES = 20  # that make the picture; the others are only compared with it
_WHOLE_AREA = 170 * 170
_WINDOW_SIDE, _WINDOWS = 56, 6
_PENALTY = 7.0
_ROUNDS, _SETTLED = 6, 0.002  # at most so many, or until frames move by less than so many pixels


def windows_of(footage: Footage) -> list[Window]:
    """A small region whole, in two halves for two cores; the most informative parts of a large one."""
    region = footage.region
    if region.area > _WHOLE_AREA:
        boxes = informative_boxes(footage, _WINDOW_SIDE, _WINDOWS)
    elif region.height < 48:
        boxes = [region]
    else:
        half = region.height // 2
        boxes = [replace(region, height=half), replace(region, y=region.y + half, height=region.height - half)]
    zoom = 3 if footage.registration.psf_sigma < 0.45 else 2
    return [Window.over(footage, box, zoom) for box in boxes or [region & Box(region.x, region.y, 128, 128)]]


def refined_area(footage: Footage) -> int:
    """About how many of the reference's pixels decide motion and exposure."""
    return area if (area := footage.region.area) <= _WHOLE_AREA else _WINDOWS * _WINDOW_SIDE**2


@dataclass(frozen=True, eq=False)
class Fit:
    """A frame against the picture: its normal equations, and how much more blurred it is, in pixels²."""

    sums: Array
    extra_blur: float


class Refiner:
    """Holds the windows' pictures from one round to the next."""

    def __init__(self, footage: Footage) -> None:
        self.windows, self.anchor = windows_of(footage), motion.Anchor.of(footage.region)
        self.planes: list[Plane] = []
        self._blurred: list[BlurredPicture] = []

    def solve(self, footage: Footage, frames: list[int]) -> Job[None]:
        def solved(n: int) -> Plane:
            start = self.planes[n].unknown if self.planes else None
            return solve_brightness(footage, self.windows[n].grid, frames, (0 if self.planes else 1, 1), start)

        self.planes = yield from quietly(gathered(STAGE, solved, range(len(self.windows))))
        self._blurred = [plane.blurred() for plane in self.planes]

    def fit(self, footage: Footage, k: int, measure_blur: bool) -> Fit:
        sums = np.zeros((11, 11))
        curvatures: list[Array] = [np.zeros(0)]
        residuals: list[Array] = [np.zeros(0)]
        for window, plane, blurred in zip(self.windows, self.planes, self._blurred, strict=True):
            if not (samples := footage.samples(k, window.grid)):
                continue
            slopes = blurred.predict_slopes(samples)
            seen = sensor.Comparison.of(samples, slopes[0])
            inside = window.holds(samples)
            weight = sensor.with_noise_model(footage, seen).weight * sensor.agreement_with_picture(footage, seen)
            sums += self.anchor.equations(plane.grid, samples.x, samples.y, slopes, seen.residual, weight * inside)
            if measure_blur:
                inside &= seen.weight > 0
                curvatures.append(cv2.Laplacian(seen.predicted, -1)[inside])
                residuals.append(seen.residual[inside])
        return Fit(sums, extra_blur(np.concatenate(curvatures), np.concatenate(residuals)))


def refine(footage: Footage, refiner: Refiner) -> Job[Registration]:
    """Some frames make the picture and move with it. The rest are then compared with that picture."""
    frames, usual_blur = footage.registration.some_used(_MOST_FRAMES), 0.0
    for done in range(_ROUNDS):
        yield from refiner.solve(footage, frames)
        fit = partial(refiner.fit, footage, measure_blur=done == 1)
        fits = dict(zip(frames, in_parallel(fit, frames), strict=True))
        registration, distance = _moved(footage, refiner.anchor, fits, done)
        if done == 1:
            usual_blur = float(np.median([fit.extra_blur for fit in fits.values()]))
            weighed = {k: judged(footage, k, registration.frames[k], fits[k].extra_blur - usual_blur) for k in frames}
            registration, frames = registration.with_frames(weighed), [k for k in frames if weighed[k].used]
        if done > 0 and footage.settings.noise_model != "gaussian":
            pattern = defects.fixed_pattern(footage, refiner.planes)
            registration = replace(registration, sensor=replace(registration.sensor, fixed_pattern=pattern))
        footage = footage.knowing(registration)
        yield Iteration(STAGE, done + 1, _ROUNDS, registration)
        if done >= 2 and distance < _SETTLED:
            break
    if others := [k for k in registration.used if k not in frames]:
        yield from refiner.solve(footage, frames)
        compared = yield from gathered(
            "Registering the other frames", partial(_compared, footage, refiner, usual_blur), others
        )
        registration = registration.with_frames(dict(zip(others, compared, strict=True)))
        yield Iteration(STAGE, _ROUNDS, _ROUNDS, registration)
    return registration


def _moved(footage: Footage, anchor: motion.Anchor, fits: dict[int, Fit], done: int) -> tuple[Registration, float]:
    """One step, and how far it typically went.

    Every frame moves, the reference too; afterwards the scene is again what the reference shows.
    """
    registration, model = footage.registration, footage.registration.motion_model
    frames, reference = registration.frames, registration.reference
    if footage.settings.motion == "auto" and done < 3:
        penalty = _PENALTY * motion.overconfidence(footage.burst.metadata, registration)
        model = motion.best_model([(frames[k], fit.sums) for k, fit in fits.items() if k != reference], anchor, penalty)
    # Each frame has pulled the picture towards itself, so a plain step falls short.
    stretch = 1.3 if 0 < done < _ROUNDS - 1 else 1.0
    steps = {k: motion.step(frames[k], fit.sums, model, anchor, stretch) for k, fit in fits.items()}
    moved = {reference: replace(FrameEstimate(), reason=frames[reference].reason)}
    for k in steps.keys() - {reference}:
        # The reference's own position is uncertain too.
        own, anchoring = fits[k].sums, fits[reference].sums[2, 2]
        information = own * anchoring / (own[2, 2] + anchoring + 1e-20)
        moved[k] = motion.with_errors(
            motion.relative_to(steps[k].frame, steps[reference].frame), information, model, anchor
        )
    distance = float(np.median([step.distance for step in steps.values()]))
    return replace(registration.with_frames(moved), motion_model=model, log_evidence=None), distance


def _compared(footage: Footage, refiner: Refiner, usual_blur: float, k: int) -> FrameEstimate:
    """A frame that had no part in the picture, moved onto it."""
    registration, model = footage.registration, footage.registration.motion_model
    fit = refiner.fit(footage, k, measure_blur=True)
    step = motion.step(registration.frames[k], fit.sums, model, refiner.anchor)
    if step.distance > 0.15:
        fit = refiner.fit(footage.knowing(registration.with_frames({k: step.frame})), k, measure_blur=True)
        step = motion.step(step.frame, fit.sums, model, refiner.anchor)
    frame = motion.with_errors(step.frame, fit.sums / 2, model, refiner.anchor)
    return judged(footage, k, frame, fit.extra_blur - usual_blur)
