"""A first look at the burst: which frame is the reference, its range of brightness and its noise."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from srcore.burst import Burst
from srcore.errors import InputError, SettingsError
from srcore.estimates import Blur, FrameEstimate, Hyperparameters, IntensityScale, Registration, spread
from srcore.geometry import Array
from srcore.inference.register.texture import despiked, noise_of
from srcore.interpret import assumptions_of, measured_psf
from srcore.jobs import Job, Progress
from srcore.model import colour
from srcore.model.camera import Model
from srcore.model.imaging import binned
from srcore.model.observations import Observations
from srcore.model.optics import USUAL_WIDTH
from srcore.parallel import checkpoint, gathered, in_background
from srcore.settings import Settings

_CANDIDATES = 11
_THUMBNAIL = 32
_ODDEST = 0.995
_FAINTEST_SUBJECT = 0.5  # of the usual detail
_PLAIN_RIM = 0.1
_NOT_WHOLE = 0.02
_SMALLEST_SIDE = 4
_USUAL_VARIANCE = 0.02
_LEAST_NOISE = 1e-3
_MOSAIC_SMOOTHING = 6  # how much of the finest noise is lost in taking a mosaic's brightness
_SANE_WIDTHS = (0.3, 2.5)  # γ, in input pixels
_MOST_SHARPNESS = 1.15  # over the usual: far more contrast than the others have is an intruder
_LARGEST_LOOK = 2000  # pixels a side


def survey(observations: Observations, settings: Settings) -> Job[Model]:
    """The first model: no motion yet, and guesses of the hyperparameters."""
    burst = observations.burst
    region = observations.region
    _check_frame_numbers(burst, settings)
    if min(region.shape) < _SMALLEST_SIDE:
        raise InputError(f"{burst.labels[0]}: {region.width}x{region.height} pixels are too few to work with")
    reference = settings.reference
    if reference is None:
        reference = yield from _choose_reference(burst, settings)
    return (
        yield from in_background("Reading the reference", lambda: _first_guesses(observations, settings, reference))
    )


def _first_guesses(observations: Observations, settings: Settings, reference: int) -> Model:
    burst = observations.burst
    region = observations.region
    frame = burst.read(reference)
    checkpoint()
    plane = colour.brightness(frame.pixels[region.slices], burst.metadata)
    checkpoint()
    tame = despiked(plane)
    values = tame if frame.valid is None else tame[frame.valid[region.slices]]
    if not values.size:
        raise InputError(f"{burst.labels[reference]}: every pixel of the region is masked or missing")
    low, high = float(values.min()), float(values.max())
    if low == high and settings.method != "bicubic":
        raise InputError(f"{burst.labels[reference]}: the frame is blank, so there is nothing to align")
    if settings.paper_recipe and burst.metadata.white == 255:
        low, high = 0.0, 255.0  # The paper scales the whole of an 8-bit range.
    span = high - low or 1.0
    noise = max(noise_of(plane) * (_MOSAIC_SMOOTHING if burst.metadata.bayer else 1) / span, _LEAST_NOISE)
    left_out = FrameEstimate().dropped("excluded", "left out by you")
    assumptions = assumptions_of(settings)
    registration = Registration(
        reference,
        tuple(left_out if k in settings.excluded else FrameEstimate() for k in range(len(burst))),
        settings.zoom,
        region.centre,
        IntensityScale((low + high) / 2, span),
        Hyperparameters(_USUAL_VARIANCE, assumptions.prior.usual_length, noise, USUAL_WIDTH * settings.zoom),
    )
    if settings.psf_file:  # It is the whole blur, unless γ is given too.
        unblurred = replace(registration.values, psf_width=0.0)
        registration = replace(
            registration, values=unblurred, blur=Blur(measured=measured_psf(Path(settings.psf_file)))
        )
    return Model(assumptions, burst.metadata, burst.shape, registration.at(settings))


def resumed(burst: Burst, settings: Settings, start: Registration) -> Model:
    """From an earlier answer. Values that were fixed then and are free now must not keep a wild value."""
    known = start.at(settings)
    assumptions = assumptions_of(settings)
    width = settings.zoom * float(np.clip(known.values.psf_width / settings.zoom, *_SANE_WIDTHS))
    shape = known.psf_shape if "psf_shape" in assumptions.fixed else "gaussian"
    width *= not settings.psf_file
    values = replace(known.values, prior_length=assumptions.prior.usual_length, psf_width=width).overridden(settings)
    return Model(
        assumptions,
        burst.metadata,
        burst.shape,
        replace(known, values=values, errors=Hyperparameters(), psf_shape=shape),
    )


def _check_frame_numbers(burst: Burst, settings: Settings) -> None:
    named = [settings.reference, *settings.excluded, *settings.forced]
    for k in [*named, *(n.frame for n in settings.nudges), *(s.frame for s in settings.strokes)]:
        if k is not None and not 0 <= k < len(burst):
            raise SettingsError(f"there is no frame {k}: the frames are numbered 0 to {len(burst) - 1}")
    count = len(burst) - len(set(settings.excluded))
    if count < (1 if settings.method == "bicubic" else 2):
        raise InputError(
            f"{burst.labels[0]}: at least two frames are needed, and there {'is one' if count else 'are none'}"
        )


def _choose_reference(burst: Burst, settings: Settings) -> Job[int]:
    """The most typical whole frame. One that resembles the others lies in the middle of their motion."""
    included = [k for k in range(len(burst)) if k not in settings.excluded]
    if settings.region or settings.corners or settings.nudges:
        return included[0]  # Their coordinates must mean one known frame.
    looks: dict[int, _Look] = {}
    errors: list[InputError] = []

    def look(k: int) -> None:
        try:
            looks[k] = _look_at(burst, k)
        except InputError as error:
            errors.append(error)

    for candidates in (spread(included, _CANDIDATES), included):
        yield from gathered("Choosing the reference", look, candidates)
        if any(each.sharpness for each in looks.values()):
            break
    if not looks:
        raise errors[0]
    frames = sorted(looks)
    return frames[int(np.argmax(_merits([looks[k] for k in frames])))]


@dataclass(frozen=True, eq=False)
class _Look:
    """`thumbnail` has mean 0 and length 1.

    `detail` is the size of its slopes, and `rim` the contrast along the border over that of the whole.
    """

    thumbnail: Array
    detail: float
    rim: float
    sharpness: float


def _merits(looks: list[_Look]) -> Array:
    """Sharp, like the others, without a cloud, and with no subject across its border."""
    thumbnails = np.array([look.thumbnail for look in looks])
    likeness = ((thumbnails @ thumbnails.T).clip(0) ** 4).mean(1)
    sharpness = np.array([look.sharpness for look in looks])
    usual = np.median(sharpness[sharpness > 0]) if sharpness.any() else 0
    # A cloud is a few places that differ from what most frames show there.
    oddness = np.quantile(np.abs(thumbnails - np.median(thumbnails, 0)), _ODDEST, axis=1) + 1e-9
    cloudy = np.maximum(oddness / np.quantile(oddness, 0.25), 1)
    detail, crossing = np.array([(look.detail, look.rim) for look in looks]).T
    has_subject = detail >= _FAINTEST_SUBJECT * np.median(detail)
    on_plain_ground = has_subject & (crossing < _PLAIN_RIM)
    whole = (on_plain_ground if on_plain_ground.any() and crossing.max() > 3 * _PLAIN_RIM else 1) + _NOT_WHOLE
    return np.minimum(sharpness, _MOST_SHARPNESS * usual) * likeness * whole / cloudy


def _look_at(burst: Burst, k: int) -> _Look:
    frame = burst.read(k)
    checkpoint()
    plane = colour.brightness(frame.pixels, burst.metadata)
    checkpoint()
    plane = despiked(binned(plane, math.ceil(max(plane.shape) / _LARGEST_LOOK)))
    thumbnail = cv2.resize(plane, (_THUMBNAIL, _THUMBNAIL), interpolation=cv2.INTER_AREA).ravel().astype(float)
    thumbnail -= thumbnail.mean()
    fine = cv2.GaussianBlur(plane, (3, 3), 0)
    coarse = cv2.GaussianBlur(fine, (0, 0), 2)
    slopes = [math.hypot(*(cv2.norm(np.diff(p, axis=axis)) for axis in (0, 1))) for p in (fine, coarse)]
    measured = 1.0 if frame.valid is None else float(frame.valid.mean())
    sparse = coarse[:: len(coarse) // 200 + 1, :: len(coarse) // 200 + 1]
    return _Look(
        thumbnail / (np.linalg.norm(thumbnail) or 1),
        slopes[1],
        float(np.concatenate([coarse[0], coarse[-1], coarse[:, 0], coarse[:, -1]]).std() / (sparse.std() + 1e-20)),
        measured * slopes[0] / slopes[1] if slopes[1] else 0.0,
    )


def without_unreadable(observations: Observations, model: Model) -> Job[Registration]:
    """Drop the frames that cannot be decoded."""
    registration = model.registration
    changed = {}
    for done, k in enumerate(registration.used):
        yield Progress("Reading", done, len(registration.used))
        try:
            observations.burst.read(k)
        except InputError as error:
            changed[k] = registration.frames[k].dropped("unreadable", str(error))
    return registration.with_frames(changed)
