"""Camera raw, through rawpy: the mosaic itself, black-subtracted and white-balanced."""

from pathlib import Path

import numpy as np
import rawpy

from srcore.burst import Frame, Metadata
from srcore.errors import InputError
from srcore.io.pages import Page, as_frame, upright, upright_shape

_ORIENTATION_OF_FLIP = {3: 3, 5: 8, 6: 6}
_WHITE = 65535


def read(path: Path) -> list[Page]:
    with path.open("rb") as file, rawpy.imread(file) as raw:
        if (
            raw.raw_type != rawpy.RawType.Flat
            or np.shape(np.array(raw.raw_pattern)) != (2, 2)
            or raw.color_desc != b"RGBG"
        ):
            raise InputError(f"{path.name}: its sensor has no Bayer mosaic; convert it to a 16-bit TIFF")
        orientation = _ORIENTATION_OF_FLIP.get(raw.sizes.flip, 1)
        colours = upright(raw.raw_colors_visible, orientation)
        shape = upright_shape(raw.raw_image_visible.shape, orientation)
        bayer = "".join("RGBG"[colour] for colour in colours[:2, :2].ravel())
    return [Page(shape, lambda: _decode(path, orientation), Metadata(white=_WHITE, bayer=bayer, linear=True))]


def _decode(path: Path, orientation: int) -> Frame:
    with path.open("rb") as file, rawpy.imread(file) as raw:
        balance = np.array(raw.camera_whitebalance[:3] if raw.camera_whitebalance[1] else raw.daylight_whitebalance[:3])
        gains = (balance / balance.min())[[0, 1, 2, 1]]
        pixels = raw.raw_image_visible.astype(np.float32)
        for (row, column), colour in np.ndenumerate(raw.raw_colors_visible[:2, :2]):
            black = raw.black_level_per_channel[colour]
            sites = pixels[row::2, column::2]
            sites -= black
            sites *= gains[colour] * _WHITE / (raw.white_level - black)
    return as_frame(upright(np.rint(pixels.clip(0, _WHITE)).astype(np.uint16), orientation))
