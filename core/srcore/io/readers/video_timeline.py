"""A clip's pictures by number. Its own timestamps count them and find them; a rate times a number does neither."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from srcore.errors import InputError
from srcore.geometry import Array
from srcore.io.formats import format_of
from srcore.io.limits import MOST_FRAME_PIXELS, check_frame_size
from srcore.io.pages import RESULT_MARK
from srcore.io.readers.video_pixels import orientation_of

# None of these opens another file or an address, as playlists and lists of pictures do.
_DEMUXERS = "mov,matroska,avi,mpegts,mpeg,mpegvideo,asf,flv,dv,dhav,h264,hevc,m4v,mjpeg,mpjpeg,jpeg_pipe,apng"
_OPTIONS = {"format_whitelist": _DEMUXERS, "protocol_whitelist": "file"}
_SPARSELY_STAMPED = ("mpeg", "mpegvideo")  # FFmpeg guesses most of their timestamps, and otherwise after a seek
_USUAL_RATE = 25  # frames a second, for a stream that states none
_PICTURES_CHECKED = 8  # against the packets' timestamps, before these are trusted
_WHOLE_SHARE = 0.95  # of the promised length; a clip with less has been cut short


@dataclass(frozen=True, eq=False)
class Timeline:
    """One entry for each picture, in the order shown.

    times    seconds from the first picture
    stamps   the pictures' timestamps; None if they cannot name a picture, so that it is found by counting
    keys     the timestamps at which decoding can begin
    claimed  the header's count if the file ends well before it, otherwise 0
    """

    times: Array
    seconds: float
    stamps: Array | None
    keys: Array
    claimed: int
    orientation: int
    is_result: bool

    def time_of(self, k: int) -> float:
        """In seconds. Past the last picture, the mean rate goes on."""
        count = len(self.times)
        return float(self.times[k]) if k < count else self.seconds * k / count


@contextmanager
def open_video(path: Path) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    """The file and its main video track."""
    try:
        container = av.open(str(path.absolute()), container_options=_OPTIONS)
    except (av.InvalidDataError, av.ArgumentError):
        if format_of(path):
            raise InputError(f"{path.name}: damaged, or not a video (playlists are not read)") from None
        raise InputError(f"{path.name}: srgui does not read {path.suffix or 'suffix-less'} files") from None
    with container:
        if not (stream := container.streams.best("video")):
            raise InputError(f"{path.name}: it has no video track")
        assert isinstance(stream, av.VideoStream)
        if not stream.codec_context:
            raise InputError(f"{path.name}: FFmpeg has no decoder for its video")
        if all(shape := (stream.codec_context.height, stream.codec_context.width)):
            check_frame_size(path.name, shape)
        stream.codec_context.options = {"max_pixels": str(MOST_FRAME_PIXELS)}
        yield container, stream


def timeline_of(path: Path) -> Timeline:
    """Read once for as long as the file stays as it is."""
    status = path.stat()
    return _timeline(path, status.st_mtime_ns, status.st_size)


@lru_cache(4)
def _timeline(path: Path, *_version: int) -> Timeline:
    with open_video(path) as (container, stream):
        head = ((picture.pts, orientation_of(picture)) for picture in _decoded(container, stream) if picture)
        opening = list(islice(head, _PICTURES_CHECKED))
    if not opening:
        raise InputError(f"{path.name}: no frame of it can be decoded")
    with open_video(path) as (container, stream):
        rows = [(p.pts, p.dts, p.duration or 0, p.is_keyframe, p.is_discard) for p in _packets(container, stream)]
        packets = np.array(rows, float).reshape(-1, 5)  # A missing timestamp becomes NaN.
        pts, dts, durations, is_key, is_trimmed = packets.T
        tick = float(stream.time_base or 1)
        period = 1 / float(stream.guessed_rate or stream.average_rate or _USUAL_RATE)
        lengths = np.where(durations > 0, durations * tick, period)[is_trimmed == 0]
        steady = not np.any(np.diff(dts[~np.isnan(dts)]) < 0)
        stamps = _stamps(pts[is_trimmed == 0], [stamp for stamp, _ in opening]) if steady else None
        if stamps is not None:
            times = (stamps - stamps[0]) * tick
        elif np.all(np.diff(dts) > 0):
            times = (dts - dts[0])[: len(lengths)] * tick
        else:
            times = np.cumsum(lengths) - lengths
        seconds = float(times[-1] + lengths[-1])
        promised = stream.frames * period if container.format.name == "avi" else (stream.duration or 0) * tick
        is_cut = len(packets) < stream.frames and seconds < _WHOLE_SHARE * promised - period
        return Timeline(
            times,
            seconds,
            None if container.format.name in _SPARSELY_STAMPED else stamps,
            np.sort(pts[is_key == 1]),
            stream.frames if is_cut else 0,
            opening[0][1],
            container.metadata.get("comment", "").startswith(RESULT_MARK),
        )


def _stamps(pts: Array, opening: list[int | None]) -> Array | None:
    """The packets' timestamps in order, if the first pictures bear them out."""
    if opening[0] is None or np.isnan(pts).any() or len(np.unique(pts)) < len(pts):
        return None
    stamps = np.sort(pts[pts >= opening[0]])  # Earlier packets need pictures from before the cut.
    # An interlaced stream may have a packet for each field.
    return next((each for each in (stamps, stamps[::2]) if each[: len(opening)].tolist() == opening), None)


def _packets(container: InputContainer, stream: av.VideoStream) -> Iterator[av.Packet]:
    try:
        yield from (packet for packet in container.demux(stream) if packet.size)
    except av.InvalidDataError:  # The rest is unreadable, and the clip ends here.
        return


def _decoded(
    container: InputContainer, stream: av.VideoStream, from_key: bool = False
) -> Iterator[av.VideoFrame | None]:
    """The pictures from here on, with None for each that cannot be decoded."""
    stream.codec_context.thread_type = "AUTO"
    packets = _packets(container, stream)
    key = islice((packet for packet in packets if packet.is_keyframe), int(from_key))
    damaged: set[int | None] = set()
    for packet in chain(key, packets, [None]):
        if packet and packet.is_corrupt and packet.pts is not None:
            damaged.add(packet.pts)
        try:
            for picture in stream.decode(packet):
                is_damaged = picture.pts in damaged
                damaged.discard(picture.pts)
                yield None if is_damaged else picture
        except (av.InvalidDataError, av.ArgumentError):
            yield None


def decoded_from(path: Path, first: int) -> Generator[av.VideoFrame | None, None, None]:
    """Picture number `first` and all after it, with None for each that cannot be decoded."""
    timeline = timeline_of(path)
    if timeline.stamps is None:
        with open_video(path) as (container, stream):
            yield from islice(_decoded(container, stream), first, None)
        return
    if first >= len(timeline.stamps):
        return
    target = timeline.stamps[first]
    # Without an index a seek may land late, so ever earlier key frames are tried, and last of all no seek.
    earlier_keys = timeline.keys[timeline.keys <= target][:0:-1]
    for key in [*(earlier_keys[back] for back in (0, 1, 3, 15) if back < len(earlier_keys)), None]:
        with open_video(path) as (container, stream):
            if key is not None:
                try:
                    container.seek(int(key), stream=stream)
                except av.FFmpegError:
                    continue
            pictures = (picture for picture in _decoded(container, stream, key is not None) if picture)
            landed = next(pictures, None)
            if landed and (key is None or (landed.pts is not None and landed.pts <= target)):
                yield from _numbered(chain([landed], pictures), timeline.stamps, first)
                return


def _numbered(pictures: Iterator[av.VideoFrame], stamps: Array, first: int) -> Iterator[av.VideoFrame | None]:
    """One for each timestamp from `first` on, so that a lost picture does not renumber the rest."""
    expected = first
    for picture in pictures:
        k = expected if picture.pts is None else int(np.searchsorted(stamps, picture.pts))
        if k >= expected:
            yield from [None] * (k - expected)
            yield picture
            expected = k + 1
    yield from [None] * (len(stamps) - expected)
