"""TIFF, with its ImageJ and OME stacks."""

import logging
import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, RESUNIT

from srcore.burst import Frame, Metadata, frame_of
from srcore.errors import InputError
from srcore.geometry import Array
from srcore.io.coordinates import GEOTIFF_TAGS, from_geotiff
from srcore.io.limits import check_frame_size, check_page_count
from srcore.io.pages import RESULT_MARK, Page, as_frame, pixel_geometry, upright, upright_shape, white_of

logging.getLogger("tifffile").addHandler(logging.NullHandler())  # Damage is reported frame by frame.

_JPEG = (COMPRESSION.JPEG, COMPRESSION.OJPEG)


def read(path: Path) -> list[Page]:
    """Every full-size page, and every band of a multispectral one."""
    with tifffile.TiffFile(path, _multifile=False) as file:
        geometry = _pixel_geometry(file)
        # Further series of an OME file are other places; in a plain file they are further frames.
        all_series = file.series[:1] if file.is_ome else file.series
        full_size = [series for series in all_series if not series.keyframe.is_reduced] or all_series
        return [page for series in full_size for page in _pages(path, series, geometry)]


def _pages(path: Path, series: tifffile.TiffPageSeries, geometry: dict[str, Any]) -> Iterator[Page]:
    key = series.keyframe
    if key.photometric == PHOTOMETRIC.CFA:
        raise InputError(f"{path.name}: this is camera raw data; give it the suffix .dng")
    lossy = key.compression in _JPEG
    metadata = Metadata(
        white=_white(key),
        chroma_step=2 if lossy and (key.subsampling or (1, 1)) != (1, 1) else 1,
        compression="still" if lossy else None,
        icc_profile=None if key.photometric == PHOTOMETRIC.SEPARATED else key.iccprofile,
        **geometry,
    )
    orientation = key.tags.valueof("Orientation", 1)
    shape = upright_shape((key.imagelength, key.imagewidth), orientation)
    check_frame_size(path.name, shape)
    bands = _bands(key)
    count = series.size // key.size
    if series.is_truncated:  # A very large ImageJ stack has one header, followed by all its planes.
        count = min(count, path.stat().st_size // key.nbytes + 1)
    check_page_count(path.name, count * bands)
    places = [(key.offset, k) for k in range(count)] if series.is_truncated else [p and (p.offset, 0) for p in series]
    geotags = {name: key.tags.valueof(code) for name, (code, _) in GEOTIFF_TAGS.items() if code in key.tags}
    coordinates = from_geotiff(geotags) if orientation == 1 else None
    no_data = float(key.tags.valueof("GDAL_NODATA") or "nan")

    def along(axis: str, k: int) -> tuple[int, int] | None:
        """Page k's (index, count) on one of the series' axes."""
        if axis not in series.axes or axis in key.axes:
            return None
        at = series.axes.index(axis)
        stride = max(math.prod(series.shape[at + 1 :]) // key.size, 1)
        return (k // stride % series.shape[at], series.shape[at]) if series.shape[at] > 1 else None

    for k, place in enumerate(places):
        for band in range(bands if place else 0):
            channel = (band, bands) if bands > 1 else along("C", k)
            yield Page(
                shape,
                partial(_decode, path, *place, band, no_data),  # type: ignore[call-arg, misc]
                metadata,
                None if "Q" in key.axes else channel,
                key.software == RESULT_MARK,
                plane=along("Z", k),
                needs_plane=bool(along("Z", k) and along("T", k)),
                coordinates=coordinates,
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


def _pixel_geometry(file: tifffile.TiffFile) -> dict[str, Any]:
    page = file.pages.first
    orientation = page.tags.valueof("Orientation", 1)
    if file.is_ome:
        pixels = ElementTree.fromstring(file.ome_metadata or "").find(".//{*}Pixels")
        if pixels is not None and (width := float(pixels.get("PhysicalSizeX", 0))):
            height = float(pixels.get("PhysicalSizeY", 0)) or width
            return pixel_geometry(1 / width, 1 / height, pixels.get("PhysicalSizeXUnit", "µm"), orientation)
    ratios = (page.tags.valueof(name, (0, 0)) for name in ("XResolution", "YResolution"))
    across, down = (count / length if length else 0 for count, length in ratios)
    unit = {RESUNIT.INCH: "inch", RESUNIT.CENTIMETER: "cm"}.get(page.resolutionunit, "")  # type: ignore[call-overload]
    unit = str((file.imagej_metadata or {}).get("unit", unit)).replace("\\u00B5", "µ")
    return pixel_geometry(across, down or across, unit, orientation)


def _decode(path: Path, offset: int, plane: int, band: int, no_data: float) -> Frame:
    with tifffile.TiffFile(path) as file:
        file.filehandle.seek(offset)
        page = tifffile.TiffPage(file, index=0)
        page.dataoffsets = tuple(start + plane * page.nbytes for start in page.dataoffsets)
        pixels = page.asarray(squeeze=False, maxworkers=1)[:, 0]
        pixels = np.moveaxis(pixels, 0, -1).reshape(page.imagelength, page.imagewidth, -1)
        if _bands(page) > 1:
            pixels = pixels[..., band : band + 1]
        pixels = upright(pixels, page.tags.valueof("Orientation", 1))
        frame = as_frame(_as_seen(pixels, page))
    return frame if math.isnan(no_data) else _without(frame, _is_no_data(pixels, no_data))


def _is_no_data(samples: Array, no_data: float) -> Array:
    """GDAL writes the value as text, often with fewer digits than a float has."""
    if samples.dtype.kind == "f":
        return np.asarray(np.isclose(samples, np.float64(no_data), rtol=1e-6, atol=0).all(-1))
    return np.asarray((samples == no_data).all(-1))


def _without(frame: Frame, missing: Array) -> Frame:
    valid = ~missing if frame.valid is None else frame.valid & ~missing
    frame.pixels[~valid] = np.median(frame.pixels[valid], axis=0) if valid.any() else 0
    return frame_of(frame.pixels, valid)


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
