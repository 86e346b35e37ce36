"""Refining the motion on the whole region: a few solver steps, then one Gauss-Newton step per frame."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from srcore.estimates import FrameEstimate, Registration
from srcore.geometry import Array, Box
from srcore.inference import defects
from srcore.inference.brightness import solve_brightness
from srcore.inference.patches import informative_boxes
from srcore.inference.plane import Plane, Window
from srcore.inference.survey import dropped
from srcore.jobs import Iteration, Job, Progress, quietly
from srcore.model import motion, sensor
from srcore.model.footage import Footage
from srcore.model.imaging import BlurredPicture
from srcore.parallel import gathered, in_parallel

STAGE = "Refining motion"
_MOST_FRAMES = 20  # that make the picture; the others are only compared with it
_WHOLE_AREA = 170 * 170
_WINDOW_SIDE, _WINDOWS = 56, 6
_PENALTY = 7.0
_BLURRED = 0.09  # extra variance, in pixels², from which a frame counts for less
_TOO_NOISY = 0.1  # to tell a blurred frame from a sharp one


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
        return Fit(sums, _extra_blur(np.concatenate(curvatures), np.concatenate(residuals)))


def _extra_blur(curvature: Array, residual: Array) -> float:
    """Blurring by a variance v adds v/2 times the Laplacian. The median ignores what passes in front."""
    if len(curvature) < 50:
        return 0.0
    strong = np.argpartition(-np.abs(curvature), len(curvature) // 10)[: len(curvature) // 10]
    variances = 2 * residual[strong] * curvature[strong] / (curvature[strong] ** 2 + 1e-12)
    low, middle, high = np.quantile(variances, (0.25, 0.5, 0.75))
    # Only what stands clear of the noise counts. Neighbouring samples are far from independent.
    return math.copysign(max(abs(middle) - 8 * (high - low) / math.sqrt(len(strong)), 0), middle)


def refine(footage: Footage, refiner: Refiner, rounds: int = 6) -> Job[Registration]:
    """Every frame moves, the reference too; afterwards the scene is again what the reference shows."""
    registration, settings, anchor = footage.registration, footage.settings, refiner.anchor
    frames, usual_blur = registration.some_used(_MOST_FRAMES), 0.0
    for done in range(rounds):
        now = footage.knowing(registration)
        yield from refiner.solve(now, frames)
        judging = done == 1 and registration.values.noise < _TOO_NOISY
        fits = dict(zip(frames, in_parallel(lambda k: refiner.fit(now, k, judging), frames), strict=True))  # noqa: B023
        model = registration.motion_model
        if settings.motion == "auto" and done < 3:
            pairs = [(registration.frames[k], fit.sums) for k, fit in fits.items() if k != registration.reference]
            model = motion.best_model(
                pairs, anchor, _PENALTY * motion.overconfidence(footage.burst.metadata, registration)
            )
        stretch = 1.3 if 0 < done < rounds - 1 else 1.0
        steps = {k: motion.step(registration.frames[k], fit.sums, model, anchor, stretch) for k, fit in fits.items()}
        reference = steps[registration.reference].frame
        moved = {
            k: motion.with_errors(
                motion.relative_to(step.frame, reference), _against(fits, k, registration), model, anchor
            )
            for k, step in steps.items()
        }
        if judging:
            usual_blur = float(np.median([fit.extra_blur for fit in fits.values()]))
            moved = {k: _judged(footage, k, frame, fits[k].extra_blur - usual_blur) for k, frame in moved.items()}
            frames = [k for k in frames if moved[k].used]
        moved[registration.reference] = FrameEstimate()
        registration = replace(registration.with_frames(moved), motion_model=model, log_evidence=None)
        if done > 0 and settings.noise_model != "gaussian":
            pattern = defects.fixed_pattern(now, refiner.planes)
            registration = replace(registration, sensor=replace(registration.sensor, fixed_pattern=pattern))
        yield Iteration(STAGE, done + 1, rounds, registration)
        if done >= 2 and np.median([step.distance for step in steps.values()]) < 0.002:
            break
    if others := [k for k in registration.used if k not in frames]:
        now = footage.knowing(registration)
        yield from refiner.solve(now, frames)
        moved = {}
        for k, frame in zip(others, in_parallel(lambda k: _compared(now, refiner, k, usual_blur), others), strict=True):
            moved[k] = frame
            yield Progress("Registering the other frames", len(moved), len(others))
        registration = registration.with_frames(moved)
        yield Iteration(STAGE, rounds, rounds, registration)
    return registration


def _against(fits: dict[int, Fit], k: int, registration: Registration) -> Array:
    """The information on a frame's motion relative to the reference, whose own position is uncertain too."""
    own, reference = fits[k].sums, fits[registration.reference].sums
    return own * reference[2, 2] / (own[2, 2] + reference[2, 2] + 1e-20)


def _compared(footage: Footage, refiner: Refiner, k: int, usual_blur: float) -> FrameEstimate:
    """A frame that had no part in the picture, moved onto it."""
    registration, model = footage.registration, footage.registration.motion_model
    judging = registration.values.noise < _TOO_NOISY
    fit = refiner.fit(footage, k, judging)
    step = motion.step(registration.frames[k], fit.sums, model, refiner.anchor)
    if step.distance > 0.15:
        fit = refiner.fit(
            footage.knowing(registration.with_frames({k: step.frame})),
            k,
            measure_blur=registration.values.noise < _TOO_NOISY,
        )
        step = motion.step(step.frame, fit.sums, model, refiner.anchor)
    frame = motion.with_errors(step.frame, fit.sums / 2, model, refiner.anchor)
    return _judged(footage, k, frame, fit.extra_blur - usual_blur)


def _judged(footage: Footage, k: int, frame: FrameEstimate, extra_blur: float) -> FrameEstimate:
    registration = footage.registration
    excess = extra_blur / max(_BLURRED, registration.psf_sigma**2 / 2)
    if excess <= 1 or k in footage.settings.forced or k == registration.reference:
        return frame
    reason = f"blurred by about {math.sqrt(extra_blur):.1f} px more than the others"
    if excess > 4 and len(registration.used) > 4:
        return dropped(frame, reason)
    return replace(frame, weight=0.3 / excess**2, reason=reason)
