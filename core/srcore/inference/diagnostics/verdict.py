"""What a run achieved, measured on the most informative parts of the picture."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy import fft

from srcore.burst import Burst
from srcore.geometry import Array, Box
from srcore.inference.diagnostics.inspection import sample_phases
from srcore.inference.reconstruct.luma import solve_luma
from srcore.inference.reconstruct.plane import Plane, Window
from srcore.inference.reconstruct.reference import enlarged_reference
from srcore.inference.reconstruct.solver import Posterior
from srcore.inference.register.patches import informative_boxes
from srcore.interpret import problem_of
from srcore.jobs import Job
from srcore.model import _priors
from srcore.model.camera import Model
from srcore.model.imaging import BlurredPicture
from srcore.model.observations import Observations
from srcore.model.precision import frequencies
from srcore.model.priors import Membrane
from srcore.model.sampling import all_samples
from srcore.parallel import gathered, in_background
from srcore.results import Result, Verdict

_REAL_GAIN = 1.15  # the resolution from which detail counts as real
_NO_BETTER = 0.98  # the held-out error, over that of a flat picture
_BUNCHED = 0.85  # the length of the mean of the samples' phases
_NOTICEABLE = 0.005  # share of the picture
_SOFT = 0.55  # pixels of blur


@dataclass(frozen=True)
class _Trial:
    """Mean squared errors on held-out frames, and the finest detail measured."""

    ours: float
    bicubic: float
    flat: float
    resolution: float


def assess(burst: Burst, result: Result) -> Job[Verdict | None]:
    """None for the methods that have no posterior."""
    if not result.settings.removes_blur:
        return None
    observations, model = problem_of(burst, result.settings, result.registration)
    boxes = yield from in_background("Judging the result", lambda: informative_boxes(observations, model, 32, 2))
    trials = yield from gathered(
        "Judging the result", lambda box: _trial(observations, model, box), boxes or [observations.region]
    )
    ours, bicubic, flat = (sum(getattr(t, name) for t in trials) + 1e-12 for name in ("ours", "bicubic", "flat"))
    resolution = round(max(trial.resolution for trial in trials), 2)
    gain = round(10 * math.log10(bicubic / ours), 2)
    figures = f"unseen frames are predicted {abs(gain):.1f} dB {'better' if gain >= 0 else 'worse'} than by bicubic"
    if ours > _NO_BETTER * flat:
        sentence = (
            "Nothing could be recovered: the frames share no picture that stands above their noise, "
            "so more light or more frames would help."
        )
        return Verdict("nothing", sentence, resolution, gain)
    cause, remedy = _limit(observations, model)
    if resolution >= _REAL_GAIN and gain > 0:
        if resolution > 0.9 * result.settings.zoom:
            remedy = "a higher zoom may show more"
        elif resolution < result.settings.zoom / 2.5:
            remedy += f", and zoom {math.ceil(1.5 * resolution)} holds all there is"
        sentence = (
            f"Real detail was gained: the result resolves {resolution:.1f} times finer than one frame's pixels, "
            f"and {figures}; {remedy}."
        )
        return Verdict("detail", sentence + _fallback_note(result), resolution, gain)
    sentence = (
        f"Only noise and blur were reduced, because {cause}: the result resolves {resolution:.1f} times "
        f"what one frame's pixels can hold, and {figures}; {remedy}."
    )
    return Verdict("cleaner", sentence + _fallback_note(result), resolution, gain)


def _fallback_note(result: Result) -> str:
    if result.fallback < _NOTICEABLE:
        return ""
    return f" {result.fallback:.0%} of the picture shows the reference alone, since the frames did not match there."


def _limit(observations: Observations, model: Model) -> tuple[str, str]:
    """What holds the resolution back, and what would help."""
    registration = model.registration
    phases = np.concatenate([sample_phases(registration, tuple(p))[None] for p in observations.region.corners])
    bunching = np.abs(np.exp(2j * np.pi * phases).mean(1)).max(-1).min()
    if registration.zoom < _REAL_GAIN:
        return "the zoom leaves no room for finer detail", "a higher zoom may show more"
    if bunching > _BUNCHED:
        return "the frames hardly move in at least one direction", "more motion between frames would help"
    if registration.psf_sigma > _SOFT:
        return (
            "the frames are too blurred to hold finer detail",
            "sharper focus would help, and a lower zoom loses nothing",
        )
    return "noise hides the finer detail", "more frames would help"


def _trial(observations: Observations, model: Model, box: Box) -> _Trial:
    registration = model.registration
    window = Window.over(model, box, min(registration.zoom, 4))
    frames = registration.some_used(32)
    held = frames[1::4]
    plane = solve_luma(observations, model, window.grid, [k for k in frames if k not in held], (1, 2))
    reference = enlarged_reference(observations, model, window.grid)
    assert reference is not None
    blurred = plane.blurred()
    plain = BlurredPicture(np.nan_to_num(reference))
    errors = []
    for samples in all_samples(observations, model, window.grid, held):
        kept = window.holds(samples) & (samples.weight > 0)
        if kept.any():
            interpolated = samples.gather(plain.coefficients(samples.psf.scaled(0)))
            predictions = blurred.predict(samples)[kept], interpolated[kept], samples.value[kept].mean()
            errors.append([np.mean((samples.value[kept] - prediction) ** 2) for prediction in predictions])
    ours, bicubic, flat = np.median(errors, axis=0) if errors else (0.0, 0.0, 1.0)
    whole, part = (
        count * registration.independence(count) for count in (len(registration.used), len(frames) - len(held))
    )
    return _Trial(ours, bicubic, flat, _resolution(plane, window, whole / part))


def _resolution(plane: Plane, window: Window, more_data: float) -> float:
    """The frequency up to which half of any detail would come through, over a frame's Nyquist frequency.

    White noise is photographed and solved for, under a membrane as rough as the picture's busier parts.
    """
    core = window.core.slices
    zoom = plane.grid.zoom
    roughness = float(np.quantile(_priors.slope_products(plane.picture)[:2].sum(0)[core], 0.8)) + 1e-12
    data = plane.linear_data
    posterior = Posterior(data, Membrane(2 * roughness * more_data).irls_precision(plane.unknown))
    probe = np.random.default_rng(0).standard_normal(plane.grid.shape, np.float32)
    answer = posterior.solve(data.apply(probe), None, 20)
    given, found = (fft.dctn(picture[core]) for picture in (probe, answer))
    down, across = np.meshgrid(*(frequencies(side) * zoom / np.pi for side in given.shape), indexing="ij")
    near_an_axis = np.minimum(down, across) < 0.5
    bands = (np.maximum(down, across) / 0.1).astype(int)[near_an_axis]
    passed: Array = np.bincount(bands, (given * found)[near_an_axis]) / (
        np.bincount(bands, (given**2)[near_an_axis]) + 1e-12
    )
    return min(0.1 * float(np.count_nonzero(passed > 0.5)), zoom)
