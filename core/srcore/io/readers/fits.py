"""FITS pictures and cubes, through astropy."""

import math
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from astropy.io import fits
from astropy.utils.exceptions import AstropyUserWarning

from srcore.burst import Frame, Metadata
from srcore.errors import InputError
from srcore.io.coordinates import from_fits
from srcore.io.limits import check_frame_size
from srcore.io.pages import BAYER_PATTERNS, RESULT_MARK, Clip, Page, as_frame, bayer_at, pixel_geometry, stack_of

warnings.filterwarnings("ignore", "File may have been truncated", AstropyUserWarning)  # Its frames say so.

_WHITES: dict[tuple[float, ...], int] = {(8, 0, 1): 255, (16, 32768, 1): 65535}  # by BITPIX, BZERO and BSCALE


def read(path: Path) -> list[Page] | Clip:
    """The planes of the SCI extension, or else of the first picture. Three planes are one RGB picture."""
    with path.open("rb") as file, fits.open(file) as units:
        number = picture_number(units)
        if number is None:
            return []
        header = units[number].header
        shape = units[number].shape
    check_frame_size(path.name, shape[-2:])
    if math.prod(shape[:-3]) > 1:
        raise InputError(f"{path.name}: an array of shape {shape} is not a stack of pictures")
    is_rgb = shape[-3:-2] == (3,)
    height = shape[-2]
    # FITS counts rows from the bottom unless it says otherwise.
    flipped = header.get("ROWORDER") != "TOP-DOWN"
    scaling = header["BITPIX"], _number(header, "BZERO"), _number(header, "BSCALE") or 1
    across = _number(header, "XPIXSZ")
    down = _number(header, "YPIXSZ") or across
    metadata = Metadata(
        white=_WHITES.get(scaling),
        unit=str(header.get("BUNIT", "")),
        bayer=None if is_rgb else _bayer(header, height),
        bottom_up=flipped,
        **pixel_geometry(1 / across, 1 / down, "µm") if across else {},
    )
    coordinates = from_fits(header, height, flipped)
    is_result = header.get("CREATOR") == RESULT_MARK

    def page(plane: int | None) -> Page:
        decode = partial(_decode, path, number, plane, flipped)
        return Page(shape[-2:], decode, metadata, is_result=is_result, coordinates=coordinates)

    return [page(None)] if len(shape) == 2 or is_rgb else stack_of(shape[-3], page)


def picture_number(units: fits.HDUList) -> int | None:
    """Which of a file's units is read."""
    numbers = [n for n, unit in enumerate(units) if unit.is_image and len(unit.shape) > 1]
    return next((n for n in numbers if units[n].name == "SCI"), numbers[0] if numbers else None)


def _number(header: fits.Header, key: str) -> float:
    """0 if the card is missing or holds no number. Some programs put numbers in quotes."""
    try:
        value = float(header.get(key, 0))
    except (TypeError, ValueError):
        return 0
    return value if math.isfinite(value) else 0


def _bayer(header: fits.Header, height: int) -> str | None:
    """The pattern at the upright picture's top left."""
    pattern = str(header.get("BAYERPAT", "")).strip().upper()
    if pattern not in BAYER_PATTERNS:
        return None
    pattern = bayer_at(pattern, int(_number(header, "XBAYROFF")), int(_number(header, "YBAYROFF")))
    # A file that states its row order names the upright pattern; any other names that of its first row.
    return pattern if header.get("ROWORDER") in ("TOP-DOWN", "BOTTOM-UP") else bayer_at(pattern, 0, height - 1)


def _decode(path: Path, number: int, plane: int | None, flipped: bool) -> Frame:
    with path.open("rb") as file, fits.open(file, memmap=False) as units:
        unit = units[number]
        outer = (0,) * max(len(unit.shape) - 3, 0)
        pixels = unit.data[outer] if plane is None else unit.section[(*outer, plane)]
    pixels = np.moveaxis(pixels, 0, -1) if pixels.ndim == 3 else pixels
    return as_frame(pixels[::-1] if flipped else pixels)
