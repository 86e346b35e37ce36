"""Picture encoders. They write only what they are given: no EXIF, and so no position, is carried over."""

import struct
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np

from srcore.geometry import Array
from srcore.levels import Depth

_METRES = {"inch": 0.0254, "cm": 1e-2, "mm": 1e-3, "µm": 1e-6, "um": 1e-6, "micron": 1e-6, "nm": 1e-9, "m": 1}


@dataclass(frozen=True)
class Tags:
    """What is stored beside the pixels."""

    mark: str = ""
    icc_profile: bytes | None = None
    pixel_size: float | None = None
    pixel_unit: str = ""
    unit: str = ""
    bayer: str | None = None

    def density(self, unit: str, most: float) -> tuple[float, float] | None:
        """Pixels per `unit` across and down, if that is known and no more than a format's `most`."""
        if not self.pixel_size or self.pixel_unit not in _METRES:
            return None
        across = _METRES[unit] / (self.pixel_size * _METRES[self.pixel_unit])
        return (across, across) if 1 <= across < most else None


def write_tiff(file: BinaryIO, pixels: Array, tags: Tags) -> None:
    import tifffile

    tifffile.imwrite(file, pixels, **tiff_options(pixels.ndim == 3, tags))


def tiff_options(rgb: bool, tags: Tags) -> dict[str, Any]:
    options: dict[str, Any] = {
        "photometric": "rgb" if rgb else "minisblack",
        "software": tags.mark or "srgui",
        "iccprofile": tags.icc_profile,
        "metadata": None,
        "resolution": (1, 1),
        "resolutionunit": "NONE",
    }
    unit = "inch" if tags.pixel_unit == "inch" else "cm"
    if density := tags.density(unit, 2**32):
        options |= {"resolution": density, "resolutionunit": "INCH" if unit == "inch" else "CENTIMETER"}
    return options


def write_png(file: BinaryIO, pixels: Array, tags: Tags) -> None:
    """Pillow cannot write 16-bit colour and imagecodecs writes no tags, so they are spliced in."""
    import imagecodecs

    encoded = memoryview(imagecodecs.png_encode(pixels, level=3))
    chunks = [b"tEXtComment\0" + tags.mark.encode()] if tags.mark else []
    if tags.icc_profile:
        chunks.append(b"iCCPprofile\0\0" + zlib.compress(tags.icc_profile))
    if density := tags.density("m", 2**31):
        chunks.append(b"pHYs" + struct.pack(">IIB", *map(round, density), 1))
    end_of_header = 33
    file.write(encoded[:end_of_header])
    for chunk in chunks:
        file.write(struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)))
    file.write(encoded[end_of_header:])


def write_jpeg(file: BinaryIO, pixels: Array, tags: Tags) -> None:
    from PIL import Image

    dpi = tags.density("inch", 2**16) or (0, 0)
    Image.fromarray(pixels).save(
        file, "JPEG", quality=95, subsampling=0, icc_profile=tags.icc_profile, dpi=dpi, comment=tags.mark
    )


def write_fits(file: BinaryIO, pixels: Array, tags: Tags) -> None:
    from astropy.io import fits

    unit = fits.PrimaryHDU(np.moveaxis(pixels, -1, 0) if pixels.ndim == 3 else pixels)
    unit.header["ROWORDER"] = "TOP-DOWN"
    unit.header["CREATOR"] = tags.mark or "srgui"
    if tags.bayer:
        unit.header["BAYERPAT"] = tags.bayer
    if tags.unit and tags.unit.isascii():
        unit.header["BUNIT"] = tags.unit
    if density := tags.density("m", np.inf):
        unit.header["XPIXSZ"], unit.header["YPIXSZ"] = (1e6 / count for count in density)
    unit.writeto(file)


@dataclass(frozen=True)
class Writer:
    """`depths` are those the format can hold, the default first."""

    write: Callable[[BinaryIO, Array, Tags], None]
    depths: Sequence[Depth]
    longest_side: int = 2**31 - 1
    extra: str = ""


_TIFF = Writer(write_tiff, ("float", "16", "8"))
_JPEG = Writer(write_jpeg, ("8",), 65500)
_FITS = Writer(write_fits, ("float", "16", "8"), extra="fits")
WRITERS = {
    ".png": Writer(write_png, ("16", "8"), 1_000_000),
    ".tif": _TIFF,
    ".tiff": _TIFF,
    ".jpg": _JPEG,
    ".jpeg": _JPEG,
    ".fits": _FITS,
    ".fit": _FITS,
}
