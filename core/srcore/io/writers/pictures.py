"""Writing results. Every write is atomic and refuses to replace one of the burst's files."""

import math
from pathlib import Path

from srcore.burst import Burst, Metadata
from srcore.errors import InputError, SettingsError
from srcore.geometry import Array, Shape
from srcore.io.atomic import atomic_write, check_destination
from srcore.io.formats import require_extra
from srcore.io.pages import RESULT_MARK
from srcore.io.writers.encoders import WRITERS, Tags, Writer
from srcore.levels import Depth, export_levels, quantised


def writer_for(path: Path, depth: Depth | None = None) -> Writer:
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


def tags_of(metadata: Metadata, rgb: bool, zoom: float, mark: str = "") -> Tags:
    profile = metadata.icc_profile
    fits_the_picture = profile and profile[16:20] == (b"RGB " if rgb else b"GRAY")
    return Tags(
        mark,
        profile if fits_the_picture else None,
        metadata.pixel_size and metadata.pixel_size / zoom,
        metadata.pixel_unit,
        metadata.unit,
    )


def write_image(path: Path, image: Array, burst: Burst, result_zoom: float, depth: Depth | None = None) -> None:
    """Write a picture that is in the burst's own units, in the format that the suffix names."""
    check_image(path, burst, (image.shape[0], image.shape[1]), depth)
    writer = writer_for(path)
    depth = depth or default_depth(writer, burst.metadata)
    levels = (0, 1) if depth == "float" else export_levels(image, burst.metadata, depth)
    pixels = quantised(image, levels, depth, gamma=burst.metadata.linear)
    with atomic_write(path) as file:
        writer.write(file, pixels, tags_of(burst.metadata, image.ndim == 3, result_zoom, RESULT_MARK))
