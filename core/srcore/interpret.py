"""From Settings to the objects that the engine works with. Only here are a setting's words interpreted."""

from __future__ import annotations

from dataclasses import fields
from pathlib import Path

from srcore.burst import Burst
from srcore.estimates import Registration
from srcore.geometry import Box
from srcore.io.potentials import load_potential
from srcore.model import outliers, priors
from srcore.model.camera import Assumptions, Model
from srcore.model.observations import Observations
from srcore.settings import Settings, Stage

_OUTLIERS = {"gaussian": outliers.Outliers, "contaminated": outliers.Contaminated, "mixture": outliers.FittedMixture}
_PRIORS = {
    "edge": priors.EdgeFamily(),
    "membrane": priors.MembraneFamily(),
    "multiscale": priors.ProcessFamily(),
    "gp": priors.ProcessFamily(single_kernel=True),
}


def observations_of(burst: Burst, settings: Settings) -> Observations:
    """The frames, with the user's region and marks."""
    region = settings.grid(burst.shape).footprint & Box.of(burst.shape)
    marks = settings.excluded, settings.forced, settings.nudges, settings.strokes, settings.patches
    return Observations(burst, region, *marks)


def assumptions_of(settings: Settings) -> Assumptions:
    """Reads the learned prior's file, if there is one."""
    calibrated = (each.name for each in fields(settings) if each.metadata["invalidates"] <= Stage.CALIBRATION)
    return Assumptions(
        prior=_PRIORS.get(settings.prior) or priors.LearnedFamily(load_potential(Path(settings.prior_file or ""))),
        outliers=_OUTLIERS[settings.noise_model],
        fixed=frozenset(name for name in calibrated if getattr(settings, name) not in (None, "auto")),
        motion=None if settings.motion == "auto" else settings.motion,
        flow={"on": True, "off": False, "auto": None}[settings.flow],
        flow_penalty=settings.flow_penalty,
        optimiser=settings.optimiser,
        weak_priors=settings.paper_recipe,
    )


def problem_of(burst: Burst, settings: Settings, registration: Registration) -> tuple[Observations, Model]:
    """What every stage takes. Values that the settings fix replace those of the registration."""
    model = Model(assumptions_of(settings), burst.metadata, registration.at(settings))
    return observations_of(burst, settings), model
