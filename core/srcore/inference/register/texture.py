"""What one plane's spectrum says: its noise, and whether it is a few waves, which pass for traces of a camera."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np

from srcore.estimates import Registration
from srcore.geometry import Array, Box
from srcore.inference.reconstruct.peaks import LEAST_SIDE, SPECTRUM_SIDE, has_waves, middle_of, share_in_peaks, spectrum
from srcore.jobs import Job
from srcore.model.camera import Model
from srcore.model.observations import Observations
from srcore.model.sampling import brightness, valid_pixels
from srcore.parallel import in_background

_RING = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]], np.uint8)
_PERIODIC = 0.45  # the share of the power in peaks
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
        return any(share_in_peaks(plane) > _PERIODIC or _is_wavy(plane) for plane in _views(observations, model))

    return replace(model.registration, is_periodic=(yield from in_background("Reading the reference", is_periodic)))


def _views(observations: Observations, model: Model) -> Iterator[Array]:
    """The middle of the reference, and its largest clear square: the edge of a bar outweighs a faint weave."""
    region = observations.region
    left, top = (
        start + max(side - SPECTRUM_SIDE, 0) // 2
        for start, side in ((region.x, region.width), (region.y, region.height))
    )
    box = Box(left, top, SPECTRUM_SIDE, SPECTRUM_SIDE) & region
    k = model.registration.reference
    plane = despiked(brightness(observations, model.camera, k, box))
    yield plane
    if (valid := valid_pixels(observations, model.camera, k, box)) is not None:
        clear = cv2.morphologyEx(np.pad(valid, 2).view(np.uint8), cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
        _, room, _, (x, y) = cv2.minMaxLoc(cv2.distanceTransform(clear, cv2.DIST_C, 3)[2:-2, 2:-2])
        if room > LEAST_SIDE / 2:
            yield plane[Box(x, y, 1, 1).grown(int(room) - 1).slices]


def is_patterned(observations: Observations, model: Model) -> bool:
    """Whether enough of the reference repeats itself to pass for a scaler's lattice, or for halos beside edges."""
    return any(map(has_waves, _views(observations, model)))


def _is_wavy(plane: Array) -> bool:
    """Whether it is a few smooth waves with no edges, whose softness would pass for blur."""
    if min((part := middle_of(plane)).shape) < LEAST_SIDE:
        return False
    down, across = np.gradient(cv2.GaussianBlur(part, (0, 0), 1)[4:-4, 4:-4].astype(float))
    steepness = (down - down.mean()) ** 2 + (across - across.mean()) ** 2
    power, squared = spectrum(part)
    slopes = np.sort(np.maximum(power - 3 * np.median(power), 0) * squared, axis=None)
    kurtosis = np.mean(steepness**2) / (steepness.mean() ** 2 + 1e-40)
    share = slopes[-_FEW_WAVES:].sum() / (slopes.sum() + 1e-30)
    # Print is as even as a mottle, but far steeper.
    most, least = _MOTTLE if steepness.mean() < noise_of(part) ** 2 else _WEAVE
    return bool(kurtosis < most and share > least)
