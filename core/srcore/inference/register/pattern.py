"""A sensor's fixed pattern: an offset for each column, row or pixel.

On a plain scene it would hold every frame still, so it is first looked for before alignment. What gives it
away there is that it is white, which nothing is that has passed a lens. Once the frames are known to move,
their residuals tell it better.
"""

from __future__ import annotations

import math
from dataclasses import replace

import cv2
import numpy as np
from scipy import fft

from srcore.errors import InputError
from srcore.estimates import Registration
from srcore.geometry import Array
from srcore.inference.reconstruct.peaks import has_waves, middle_of
from srcore.inference.reconstruct.plane import Plane
from srcore.inference.reconstruct.waves import noise_in
from srcore.inference.register.defects import LEAST_MOVEMENT, movement
from srcore.inference.register.texture import noise_of
from srcore.jobs import Job
from srcore.model.camera import Model
from srcore.model.observations import Observations
from srcore.model.sampling import brightness
from srcore.parallel import in_background

_PROBES = 8
_MOST_PIXELS = 400_000
_LEAST_SIDE = 48
_BLOCK = 16
_FAINTEST, _STRONGEST = 0.15, 16.0  # a pattern's variance over the noise's; more is the scene, whatever its spectrum
_BANDS = (0.13, 0.3)  # cycles per pixel, at which the coarse and the fine one begin
_WHITE = 1.6  # the most power in the first over that in the second
_DENSE = (0.35, 3.0)  # the variance that pixels show, over that of the spectrum's floor
_TALLEST = 6.0  # median deviations
_ALIKE = 8.0  # the power of the stripes, over that of their difference between the two ends
_OWN_PEAK = 5.0  # a frequency with this many times the pattern's power is the scene's
_LARGEST_OVERLAY = 0.05
_LEAST_EXCESS = 0.7
_OVERDONE, _SURELY = 0.05, 5.0  # a share of the pattern, and standard errors


def find_pattern(observations: Observations, model: Model) -> Job[Registration]:
    """From the mean of some frames as they lie."""
    known = model.registration
    if (
        len(known.used) < 3
        or not model.camera.outliers.expected
        or model.metadata.bayer
        or observations.whole.area > _MOST_PIXELS
        or min(model.frame_shape) < _LEAST_SIDE
    ):
        return known
    pattern = yield from in_background("Looking for a fixed pattern", lambda: _white_part(observations, model))
    return replace(known, sensor=replace(known.sensor, fixed_pattern=pattern))


def _white_part(observations: Observations, model: Model) -> Array | None:
    planes = []
    for k in model.registration.some_used(_PROBES):
        try:
            planes.append(brightness(observations, model.camera, k))
        except InputError:  # Alignment will say so.
            continue
    if len(planes) < 3:
        return None
    mean = np.mean(planes, 0)
    noise = min(_floors(planes[1] - planes[2])[1] / 2, noise_of(planes[0]) ** 2)
    pattern = (_column_offsets(mean, noise) + _column_offsets(mean.T, noise)[:, None]).astype(np.float32)
    coarse, fine = _floors(mean - pattern)
    level = fine - noise / len(planes)
    # Hot pixels and stars are white too, but sparse.
    is_dense = noise_of(mean - pattern) ** 2 > _DENSE[0] * fine
    if coarse < _WHITE * fine and is_dense and _FAINTEST * noise < level < _STRONGEST * noise:
        pattern += noise_in(mean - pattern, np.full((_BLOCK, _BLOCK // 2 + 1), fine, np.float32)) * (level / fine)
    return pattern if pattern.any() else None


def _floor(power: Array) -> float:
    """The mean of a white spectrum, from its median, which the peaks of a weave do not move."""
    return float(np.median(power)) / math.log(2)


def _floors(plane: Array) -> tuple[float, float]:
    """Of the spectrum of a plane's middle, in a coarse band and a fine one, with its few bright spots cut down."""
    part = middle_of(plane)
    usual = cv2.medianBlur(np.ascontiguousarray(part), 5)
    spread = _TALLEST * np.median(np.abs(part - usual))
    part = np.where(np.abs(part - usual) > spread, usual, part)
    taper = np.outer(*map(np.hanning, part.shape))
    power = np.abs(fft.rfft2((part - part.mean()) * taper)) ** 2 / np.sum(taper**2)
    radius = np.hypot(fft.fftfreq(len(part))[:, None], fft.rfftfreq(part.shape[1]))
    return _floor(power[(radius > _BANDS[0]) & (radius < _BANDS[1])]), _floor(power[radius > _BANDS[1]])


def _column_offsets(mean: Array, noise: float) -> Array:
    """Zeros, unless nearly every column has its own, from one end of the frame to the other."""
    steps = np.diff(mean, axis=1)
    typical = np.median(steps, 0)
    steps = np.where(np.abs(steps - typical) > _TALLEST * np.median(np.abs(steps - typical)), typical, steps)
    parts = (*np.array_split(steps, 2), steps)
    top, bottom, whole = (np.append(0, np.average(part, 0, np.hanning(len(part))).cumsum()) for part in parts)
    taper = np.hanning(len(whole))
    level, apart = (
        _floor(np.abs(fft.rfft((line - line.mean()) * taper)[round(_BANDS[0] * len(line)) :]) ** 2) / np.sum(taper**2)
        for line in (whole, (top - bottom) / 2)
    )
    # A few upright edges are sparse in the frame, as upright stripes are in the spectrum.
    in_the_frame = np.median(np.diff(whole, 2) ** 2) / 0.455 / 6
    is_dense = _DENSE[0] * level < in_the_frame < _DENSE[1] * level
    if not (is_dense and max(_ALIKE * apart, _FAINTEST * noise) < level < _STRONGEST * noise):
        return np.zeros(len(whole))
    spectrum = fft.dct(whole - whole.mean(), norm="ortho")
    scene = _running_mean(fft.dct(top - bottom, norm="ortho") ** 2, 7) / 4
    scene += np.maximum(_running_mean(spectrum**2, 3) - _OWN_PEAK * level, 0) * _OWN_PEAK
    return fft.idct(spectrum * level / (level + scene), norm="ortho")


def _running_mean(line: Array, length: int) -> Array:
    return cv2.blur(line[None], (length, 1), borderType=cv2.BORDER_REFLECT)[0]


def pattern_from_residuals(observations: Observations, model: Model, planes: list[Plane]) -> Array | None:
    """Each pixel's mean residual is added, shrunk by how far the means exceed what noise would give."""
    known = model.registration
    old = known.sensor.fixed_pattern
    overlay = known.sensor.overlay
    can_tell = (
        observations.whole.area <= _MOST_PIXELS
        and movement(known, known.some_used(_PROBES), np.array([known.centre])) >= LEAST_MOVEMENT
        and (overlay is None or overlay.mean() <= _LARGEST_OVERLAY)  # Else what stays put is a still background.
    )
    if old is None and not can_tell:
        return None
    total, weight, squares = np.zeros((3, *model.frame_shape), np.float32)
    for plane in planes:
        blurred = plane.blurred()
        for samples in plane.samples:
            residual = np.nan_to_num(samples.value - blurred.predict(samples))
            total[samples.box.slices] += samples.weight * residual
            squares[samples.box.slices] += (samples.weight * residual) ** 2
            weight[samples.box.slices] += samples.weight
    seen = weight > 0
    if old is not None:
        # Aliased detail is white too. Taking that off leaves its negative in the residuals.
        power = float(np.sum(weight * old**2))
        if np.sum(total * old) < -max(_OVERDONE * power, _SURELY * math.sqrt(power)):
            return None
        if not can_tell:
            return old
        total += weight * old
    # Independent residuals would make the square of the sum equal to the sum of the squares.
    excess = float(np.sum(total**2) / (np.sum(squares) + 1e-20)) - 1
    if excess < _LEAST_EXCESS or not seen.any():
        return None
    pattern = np.divide(total, weight + weight[seen].mean() / excess, dtype=np.float32)
    # A still background, and no sensor.
    if has_waves(pattern):
        return None
    if pattern[seen].var() > _STRONGEST * known.values.noise**2:
        return old
    return pattern if old is None else np.where(seen, pattern, old)
