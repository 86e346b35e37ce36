"""The one solver: (Σ Wᵀ D W + Z⁻¹) x = Σ Wᵀ D y, by preconditioned conjugate gradients."""

from __future__ import annotations

from functools import partial

import cv2
import numpy as np

from srcore.geometry import Array
from srcore.model.data_term import DataTerm, Quadratic, Smeared, linearised
from srcore.model.precision import Precision
from srcore.model.priors import Prior
from srcore.model.spectra import Wrapped, filtered
from srcore.model.tone import LINEAR, Tone
from srcore.parallel import checkpoint

_ITERATIONS = 12  # at most, in one round
_GAUSSIAN_ITERATIONS = 15
_ROUGH_ITERATIONS = 5  # more would only follow the errors of a stand-in
_REMEMBERED = 1  # earlier steps, that are combined with the one that a stand-in proposes
_LEAST_REDUCTION = 0.03  # a round ends with a step that gains less than this share of all so far


class Posterior:
    """The Gaussian posterior of a picture: equations (11) and (12) of Tipping & Bishop."""

    def __init__(self, data: Quadratic, precision: Precision, exact: bool = False) -> None:
        """An `exact` one takes dearer steps, which converge at the border too."""
        self.data = data
        self.precision = precision
        gain = 1 / (data.spectrum() + precision.spectrum + np.float32(1e-12))
        self._precondition = partial(filtered, gain=gain) if exact else Wrapped.like(gain).apply

    def apply(self, picture: Array) -> Array:
        """Σ⁻¹ times a picture."""
        product = self.precision.apply(picture)
        product += self.data.apply(picture)
        return product

    def solve(
        self, target: Array, start: Array | None, iterations: int, tolerance: float = 0.0, reduction: float = 0.0
    ) -> Array:
        """Σ times `target`.

        It stops once a step's RMS is under `tolerance`, or its gain is under `reduction` times all so far.
        """
        picture = np.zeros_like(target) if start is None else start.copy()
        residual = target.copy() if start is None else target - self.apply(picture)
        direction = None
        previous = 1.0
        gained = 0.0
        for _ in range(iterations):
            checkpoint()
            proposal = self._precondition(residual)
            progress = _dot(residual, proposal)
            if not progress > 0:
                break
            direction = proposal if direction is None else cv2.scaleAdd(direction, progress / previous, proposal)
            image = self.apply(direction)
            if not (curvature := _dot(direction, image)) > 0:
                break
            length = progress / curvature
            previous = progress
            cv2.scaleAdd(direction, length, picture, picture)
            gained += length * progress
            if (
                length * progress < reduction * gained
                or length**2 * _dot(direction, direction) < tolerance**2 * picture.size
            ):
                break
            cv2.scaleAdd(image, -length, residual, residual)
        return picture


def _dot(first: Array, second: Array) -> float:
    return float(np.vdot(first, second))


def most_probable(
    data: DataTerm,
    prior: Prior,
    start: Array,
    rounds: int,
    tolerance: float = 0.0,
    tone: Tone = LINEAR,
    thorough: bool = False,
) -> Array:
    """The posterior mode, by fitting Gaussians to the prior and the tone curve between short solves.

    A `thorough` solve takes no stand-in for the data term, and so comes nearer in the same rounds.
    """
    if prior.is_gaussian and tone.is_linear:
        posterior = Posterior(data, prior.irls_precision(start), exact=True)
        return posterior.solve(data.target(), start, _GAUSSIAN_ITERATIONS * rounds, tolerance / 10)
    if not thorough and (stand_in := data.stand_in()):
        return _by_defect_correction(data, stand_in, prior, start, rounds, tolerance, tone)
    picture = start
    for _ in range(rounds):
        before = picture
        linear = linearised(data, tone, picture)
        posterior = Posterior(linear, prior.irls_precision(picture))
        picture = posterior.solve(linear.target(), picture, _ITERATIONS, tolerance, _LEAST_REDUCTION)
        if cv2.norm(picture, before) ** 2 < (2 * tolerance) ** 2 * picture.size:
            break
    return picture


def _by_defect_correction(
    data: DataTerm, stand_in: Smeared, prior: Prior, picture: Array, rounds: int, tolerance: float, tone: Tone
) -> Array:
    """The stand-in only proposes each step. The gradient and the steps' lengths are exact."""
    light = tone.decode(picture)
    pull = data.target() - data.apply(light)
    directions: list[tuple[Array, Array]] = []  # changes of light, each with the data term times it
    for _ in range(rounds):
        slope = tone.slope(picture)
        precision = prior.irls_precision(picture)
        gradient = slope * pull - precision.apply(picture)
        step = Posterior(stand_in.scaled(slope), precision).solve(
            gradient, None, _ROUGH_ITERATIONS, tolerance, _LEAST_REDUCTION
        )
        change = slope * step
        directions = [*directions[-_REMEMBERED:], (change, data.apply(change))]
        steps = [change / slope for change, _ in directions]
        images = [
            slope * response + precision.apply(step) for step, (_, response) in zip(steps, directions, strict=True)
        ]
        curvature = [[_dot(step, image) for image in images] for step in steps]
        lengths = np.linalg.lstsq(curvature, [_dot(step, gradient) for step in steps], 1e-5)[0].tolist()
        before = picture
        for length, step, (change, response) in zip(lengths, steps, directions, strict=True):
            picture = cv2.scaleAdd(step, length, picture)
            light = cv2.scaleAdd(change, length, light)
            pull = cv2.scaleAdd(response, -length, pull)
        if not tone.is_linear:  # The curve's bend is small enough for the stand-in.
            straight, light = light, tone.decode(picture)
            pull -= stand_in.apply(light - straight)
        if cv2.norm(picture, before) ** 2 < tolerance**2 * picture.size:
            break
    return picture
