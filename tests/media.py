"""Small media files, as recorders, cameras and telescopes write them."""

import struct
from fractions import Fraction

import av
import av.filter
import numpy as np
import tifffile

from srcore.burst import Burst


def numbered(count, height=32, width=80):
    """Frames that show their own number as ten bars."""
    bits = np.arange(count)[:, None] >> np.arange(10) & 1
    return np.repeat(40 + 160 * bits, width // 10, 1)[:, None].repeat(height, 1).astype(np.uint8)


def number_in(pixels):
    bars = np.atleast_3d(pixels).mean((0, 2)).reshape(10, -1).mean(1)
    return int((bars > 120) @ 2 ** np.arange(10))


def numbers_in(burst: Burst):
    return [number_in(burst.read(k).pixels) for k in range(len(burst))]


def encode(path, frames, codec="libx264", *, times=None, container=None, options=None, prepare=None, filters=()):
    """Frames are grey or RGB arrays, or av's own. `times` are in milliseconds; `prepare` may change the stream."""
    with av.open(str(path), "w", container) as file:
        stream = file.add_stream(codec, 25, options or {})
        coder = stream.codec_context
        coder.time_base = Fraction(1, 1000 if times else 25)
        for k, frame in enumerate(frames):
            if isinstance(frame, np.ndarray):
                frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(frame), "rgb24" if frame.ndim == 3 else "gray")
                frame = frame.reformat(
                    format="yuvj420p" if codec == "mjpeg" else "yuv420p",
                    dst_color_range="JPEG" if codec == "mjpeg" else "MPEG",
                )
            frame.time_base = coder.time_base
            frame.pts = times[k] if times else k
            if not k:
                coder.width, coder.height = frame.width, frame.height
                coder.pix_fmt = frame.format.name
                if prepare:
                    prepare(stream)
            file.mux(stream.encode(filtered(frame, *filters) if filters else frame))
        file.mux(stream.encode())
    return path


def filtered(frame, name, argument):
    graph = av.filter.Graph()
    source = graph.add_buffer(width=frame.width, height=frame.height, format=frame.format, time_base=frame.time_base)
    graph.link_nodes(source, graph.add(name, argument), graph.add("buffersink")).configure()
    graph.push(frame)
    return graph.pull()


def even_yuv(codes, layout, shape=(32, 32)):
    """A picture of one colour, from its stored Y, U and V."""
    frame = av.VideoFrame(shape[1], shape[0], layout)
    dtype = np.dtype("u2" if layout.endswith("le") else "u1")
    for plane, code in zip(frame.planes, codes, strict=True):
        plane.update(np.full(plane.buffer_size // dtype.itemsize, code, dtype).tobytes())
    return frame


def save_ser(path, frames, colour=0, flag=0, depth=16, count=None, trailer=b""):
    sizes = (frames.shape[2], frames.shape[1], depth, len(frames) if count is None else count)
    path.write_bytes(b"LUCAM-RECORDER" + struct.pack("<7i136x", 0, colour, flag, *sizes) + frames.tobytes() + trailer)
    return path


def save_dng(path, mosaic, *tags):
    """RGGB, 12 bits, with its black at 256."""
    usual = [
        (33421, "H", 2, (2, 2)),
        (33422, "B", 4, (0, 1, 1, 2)),
        (50706, "B", 4, (1, 4, 0, 0)),
        (50714, "H", 1, 256),
        (50717, "H", 1, 4095),
        (50728, "2I", 3, (1, 1) * 3),
    ]
    tifffile.imwrite(path, np.rint(mosaic).astype("u2"), photometric="cfa", extratags=[*usual, *tags], metadata=None)
    return path


def mosaic_of(rgb):
    """RGGB."""
    sites = np.tile([[0, 1], [1, 2]], (rgb.shape[0] // 2, rgb.shape[1] // 2))
    return np.take_along_axis(rgb, sites[..., None], 2)[..., 0]
