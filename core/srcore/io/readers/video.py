"""Video and SER through FFmpeg."""

from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import Interpolation, VideoReformatter

from srcore.burst import Frame, Metadata
from srcore.errors import InputError
from srcore.geometry import Array
from srcore.io.pages import Clip, as_frame

# The default conversion is about one level too dark.
_EXACT = Interpolation.BICUBIC | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
_BOTTOM_FIELD_FIRST = (3, 5)
# Naming the demuxers keeps a playlist with a video's suffix from opening other files or addresses.
_CONTAINERS = {"format_whitelist": "mov,matroska,avi,mpegts,mpeg,mpegvideo,asf,dv,ser"}


@contextmanager
def open_video(path: Path) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    with av.open(str(path.absolute()), container_options=_CONTAINERS) as container:
        if not (stream := container.streams.best("video")):
            raise InputError(f"{path.name}: it has no video track")
        assert isinstance(stream, av.VideoStream)
        yield container, stream


def frame_rate(stream: av.VideoStream) -> float:
    # Transport streams average over fields, and phones state a nominal rate that they do not keep.
    rates = (stream.average_rate, stream.guessed_rate)
    return float(rates[0 if stream.frames else 1] or rates[0] or 25)


def read(path: Path) -> Clip:
    with open_video(path) as (container, stream):
        picture = next(container.decode(stream), None)
        if picture is None:
            raise InputError(f"{path.name}: no frame of it can be decoded")
        count = stream.frames or round(_seconds(container, stream) * frame_rate(stream))
        turned = bool(_quarter_turns(picture) % 2)
        shape = (picture.width, picture.height) if turned else (picture.height, picture.width)
        play = partial(_play, path, picture.time or 0.0, picture.interlaced_frame)
        return Clip(count, shape, play, _metadata(stream, picture), picture.interlaced_frame)


def _seconds(container: InputContainer, stream: av.VideoStream) -> float:
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    return (container.duration or 0) / av.time_base


def _quarter_turns(picture: av.VideoFrame) -> int:
    return round(picture.rotation / 90)


def _is_deep(layout: av.VideoFormat) -> bool:
    return layout.name.endswith(("16le", "16be")) or max(part.bits for part in layout.components) > 8


def _metadata(stream: av.VideoStream, picture: av.VideoFrame) -> Metadata:
    layout = picture.format
    codec = stream.codec_context.codec
    compression = "still" if codec.intra_only else "video"
    return Metadata(
        white=65535 if _is_deep(layout) else 255,
        bayer=layout.name[6:10].upper() if layout.is_bayer else None,
        chroma_step=2 if layout.chroma_width(64) < 64 else 1,
        # H.264 and its kin have lossless modes too, which nearly nobody uses.
        compression=compression if codec.lossy else None,
    )


def _play(path: Path, start: float, interlaced: bool, first: int) -> Generator[Callable[[], list[Frame]], None, None]:
    with open_video(path) as (container, stream):
        stream.codec_context.thread_type = "AUTO"
        bottom_first = stream.codec_context.field_order in _BOTTOM_FIELD_FIRST
        fields = ((1, 0) if bottom_first else (0, 1)) if interlaced else ()
        convert = partial(_frames, VideoReformatter(), fields)
        period = 1 / frame_rate(stream)
        reached = None
        pictures = (
            _from_time(container, stream, start, (first - 0.5) * period) if first else _decoded(container, stream)
        )
        for picture in pictures:
            reached = reached if picture is None else picture.time
            yield partial(convert, picture)
        # Only a frame count makes the duration exact: otherwise it may be that of the sound, or a guess.
        promised = stream.frames * period if container.format.name == "avi" else _seconds(container, stream)
        if stream.frames and reached is not None and reached - start < 0.95 * promised - 3 * period:
            raise EOFError(f"the clip ends here, though it claims {stream.frames} frames")


def _decoded(container: InputContainer, stream: av.VideoStream) -> Iterator[av.VideoFrame | None]:
    """The pictures from here on, with None for each that cannot be decoded."""
    for packet in container.demux(stream):
        try:
            yield from () if packet.is_corrupt else stream.decode(packet)
        except av.InvalidDataError:
            yield None


def _from_time(
    container: InputContainer, stream: av.VideoStream, start: float, seconds: float
) -> Iterator[av.VideoFrame | None]:
    """The pictures later than `seconds` into the clip, found by seeking."""
    target = start + seconds
    # Without an index, a seek lands anywhere near its aim, and decoding begins at the next key frame.
    for margin in (0, 1, 4, 16, 64, seconds + 1):
        container.seek(int(max(target - margin, 0) / (stream.time_base or 1)), stream=stream)
        pictures = _decoded(container, stream)
        landed = next((picture for picture in pictures if picture), None)
        if landed and (landed.time or 0) <= target:
            break
    for picture in chain([landed], pictures):
        if picture and (picture.time or 0) > target:
            return chain([picture], pictures)
    return iter(())


def _frames(converter: VideoReformatter, fields: tuple[int, ...], picture: av.VideoFrame | None) -> list[Frame]:
    if picture is None or picture.is_corrupt:
        raise ValueError("the decoder found errors in it")
    pixels = _pixels(converter, picture)
    turns = _quarter_turns(picture)
    if not fields:
        return [as_frame(np.rot90(pixels, turns))]
    halves = (_field(pixels, parity) for parity in fields)
    return [Frame(*(np.ascontiguousarray(np.rot90(part, turns)) for part in half)) for half in halves]


def _pixels(converter: VideoReformatter, picture: av.VideoFrame) -> Array:
    layout = picture.format
    if layout.is_bayer:
        return picture.to_ndarray()
    grey = layout.name.startswith("gray")
    target = ("gray16le" if grey else "rgb48le") if _is_deep(layout) else ("gray" if grey else "rgb24")
    return converter.reformat(picture, format=target, interpolation=_EXACT, threads=1).to_ndarray()


def _field(pixels: Array, parity: int) -> tuple[Array, Array]:
    """Every second row, with the rows between them interpolated and marked as not measured."""
    rows = np.arange(len(pixels))
    measured = rows[parity::2]
    missing = rows[1 - parity :: 2]
    above, below = (np.clip(missing + side, measured[0], measured[-1]) for side in (-1, 1))
    filled = pixels.copy()
    filled[missing] = (pixels[above].astype(np.uint32) + pixels[below] + 1) // 2
    return filled, np.broadcast_to((rows % 2 == parity)[:, None], pixels.shape[:2])
