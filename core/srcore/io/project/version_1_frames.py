"""Finding the frames that a version 1 project meant, where release 0.1.0 numbered or read them differently."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from srcore.burst import Burst
from srcore.errors import ChoiceNeeded
from srcore.geometry import Array, Box, Point, Shape, project, translation
from srcore.io.formats import format_of, read_headers
from srcore.io.listing import list_files
from srcore.io.pages import Clip, reading, upright_shape
from srcore.io.project.project import Project
from srcore.io.source import Source, open_burst
from srcore.jobs import Job
from srcore.settings import Nudge, Settings

_NOTE = (
    "this project's frames are now read more faithfully than when it was saved, so its settings are kept "
    "and motion, blur and noise are estimated afresh"
)
_ORIENTATION_OF_TURNS = (1, 8, 3, 6)  # by quarter turns anticlockwise
_BOTTOM_FIELD_FIRST = (3, 5)  # of a stream's field orders


@dataclass(frozen=True)
class _Change:
    """What differs from then to now. `orientations` are the two, numbered as in EXIF."""

    pixels: bool = False
    later: int = 0
    swaps_fields: bool = False
    orientations: tuple[int, int] = (1, 1)


def reopened(saved: Project) -> Job[tuple[Project, Burst]]:
    """The project as it would be saved now, and its frames. It has no estimates if their pixels differ."""
    files = list_files(saved.source.paths)
    with reading(files[0].name):
        change = _change(files[0], saved.source.first)
    source = _renumbered(saved.source, change.later)
    settings = saved.settings
    if change.orientations[0] != change.orientations[1]:
        source, settings = _reoriented(source, settings, _shape(files[0]), *change.orientations)
    if _has_preview(files[0]):
        source = replace(source, preview=True)
    while True:
        try:
            burst = yield from open_burst(source)
            break
        except ChoiceNeeded as choice:  # It was never asked then.
            source = replace(source, plane="all") if choice.field == "plane" else replace(source, bayer="none")
    settings = _with_frames(settings, len(burst), change.swaps_fields)
    known = saved.registration
    is_same = not (change.pixels or change.swaps_fields or change.orientations[0] != change.orientations[1])
    if known and not (is_same and len(known.frames) == len(burst) and not _has_new_edges(files[0], burst)):
        known = None
        burst = replace(burst, notes=(*burst.notes, _NOTE))
    return replace(saved, source=source, settings=settings, registration=known), burst


def _change(path: Path, first: int) -> _Change:
    entry = format_of(path)
    reader = entry.reader if entry else ""
    if reader == "video":
        return _video_change(path, first)
    if reader == "raw":
        import rawpy

        from srcore.io.readers.raw import ORIENTATION_OF_FLIP

        with path.open("rb") as file, rawpy.imread(file) as raw:
            now = ORIENTATION_OF_FLIP[raw.sizes.flip % 8]
        return _Change(pixels=True, orientations=(now if now in _ORIENTATION_OF_TURNS else 1, now))
    if reader == "fits":
        from astropy.io import fits

        from srcore.io.readers.fits import picture_number

        with path.open("rb") as file, fits.open(file) as units:
            header = units[picture_number(units) or 0].header
        is_moved = header.get("ROWORDER") == "BOTTOM-UP" or header.get("XBAYROFF") or header.get("YBAYROFF")
        return _Change(pixels=bool(is_moved and "BAYERPAT" in header))
    if reader == "tiff":
        import tifffile

        with tifffile.TiffFile(path) as tiff:
            return _Change(pixels="GDAL_NODATA" in tiff.pages.first.tags)
    if reader == "ser" or path.suffix.lower() in (".png", ".apng"):
        content = read_headers(path)
        return _Change(pixels=isinstance(content, Clip) and content.metadata.white != 255)
    return _Change()


def _video_change(path: Path, first: int) -> _Change:
    from srcore.io.readers.video import coding_at
    from srcore.io.readers.video_pixels import is_top_field_first, is_untagged_hd
    from srcore.io.readers.video_timeline import open_video, timeline_of

    with open_video(path) as (container, stream):
        opening = next(container.decode(stream))
        rates = (stream.average_rate, stream.guessed_rate)
        rate = float(rates[0 if stream.frames else 1] or rates[0] or 25)
        was_bottom_first = stream.codec_context.field_order in _BOTTOM_FIELD_FIRST
    # A frame's number was its time multiplied by that rate.
    number = int(np.searchsorted(timeline_of(path).times, (first - 0.5) / rate, "right"))
    coding, picture = coding_at(path, number)
    return _Change(
        pixels=coding.metadata.white != 255 or is_untagged_hd(picture) or coding.interlaced != opening.interlaced_frame,
        later=number - first,
        swaps_fields=coding.interlaced and is_top_field_first(picture) == was_bottom_first,
        orientations=(_ORIENTATION_OF_TURNS[round(opening.rotation / 90) % 4], coding.orientation),
    )


def _shape(path: Path) -> Shape:
    content = read_headers(path)
    return content.shape if isinstance(content, Clip) else content[0].shape


def _has_preview(path: Path) -> bool:
    if path.suffix.lower() not in (".jpg", ".jpeg", ".jpe", ".jfif"):
        return False
    return b"FLIR\0" in path.read_bytes()


def _has_new_edges(path: Path, burst: Burst) -> bool:
    """A grid's outer rows and columns were dropped if nothing in them was measured."""
    entry = format_of(path)
    valid = burst.read(0).valid if entry and entry.family == "grid" else None
    return valid is not None and not all(edge.any() for edge in (valid[0], valid[-1], valid[:, 0], valid[:, -1]))


def _renumbered(source: Source, later: int) -> Source:
    return replace(source, first=source.first + later, last=None if source.last is None else source.last + later)


def _with_frames(settings: Settings, count: int, swaps_fields: bool) -> Settings:
    """Naming the same fields, and no frame past the last: a held last picture used to gain a damaged one."""

    def now(k: int) -> int:
        return k ^ swaps_fields

    return replace(
        settings,
        reference=None if settings.reference is None else now(settings.reference),
        excluded=tuple(now(k) for k in settings.excluded if k < count),
        forced=tuple(now(k) for k in settings.forced if k < count),
        nudges=tuple(replace(nudge, frame=now(nudge.frame)) for nudge in settings.nudges),
        strokes=tuple(replace(s, frame=None if s.frame is None else now(s.frame)) for s in settings.strokes),
    )


def _to_upright(stored: Shape, orientation: int) -> Array:
    """The matrix of `pages.upright`."""
    height, width = upright_shape(stored, orientation)
    matrix = np.eye(3)[[1, 0, 2]] if orientation >= 5 else np.eye(3)
    if orientation in (2, 3, 6, 7):
        matrix = np.array([[-1, 0, width - 1], [0, 1, 0], [0, 0, 1]]) @ matrix
    if orientation in (3, 4, 7, 8):
        matrix = np.array([[1, 0, 0], [0, -1, height - 1], [0, 0, 1]]) @ matrix
    return matrix


def _reoriented(source: Source, settings: Settings, shape: Shape, then: int, now: int) -> tuple[Source, Settings]:
    """With every place on the same part of the scene, in frames that were mirrored and no longer are."""
    stored = upright_shape(shape, now)
    matrix = _to_upright(stored, now) @ np.linalg.inv(_to_upright(stored, then))
    if source.crop:
        crop = Box.around(project(matrix, source.crop.corners))
        matrix = translation(-crop.x, -crop.y) @ matrix @ translation(source.crop.x, source.crop.y)
        source = replace(source, crop=crop)

    def box(old: Box) -> Box:
        return Box.around(project(matrix, old.corners))

    def points(old: tuple[Point, ...]) -> Any:
        return tuple(map(tuple, project(matrix, old).tolist()))

    corners = None
    if settings.corners:  # A mirror reverses their order.
        ring = points(settings.corners)[::-1]
        start = min(range(4), key=lambda n: sum(ring[n]))
        corners = ring[start:] + ring[:start]
    return source, replace(
        settings,
        region=settings.region and box(settings.region),
        corners=corners,
        patches=tuple(map(box, settings.patches)),
        strokes=tuple(replace(stroke, points=points(stroke.points)) for stroke in settings.strokes),
        nudges=tuple(Nudge(n.frame, *(matrix[:2, :2] @ (n.dx, n.dy)).tolist()) for n in settings.nudges),
    )
