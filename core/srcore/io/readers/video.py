"""Video through FFmpeg: what a clip holds, from any picture on."""

from collections.abc import Generator
from contextlib import closing
from functools import partial
from pathlib import Path

import av

from srcore.errors import InputError
from srcore.io.pages import Clip, Picture, upright_shape
from srcore.io.readers.video_pixels import Coding, Converter
from srcore.io.readers.video_timeline import decoded_from, open_video, timeline_of


def read(path: Path, first: int = 0) -> Clip:
    """The clip, described by its picture number `first`."""
    timeline = timeline_of(path)
    coding, picture = coding_at(path, first)
    return Clip(
        len(timeline.times),
        upright_shape((picture.height, picture.width), coding.orientation),
        partial(_play, path, coding),
        coding.metadata,
        coding.interlaced,
        timeline.seconds,
        timeline.is_result,
        starting_at=partial(read, path),
    )


def coding_at(path: Path, first: int) -> tuple[Coding, av.VideoFrame]:
    """The first whole picture from number `first` on, and how it is coded."""
    with closing(decoded_from(path, first)) as pictures:
        picture = next((picture for picture in pictures if picture), None)
    if picture is None:
        raise InputError(f"{path.name}: the clip ends before frame {first}")
    with open_video(path) as (_, stream):
        return Coding.of(stream, picture, timeline_of(path).orientation), picture


def _play(path: Path, coding: Coding, first: int) -> Generator[Picture, None, None]:
    timeline = timeline_of(path)
    converter = Converter(coding)
    with closing(decoded_from(path, first)) as pictures:
        for k, picture in enumerate(pictures, first):
            time = timeline.time_of(k)
            yield Picture(partial(converter.frames, picture), time, timeline.time_of(k + 1) - time)
    if timeline.claimed:
        raise EOFError(f"the clip ends here, though it claims {timeline.claimed} frames")
