"""Camera raw, through rawpy: the mosaic itself, black-subtracted and white-balanced."""

from pathlib import Path

import numpy as np
import rawpy

from srcore.burst import Frame, Metadata
from srcore.errors import InputError
from srcore.io.limits import check_frame_size
from srcore.io.pages import Page, as_frame, upright, upright_shape

ORIENTATION_OF_FLIP = (1, 2, 4, 3, 5, 8, 6, 7)  # EXIF's number for each of LibRaw's
_WHITE = 65535
_SRGB_TO_XYZ = np.array(
    [[0.412456, 0.357576, 0.180438], [0.212673, 0.715152, 0.072175], [0.019334, 0.119192, 0.950304]]
)


def read(path: Path) -> list[Page]:
    """The one picture of a Bayer sensor."""
    with path.open("rb") as file, rawpy.imread(file) as raw:
        check_frame_size(path.name, (raw.sizes.height, raw.sizes.width))
        if (
            raw.raw_type != rawpy.RawType.Flat
            or np.shape(np.array(raw.raw_pattern)) != (2, 2)
            or raw.color_desc != b"RGBG"
        ):
            raise InputError(f"{path.name}: its sensor has no Bayer mosaic; convert it to a 16-bit TIFF")
        orientation = ORIENTATION_OF_FLIP[raw.sizes.flip % 8]
        colours = upright(raw.raw_colors_visible, orientation)
        shape = upright_shape(raw.raw_image_visible.shape, orientation)
        bayer = "".join("RGBG"[colour] for colour in colours[:2, :2].ravel())
        metadata = Metadata(white=_WHITE, bayer=bayer, linear=True, colour_matrix=_to_srgb(raw))
    return [Page(shape, lambda: _decode(path, orientation), metadata)]


def _to_srgb(raw: rawpy.RawPy) -> tuple[tuple[float, ...], ...] | None:
    """The file's own matrix, or else LibRaw's for that camera. Either keeps white white."""
    matrix = raw.color_matrix[:, :3]
    if not matrix.any():
        from_srgb = raw.rgb_xyz_matrix[:3] @ _SRGB_TO_XYZ
        if not np.linalg.det(from_srgb):
            return None
        matrix = np.linalg.inv(from_srgb / from_srgb.sum(1, keepdims=True))
    return tuple(map(tuple, matrix.tolist()))


def _decode(path: Path, orientation: int) -> Frame:
    with path.open("rb") as file, rawpy.imread(file) as raw:
        balance = np.array(raw.camera_whitebalance[:3] if raw.camera_whitebalance[1] else raw.daylight_whitebalance[:3])
        gains = (balance / balance.min())[[0, 1, 2, 1]]
        whites = raw.camera_white_level_per_channel or [raw.white_level] * 4
        pixels = raw.raw_image_visible.astype(np.float32)
        for (row, column), colour in np.ndenumerate(raw.raw_colors_visible[:2, :2]):
            black = raw.black_level_per_channel[colour]
            white = whites[colour] if black < whites[colour] <= raw.white_level else raw.white_level
            sites = pixels[row::2, column::2]
            sites -= black
            sites *= gains[colour] * _WHITE / (white - black)
    # Noise below black stays negative: clipping it would lift the mean of the shadows.
    return as_frame(upright(np.minimum(pixels, _WHITE, out=pixels), orientation))
