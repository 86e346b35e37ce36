"""Motion, blur, noise and prior from the evidence on the patches."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice

import numpy as np

from srcore.estimates import FrameEstimate, Registration
from srcore.geometry import Array, translation
from srcore.inference.calibrate.evidence import (
    EDGE,
    LENGTH,
    MOST_EDGE_ERROR,
    NOISE,
    SHARED,
    SLOPE,
    STEEPEST_SLOPE,
    VARIANCE,
    WIDTH,
    Block,
    Curvature,
    Evaluation,
    Evidence,
)
from srcore.inference.calibrate.optimisers import OPTIMISERS, Position, scoring
from srcore.jobs import Iteration, Job, Progress
from srcore.model.footage import Footage
from srcore.parallel import in_parallel
from srcore.settings import RANGES

INDEX_OF = {"prior_variance": VARIANCE, "prior_length": LENGTH, "psf_width": WIDTH, "noise": NOISE}
_TINY_EDGE_ERROR = 1e-6
_CLEAR_LEAD = 8.0  # in log evidence


@dataclass(frozen=True)
class Freedom:
    """What a stage may change. Motion has a prior about where it starts, of `drift` input pixels.

    `joint` maximises over the picture as well, instead of summing it out.
    """

    shared: Sequence[int] = ()
    shifts: bool = False
    turns: bool = False
    drift: float = 10.0
    joint: bool = False


def unfixed(footage: Footage) -> list[int]:
    """The shared parameters that the user has left to be learned."""
    settings = footage.settings
    free = [index for name, index in INDEX_OF.items() if getattr(settings, name) is None]
    if WIDTH in free and LENGTH in free:
        free.remove(LENGTH)  # Only the sum of the two blurs can be told.
    return free + ([EDGE, SLOPE] if settings.noise_model != "gaussian" else [])


def shared_of(registration: Registration) -> Array:
    values, sensor = registration.values, registration.sensor
    positive = (values.prior_variance, values.prior_length, max(values.psf_width, 1e-3), values.noise)
    return np.array(
        [
            *np.log([*positive, max(sensor.edge_error, _TINY_EDGE_ERROR)]),
            math.atanh(sensor.noise_slope / STEEPEST_SLOPE),
        ]
    )


class Climb:
    """The evidence of some blocks, as a function of one vector: shared parameters, then each frame's motion."""

    def __init__(self, footage: Footage, blocks: list[Block], freedom: Freedom) -> None:
        registration, settings = footage.registration, footage.settings
        self.registration, self.blocks, self.freedom = registration, blocks, freedom
        curvature: Curvature = "complete" if settings.optimiser == "em" and freedom.shifts else "observed"
        self.evidence = Evidence(
            settings.prior, registration.zoom, not freedom.joint, curvature, registration.psf_shape == "box"
        )
        frames = sorted({k for block in blocks for k in block.frames}) if freedom.shifts else []
        self.first = {k: SHARED + 3 * n for n, k in enumerate(frames)}
        self.start = np.append(shared_of(registration), np.zeros(3 * len(frames)))
        if VARIANCE in freedom.shared and not registration.errors.prior_variance:
            # From far off, the blur would bend to make up for a wrong A before A could get there.
            self.start[VARIANCE] = math.log(5 * np.mean([b.value.var() / b.amplitude for b in blocks]) + 1e-9)
        if EDGE in freedom.shared:
            self.start[EDGE] = max(self.start[EDGE], math.log(0.01))
        zoom, radius = registration.zoom, max(footage.region.shape) / 2
        motion = np.array([zoom, zoom, 1 / radius])
        self.limits = np.append([1.0, 0.4, 0.4, 1.0, 1.0, 1.0], np.tile(0.3 * motion * (1, 1, 3), len(frames)))
        # Weak priors hold what the patches cannot tell.
        self.mean = self.start.copy()
        self.mean[[WIDTH, EDGE, SLOPE]] = math.log(0.5 * zoom), math.log(0.01), 0
        shared_spread = [10, 2, 10 if settings.paper_recipe or freedom.joint else 0.5, 10, 1.5, 1]
        self.precision = np.append(shared_spread, np.tile(freedom.drift * motion, len(frames))) ** -2.0
        self.free = np.zeros(len(self.start), bool)
        self.free[list(freedom.shared)] = True
        for k, first in self.first.items():
            self.free[first : first + 3] = (True, True, freedom.turns) if k != registration.reference else False
        # Frames meet only within their group, so the curvature is solved group by group.
        self.groups = {block.frames: self._indices(block.frames) for block in blocks}

    def _indices(self, frames: tuple[int, ...]) -> Array:
        own = (range(self.first[k], self.first[k] + 3) for k in frames if self.first)
        return np.array([*range(SHARED), *chain(*own)])

    def __call__(self, point: Array) -> Position:
        def evaluate(block: Block) -> Evaluation:
            motion = point[self.groups[block.frames][SHARED:]].reshape(-1, 3) if self.first else None
            return self.evidence.of(block, point[:SHARED], motion)

        offset = (point - self.mean) * self.free
        value, gradient = -float(self.precision @ offset**2) / 2, -self.precision * offset
        sums = {frames: np.zeros((len(indices),) * 2) for frames, indices in self.groups.items()}
        try:
            for block, part in zip(self.blocks, in_parallel(evaluate, self.blocks), strict=True):
                value += part.value
                gradient[self.groups[block.frames]] += part.gradient
                sums[block.frames] += part.curvature
        except np.linalg.LinAlgError:  # Noise too small for double precision: not a place to go.
            value = -math.inf
        parts = [(np.arange(SHARED), np.sum([total[:SHARED, :SHARED] for total in sums.values()], 0))]
        parts += [(self.groups[frames][SHARED:], total[SHARED:, SHARED:]) for frames, total in sums.items()]
        inverses = []
        for indices, total in parts:
            free = self.free[indices]
            curvature = total[np.ix_(free, free)] + np.diag(self.precision[indices[free]])
            inverses.append((indices[free], np.linalg.inv(curvature)))

        def divide(vector: Array) -> Array:
            result = np.zeros_like(vector)
            for indices, inverse in inverses:
                result[indices] = inverse @ vector[indices]
            return result

        def variances() -> Array:
            """The diagonal of the inverse curvature."""
            result = np.zeros(len(point))
            for indices, inverse in inverses:
                result[indices] = inverse.diagonal()
            return result

        return Position(point, value, gradient * self.free, divide, variances)

    def estimates(self, position: Position) -> Registration:
        registration, point = self.registration, position.point
        deviations, learned = np.sqrt(position.variances()), np.exp(point[:SHARED])
        changed = {name: index for name, index in INDEX_OF.items() if self.free[index]}
        values = {name: float(np.clip(learned[index], *RANGES[name])) for name, index in changed.items()}
        errors = {name: float(learned[index] * deviations[index]) for name, index in changed.items()}
        sensor = registration.sensor
        if self.free[EDGE]:
            sensor = replace(
                sensor,
                edge_error=min(float(learned[EDGE]), MOST_EDGE_ERROR),
                noise_slope=STEEPEST_SLOPE * math.tanh(np.clip(point[SLOPE], -5, 5)),
            )
        frames = {
            k: self._moved(registration.frames[k], point[first : first + 3], deviations[first : first + 3])
            for k, first in self.first.items()
            if k != registration.reference
        }
        offset = (point - self.mean) * self.free
        return replace(
            registration.with_frames(frames),
            values=replace(registration.values, **values),
            errors=replace(registration.errors, **errors),
            sensor=sensor,
            log_evidence=position.value + float(self.precision @ offset**2) / 2,
        )

    def _moved(self, frame: FrameEstimate, motion: Array, deviations: Array) -> FrameEstimate:
        zoom, (x, y) = self.registration.zoom, self.registration.centre
        cos, sin = math.cos(motion[2]), math.sin(motion[2])
        change = np.array([[cos, -sin, motion[0] / zoom], [sin, cos, motion[1] / zoom], [0, 0, 1]])
        xx, yy = (deviations[:2] / zoom) ** 2
        return replace(
            frame,
            matrix=translation(x, y) @ change @ translation(-x, -y) @ frame.matrix,
            shift_covariance=(float(xx), 0.0, float(yy)),
            rotation_error=math.degrees(deviations[2]),
        )


def learn(footage: Footage, blocks: list[Block], freedom: Freedom, stage: str, steps: int) -> Job[Registration]:
    """Maximise the evidence. `steps` is the most that Newton's method gets; the others get more."""
    climb, optimiser = Climb(footage, blocks, freedom), footage.settings.optimiser
    # A stage of few steps only has to get near.
    enough = 0.05 if steps > 8 else 3.0
    steps *= {"scoring": 1, "scg": 2, "em": 8}[optimiser]
    first = climb(climb.start)
    registration = footage.registration
    for done, position in enumerate(
        chain([first], islice(OPTIMISERS[optimiser](climb, first, climb.limits, enough), steps))
    ):
        registration = climb.estimates(position)
        yield Iteration(stage, done, steps, registration)
    return registration


def learn_psf_shape(footage: Footage, blocks: list[Block]) -> Job[Registration]:
    """A Gaussian, unless the evidence clearly prefers a square pixel. Wide blurs look alike either way."""
    gaussian = footage.registration
    if footage.settings.psf_shape != "auto" or gaussian.psf_shape == "box" or not 0.2 < gaussian.psf_sigma < 0.5:
        return gaussian
    # The same data make a box a little narrower than a Gaussian.
    values = replace(gaussian.values, psf_width=0.9 * gaussian.values.psf_width).overridden(footage.settings)
    climb = Climb(footage.knowing(replace(gaussian, psf_shape="box", values=values)), blocks, Freedom(unfixed(footage)))
    best = climb(climb.start)
    yield Progress("Comparing shapes of blur", 1, 2)
    needed = (gaussian.log_evidence or 0) + _CLEAR_LEAD
    if best.value + best.gradient @ best.divide(best.gradient) / 2 < needed - 2:
        return gaussian
    best = [best, *islice(scoring(climb, best, climb.limits, 3.0), 2)][-1]
    box = climb.estimates(best)
    if (box.log_evidence or 0) < needed:
        return gaussian
    yield Iteration("Blur and noise", 2, 2, box)
    return box


def without_codec_blur(footage: Footage) -> Registration:
    """A video codec drops fine detail, which the evidence takes for blur. Removing all of that rings."""
    registration = footage.registration
    if footage.burst.metadata.compression != "video" or footage.settings.psf_width is not None:
        return registration
    return replace(registration, values=replace(registration.values, psf_width=0.87 * registration.values.psf_width))
