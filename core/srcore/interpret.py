"""From Settings to the objects that the engine works with. Only here are a setting's words interpreted."""

from __future__ import annotations

from dataclasses import fields
from pathlib import Path

import cv2
import numpy as np

from srcore.burst import Burst
from srcore.errors import InputError, SettingsError
from srcore.estimates import MEASURED_ZOOM, Registration
from srcore.geometry import Array, Box
from srcore.io.potentials import load_potential
from srcore.io.source import Source, open_burst
from srcore.jobs import finish
from srcore.model import colour, outliers, priors
from srcore.model.camera import Assumptions, Model
from srcore.model.observations import Observations
from srcore.model.shapes import trimmed
from srcore.settings import Settings, Stage

_LARGEST_PSF = 65
_PSF_WITH_A_RIM = 7  # pixels a side, from which the outermost ones are background
_SWITCH = {"on": True, "off": False, "auto": None}
_OUTLIERS = {"gaussian": outliers.Outliers, "contaminated": outliers.Contaminated, "mixture": outliers.FittedMixture}
_PRIORS = {
    "edge": priors.EdgeFamily(),
    "membrane": priors.MembraneFamily(),
    "multiscale": priors.ProcessFamily(),
    "gp": priors.ProcessFamily(single_kernel=True),
}


def observations_of(burst: Burst, settings: Settings) -> Observations:
    """The frames, with the user's region and marks."""
    if settings.mosaic not in ("auto", "off") and not burst.colour:
        raise SettingsError("an interpolated mosaic needs colour frames; for a raw mosaic, set the Bayer pattern")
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
        flow=_SWITCH[settings.flow],
        frame_blur=None if settings.frame_blur == "auto" else settings.frame_blur,
        odd_rows=_SWITCH[settings.odd_rows],
        flow_penalty=settings.flow_penalty,
        optimiser=settings.optimiser,
        weak_priors=settings.paper_recipe,
    )


def measured_psf(path: Path) -> Array:
    """The weights of a picture of one bright spot, without its background, as `Blur.measured` holds them."""
    burst = finish(open_burst(Source((path,), last=0)))
    spot = colour.brightness(burst.read(0).pixels, burst.metadata)
    if max(spot.shape) > _LARGEST_PSF:
        raise InputError(f"{path.name}: a PSF may be at most {_LARGEST_PSF} pixels on each side: crop it to the spot")
    rim = np.concatenate([spot[0], spot[-1], spot[:, 0], spot[:, -1]])
    spot = spot - (np.median(rim) if min(spot.shape) >= _PSF_WITH_A_RIM else 0)
    spot[spot < 3 * np.median(np.abs(rim - np.median(rim))) * (min(spot.shape) >= _PSF_WITH_A_RIM)] = 0
    if not spot.any():
        raise InputError(f"{path.name}: it shows no bright spot to use as the PSF")
    side = max(spot.shape) // 2 * 2 + 5
    square = np.pad(spot, [(2, side - 2 - length) for length in spot.shape])
    return trimmed(
        cv2.resize(square, None, fx=MEASURED_ZOOM, fy=MEASURED_ZOOM, interpolation=cv2.INTER_LANCZOS4)
    ).astype(np.float32)


def problem_of(burst: Burst, settings: Settings, registration: Registration) -> tuple[Observations, Model]:
    """What every stage takes. Values that the settings fix replace those of the registration."""
    model = Model(assumptions_of(settings), burst.metadata, burst.shape, registration.at(settings))
    return observations_of(burst, settings), model
