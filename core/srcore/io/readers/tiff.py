"""TIFF, with its ImageJ and OME stacks."""

import logging
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, RESUNIT

from srcore.burst import Frame, Metadata
from srcore.errors import InputError
from srcore.geometry import Array
from srcore.io.pages import RESULT_MARK, Page, as_frame, upright, upright_shape, white_of

logging.getLogger("tifffile").addHandler(logging.NullHandler())  # Damage is reported frame by frame.

_JPEG = (COMPRESSION.JPEG, COMPRESSION.OJPEG)


def read(path: Path) -> list[Page]:
    with tifffile.TiffFile(path, _multifile=False) as file:
        pixel_size = _pixel_size(file)
        # Further series of an OME file are other places; in a plain file they are further frames.
        all_series = file.series[:1] if file.is_ome else file.series
        full_size = [series for series in all_series if not series.keyframe.is_reduced] or all_series
        return [page for series in full_size for page in _pages(path, series, pixel_size)]


def _pages(path: Path, series: tifffile.TiffPageSeries, pixel_size: tuple[float | None, str]) -> Iterator[Page]:
    key = series.keyframe
    if key.photometric == PHOTOMETRIC.CFA:
        raise InputError(f"{path.name}: this is camera raw data; give it the suffix .dng")
    lossy = key.compression in _JPEG
    metadata = Metadata(
        white=_white(key),
        chroma_step=2 if lossy and (key.subsampling or (1, 1)) != (1, 1) else 1,
        compression="still" if lossy else None,
        icc_profile=None if key.photometric == PHOTOMETRIC.SEPARATED else key.iccprofile,
        pixel_size=pixel_size[0],
        pixel_unit=pixel_size[1],
    )
    shape = upright_shape((key.imagelength, key.imagewidth), key.tags.valueof("Orientation", 1))
    bands = _bands(key)
    # A very large ImageJ stack has one header, followed by all its planes.
    places = (
        [(key.offset, k) for k in range(min(series.size // key.size, path.stat().st_size // key.nbytes + 1))]
        if series.is_truncated
        else [page and (page.offset, 0) for page in series]
    )
    channels = series.shape[series.axes.index("C")] if "C" in series.axes and bands == 1 else 1
    stride = max(int(np.prod(series.shape[series.axes.find("C") + 1 :])) // key.size, 1)
    for k, place in enumerate(places):
        for band in range(bands if place else 0):
            channel = (band, bands) if bands > 1 else (k // stride % channels, channels)
            yield Page(
                shape,
                partial(_decode, path, *place, band),  # type: ignore[call-arg, misc]
                metadata,
                channel if channel[1] > 1 and "Q" not in key.axes else None,
                key.software == RESULT_MARK,
            )


def _has_alpha(page: tifffile.TiffPage) -> bool:
    return page.extrasamples[:1] in ((EXTRASAMPLE.ASSOCALPHA,), (EXTRASAMPLE.UNASSALPHA,))


def _bands(page: tifffile.TiffPage) -> int:
    """How many separate grey pictures a page holds, as multispectral ones do."""
    grey = page.photometric in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE)
    return page.samplesperpixel if grey and not _has_alpha(page) else 1


def _white(page: tifffile.TiffPage) -> float | None:
    if _shows_palette(page):
        return 255
    return white_of(page.dtype or float) and 2 ** int(np.max(page.bitspersample)) - 1


def _shows_palette(page: tifffile.TiffPage) -> bool:
    """ImageJ's palette only tints measured values, which are what we want."""
    return page.photometric == PHOTOMETRIC.PALETTE and not page.parent.is_imagej


def _pixel_size(file: tifffile.TiffFile) -> tuple[float | None, str]:
    if file.is_ome:
        pixels = ElementTree.fromstring(file.ome_metadata or "").find(".//{*}Pixels")
        if pixels is not None and (size := pixels.get("PhysicalSizeX")):
            return float(size), pixels.get("PhysicalSizeXUnit", "µm")
    page = file.pages.first
    count, length = page.tags.valueof("XResolution", (0, 0))
    if not count or not length:
        return None, ""
    if unit := (file.imagej_metadata or {}).get("unit"):
        return length / count, str(unit).replace("\\u00B5", "µ")
    unit = {RESUNIT.INCH: "inch", RESUNIT.CENTIMETER: "cm"}.get(page.resolutionunit)  # type: ignore[call-overload]
    is_placeholder = unit == "inch" and count / length in (1, 72, 96)
    return (length / count, unit) if unit and not is_placeholder else (None, "")


def _decode(path: Path, offset: int, plane: int, band: int) -> Frame:
    with tifffile.TiffFile(path) as file:
        file.filehandle.seek(offset)
        page = tifffile.TiffPage(file, index=0)
        page.dataoffsets = tuple(start + plane * page.nbytes for start in page.dataoffsets)
        pixels = page.asarray(squeeze=False, maxworkers=1)[:, 0]
        pixels = np.moveaxis(pixels, 0, -1).reshape(page.imagelength, page.imagewidth, -1)
        if _bands(page) > 1:
            pixels = pixels[..., band : band + 1]
        return as_frame(upright(_as_seen(pixels, page), page.tags.valueof("Orientation", 1)))


def _as_seen(samples: Array, page: tifffile.TiffPage) -> Array:
    """Grey or RGB, then alpha if there is any."""
    inks = {PHOTOMETRIC.SEPARATED: 4, PHOTOMETRIC.RGB: 3, PHOTOMETRIC.YCBCR: 3}.get(page.photometric, 1)  # type: ignore[call-overload]
    pixels = samples[..., :inks]
    white = _white(page)
    if _shows_palette(page):
        palette = np.asarray(page.colormap).T
        pixels = (palette >> 8 if palette.max() > 255 else palette).astype(np.uint8)[pixels[..., 0]]
    elif page.photometric == PHOTOMETRIC.MINISWHITE and white:
        pixels = (white - pixels).astype(samples.dtype)
    elif page.photometric == PHOTOMETRIC.SEPARATED and white:
        paper = white - pixels.astype(np.float32)
        pixels = np.rint(paper[..., :3] * paper[..., 3:] / white).astype(samples.dtype)
    elif page.photometric > PHOTOMETRIC.PALETTE and page.compression not in _JPEG:
        raise ValueError(f"its colours are stored as {PHOTOMETRIC(page.photometric).name}; save it as RGB")
    return np.dstack([pixels, samples[..., inks]]) if _has_alpha(page) else pixels
