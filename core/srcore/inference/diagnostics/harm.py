"""Whether a value that the user has fixed makes the picture worse than a learned or neutral one would."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from srcore.burst import Burst
from srcore.errors import InputError
from srcore.estimates import Blur
from srcore.geometry import Box
from srcore.inference.calibrate.blocks import trusted_blocks
from srcore.inference.calibrate.held_out import NO_PREDICTION, predict_held_out
from srcore.inference.calibrate.learning import INDEX_OF, FreeParameters, learn, unfixed
from srcore.inference.register.survey import resumed
from srcore.interpret import observations_of, problem_of
from srcore.jobs import Job, quietly
from srcore.parallel import gathered
from srcore.results import Result

NAMES = {
    "prior_variance": "A",
    "prior_length": "r",
    "noise": "the noise",
    "psf_width": "the PSF width γ",
    "defocus": "the defocus",
    "smear": "the smear",
    "shutter": "the shutter",
    "corner_blur": "the corners' blur",
}
_HARM_DB = 0.3
_TOO_WIDE = 1.4  # over the evidence's γ. Such a blur predicts frames as well as the right one, and rings.
_PATCHES = 6
_STEPS = 8


@dataclass(frozen=True)
class Harm:
    """A setting, the value that the frames suggest, and by how much that predicts unseen frames better, in dB."""

    setting: str
    better: Any
    loss_db: float


def harmful_settings(burst: Burst, result: Result, boxes: list[Box], gain_db: float) -> Job[list[Harm]]:
    """The worst first. `gain_db` is the result's own on these boxes. The paper's recipe is taken as it is."""
    settings = result.settings
    fixed = [name for name in NAMES if getattr(settings, name) is not None]
    if not fixed or settings.paper_recipe:
        return []
    better: dict[str, Any] = {"defocus": 0.0, "smear": Blur.smear, "shutter": 0.0, "corner_blur": 0.0}
    if INDEX_OF.keys() & fixed:
        observations = observations_of(burst, settings)
        model = resumed(burst, replace(settings, **dict.fromkeys(INDEX_OF)), result.registration)  # type: ignore[arg-type]
        try:
            blocks = yield from quietly(trusted_blocks(observations, model, _PATCHES, False, False))
        except InputError:
            return []
        learned = yield from quietly(learn(observations, model, blocks, FreeParameters(unfixed(model)), "", _STEPS))
        better |= vars(learned.values)

    def loss(name: str) -> Harm:
        observations, model = problem_of(burst, replace(settings, **{name: better[name]}), result.registration)
        total = sum((predict_held_out(observations, model, box) for box in boxes), NO_PREDICTION)
        return Harm(name, better[name], total.gain_db - gain_db)

    def is_harm(harm: Harm) -> bool:
        is_too_wide = harm.setting == "psf_width" and result.registration.values.psf_width > _TOO_WIDE * harm.better
        return harm.loss_db > _HARM_DB or is_too_wide

    found = yield from gathered("Judging the settings", loss, fixed)
    return sorted(filter(is_harm, found), key=lambda harm: -harm.loss_db)
