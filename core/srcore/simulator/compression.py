"""Real codecs, in memory. Frames are 8-bit grey or RGB."""

from __future__ import annotations

from collections.abc import Sequence
from io import BytesIO

import numpy as np

from srcore.geometry import Array

_FRAME_RATE = 25


def jpeg_file(frame: Array, quality: int) -> bytes:
    """With colour at half resolution, as cameras store it."""
    from PIL import Image

    file = BytesIO()
    Image.fromarray(frame).save(file, "JPEG", quality=int(quality))
    return file.getvalue()


def through_jpeg(frame: Array, quality: int) -> Array:
    """The frame as it comes back from a JPEG file."""
    from PIL import Image

    return np.array(Image.open(BytesIO(jpeg_file(frame, quality))))


def h264_file(frames: Sequence[Array], crf: int) -> bytes:
    """An MP4 clip. An odd side gains a copy of its last row or column, as 4:2:0 needs."""
    import av

    height, width = frames[0].shape[:2]
    margins = [(0, height % 2), (0, width % 2), (0, 0)][: frames[0].ndim]
    file = BytesIO()
    with av.open(file, "w", format="mp4") as clip:
        stream = clip.add_stream("libx264", _FRAME_RATE, {"crf": str(crf), "threads": "1"})
        assert isinstance(stream, av.VideoStream)
        stream.codec_context.height = height + height % 2
        stream.codec_context.width = width + width % 2
        for frame in frames:
            clip.mux(stream.encode(av.VideoFrame.from_ndarray(np.pad(frame, margins, "edge"), _layout(frame))))
        clip.mux(stream.encode())
    return file.getvalue()


def through_h264(frames: Sequence[Array], crf: int) -> list[Array]:
    """The frames as they come back from an H.264 clip."""
    import av
    from av.video.reformatter import Interpolation

    height, width = frames[0].shape[:2]
    exact = Interpolation.BILINEAR | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT  # the default darkens
    with av.open(BytesIO(h264_file(frames, crf)), "r") as clip:
        decoded = (frame.to_ndarray(format=_layout(frames[0]), interpolation=exact) for frame in clip.decode(video=0))
        return [frame[:height, :width].copy() for frame in decoded]


def _layout(frame: Array) -> str:
    return "rgb24" if frame.ndim == 3 else "gray"
