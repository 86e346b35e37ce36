"""What reconstruction returns. Pictures are float32, (h, w) or (h, w, 3) RGB, in the input's own units."""

import math
from dataclasses import dataclass
from typing import Literal

from srcore.estimates import Registration
from srcore.geometry import Array, Box, Grid
from srcore.settings import Settings


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """How far each pixel can be trusted.

    sigma     the posterior standard deviation, shaped like the picture
    measured  (h, w), 0 to 1: the share of fine detail that the frames fix; the prior supplies the rest
    """

    sigma: Array
    measured: Array


Outcome = Literal["detail", "sharper", "cleaner", "nothing"]


@dataclass(frozen=True)
class Place:
    """What was gained in one box of the reference. `resolution_gain` is as in `Verdict`."""

    box: Box
    outcome: Outcome
    resolution_gain: float


@dataclass(frozen=True)
class Verdict:
    """What the run achieved.

    outcome           "detail" finer than a frame's pixels, "sharper" through less blur, "cleaner", or "nothing"
    headline          the same in a few words; `details` are the figures, the causes and what would help
    sentence          the headline and the details, as one paragraph
    resolution_gain   the finest detail measured, over the finest that one frame's pixels can hold
    held_out_gain_db  how much better than bicubic the result predicts frames that it has not seen
    places            where that was measured
    harmful           the names of the fixed settings that make the picture worse
    held_out_inside   the share of unseen frames' pixels that lie in their predicted 95% intervals
    halves_agree      the share of pixels where results from the two halves of the frames agree within their 95% bars
    """

    outcome: Outcome
    headline: str
    resolution_gain: float
    held_out_gain_db: float
    details: tuple[str, ...] = ()
    places: tuple[Place, ...] = ()
    harmful: tuple[str, ...] = ()
    held_out_inside: float | None = None
    halves_agree: float | None = None
    sentence: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "sentence", " ".join([self.headline, *self.details]))


@dataclass(frozen=True, eq=False)
class Result:
    """The picture on `grid`. `registration` holds the hyperparameters that were actually used.

    `fallback` is the share of the picture that shows the reference alone, because the model failed there.
    """

    image: Array
    grid: Grid
    settings: Settings
    registration: Registration
    uncertainty: Uncertainty | None = None
    verdict: Verdict | None = None
    fallback: float = 0.0


@dataclass(frozen=True, eq=False)
class FrameFit:
    """One frame against the result, both laid out like `box` of that frame, NaN off the result.

    residual  measured minus predicted brightness, in the input's units
    weight    0 to 1: how much each sample counted
    """

    box: Box
    residual: Array
    weight: Array


@dataclass(frozen=True, eq=False)
class Measurement:
    """A mean and its standard deviation in the input's units, one entry per channel."""

    mean: Array
    sigma: Array

    def describe(self, unit: str = "") -> str:
        """Such as "31.42 ± 0.07 °C", with as many decimals as the error warrants."""
        decimals = min(max(1 - math.floor(math.log10(self.sigma.min() or 1)), 0), 9)
        pairs = zip(self.mean, self.sigma, strict=True)
        return (", ".join(f"{mean:.{decimals}f} ± {sigma:.{decimals}f}" for mean, sigma in pairs) + f" {unit}").strip()


@dataclass(frozen=True, eq=False)
class Profile:
    """Brightness along a line: `distance` in output pixels; `value` and `sigma` are (n, channels)."""

    distance: Array
    value: Array
    sigma: Array


@dataclass(frozen=True, eq=False)
class EvidenceCurve:
    """The log evidence over `values` of one hyperparameter, the others held."""

    values: Array
    log_evidence: Array
