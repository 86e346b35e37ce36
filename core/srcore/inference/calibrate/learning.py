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
from srcore.model.camera import Model
from srcore.model.observations import Observations
from srcore.model.optics import USUAL_WIDTH
from srcore.parallel import in_parallel
from srcore.settings import RANGES

INDEX_OF = {"prior_variance": VARIANCE, "prior_length": LENGTH, "psf_width": WIDTH, "noise": NOISE}
_TINY_EDGE_ERROR = 1e-6
NEAR, EXACT = 3.0, 0.05  # how close to the top an optimiser must get, in nats
_SQUARE_ODDS = 4.0  # nats: nearly all pixels are square, and only such pixels keep a star's flux wherever it falls
_BOX_NARROWING = 0.9
_BOX_WIDTHS = (0.2, 0.5)  # the blurs, in input pixels, at which a square pixel can be told from a Gaussian
_USUAL_EDGE_ERROR = 0.01
_VARIANCE_OVER_BLOCK = 5  # A, over the variance within a block
_LONGEST_STEPS = (1.0, 0.4, 0.4, 1.0, 1.0, 1.0)  # of the shared parameters
_LONGEST_SHIFT = 0.3  # input pixels
_WIDTH_SPREAD = 0.5  # of the prior on log γ
_UNBOUNDED = 10


@dataclass(frozen=True)
class FreeParameters:
    """What a stage may change. Motion has a prior about where it starts, of `drift` input pixels.

    `joint` maximises over the picture as well, instead of summing it out.
    """

    shared: Sequence[int] = ()
    shifts: bool = False
    turns: bool = False
    drift: float = 10.0
    joint: bool = False


def unfixed(model: Model) -> list[int]:
    """The shared parameters that the user has left to be learned."""
    free = [index for name, index in INDEX_OF.items() if name not in model.assumptions.fixed]
    known = model.registration
    if WIDTH in free and (known.shared_blur or known.blur.shutter):
        return [index for index in free if index not in (WIDTH, LENGTH)] + _noise_shape(model)
    if WIDTH in free and LENGTH in free:
        free.remove(LENGTH)  # Only the sum of the two blurs can be told.
    return free + _noise_shape(model)


def _noise_shape(model: Model) -> list[int]:
    return [EDGE, SLOPE] if model.camera.outliers.expected else []


def shared_of(registration: Registration) -> Array:
    """The vector of shared parameters, as `evidence` lays it out."""
    values = registration.values
    sensor = registration.sensor
    positive = (values.prior_variance, values.prior_length, max(values.psf_width, 1e-3), values.noise)
    return np.array(
        [
            *np.log([*positive, max(sensor.edge_error, _TINY_EDGE_ERROR)]),
            math.atanh(sensor.noise_slope / STEEPEST_SLOPE),
        ]
    )


class LogEvidence:
    """The evidence of some blocks, as a function of one vector: shared parameters, then each frame's motion."""

    def __init__(self, observations: Observations, model: Model, blocks: list[Block], free: FreeParameters) -> None:
        registration = model.registration
        assumptions = model.assumptions
        self.registration = registration
        self.blocks = blocks
        curvature: Curvature = "complete" if assumptions.optimiser == "em" and free.shifts else "observed"
        self.evidence = Evidence(
            assumptions.prior.single_kernel,
            registration.zoom,
            not free.joint,
            curvature,
            registration.psf_shape == "box",
            model.camera.tone,
        )
        frames = sorted({k for block in blocks for k in block.frames}) if free.shifts else []
        self.first = {k: SHARED + 3 * n for n, k in enumerate(frames)}
        self.start = np.append(shared_of(registration), np.zeros(3 * len(frames)))
        if VARIANCE in free.shared and not registration.errors.prior_variance:
            # From far off, the blur would bend to make up for a wrong A before A could get there.
            self.start[VARIANCE] = math.log(
                _VARIANCE_OVER_BLOCK * np.mean([b.value.var() / b.amplitude for b in blocks]) + 1e-9
            )
        if EDGE in free.shared:
            self.start[EDGE] = max(self.start[EDGE], math.log(_USUAL_EDGE_ERROR))
        zoom = registration.zoom
        radius = max(observations.region.shape) / 2
        motion = np.array([zoom, zoom, 1 / radius])
        self.limits = np.append(_LONGEST_STEPS, np.tile(_LONGEST_SHIFT * motion * (1, 1, 3), len(frames)))
        # Weak priors hold what the patches cannot tell.
        self.mean = self.start.copy()
        self.mean[[WIDTH, EDGE, SLOPE]] = (
            math.log(USUAL_WIDTH * zoom * registration.processing.enlargement),
            math.log(_USUAL_EDGE_ERROR),
            0,
        )
        width_spread = _UNBOUNDED if assumptions.weak_priors or free.joint else _WIDTH_SPREAD
        shared_spread = [_UNBOUNDED, 2, width_spread, _UNBOUNDED, 1.5, 1]
        self.precision = np.append(shared_spread, np.tile(free.drift * motion, len(frames))) ** -2.0
        self.is_free = np.zeros(len(self.start), bool)
        self.is_free[list(free.shared)] = True
        for k, first in self.first.items():
            self.is_free[first : first + 3] = (True, True, free.turns) if k != registration.reference else False
        # Frames meet only within their group, so the curvature is solved group by group.
        self.groups = {block.frames: self._indices(block.frames) for block in blocks}

    def _indices(self, frames: tuple[int, ...]) -> Array:
        own = (range(self.first[k], self.first[k] + 3) for k in frames if self.first)
        return np.array([*range(SHARED), *chain(*own)])

    def __call__(self, point: Array) -> Position:
        def evaluate(block: Block) -> Evaluation:
            motion = point[self.groups[block.frames][SHARED:]].reshape(-1, 3) if self.first else None
            return self.evidence.of(block, point[:SHARED], motion)

        offset = (point - self.mean) * self.is_free
        value = -float(self.precision @ offset**2) / 2
        gradient = -self.precision * offset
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
            free = self.is_free[indices]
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

        return Position(point, value, gradient * self.is_free, divide, variances)

    def estimates(self, position: Position) -> Registration:
        """The registration that a position stands for, with its error bars."""
        registration = self.registration
        point = position.point
        deviations = np.sqrt(position.variances())
        learned = np.exp(point[:SHARED])
        changed = {name: index for name, index in INDEX_OF.items() if self.is_free[index]}
        values = {name: float(np.clip(learned[index], *RANGES[name])) for name, index in changed.items()}
        errors = {name: float(learned[index] * deviations[index]) for name, index in changed.items()}
        sensor = registration.sensor
        if self.is_free[EDGE]:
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
        offset = (point - self.mean) * self.is_free
        return replace(
            registration.with_frames(frames),
            values=replace(registration.values, **values),
            errors=replace(registration.errors, **errors),
            sensor=sensor,
            log_evidence=position.value + float(self.precision @ offset**2) / 2,
        )

    def _moved(self, frame: FrameEstimate, motion: Array, deviations: Array) -> FrameEstimate:
        zoom = self.registration.zoom
        (x, y) = self.registration.centre
        cos, sin = math.cos(motion[2]), math.sin(motion[2])
        change = np.array([[cos, -sin, motion[0] / zoom], [sin, cos, motion[1] / zoom], [0, 0, 1]])
        xx, yy = (deviations[:2] / zoom) ** 2
        return replace(
            frame,
            matrix=translation(x, y) @ change @ translation(-x, -y) @ frame.matrix,
            shift_covariance=(float(xx), 0.0, float(yy)),
            rotation_error=math.degrees(deviations[2]),
        )


def learn(
    observations: Observations,
    model: Model,
    blocks: list[Block],
    free: FreeParameters,
    stage: str,
    steps: int,
    enough: float = NEAR,
) -> Job[Registration]:
    """Maximise the evidence. `steps` is the most that Newton's method gets; the others get more.

    It stops once a step promises less than about `enough` nats.
    """
    evidence = LogEvidence(observations, model, blocks, free)
    optimiser = model.assumptions.optimiser
    steps *= {"scoring": 1, "scg": 2, "em": 8}[optimiser]
    first = evidence(evidence.start)
    registration = model.registration
    for done, position in enumerate(
        chain([first], islice(OPTIMISERS[optimiser](evidence, first, evidence.limits, enough), steps))
    ):
        registration = evidence.estimates(position)
        yield Iteration(stage, done, steps, registration)
    return registration


def learn_psf_shape(observations: Observations, model: Model, blocks: list[Block]) -> Job[Registration]:
    """A square pixel with a Gaussian, unless the evidence prefers none. Wide blurs look alike either way."""
    gaussian = model.registration
    if (
        "psf_shape" in model.assumptions.fixed
        or gaussian.psf_shape == "box"
        or gaussian.is_shaken
        or gaussian.shared_blur
        or not _BOX_WIDTHS[0] < gaussian.core_sigma < _BOX_WIDTHS[1]
    ):
        return gaussian
    # The same data make a box a little narrower than a Gaussian.
    narrowing = 1.0 if "psf_width" in model.assumptions.fixed else _BOX_NARROWING
    values = replace(gaussian.values, psf_width=narrowing * gaussian.values.psf_width)
    evidence = LogEvidence(
        observations,
        model.updated(replace(gaussian, psf_shape="box", values=values)),
        blocks,
        FreeParameters(unfixed(model)),
    )
    best = evidence(evidence.start)
    yield Progress("Comparing shapes of blur", 1, 2)
    needed = (gaussian.log_evidence or 0) - _SQUARE_ODDS
    if best.value + best.gradient @ best.divide(best.gradient) / 2 < needed - 2:
        return gaussian
    best = [best, *islice(scoring(evidence, best, evidence.limits, NEAR), 2)][-1]
    box = evidence.estimates(best)
    if (box.log_evidence or 0) < needed:
        return gaussian
    yield Iteration("Blur and noise", 2, 2, box)
    return box
