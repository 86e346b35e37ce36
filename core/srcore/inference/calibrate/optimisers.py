"""Climbing the evidence. Each optimiser yields after every step that it accepts."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from srcore.geometry import Array


@dataclass(frozen=True, eq=False)
class Position:
    """A point, the objective and its gradient there, and `divide`, which applies the inverse curvature."""

    point: Array
    value: float
    gradient: Array
    divide: Callable[[Array], Array]
    variances: Callable[[], Array]


Objective = Callable[[Array], Position]


def scoring(objective: Objective, here: Position, limits: Array, enough: float) -> Iterator[Position]:
    """Newton steps on the information. No parameter moves by more than its limit at once."""
    while True:
        step = here.divide(here.gradient)
        if (promised := here.gradient @ step / 2) < 5 * enough and np.all(np.abs(step) < limits / 2):
            # So near the top the parabola is good enough, and the last step needs no check.
            yield replace(here, point=here.point + step, value=here.value + promised, gradient=0 * step)
            return
        step = _limited(step, here.gradient, limits)
        for _ in range(5):
            if (there := objective(here.point + step)).value > here.value:
                break
            step /= 3
        else:
            return
        gain = there.value - here.value
        here = there
        yield here
        if gain < enough / 4:
            return


def _limited(step: Array, gradient: Array, limits: Array) -> Array:
    clipped = np.clip(step, -limits, limits)
    return clipped if gradient @ clipped > 0 else step / max(np.max(np.abs(step) / limits), 1)


def expectation_maximisation(objective: Objective, here: Position, limits: Array, enough: float) -> Iterator[Position]:
    """EM with one Newton step for its M step, so the curvature must be that of the complete data.

    Plain EM creeps when noise is low. The steps carry momentum, which is dropped whenever it does harm.
    """
    velocity = np.zeros_like(here.point)
    run = 0
    calm = 0
    while calm < 3:
        step = _limited(here.divide(here.gradient), here.gradient, limits)
        velocity = step + velocity * run / (run + 2)
        there = objective(here.point + velocity)
        if not there.value > here.value and not run:
            there = objective(here.point + step / 4)
        calm = calm + 1 if there.value - here.value < enough / 30 else 0
        run = run + 1 if there.value > here.value else 0
        if run:
            here = there
            yield here


def scaled_conjugate_gradients(
    objective: Objective, here: Position, limits: Array, enough: float
) -> Iterator[Position]:
    """Møller's method, on parameters scaled by their first error bars."""
    scale = np.minimum(np.sqrt(here.variances()), limits)
    ascent = here.gradient * scale
    direction = ascent
    damping = 1.0
    bend = None
    calm = 0
    while calm < 3 and damping < 1e8 and ascent.any():
        if (slope := direction @ ascent) <= 0:
            direction = ascent
            slope = ascent @ ascent
            bend = None
        size = direction @ direction
        if bend is None:
            probe = 1e-4 / np.sqrt(size)
            bend = direction @ (ascent - objective(here.point + probe * direction * scale).gradient * scale) / probe
        if bend + damping * size <= 0:
            damping = -2 * bend / size
        length = min(slope / (bend + damping * size), 1 / np.max(np.abs(direction * scale) / limits))
        there = objective(here.point + length * direction * scale)
        agreement = 2 * (there.value - here.value) / (length * slope)
        damping *= 4 if not agreement >= 0.25 else 0.5 if agreement > 0.75 else 1
        if agreement > 0:
            calm = calm + 1 if there.value - here.value < enough / 3 else 0
            steeper = there.gradient * scale
            direction = steeper + direction * (steeper @ (steeper - ascent)) / slope
            here = there
            ascent = steeper
            bend = None
            yield here


OPTIMISERS = {"scoring": scoring, "scg": scaled_conjugate_gradients, "em": expectation_maximisation}
