"""Writing results. Every write is atomic and refuses to replace one of the burst's files."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from srcore.burst import Burst, Coordinates, Metadata
from srcore.errors import InputError, SettingsError
from srcore.geometry import Array, Shape
from srcore.io.atomic import atomic_write, check_destination
from srcore.io.formats import require_extra
from srcore.io.pages import RESULT_MARK
from srcore.io.writers.encoders import WRITERS, Tags, Writer
from srcore.levels import GAMMA, Depth, Levels, as_viewed, export_levels, quantised, viewing_levels


def writer_for(path: Path, depth: Depth | None = None) -> Writer:
    """The format that the suffix names, if it can hold that depth."""
    if not (writer := WRITERS.get(path.suffix.lower())):
        raise SettingsError(f"{path}: a picture's name must end in one of {', '.join(WRITERS)}")
    if depth and depth not in writer.depths:
        raise SettingsError(f"{path}: the depth of this format is {' or '.join(writer.depths)}, not {depth}")
    require_extra(writer.extra, path)
    return writer


def default_depth(writer: Writer, metadata: Metadata) -> Depth:
    """Float where the format has it, otherwise as deep as the frames."""
    return "8" if "float" not in writer.depths and metadata.white == 255 else writer.depths[0]


def check_image(path: Path, burst: Burst, shape: Shape, depth: Depth | None = None) -> None:
    """Raise now whatever would stop a picture of this shape from being written later."""
    writer = writer_for(path, depth)
    if max(shape) > writer.longest_side:
        raise InputError(f"{path}: this format holds at most {writer.longest_side} pixels a side; use TIFF")
    sample_bytes = {"8": 1, "16": 2, "float": 4}[depth or default_depth(writer, burst.metadata)]
    is_uncompressed = "float" in writer.depths
    size = math.prod(shape) * (3 if burst.colour else 1) * sample_bytes
    check_destination(path, burst.paths, size if is_uncompressed else 0)


def suggested_suffix(burst: Burst) -> str:
    """PNG for photos and video. Measurements get a format that keeps their values and coordinates."""
    metadata = burst.metadata
    kinds = {each.kind for each in burst.coordinates if each}
    if metadata.bottom_up or "fits" in kinds:
        return ".fits"
    is_for_the_eye = metadata.white == 255 or metadata.linear or (metadata.white and metadata.compression)
    return ".png" if is_for_the_eye and not metadata.unit and not kinds else ".tif"


def tags_of(metadata: Metadata, rgb: bool, zoom: float, mark: str = "") -> Tags:
    """For a picture in the frames' own units and pixel shape, enlarged by `zoom`."""
    profile = metadata.icc_profile
    fits_the_picture = profile and profile[16:20] == (b"RGB " if rgb else b"GRAY")
    description = f"values in {metadata.unit}" if metadata.unit else ""
    if metadata.colour_matrix and rgb:
        description = f"linear camera RGB; to linear sRGB: {np.round(metadata.colour_matrix, 5).tolist()}"
    return Tags(
        mark,
        profile if fits_the_picture else None,
        metadata.pixel_size and metadata.pixel_size / zoom,
        metadata.pixel_unit,
        metadata.unit,
        pixel_aspect=metadata.pixel_aspect,
        description=description,
        bottom_up=metadata.bottom_up,
    )


def stretch_formula(levels: Levels, depth: Depth, metadata: Metadata) -> str:
    """How whole numbers give the input's units back; nothing if they are those units."""
    low, high = levels
    top = 255 if depth == "8" else 65535
    if levels == (0, top) and not metadata.linear:
        return ""
    share = f"(stored / {top})" + (f" ** {GAMMA}" if metadata.linear else "")
    return f"value = {low:.9g} + {high - low:.9g} * {share} {metadata.unit}".strip()


def write_image(
    path: Path,
    image: Array,
    burst: Burst,
    result_zoom: float,
    depth: Depth | None = None,
    *,
    coordinates: Coordinates | None = None,
    for_the_eye: bool = False,
) -> None:
    """Write a picture that is in the burst's own units, in the format that the suffix names.

    Float is written as it is. Whole numbers are as a screen should show them, and `for_the_eye` stretches
    them even where the units would fit.
    """
    metadata = burst.metadata
    writer = writer_for(path, depth)
    depth = depth or default_depth(writer, metadata)
    tags = replace(tags_of(metadata, image.ndim == 3, result_zoom, RESULT_MARK), coordinates=coordinates)
    levels: Levels = (0, 1)
    if depth != "float":
        # Coordinates describe the pixels as they are.
        aspect = 1.0 if coordinates else metadata.pixel_aspect
        image = as_viewed(image, replace(metadata, pixel_aspect=aspect))
        if for_the_eye:
            levels = viewing_levels(image, metadata.white, metadata.linear)
        else:
            levels = export_levels(image, metadata, depth)
        formula = stretch_formula(levels, depth, metadata)
        tags = replace(
            tags,
            pixel_size=tags.pixel_size and tags.pixel_size / max(aspect, 1),
            pixel_aspect=metadata.pixel_aspect / aspect,
            description=formula or tags.description,
            unit="" if formula else tags.unit,
        )
    check_image(path, burst, (image.shape[0], image.shape[1]), depth)
    pixels = quantised(image, levels, depth, gamma=metadata.linear)
    with atomic_write(path) as file:
        writer.write(file, pixels, tags)


def depth_for_the_eye(path: Path, wanted: Depth | None = None) -> Depth:
    """8 or 16 bits: as wanted if the format can hold it, and otherwise 16 for TIFF alone."""
    depths = writer_for(path).depths
    if wanted and wanted != "float" and wanted in depths:
        return wanted
    return "16" if "float" in depths else "8"


def write_shades(path: Path, shades: Array, burst: Burst) -> None:
    """Write whole numbers that are ready for the eye. They claim no unit and no pixel size."""
    profile = tags_of(burst.metadata, shades.ndim == 3, 1).icc_profile
    check_image(path, burst, (shades.shape[0], shades.shape[1]), "8" if shades.dtype == np.uint8 else "16")
    with atomic_write(path) as file:
        writer_for(path).write(file, shades, Tags(RESULT_MARK, profile, description="for viewing only"))
