"""FLIR's radiometric JPEG, whose picture is only a coloured preview of the sensor's grid."""

from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from srcore.burst import Frame, Metadata
from srcore.errors import InputError
from srcore.geometry import Array
from srcore.io.pages import Page, as_frame, reading, upright


def thermogram(path: Path, preview: Page, orientation: int) -> Page:
    """The temperatures in °C or, if they cannot be had, the preview with a note that says why."""
    warning = "these FLIR files are read as their coloured previews, not as temperatures"
    if not find_spec("flyr"):
        return replace(preview, note=f"{warning}; that needs the flir extra: pip install flyr")
    try:
        with reading("their thermal data"):
            height, width = _celsius(path, orientation).shape
    except InputError as error:
        return replace(preview, note=f"{warning}; {error}")

    def decode() -> Frame:
        return as_frame(_celsius(path, orientation))

    return Page((height, width), decode, Metadata(unit="°C"), preview=preview)


def _celsius(path: Path, orientation: int) -> Array:
    import flyr

    with path.open("rb") as file:
        return upright(flyr.unpack(file).celsius.astype(np.float32), orientation)
