"""From a decoded picture to the frames that a player shows."""

from __future__ import annotations

from dataclasses import dataclass

import av
import av.filter
import cv2
import numpy as np
from av.video.reformatter import ColorRange, Interpolation, VideoReformatter

from srcore.burst import Frame, Metadata
from srcore.geometry import Array
from srcore.io.pages import as_frame, pixel_geometry, upright
from srcore.io.readers.hdr import TRANSFERS, standard_range

# The default conversion is about one level too dark.
_EXACT = Interpolation.BICUBIC | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
_BT709 = 1
_UNSPECIFIED = 2
_HD_WIDTH = 1280
_SD_HEIGHT = 576
_VIDEO_WHITE = 65283  # where FFmpeg puts the white of deep limited-range YUV, in 16-bit RGB


@dataclass(frozen=True)
class Coding:
    """How a stretch of a clip is read. `orientation` is numbered as in EXIF."""

    metadata: Metadata
    orientation: int
    interlaced: bool

    @classmethod
    def of(cls, stream: av.VideoStream, picture: av.VideoFrame, orientation: int) -> Coding:
        """From its first picture."""
        layout = picture.format
        codec = stream.codec_context.codec
        compression = "still" if codec.intra_only else "video"
        metadata = Metadata(
            white=65535 if _is_deep(layout) or picture.color_trc in TRANSFERS else 255,
            bayer=layout.name[6:10].upper() if layout.is_bayer else None,
            chroma_step=2 if layout.chroma_width(64) < 64 else 1,
            # H.264 and its kin have lossless modes too, which nearly nobody uses.
            compression=compression if codec.lossy else None,
            **pixel_geometry(1, float(stream.sample_aspect_ratio or 1), "", orientation),
        )
        return cls(metadata, 1 if layout.is_bayer else orientation, picture.interlaced_frame)


def orientation_of(picture: av.VideoFrame) -> int:
    """The display matrix's turn and mirroring, as an EXIF orientation."""
    if (matrix := picture.side_data.get("DISPLAYMATRIX")) is None:
        return 1
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    if abs(a) + abs(d) >= abs(b) + abs(c):
        return ((1, 2), (4, 3))[d < 0][a < 0]
    return ((5, 6), (8, 7))[b < 0][c < 0]


def is_untagged_hd(picture: av.VideoFrame) -> bool:
    """Players take such a picture as BT.709, and FFmpeg as BT.601."""
    is_hd = picture.width >= _HD_WIDTH or picture.height > _SD_HEIGHT
    return is_hd and picture.colorspace == _UNSPECIFIED and not picture.format.is_rgb


def _is_deep(layout: av.VideoFormat) -> bool:
    return layout.name.endswith(("16le", "16be")) or _bits(layout) > 8


def _bits(layout: av.VideoFormat) -> int:
    return max(part.bits for part in layout.components)


def is_top_field_first(picture: av.VideoFrame) -> bool:
    """The picture's own flag, which av shows only to a filter."""
    graph = av.filter.Graph()
    source = graph.add_buffer(
        width=picture.width,
        height=picture.height,
        format=picture.format,
        time_base=picture.time_base or av.AVRational(1, 1),
    )
    graph.link_nodes(source, graph.add("select", "eq(interlace_type,TOPFIRST)"), graph.add("buffersink")).configure()
    graph.push(picture)
    try:
        graph.pull()
    except av.BlockingIOError:
        return False
    return True


class Converter:
    """Serves one thread."""

    def __init__(self, coding: Coding) -> None:
        self._coding = coding
        self._reformatter = VideoReformatter()

    def frames(self, picture: av.VideoFrame | None) -> list[Frame]:
        """The upright picture, or its two fields in the order in which they were taken."""
        if picture is None or picture.is_corrupt:
            raise ValueError("the decoder found errors in it")
        pixels = self._pixels(picture)
        orientation = self._coding.orientation
        if not (self._coding.interlaced or picture.interlaced_frame):
            return [as_frame(upright(pixels, orientation))]
        parities = (1, 0) if picture.interlaced_frame and not is_top_field_first(picture) else (0, 1)
        # A clip that began whole has one frame to a picture, so a later interlaced one gives its first field.
        fields = (_field(pixels, parity) for parity in parities[: 1 + self._coding.interlaced])
        return [Frame(*(np.ascontiguousarray(upright(part, orientation)) for part in field)) for field in fields]

    def _pixels(self, picture: av.VideoFrame) -> Array:
        layout = picture.format
        if layout.is_bayer:
            return picture.to_ndarray()
        if is_untagged_hd(picture):
            picture.colorspace = _BT709
        deep = self._coding.metadata.white != 255
        if layout.name.startswith("gray"):
            target = "gray16le" if deep else "gray"
        elif any(part.is_alpha for part in layout.components) and not picture.interlaced_frame:
            target = "rgba64le" if deep else "rgba"
        else:
            target = "rgb48le" if deep else "rgb24"
        pixels: Array = self._reformatter.reformat(picture, format=target, interpolation=_EXACT, threads=1).to_ndarray()
        if deep and not layout.is_rgb and pixels.ndim == 3:
            is_full = picture.color_range == ColorRange.JPEG
            white = 65536 - 2 ** (16 - _bits(layout)) if is_full else _VIDEO_WHITE
            pixels = cv2.addWeighted(pixels, 65535 / white, pixels, 0, 0)
        if deep and picture.color_trc in TRANSFERS and pixels.shape[2:] == (3,):
            return standard_range(pixels, picture.color_trc, picture.color_primaries)
        return pixels


def _field(pixels: Array, parity: int) -> tuple[Array, Array]:
    """Every second row, with the rows between them interpolated and marked as not measured."""
    rows = np.arange(len(pixels))
    measured = rows[parity::2]
    missing = rows[1 - parity :: 2]
    above, below = (np.clip(missing + side, measured[0], measured[-1]) for side in (-1, 1))
    filled = pixels.copy()
    filled[missing] = (pixels[above].astype(np.uint32) + pixels[below] + 1) // 2
    return filled, np.broadcast_to((rows % 2 == parity)[:, None], pixels.shape[:2])
