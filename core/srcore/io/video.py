"""Looking into a clip before loading part of it."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from srcore.errors import InputError
from srcore.geometry import Array, Shape
from srcore.io.formats import format_of, read_headers
from srcore.io.pages import Clip, reading


@dataclass(frozen=True)
class VideoInfo:
    """`shape` is the first picture's, upright. An interlaced frame loads as two."""

    frames: int
    seconds: float
    shape: Shape
    interlaced: bool
    pixel_aspect: float = 1.0


def is_video(path: Path) -> bool:
    """Whether the suffix says so."""
    entry = format_of(path)
    return entry is not None and entry.family == "video"


def probe_video(path: Path) -> VideoInfo:
    """Counts the pictures from their timestamps, and decodes only the first few."""
    clip = _clip(path)
    return VideoInfo(clip.count, clip.seconds, clip.shape, clip.interlaced, clip.metadata.pixel_aspect)


def timed_frame_at(path: Path, index: int) -> tuple[Array, float | None]:
    """The frame that a Source with `first=index` starts with, and its time in seconds if the clip has one."""
    with reading(f"{path.name} frame {index}"), closing(_clip(path).play(index)) as pictures:
        for picture in pictures:
            return picture.convert()[0].pixels, picture.time
    raise InputError(f"{path.name}: the clip ends before frame {index}")


def video_frame_at(path: Path, index: int) -> Array:
    """The same frame without its time."""
    return timed_frame_at(path, index)[0]


def _clip(path: Path) -> Clip:
    content = read_headers(path)
    if not isinstance(content, Clip):
        raise InputError(f"{path.name}: it is not a video")
    return content
