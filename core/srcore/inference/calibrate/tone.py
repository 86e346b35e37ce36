"""Whether light was blurred before the camera's curve or after it.

An edge that is blurred in linear light and then coded leans to the bright side. Only the right curve
turns it back into a sharp step, which the edge-preserving prior prefers.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from srcore.estimates import Registration
from srcore.inference.calibrate.trials import Trials
from srcore.inference.reconstruct.plane import Plane
from srcore.jobs import Job
from srcore.model.camera import Model
from srcore.model.outliers import Comparison
from srcore.model.priors import EdgePreserving

DISPLAY_GAMMA = 2.2  # sRGB and BT.709 both lie close to this power
_PHOTON_SLOPE = 0.7  # noise that grows so fast with brightness is that of photons, counted linearly
_WELL_FITTED = 0.02  # the error beside edges
_BY_EDGES = 0.15  # a larger error means that the noise was too processed to measure the sharpening by
_DEEP = 8.0  # how much more of a lead data of over 8 bits need
_STRENGTH = 3.0  # of the prior, over its usual one
_NARROWING = 0.8  # of γ: a blur that is too wide rings below black, which only the straight curve allows
_EDGE_ERROR = 0.05
_CLEAR_LEAD = 0.0065  # of the prior's energy
_WITH_FLOW = 0.6  # of the misfit and of that lead: a flow was fitted under the present curve, which flatters it


def may_be_coded(model: Model) -> bool:
    """Whether the values have a black and a white, and nothing says that they are linear."""
    metadata, known = model.metadata, model.registration
    if not metadata.white or metadata.linear or metadata.bayer or known.intensity.centre < known.intensity.span / 2:
        return False
    # A blur that is not modelled yet also passes for such noise.
    is_measured = metadata.white != 255 or known.sensor.edge_error < _WELL_FITTED
    return bool(known.processing.sharpening) or not (is_measured and known.sensor.noise_slope > _PHOTON_SLOPE)


def with_gamma(registration: Registration, gamma: float) -> Registration:
    """The same estimates under another curve."""
    return replace(registration, processing=replace(registration.processing, gamma=gamma))


def learn_tone(trials: Trials, model: Model) -> Job[Registration]:
    """The straight curve or a display's, whichever gives the more probable picture."""
    known = model.registration
    if "gamma" in model.assumptions.fixed or not may_be_coded(model):
        return known
    if model.metadata.white == 255 and (
        known.processing.sharpening_error > _BY_EDGES or known.processing.mosaic
    ):  # Only pictures made for a display are processed so.
        return with_gamma(known, DISPLAY_GAMMA)
    # Data of over 8 bits are mostly linear, and a wrong curve would spoil their photometry. Only a wide blur is proof.
    is_deep = model.metadata.white != 255
    if known.is_periodic or known.is_grainy or (is_deep and not known.shared_blur):
        return known
    weight = _WITH_FLOW if any(frame.flow is not None for frame in known.frames) else 1
    lead = weight * _CLEAR_LEAD * (_DEEP if is_deep else 1)
    narrow = replace(known, values=replace(known.values, psf_width=_NARROWING * known.values.psf_width))
    yield from trials.solve(model.updated(narrow), _STRENGTH)
    costs = []
    for gamma in (1.0, DISPLAY_GAMMA):
        planes = yield from trials.solved(model.updated(with_gamma(narrow, gamma)), _STRENGTH, 4)
        costs.append(np.array([recorded_misfit(trials, model, planes), _energy(trials, planes)]))
    misfit, energy = costs[1] - costs[0]
    return with_gamma(known, DISPLAY_GAMMA if weight * misfit + energy < -lead * costs[0][1] else 1.0)


def recorded_misfit(trials: Trials, model: Model, planes: list[Plane]) -> float:
    """½ χ² in recorded values, under weights from the trials' own pictures that do not depend on the curve."""
    total = 0.0
    for window, base, plane in zip(trials.windows, trials.planes, planes, strict=True):
        ours, theirs = plane.blurred(), base.blurred()
        for samples, common in zip(plane.samples, base.samples, strict=True):
            level = base.tone.encode(theirs.predict(common))
            seen = Comparison.of(replace(common, value=base.tone.encode(common.value)), level)
            weight = (
                seen.weight
                * base.tone.slope(level) ** 2
                / (1 + (_EDGE_ERROR * seen.contrast / model.camera.noise.sigma) ** 2)
            )
            residual = seen.samples.value - plane.tone.encode(ours.predict(samples))
            total += float(np.nansum(residual**2 * weight * window.holds(samples))) / 2
    return total


def _energy(trials: Trials, planes: list[Plane]) -> float:
    total = 0.0
    for window, plane in zip(trials.windows, planes, strict=True):
        assert isinstance(plane.prior, EdgePreserving)
        total += float(plane.prior.energy(plane.unknown)[window.core.slices].sum())
    return total
