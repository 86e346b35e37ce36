"""Looking into a clip before loading part of it. Both calls seek, so a clip's length does not matter."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from srcore.errors import InputError
from srcore.geometry import Array, Shape
from srcore.io.formats import format_of, read_headers
from srcore.io.pages import Clip, reading


@dataclass(frozen=True)
class VideoInfo:
    """What the header claims. `shape` is upright. An interlaced frame loads as two."""

    frames: int
    seconds: float
    shape: Shape
    interlaced: bool


def is_video(path: Path) -> bool:
    entry = format_of(path)
    return entry is not None and entry.family == "video"


def probe_video(path: Path) -> VideoInfo:
    from srcore.io.readers.video import frame_rate, open_video

    clip = _clip(path)
    with reading(path.name), open_video(path) as (_, stream):
        return VideoInfo(clip.count, clip.count / frame_rate(stream), clip.shape, clip.interlaced)


def video_frame_at(path: Path, index: int) -> Array:
    """The frame that a Source with `first=index` starts with."""
    with reading(f"{path.name} frame {index}"), closing(_clip(path).play(index)) as pictures:
        for convert in pictures:
            return convert()[0].pixels
    raise InputError(f"{path.name}: the clip ends before frame {index}")


def _clip(path: Path) -> Clip:
    content = read_headers(path)
    if not isinstance(content, Clip):
        raise InputError(f"{path.name}: it is not a video")
    return content
