"""Writing pictures one after another, as a TIFF stack or a video."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from srcore.burst import Burst
from srcore.geometry import Array
from srcore.io.atomic import atomic_write, check_suffix
from srcore.io.pages import RESULT_MARK
from srcore.io.writers.encoders import tiff_options
from srcore.io.writers.pictures import tags_of
from srcore.levels import Levels, export_levels, quantised

SEQUENCE_SUFFIXES = (".tif", ".tiff", ".mp4")


@contextmanager
def sequence_writer(path: Path, burst: Burst, zoom: float, rate: int = 25) -> Iterator[Callable[[Array], object]]:
    """TIFF pages are float, in the input's units. A video has 8 bits, with the first picture's levels."""
    import av
    import tifffile

    is_video = check_suffix(path, SEQUENCE_SUFFIXES) == ".mp4"
    with atomic_write(path, burst.paths) as file:
        if not is_video:
            options = tiff_options(burst.colour, tags_of(burst.metadata, burst.colour, zoom, RESULT_MARK))
            size = 12 * len(burst) * burst.shape[0] * burst.shape[1] * zoom**2
            with tifffile.TiffWriter(file, bigtiff=size > 2**32 - 2**26) as stack:
                yield lambda picture: stack.write(picture.astype(np.float32), contiguous=True, **options)
            return
        with av.open(file, "w", "mp4") as container:
            stream = container.add_stream("libx264", rate, {"crf": "14"})
            levels: list[Levels] = []

            def write(picture: Array) -> None:
                # H.264 needs even sides.
                rgb = np.atleast_3d(picture)[: len(picture) // 2 * 2, : picture.shape[1] // 2 * 2] * np.ones(3)
                if not levels:
                    levels.append(export_levels(picture, burst.metadata, "8"))
                    stream.codec_context.height, stream.codec_context.width = rgb.shape[:2]
                pixels = quantised(rgb, levels[0], "8", burst.metadata.linear)
                container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))

            yield write
            container.mux(stream.encode())
