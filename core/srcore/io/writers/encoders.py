"""Picture encoders. They write only what they are given: no EXIF, and so no GPS position, is carried over."""

import struct
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np

from srcore.burst import Coordinates
from srcore.geometry import Array
from srcore.io.coordinates import GEOTIFF_TAGS
from srcore.levels import Depth

_METRES = {"inch": 0.0254, "m": 1, "cm": 1e-2, "mm": 1e-3, "µm": 1e-6, "nm": 1e-9, "Å": 1e-10, "pm": 1e-12}
_SPELLINGS = {
    "inch": ("in", "inches"),
    "m": ("meter", "meters", "metre", "metres"),
    "cm": ("centimeter", "centimeters"),
    "mm": ("millimeter", "millimeters"),
    "µm": ("um", "μm", "micron", "microns", "micrometer", "micrometers", "micrometre", "micrometres"),
    "nm": ("nanometer", "nanometers"),
    "Å": ("å", "angstrom", "\\u00c5", "\\u212b"),
}
_METRES |= {spelling: _METRES[unit] for unit, spellings in _SPELLINGS.items() for spelling in spellings}
_JPEG_QUALITY = 95
_PNG_LEVEL = 3


@dataclass(frozen=True)
class Tags:
    """What is stored beside the pixels. `description` says how to get the input's units back; see also Metadata."""

    mark: str = ""
    icc_profile: bytes | None = None
    pixel_size: float | None = None
    pixel_unit: str = ""
    unit: str = ""
    bayer: str | None = None
    pixel_aspect: float = 1.0
    description: str = ""
    bottom_up: bool = False
    coordinates: Coordinates | None = None

    def density(self, unit: str, most: float) -> tuple[float, float] | None:
        """Pixels per `unit` across and down, if that is known and no more than a format's `most`."""
        metres = _METRES.get(self.pixel_unit.lower())
        if not self.pixel_size or not metres:
            return None
        across = _METRES[unit] / (self.pixel_size * metres)
        down = across * self.pixel_aspect
        return (across, down) if 1 / most < min(across, down) and max(across, down) < most else None


def in_ascii(text: str) -> str:
    """For tags that hold nothing else."""
    return text.replace("°", "deg ").replace("µ", "u").encode("ascii", "replace").decode()


def write_tiff(file: BinaryIO, pixels: Array, tags: Tags) -> None:
    """One uncompressed page."""
    import tifffile

    tifffile.imwrite(file, pixels, **tiff_options(pixels.ndim == 3, tags))


def tiff_options(rgb: bool, tags: Tags) -> dict[str, Any]:
    """The tags as tifffile takes them."""
    options: dict[str, Any] = {
        "photometric": "rgb" if rgb else "minisblack",
        "software": tags.mark or "srgui",
        "description": in_ascii(tags.description) or None,
        "iccprofile": tags.icc_profile,
        "metadata": None,
        "resolution": (1, tags.pixel_aspect),
        "resolutionunit": "NONE",
    }
    unit = "inch" if tags.pixel_unit == "inch" else "cm"
    if density := tags.density(unit, 2**32):
        options |= {"resolution": density, "resolutionunit": "INCH" if unit == "inch" else "CENTIMETER"}
    if tags.coordinates and tags.coordinates.kind == "geotiff":
        options["extratags"] = [
            (*GEOTIFF_TAGS[name], 0, in_ascii(value))
            if isinstance(value, str)
            else (*GEOTIFF_TAGS[name], np.size(value), np.ravel(value).tolist())
            for name, value in tags.coordinates.tags.items()
        ]
    return options


def write_png(file: BinaryIO, pixels: Array, tags: Tags) -> None:
    """Pillow cannot write 16-bit colour and imagecodecs writes no tags, so they are spliced in."""
    import imagecodecs

    encoded = memoryview(imagecodecs.png_encode(pixels, level=_PNG_LEVEL))
    chunks = [b"tEXtComment\0" + tags.mark.encode()] if tags.mark else []
    if tags.description:
        chunks.append(b"tEXtDescription\0" + in_ascii(tags.description).encode())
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
    """With colour at full resolution."""
    from PIL import Image

    comment = "; ".join(filter(None, (tags.mark, in_ascii(tags.description))))
    dpi = tags.density("inch", 2**16) or (0, 0)
    Image.fromarray(pixels).save(
        file, "JPEG", quality=_JPEG_QUALITY, subsampling=0, icc_profile=tags.icc_profile, dpi=dpi, comment=comment
    )


def write_fits(file: BinaryIO, pixels: Array, tags: Tags) -> None:
    """In the row order of the frames' own files."""
    from astropy.io import fits

    pixels = pixels[::-1] if tags.bottom_up else pixels
    unit = fits.PrimaryHDU(np.moveaxis(pixels, -1, 0) if pixels.ndim == 3 else pixels)
    unit.header["ROWORDER"] = "BOTTOM-UP" if tags.bottom_up else "TOP-DOWN"
    unit.header["CREATOR"] = tags.mark or "srgui"
    if tags.bayer:
        unit.header["BAYERPAT"] = tags.bayer
    if tags.unit:
        unit.header["BUNIT"] = in_ascii(tags.unit)
    if tags.description:
        unit.header["COMMENT"] = in_ascii(tags.description)
    if tags.coordinates and tags.coordinates.kind == "fits":
        unit.header.update(tags.coordinates.tags)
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
