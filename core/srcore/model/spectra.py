"""Filtering by a gain for each frequency."""

from __future__ import annotations

import cv2
import numpy as np
from scipy import fft

from srcore.geometry import Array


def frequencies(length: int) -> Array:
    """Those of the DCT, in radians per pixel."""
    return np.pi * np.arange(length) / length


def filtered(picture: Array, gain: Array) -> Array:
    """The picture with each DCT coefficient scaled, which mirrors it beyond its border."""
    spectrum = fft.dctn(picture, norm="ortho")
    spectrum *= gain
    return fft.idctn(spectrum, norm="ortho", overwrite_x=True)


class Wrapped:
    """A filter that wraps the picture around. That is three times as fast, for what may be rough at the border."""

    def __init__(self, gain: Array, width: int) -> None:
        """`gain` is at the frequencies of a real FFT of a picture so wide."""
        # OpenCV packs real and imaginary parts side by side, and in the real columns one above the other.
        self._packed = np.repeat(gain * np.float32(1 / (len(gain) * width)), 2, 1)[:, 1 : width + 1]
        real = [0] if width % 2 else [0, -1]
        self._packed[:, real] = self._packed[:, real][(np.arange(len(gain)) + 1) // 2]

    @classmethod
    def like(cls, gain: Array) -> Wrapped:
        """From a gain at the frequencies of the DCT."""
        height, width = gain.shape
        rows = np.minimum(2 * np.minimum(np.arange(height), height - np.arange(height)), height - 1)
        return cls(np.hstack([gain[rows, ::2], gain[rows, -1:]])[:, : width // 2 + 1], width)

    def apply(self, picture: Array) -> Array:
        """The filtered picture."""
        spectrum: Array = cv2.dft(picture)
        spectrum *= self._packed
        return cv2.dft(spectrum, spectrum, cv2.DFT_INVERSE | cv2.DFT_REAL_OUTPUT)
