"""Writing pictures one after another, as a TIFF stack or a video."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np

from srcore.burst import Burst
from srcore.geometry import Array
from srcore.io.atomic import atomic_write, check_suffix
from srcore.io.pages import RESULT_MARK
from srcore.io.writers.encoders import tiff_options
from srcore.io.writers.pictures import stretch_formula, tags_of
from srcore.levels import Levels, as_viewed, export_levels, quantised

if TYPE_CHECKING:
    from av.container import OutputContainer

SEQUENCE_SUFFIXES = (".tif", ".tiff", ".mp4")

_STILLS_RATE = 25  # pictures a second, for frames that have no times
_TICKS = 90_000  # a second; the usual frame rates all divide it
_QUALITY = "14"  # x264's constant rate factor
_BT709 = 1
_LARGEST_PLAIN_TIFF = 2**32 - 2**26  # bytes


class Write(Protocol):
    """Takes the picture of the burst's frame `k`; by default, of the frames in turn."""

    def __call__(self, picture: Array, k: int | None = None, /) -> object: ...


@contextmanager
def sequence_writer(path: Path, burst: Burst, zoom: float) -> Iterator[Write]:
    """TIFF pages are float, in the input's units. Video has the frames' times and the first picture's levels."""
    import av
    import tifffile

    is_video = check_suffix(path, SEQUENCE_SUFFIXES) == ".mp4"
    with atomic_write(path, burst.paths) as file:
        if is_video:
            with av.open(file, "w", "mp4") as container:
                video = _Video(container, burst)
                yield video.write
                video.finish()
            return
        options = tiff_options(burst.colour, tags_of(burst.metadata, burst.colour, zoom, RESULT_MARK))
        size = 12 * len(burst) * burst.shape[0] * burst.shape[1] * zoom**2
        with tifffile.TiffWriter(file, bigtiff=size > _LARGEST_PLAIN_TIFF) as stack:
            yield lambda picture, _=None: stack.write(picture.astype(np.float32), contiguous=True, **options)


class _Video:
    """H.264 in which each picture appears when its frame did, and stays until the next one."""

    def __init__(self, container: OutputContainer, burst: Burst) -> None:
        self._container = container
        self._metadata = burst.metadata
        times = np.array(burst.times or np.arange(len(burst)) / _STILLS_RATE)
        steps = np.diff(times)
        period = float(np.median(steps[steps > 0])) if np.any(steps > 0) else 1 / _STILLS_RATE
        self._stamps = np.rint((np.append(times, times[-1] + period) - times[0]) * _TICKS).astype(int).tolist()
        for k in range(1, len(self._stamps)):  # Two pictures cannot share a time.
            self._stamps[k] = max(self._stamps[k], self._stamps[k - 1] + 1)
        rate = Fraction(1 / period).limit_denominator(1001)
        # Without B-frames, packets come in the order shown, and their durations are exact.
        self._stream = container.add_stream("libx264", rate, {"crf": _QUALITY, "bf": "0"})
        self._stream.time_base = self._stream.codec_context.time_base = Fraction(1, _TICKS)
        self._stream.codec_context.colorspace = _BT709
        self._levels: Levels | None = None
        self._turns = count()
        self._durations: dict[int, int] = {}

    def write(self, picture: Array, k: int | None = None) -> None:
        import av

        k = next(self._turns) if k is None else k
        picture = np.atleast_3d(as_viewed(picture, self._metadata))
        # H.264 needs even sides.
        padded = np.pad(picture, [(0, picture.shape[0] % 2), (0, picture.shape[1] % 2), (0, 0)], "edge")
        if not self._levels:
            self._levels = export_levels(picture, self._metadata, "8")
            self._stream.codec_context.height, self._stream.codec_context.width = padded.shape[:2]
            formula = stretch_formula(self._levels, "8", self._metadata)
            self._container.metadata["comment"] = "; ".join(filter(None, (RESULT_MARK, formula)))
        pixels = quantised(np.broadcast_to(padded, (*padded.shape[:2], 3)), self._levels, "8", self._metadata.linear)
        frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
        frame = frame.reformat(format="yuv420p", dst_colorspace="itu709", dst_color_range="MPEG")
        frame.time_base = Fraction(1, _TICKS)
        frame.pts = self._stamps[k]
        self._durations[frame.pts] = self._stamps[k + 1] - frame.pts
        self._mux(self._stream.encode(frame))

    def finish(self) -> None:
        if self._levels:
            self._mux(self._stream.encode())

    def _mux(self, packets: list) -> None:
        for packet in packets:
            packet.duration = self._durations.pop(packet.pts)
            self._container.mux(packet)
