"""Noticing a colour camera's Bayer mosaic in frames that are stored as plain grey."""

from collections.abc import Sequence

import numpy as np

from srcore.burst import Frame
from srcore.errors import ChoiceNeeded
from srcore.geometry import Array
from srcore.io.pages import BAYER_PATTERNS, bayer_at

_SIDE = 16  # pixels, of the blocks whose spectra are taken
_MOST_BLOCKS = 24  # along each side
_LEAST_BLOCKS = 4
_LEAST_PEAK = 6  # times the power at the frequencies around it
_LEAST_COHERENCE = 0.8  # between the patterns across and down
_LEAST_STRIPES = 0.005  # of the frame's level: red minus blue, over 4
_LEAST_CHECKS = 0.04  # of the frame's level: green minus the mean of red and blue, over 2


def check_not_mosaic(name: str, frames: Sequence[Frame], x: int, y: int) -> None:
    """Ask for the pattern if all these frames, cropped from (x, y), show one. Red and blue cannot be told apart."""
    found = {_likely_pattern(frame) for frame in frames}
    if len(found) != 1 or not (pattern := found.pop()):
        return
    pattern = bayer_at(pattern, x, y)
    likely = [each for each in BAYER_PATTERNS if (each[0] == "G") == (pattern[0] == "G")]
    answers = {each: each for each in [*likely, *BAYER_PATTERNS]} | {"None: it is grey": "none"}
    raise ChoiceNeeded(
        f"{name} looks like a colour camera's Bayer mosaic, probably {' or '.join(likely)}, but does not say which",
        "name its pattern with --bayer, or give --bayer none to take it as grey",
        "bayer",
        answers,
    )


def _likely_pattern(frame: Frame) -> str | None:
    """A pattern with the frame's greens, or None.

    A mosaic puts red minus blue at the highest frequency both across and down, equally, and green minus the
    others at the highest diagonal one. Scenes, noise and offset lines do neither.
    """
    blocks = _blocks(frame)
    if len(blocks) < _LEAST_BLOCKS:
        return None
    window = np.outer(*[np.sin(np.pi * (np.arange(_SIDE) + 0.5) / _SIDE) ** 2] * 2)
    spectra = np.fft.fft2(blocks * window / window.sum())
    power = (np.abs(spectra) ** 2).mean(0)
    level = np.sqrt(power[0, 0])
    top = _SIDE // 2
    near = top - 3  # the nearest frequency that the window keeps apart from it
    across, down, checks = (spectra[:, row, column].real for row, column in ((0, top), (top, 0), (top, top)))
    stripes = min(power[0, top], power[top, 0])
    if stripes > max(_LEAST_PEAK * max(power[0, near], power[near, 0]), (_LEAST_STRIPES * level) ** 2):
        coherence = 2 * np.mean(across * down) / (power[0, top] + power[top, 0])
        if abs(coherence) > _LEAST_COHERENCE:
            return "RGGB" if coherence > 0 else "GRBG"
    steady = checks.mean()
    if abs(steady) > _LEAST_CHECKS * level and steady**2 > _LEAST_PEAK * power[near, near]:
        return "GRBG" if steady > 0 else "RGGB"  # Green is the most sensitive.
    return None


def _blocks(frame: Frame) -> Array:
    """Some blocks that are wholly measured, from all over a grey frame."""
    if frame.pixels.ndim != 2:
        return np.empty((0, _SIDE, _SIDE))
    rows, columns = (range(0, n - _SIDE + 1, _SIDE * (n // (_SIDE * _MOST_BLOCKS) + 1)) for n in frame.pixels.shape)
    places = [np.s_[y : y + _SIDE, x : x + _SIDE] for y in rows for x in columns]
    return np.array([frame.pixels[at] for at in places if frame.valid is None or frame.valid[at].all()], float)
