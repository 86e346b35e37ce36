"""Carrying a frame's place on the sky (FITS WCS) or on a map (GeoTIFF) over to a result's pixels."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from srcore.burst import Coordinates
from srcore.geometry import Array, Box, Grid, project, translation

# The first two axes only, and nothing about the observer's own place.
_WCS_CARD = re.compile(
    r"(CTYPE|CUNIT|CRVAL|CRPIX|CDELT|CROTA)[12][A-Z]?|(CD|PC)[12]_[12][A-Z]?|PC00[12]00[12]|P[VS][12]_\d+[A-Z]?"
    r"|(LONPOLE|LATPOLE|RADESYS|EQUINOX|WCSNAME)[A-Z]?|RADECSYS|EPOCH|DATE-OBS|MJD-OBS|[AB]P?_(ORDER|\d+_\d+)"
)
# By tifffile's names: each tag's number and type.
GEOTIFF_TAGS = {
    "ModelPixelScaleTag": (33550, "d"),
    "ModelTiepointTag": (33922, "d"),
    "ModelTransformationTag": (34264, "d"),
    "GeoKeyDirectoryTag": (34735, "H"),
    "GeoDoubleParamsTag": (34736, "d"),
    "GeoAsciiParamsTag": (34737, "s"),
}
_PIXEL_IS_POINT = [1025, 0, 1, 2]  # the key that puts whole raster coordinates at pixels' centres


def from_fits(header: Mapping[str, Any], height: int, bottom_up: bool) -> Coordinates | None:
    """None if the header has no WCS."""
    cards = {key: header[key] for key in header if _WCS_CARD.fullmatch(key)}
    cards = {key: value for key, value in cards.items() if isinstance(value, str | int | float)}
    if not any(key.startswith(("CTYPE", "CRVAL")) for key in cards):
        return None
    return Coordinates("fits", cards, _to_fits_pixels(height, bottom_up))


def from_geotiff(tags: Mapping[str, Any]) -> Coordinates | None:
    """From those of GEOTIFF_TAGS that a page has; None if they do not place it."""
    if not tags.keys() & {"ModelTiepointTag", "ModelTransformationTag"}:
        return None
    keys = np.reshape(tags.get("GeoKeyDirectoryTag", ()), (-1, 4)).tolist()
    half = 0.0 if _PIXEL_IS_POINT in keys else 0.5
    return Coordinates("geotiff", tags, translation(half, half))


def cropped(coordinates: Coordinates, crop: Box) -> Coordinates:
    """For a part of the frame."""
    return replace(coordinates, to_file=coordinates.to_file @ translation(crop.x, crop.y))


def on_grid(coordinates: Coordinates, grid: Grid, bottom_up: bool) -> Coordinates | None:
    """For a result of this frame. None if the grid is more than a part of the frame, enlarged."""
    back = np.linalg.inv(grid.matrix)
    back /= back[2, 2]
    scale = float(back[0, 0])
    if not np.allclose(back[:, :2], scale * np.eye(3, 2), rtol=0, atol=1e-9):
        return None
    if coordinates.kind == "fits":
        to_file = _to_fits_pixels(grid.shape[0], bottom_up)
        rescaled = _rescaled_wcs
    else:
        fresh = from_geotiff(coordinates.tags)
        assert fresh
        to_file = fresh.to_file
        rescaled = _rescaled_geotiff
    to_old_file = coordinates.to_file @ back @ np.linalg.inv(to_file)
    return Coordinates(coordinates.kind, rescaled(coordinates.tags, scale, to_old_file[:2, 2]), to_file)


def _to_fits_pixels(height: int, bottom_up: bool) -> Array:
    return np.array([[1.0, 0, 1], [0, -1, height], [0, 0, 1]]) if bottom_up else translation(1, 1)


def _rescaled_wcs(old: Mapping[str, Any], scale: float, shift: Array) -> dict[str, Any]:
    """For new pixel coordinates, where old = scale · new + shift."""
    cards = dict(old)
    for letter in {key[6:] for key in old if key.startswith(("CTYPE", "CRVAL"))}:
        matrix = [key for key in old if re.fullmatch(f"CD[12]_[12]{letter}", key)]
        for axis in (1, 2):
            centre = f"CRPIX{axis}{letter}"
            step = f"CDELT{axis}{letter}"
            cards[centre] = float((float(old.get(centre, 0)) - shift[axis - 1]) / scale)
            if step in old or not matrix:
                cards[step] = float(old.get(step, 1)) * scale
        cards |= {key: float(old[key]) * scale for key in matrix}
    for key in old:
        if powers := re.fullmatch(r"[AB]P?_(\d+)_(\d+)", key):  # SIP's distortion is a polynomial in pixels.
            cards[key] = float(old[key]) * scale ** (int(powers[1]) + int(powers[2]) - 1)
    return cards


def _rescaled_geotiff(old: Mapping[str, Any], scale: float, shift: Array) -> dict[str, Any]:
    """For new raster coordinates, where old = scale · new + shift."""
    tags = dict(old)
    if "ModelTransformationTag" in old:
        to_old = np.diag([scale, scale, 1, 1])
        to_old[:2, 3] = shift
        tags["ModelTransformationTag"] = (np.reshape(old["ModelTransformationTag"], (4, 4)) @ to_old).ravel()
    if "ModelTiepointTag" in old:
        points = np.array(old["ModelTiepointTag"], float).reshape(-1, 6)
        points[:, :2] = project(translation(*-shift), points[:, :2]) / scale
        if "ModelPixelScaleTag" in old:
            sizes = np.multiply(old["ModelPixelScaleTag"], (scale, scale, 1))
            tags["ModelPixelScaleTag"] = sizes
            # Many programs take the tie point to be the raster's origin.
            points[:, 3:5] -= points[:, :2] * (sizes[0], -sizes[1])
            points[:, :2] = 0
        tags["ModelTiepointTag"] = points.ravel()
    return tags
