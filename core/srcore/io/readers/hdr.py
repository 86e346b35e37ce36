"""HLG and PQ video as an ordinary screen shows it: 16-bit sRGB, with the highlights rolled off."""

from functools import cache

import cv2
import numpy as np

from srcore.geometry import Array

_PQ = 16
_HLG = 18
TRANSFERS = (_PQ, _HLG)  # FFmpeg's numbers

_BT709_PRIMARIES = 1
_PAPER_WHITE = 203  # cd/m², of a white card in HDR
_HLG_PEAK = 1000  # cd/m², of the screen for which the system gamma is 1.2
_HLG_SYSTEM_GAMMA = 1.2
_KNEE = 0.75  # of paper white: darker light is kept as it is
_LUMINANCE = np.array([[0.2627, 0.6780, 0.0593]])
_BT2020_TO_BT709 = np.array([[1.6605, -0.5876, -0.0729], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1188]])


@cache
def _light_of_code(transfer: int) -> Array:
    """For each 16-bit code: PQ's displayed light in cd/m², or HLG's scene light from 0 to 1 (ITU-R BT.2100)."""
    signal = np.linspace(0, 1, 65536)
    if transfer == _HLG:
        light = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
    else:
        root = signal ** (1 / 78.84375)
        light = 10_000 * ((root - 0.8359375).clip(0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578125)
    return light.astype(np.float32)


def standard_range(pixels: Array, transfer: int, primaries: int) -> Array:
    """From (h, w, 3) 16-bit codes under one of TRANSFERS."""
    light = _light_of_code(transfer)[pixels]
    if transfer == _HLG:
        light *= _HLG_PEAK * cv2.transform(light, _LUMINANCE)[..., None] ** (_HLG_SYSTEM_GAMMA - 1)
    matrix = np.eye(3) if primaries == _BT709_PRIMARIES else _BT2020_TO_BT709
    light = cv2.transform(light, matrix / _PAPER_WHITE).clip(0)
    # All three channels are dimmed alike, which keeps the hue.
    brightest = np.maximum(np.maximum(light[..., 0], light[..., 1]), light[..., 2]).clip(_KNEE)
    excess = (brightest - _KNEE) / (1 - _KNEE)
    light *= ((_KNEE + (1 - _KNEE) * excess / (1 + excess)) / brightest)[..., None]
    coded = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return np.rint(65535 * coded).astype(np.uint16)
