"""The frames of one scene, read lazily and as often as needed."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from srcore.errors import InputError
from srcore.geometry import Array, Shape


@dataclass(frozen=True, eq=False)
class Frame:
    """One upright picture in its file's own type and units.

    pixels  (h, w), or (h, w, 3) RGB; a Bayer mosaic is (h, w). Always finite: see `valid`.
    valid   (h, w) bool, False where nothing was measured (NaN, transparent, masked, the other
            field's rows); None if all was. Those pixels hold some nearby value, fit for display.
    """

    pixels: Array
    valid: Array | None = None


@dataclass(frozen=True)
class Metadata:
    """What the files say about every frame.

    white        the value at which the sensor clips, if known (255 for 8 bits)
    unit         the label of the values, such as "°C"
    bayer        the mosaic's top-left 2x2 colours, such as "RGGB"
    linear       values are proportional to light, so pictures for viewing need a gamma curve
    chroma_step  2 if colour was stored at half resolution, as in most JPEG and video
    compression  "still" for JPEG and the like; "video" if frames were predicted from each other
    pixel_size   the pixel pitch across, in `pixel_unit`
    pixel_aspect   a pixel's width over its height
    colour_matrix  the rows of the matrix from a raw camera's white-balanced RGB to linear sRGB
    bottom_up      the file stores its rows from the bottom, as FITS does
    """

    white: float | None = None
    unit: str = ""
    bayer: str | None = None
    linear: bool = False
    chroma_step: int = 1
    compression: str | None = None
    icc_profile: bytes | None = None
    pixel_size: float | None = None
    pixel_unit: str = ""
    pixel_aspect: float = 1.0
    colour_matrix: tuple[tuple[float, ...], ...] | None = None
    bottom_up: bool = False


@dataclass(frozen=True, eq=False)
class Coordinates:
    """Where a frame lies on the sky or on a map.

    tags     a FITS header's WCS cards, or a GeoTIFF's tags by name
    to_file  takes the frame's (x, y, 1) to the pixel coordinates in which the tags are written
    """

    kind: Literal["fits", "geotiff"]
    tags: Mapping[str, Any]
    to_file: Array


@dataclass(frozen=True, eq=False)
class Burst:
    """Frames of one size. `read(k)` is thread-safe and cheap the second time.

    It raises InputError for a frame that is damaged or of another size: the rest can still be used.
    `colour` is True for RGB and Bayer frames. `paths` are all the files read, masks included.

    times        seconds from the start of the clip, for each frame; empty for stills
    coordinates  each frame's own, if any frame has some
    notes        what the user should be told about how the files were read
    """

    labels: tuple[str, ...]
    shape: Shape
    colour: bool
    read: Callable[[int], Frame]
    metadata: Metadata = field(default_factory=Metadata)
    paths: tuple[Path, ...] = ()
    times: tuple[float, ...] = ()
    coordinates: tuple[Coordinates | None, ...] = ()
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.labels)

    def part(self, frames: range) -> Burst:
        """Some of the frames, numbered from 0."""
        return replace(
            self,
            labels=tuple(self.labels[k] for k in frames),
            read=lambda k: self.read(frames[k]),
            times=self.times and tuple(self.times[k] for k in frames),
            coordinates=self.coordinates and tuple(self.coordinates[k] for k in frames),
        )

    @classmethod
    def from_arrays(cls, arrays: Sequence[Array] | Array, metadata: Metadata | None = None) -> Burst:
        """A burst from (h, w) or (h, w, 3) arrays in memory. NaN marks missing pixels."""
        frames = [frame_of(np.asarray(array)) for array in arrays]
        if not frames:
            raise InputError("there are no frames")
        first = frames[0].pixels
        if first.ndim < 2 or first.shape[2:] not in ((), (3,)):
            raise InputError(f"a frame must be (height, width) or (height, width, 3), not {first.shape}")
        metadata = metadata or Metadata(white=255 if first.dtype == np.uint8 else None)

        def read(k: int) -> Frame:
            if frames[k].pixels.shape != first.shape:
                raise InputError(f"frame {k} is {frames[k].pixels.shape}, but the first is {first.shape}")
            return frames[k]

        labels = tuple(f"frame {k}" for k in range(len(frames)))
        colour = first.ndim == 3 or metadata.bayer is not None
        return cls(labels, (first.shape[0], first.shape[1]), colour, read, metadata)


def frame_of(pixels: Array, valid: Array | None = None) -> Frame:
    """A Frame in which NaN and infinite pixels count as missing."""
    if pixels.dtype.kind == "f" and not (finite := np.isfinite(pixels)).all():
        typical = np.median(pixels[finite]) if finite.any() else 0
        pixels = np.where(finite, pixels, typical).astype(pixels.dtype)
        whole = np.asarray(np.atleast_3d(finite).all(-1))
        valid = whole if valid is None else valid & whole
    return Frame(pixels, None if valid is None or valid.all() else valid)


def clock_time(seconds: float) -> str:
    """Such as 1:07.240, as a player shows it."""
    minutes, milliseconds = divmod(round(1000 * seconds), 60_000)
    return f"{minutes}:{milliseconds / 1000:06.3f}"
