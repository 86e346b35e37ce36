"""What one plane's spectrum says: its noise, and whether it is a few waves, which pass for traces of a camera."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np

from srcore.estimates import Registration
from srcore.geometry import Array, Box
from srcore.jobs import Job
from srcore.model.camera import Model
from srcore.model.observations import Observations
from srcore.model.sampling import brightness, valid_pixels
from srcore.parallel import in_background

_RING = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]], np.uint8)
_SPECTRUM_SIDE = 256
_PEAK = math.log(20)  # its height over its surroundings
_PERIODIC, _PATTERNED = 0.45, 0.25  # shares of the power in peaks; photos have under 0.1, and text about 0.2
_LEAST_FOR_A_SPECTRUM = 32  # pixels a side
# The most kurtosis of the slope, which is 2 for a Gaussian field and over 3 for most photos; and the least
# share of the slopes' power in a few frequencies.
_MOTTLE, _WEAVE = (2.5, 0.2), (1.7, 0.4)
_FEW_WAVES = 40


def despiked(plane: Array) -> Array:
    """Each pixel, held within the range of its eight neighbours."""
    held = cv2.min(plane, cv2.dilate(plane, _RING))
    return cv2.max(held, cv2.erode(plane, _RING), held)


def noise_of(plane: Array) -> float:
    """A rough standard deviation from one picture's finest checkerboard, which scenes rarely hold."""
    stride = max(len(plane) // 256, 1)
    rows = np.diff(np.stack([plane[k : len(plane) - 2 + k : stride] for k in range(3)]), 2, axis=0)[0]
    ripple = np.abs(np.diff(rows, 2, axis=1))
    return float(np.median(ripple[ripple > 0])) / (6 * 0.6745) if ripple.any() else 0.0


def find_periodic(observations: Observations, model: Model) -> Job[Registration]:
    """Whether the scene is mostly stripes, a weave or a smooth mottle."""

    def is_periodic() -> bool:
        return any(_share_in_peaks(plane) > _PERIODIC or _is_wavy(plane) for plane in _views(observations, model))

    return replace(model.registration, is_periodic=(yield from in_background("Reading the reference", is_periodic)))


def _views(observations: Observations, model: Model) -> Iterator[Array]:
    """The middle of the reference, and its largest clear square: the edge of a bar outweighs a faint weave."""
    region = observations.region
    left, top = (
        start + max(side - _SPECTRUM_SIDE, 0) // 2
        for start, side in ((region.x, region.width), (region.y, region.height))
    )
    box = Box(left, top, _SPECTRUM_SIDE, _SPECTRUM_SIDE) & region
    k = model.registration.reference
    plane = despiked(brightness(observations, model.camera, k, box))
    yield plane
    if (valid := valid_pixels(observations, model.camera, k, box)) is not None:
        clear = cv2.morphologyEx(np.pad(valid, 2).view(np.uint8), cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
        _, room, _, (x, y) = cv2.minMaxLoc(cv2.distanceTransform(clear, cv2.DIST_C, 3)[2:-2, 2:-2])
        if room > _LEAST_FOR_A_SPECTRUM / 2:
            yield plane[Box(x, y, 1, 1).grown(int(room) - 1).slices]


def has_waves(plane: Array) -> bool:
    """Whether much of it is stripes or a weave."""
    return _share_in_peaks(plane) > _PATTERNED


def is_patterned(observations: Observations, model: Model) -> bool:
    """Whether enough of the reference repeats itself to pass for a scaler's lattice, or for halos beside edges."""
    return any(map(has_waves, _views(observations, model)))


def middle_of(plane: Array) -> Array:
    """As much as is needed for a spectrum."""
    rows, columns = (min(side, _SPECTRUM_SIDE) for side in plane.shape)
    return plane[(len(plane) - rows) // 2 :, (plane.shape[1] - columns) // 2 :][:rows, :columns]


def _spectrum(part: Array) -> tuple[Array, Array]:
    """Its power, and the squared frequencies, with zero in the middle."""
    power = np.abs(np.fft.fft2((part - part.mean()) * np.outer(*map(np.hanning, part.shape)))) ** 2
    squared = np.add.outer(*(np.fft.fftfreq(side) ** 2 for side in part.shape))
    return np.fft.fftshift(power), np.fft.fftshift(squared)


def white_floor(plane: Array) -> float:
    """The variance of its white part, from the median of its spectrum, which the peaks of a weave do not move."""
    part = middle_of(plane)
    taper = math.prod(float(np.sum(np.hanning(side) ** 2)) for side in part.shape)
    return float(np.median(_spectrum(part)[0])) / math.log(2) / taper


def _is_wavy(plane: Array) -> bool:
    """Whether it is a few smooth waves with no edges, whose softness would pass for blur."""
    if min((part := middle_of(plane)).shape) < _LEAST_FOR_A_SPECTRUM:
        return False
    down, across = np.gradient(cv2.GaussianBlur(part, (0, 0), 1)[4:-4, 4:-4].astype(float))
    steepness = (down - down.mean()) ** 2 + (across - across.mean()) ** 2
    power, squared = _spectrum(part)
    slopes = np.sort(np.maximum(power - 3 * np.median(power), 0) * squared, axis=None)
    kurtosis = np.mean(steepness**2) / (steepness.mean() ** 2 + 1e-40)
    share = slopes[-_FEW_WAVES:].sum() / (slopes.sum() + 1e-30)
    # Print is as even as a mottle, but far steeper.
    most, least = _MOTTLE if steepness.mean() < noise_of(part) ** 2 else _WEAVE
    return bool(kurtosis < most and share > least)


def _share_in_peaks(plane: Array) -> float:
    """Of the slopes' power, in the middle of the picture."""
    if min((part := middle_of(plane)).shape) < _LEAST_FOR_A_SPECTRUM:
        return 0.0
    slopes = np.multiply(*_spectrum(part)) + 1e-30
    # Against the largest of the means along four lines, so that the ridge of a straight edge is no peak.
    lines = (np.ones((1, 15)), np.ones((15, 1)), np.eye(15), np.eye(15)[::-1].copy())
    around = np.max([cv2.filter2D(np.log(slopes), -1, line / 15) for line in lines], 0)
    return float(slopes[np.log(slopes) > around + _PEAK].sum() / slopes.sum())
