"""SER, the uncompressed clips of planetary cameras. Capture programs disagree on its header, so the data decide."""

import struct
from collections.abc import Generator
from functools import partial
from pathlib import Path

import numpy as np

from srcore.burst import Frame, Metadata
from srcore.errors import InputError
from srcore.geometry import Array
from srcore.io.limits import check_frame_size
from srcore.io.pages import Clip, Picture, as_frame

_HEADER = struct.Struct("<14s7i136x")
_MOSAICS = {8: "RGGB", 9: "GRBG", 10: "GBRG", 11: "BGGR"}
_RGB = 100
_BGR = 101
_TICK = 1e-7  # seconds, of the timestamps that follow the frames
_STAMP_BYTES = 8
_LONGEST_CAPTURE = 86_400  # seconds; more means that the trailer holds something else


def read(path: Path) -> Clip:
    """The frames that the file really holds, whatever count it states."""
    with path.open("rb") as file:
        _, _, colour, _, width, height, depth, claimed = _HEADER.unpack(file.read(_HEADER.size))
    if min(width, height) < 1 or not 1 <= depth <= 16:
        raise InputError(f"{path.name}: damaged, or not a SER file")
    check_frame_size(path.name, (height, width))
    shape = (height, width, 3 if colour in (_RGB, _BGR) else 1)
    sample_bytes = 1 if depth <= 8 else 2
    frame_bytes = height * width * shape[2] * sample_bytes
    room = path.stat().st_size - _HEADER.size
    count = room // frame_bytes
    if 0 < claimed <= count:
        count = claimed
    elif claimed <= 0 and room % frame_bytes and not room % (frame_bytes + _STAMP_BYTES):
        count = room // (frame_bytes + _STAMP_BYTES)
    if not count:
        raise InputError(f"{path.name}: it holds no whole frame")

    def stored(k: int, dtype: str) -> Array:
        samples = np.fromfile(path, dtype, frame_bytes // sample_bytes, offset=_HEADER.size + k * frame_bytes)
        return samples.reshape(shape)[..., :: -1 if colour == _BGR else 1]

    probes = {0, count // 2, count - 1}
    dtype = (
        "u1" if sample_bytes == 1 else min("<u2", ">u2", key=lambda d: sum(_roughness(stored(k, d)) for k in probes))
    )
    white = 2**depth - 1
    if max(stored(k, dtype).max() for k in probes) > white:  # The bits stand at the top of each word.
        white = 256**sample_bytes - 2 ** (8 * sample_bytes - depth)
    times = _times(path, count, _HEADER.size + count * frame_bytes)
    period = float(times[-1]) / max(count - 1, 1) if len(times) else 0.0

    def frames(k: int) -> list[Frame]:
        return [as_frame(stored(k, dtype))]

    def play(first: int) -> Generator[Picture, None, None]:
        for k in range(first, count):
            yield Picture(partial(frames, k), float(times[k]) if len(times) else None, period)

    note = f"{path.name} ends after {count} frames, though it claims {claimed}" if claimed > count else ""
    metadata = Metadata(white=white, bayer=_MOSAICS.get(colour))
    return Clip(count, (height, width), play, metadata, seconds=count * period, note=note)


def _roughness(pixels: Array) -> float:
    """In the wrong byte order the noisy byte leads. Logarithms keep a few bright edges from deciding."""
    rows = pixels[:: len(pixels) // 256 + 1].astype(np.float32)
    return float(np.log1p(np.abs(rows[:, 2:] - rows[:, :-2])).sum())


def _times(path: Path, count: int, offset: int) -> Array:
    """Seconds from the first frame, or nothing if the trailer is missing or makes no sense."""
    stamps = np.fromfile(path, "<i8", count, offset=offset)
    times = (stamps - stamps[:1]) * _TICK
    is_sound = len(times) == count and np.all(np.diff(times) >= 0) and 0 < times[-1] < _LONGEST_CAPTURE
    return times if is_sound else np.empty(0)
