"""Quieting the waves that hold nothing but noise.

The edge-preserving prior looks at slopes alone. On stripes or a weave all is slope, so it lets the noise
through. There the picture's own local spectrum is the better prior: an empirical Wiener filter.
"""

from __future__ import annotations

import cv2
import numpy as np
from scipy import fft

from srcore.geometry import Array
from srcore.inference.reconstruct.plane import Plane

_SIDE = 12  # of a block, in input pixels
_CLEARLY = 1.5  # a wave's power over the noise's, under which it is dropped
_PEAK = 4.0  # the same, from which a wave counts as no stronger
# A block's mean of that. Texture fills all its waves, and the prior has already shrunk those.
_EMPTY, _FILLED = 1.0, 3.0


def _block_spectra(picture: Array, side: int) -> Array:
    """(rows, columns, side, side/2 + 1): of tapered blocks that overlap by half. White noise of 1 has a power of 1."""
    half = side // 2
    padded = np.pad(picture, [(half, half + -length % half) for length in picture.shape], "symmetric")
    blocks = np.lib.stride_tricks.sliding_window_view(padded, (side, side))[::half, ::half]
    return fft.rfft2(blocks * (_taper(side) / half))


def _taper(side: int) -> Array:
    line = np.sin(np.pi * (np.arange(side, dtype=np.float32) + 0.5) / side)
    return np.outer(line, line)


def noise_in(picture: Array, noise: Array) -> Array:
    """The part of a picture that noise explains, whose power is given at the frequencies of a block's real FFT."""
    side = len(noise)
    half = side // 2
    spectra = _block_spectra(picture - cv2.GaussianBlur(picture, (0, 0), side / 4), side)
    power = np.abs(spectra) ** 2
    power = (2 * power + np.roll(power, 1, 2) + np.roll(power, -1, 2)) / 4
    power[..., 1:-1] = (2 * power[..., 1:-1] + power[..., 2:] + power[..., :-2]) / 4
    filled = np.minimum(power, _PEAK * noise).sum((2, 3), keepdims=True) / (noise.sum() + np.float32(1e-20))
    floor = _CLEARLY * noise * ((_FILLED - filled) / (_FILLED - _EMPTY)).clip(0, 1)
    blocks = fft.irfft2(spectra * np.minimum(floor / (power + np.float32(1e-20)), 1)) * (_taper(side) * half)
    rows, columns = blocks.shape[:2]
    total = np.zeros((rows + 1, half, columns + 1, half), np.float32)
    for i, j in np.ndindex(2, 2):
        total[i : i + rows, :, j : j + columns] += blocks[..., i * half :, j * half :][..., :half, :half].swapaxes(1, 2)
    return total.reshape((rows + 1) * half, -1)[half:, half:][: len(picture), : picture.shape[1]]


def noise_waves(plane: Plane) -> Array:
    """The plane's waves that are no stronger than the noise that its solve let through."""
    data = plane.posterior.data.spectrum()
    noise = data / (data + plane.posterior.precision.spectrum + np.float32(1e-12)) ** 2
    half = max(round(_SIDE * plane.grid.zoom / 2), 2)
    rows, columns = (np.linspace(0, length - 1, half + 1).round().astype(int) for length in noise.shape)
    noise = noise[np.concatenate([rows, rows[-2:0:-1]])][:, columns]
    return noise_in(plane.unknown, noise)
