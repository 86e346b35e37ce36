"""FITS pictures and cubes, through astropy."""

from functools import partial
from pathlib import Path

import numpy as np
from astropy.io import fits

from srcore.burst import Frame, Metadata
from srcore.errors import InputError
from srcore.io.pages import RESULT_MARK, Page, as_frame, bayer_at


def read(path: Path) -> list[Page]:
    with path.open("rb") as file, fits.open(file) as units:
        pictures = [
            (n, unit.header, unit.shape) for n, unit in enumerate(units) if unit.is_image and len(unit.shape) > 1
        ]
    if not pictures:
        return []
    number, header, shape = next((p for p in pictures if p[1].get("EXTNAME") == "SCI"), pictures[0])
    if np.prod(shape[:-3], dtype=int) > 1:
        raise InputError(f"{path.name}: an array of shape {shape} is not a stack of pictures")
    # FITS counts rows from the bottom unless it says otherwise.
    flipped = header.get("ROWORDER") != "TOP-DOWN"
    bayer = str(header.get("BAYERPAT", "")).strip()
    unsigned = header["BITPIX"] == 16 and header.get("BZERO") == 32768
    metadata = Metadata(
        white=255 if header["BITPIX"] == 8 else 65535 if unsigned else None,
        unit=str(header.get("BUNIT", "")),
        bayer=bayer_at(bayer, 0, (shape[-2] - 1) * flipped) if sorted(bayer) == list("BGGR") else None,
        pixel_size=header.get("XPIXSZ"),
        pixel_unit="µm",
    )
    planes = [None] if len(shape) == 2 or shape[-3] == 3 else range(shape[-3])
    is_result = header.get("CREATOR") == RESULT_MARK
    return [Page(shape[-2:], partial(_decode, path, number, k, flipped), metadata, None, is_result) for k in planes]


def _decode(path: Path, number: int, plane: int | None, flipped: bool) -> Frame:
    with path.open("rb") as file, fits.open(file, memmap=False) as units:
        unit = units[number]
        outer = (0,) * max(len(unit.shape) - 3, 0)
        pixels = unit.data[outer] if plane is None else unit.section[(*outer, plane)]
    pixels = np.moveaxis(pixels, 0, -1) if pixels.ndim == 3 else pixels
    return as_frame(pixels[::-1] if flipped else pixels)
