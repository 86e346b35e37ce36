"""The peaks in a picture's spectrum, which stripes and weaves make, and the floor between them."""

from __future__ import annotations

import math

import cv2
import numpy as np

from srcore.geometry import Array

LEAST_SIDE, SPECTRUM_SIDE = 32, 256  # pixels
_PEAK = math.log(20)  # its height over its surroundings
_PATTERNED = 0.25  # the share of the power in peaks; photos have under 0.1, and text about 0.2


def has_waves(plane: Array) -> bool:
    """Whether much of it is stripes or a weave."""
    return share_in_peaks(plane) > _PATTERNED


def middle_of(plane: Array) -> Array:
    """As much as is needed for a spectrum."""
    rows, columns = (min(side, SPECTRUM_SIDE) for side in plane.shape)
    return plane[(len(plane) - rows) // 2 :, (plane.shape[1] - columns) // 2 :][:rows, :columns]


def spectrum(part: Array) -> tuple[Array, Array]:
    """Its power, and the squared frequencies, with zero in the middle."""
    power = np.abs(np.fft.fft2((part - part.mean()) * np.outer(*map(np.hanning, part.shape)))) ** 2
    squared = np.add.outer(*(np.fft.fftfreq(side) ** 2 for side in part.shape))
    return np.fft.fftshift(power), np.fft.fftshift(squared)


def white_floor(plane: Array) -> float:
    """The variance of its white part, from the median of its spectrum, which the peaks of a weave do not move."""
    part = middle_of(plane)
    taper = math.prod(float(np.sum(np.hanning(side) ** 2)) for side in part.shape)
    return float(np.median(spectrum(part)[0])) / math.log(2) / taper


def share_in_peaks(plane: Array) -> float:
    """Of the slopes' power, in the middle of the picture."""
    if min((part := middle_of(plane)).shape) < LEAST_SIDE:
        return 0.0
    slopes = np.multiply(*spectrum(part)) + 1e-30
    # Against the largest of the means along four lines, so that the ridge of a straight edge is no peak.
    lines = (np.ones((1, 15)), np.ones((15, 1)), np.eye(15), np.eye(15)[::-1].copy())
    around = np.max([cv2.filter2D(np.log(slopes), -1, line / 15) for line in lines], 0)
    return float(slopes[np.log(slopes) > around + _PEAK].sum() / slopes.sum())
