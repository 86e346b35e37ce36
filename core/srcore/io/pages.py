"""What a reader returns: pages that can be decoded in any order, or a clip that plays in order."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from srcore.burst import Coordinates, Frame, Metadata, frame_of
from srcore.errors import InputError, is_out_of_memory
from srcore.geometry import Array, Shape
from srcore.io.limits import MOST_FRAMES


@dataclass(frozen=True, eq=False)
class Page:
    """One picture in a file, known from its header. `shape` is upright, as `decode` returns it.

    channel      (index, count) if the file stores several channels as separate pictures
    plane        (index, count) if it stores several focal planes
    needs_plane  it has several times as well, so its planes cannot be meant as frames
    is_result    srgui made it, so it is not a frame even if it lies among them
    preview      the picture for the eye that a file of measurements also holds
    note         what the user should be told about it
    """

    shape: Shape
    decode: Callable[[], Frame]
    metadata: Metadata = field(default_factory=Metadata)
    channel: tuple[int, int] | None = None
    is_result: bool = False
    plane: tuple[int, int] | None = None
    needs_plane: bool = False
    coordinates: Coordinates | None = None
    preview: Page | None = None
    note: str = ""


@dataclass(frozen=True, eq=False)
class Picture:
    """One picture of a clip, which is shown from `time` for `duration`, in seconds, if the clip says.

    `convert` gives its frames: one, or two if the clip is interlaced. It raises if the picture is damaged.
    """

    convert: Callable[[], list[Frame]]
    time: float | None = None
    duration: float = 0.0


@dataclass(frozen=True, eq=False)
class Clip:
    """Pictures that are read in order. `play(first)` yields them from number `first` on.

    starting_at  describes the clip from some picture on, if its size or coding can change on the way
    """

    count: int
    shape: Shape
    play: Callable[[int], Generator[Picture, None, None]]
    metadata: Metadata = field(default_factory=Metadata)
    interlaced: bool = False
    seconds: float = 0.0
    is_result: bool = False
    coordinates: Coordinates | None = None
    starting_at: Callable[[int], Clip] | None = None
    note: str = ""


def stack_of(count: int, page: Callable[[int], Page]) -> list[Page] | Clip:
    """A file's pages. Over the limit they become a clip, so that nothing is built for those not chosen."""
    if count <= MOST_FRAMES:
        return [page(k) for k in range(count)]

    def frames(k: int) -> list[Frame]:
        return [page(k).decode()]

    def play(first: int) -> Generator[Picture, None, None]:
        return (Picture(partial(frames, k)) for k in range(first, count))

    head = page(0)
    return Clip(count, head.shape, play, head.metadata, is_result=head.is_result, coordinates=head.coordinates)


RESULT_MARK = "srgui result"
BAYER_PATTERNS = ("RGGB", "BGGR", "GRBG", "GBRG")
_PLACEHOLDER_DPI = (1, 72, 96)  # what programs write when they know no size
_LEAST_ASPECT_ERROR = 0.005  # less than this is the rounding of a square pixel's size
_MOST_ASPECT = 8  # more than this is a damaged tag


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turn whatever a decoder raises into one line that names the file."""
    try:
        yield
    except InputError:
        raise
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise InputError(f"{name}: {error.strerror}") from error
    except Exception as error:  # Decoders raise all sorts on damaged data.
        if is_out_of_memory(error):
            raise InputError(f"{name}: there is not enough memory to read it") from None
        cause = " ".join(str(getattr(error, "strerror", None) or error).split())[:120]
        raise InputError(f"{name}: damaged or unsupported ({cause or type(error).__name__})") from error


def white_of(dtype: DTypeLike) -> float | None:
    """Where values of this type clip. Signed, wide and float types hold measurements of any range."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return 1
    return 256**dtype.itemsize - 1 if dtype.kind == "u" and dtype.itemsize <= 2 else None


def as_frame(pixels: Array) -> Frame:
    """A Frame from grey or RGB samples, either of which may be followed by alpha."""
    if pixels.dtype.kind not in "buif":
        raise ValueError(f"its values are {pixels.dtype}, not real numbers")
    dtype = {"b1": "u1", "f2": "f4"}.get(pixels.dtype.str[1:], pixels.dtype.str[1:])
    valid = None
    if pixels.ndim == 3 and pixels.shape[2] in (2, 4):
        alpha = pixels[..., -1]
        pixels = pixels[..., :-1]
        # Some programs leave the fourth channel at zero, meaning nothing by it.
        valid = alpha > alpha.max() / 2 if alpha.any() else None
    if pixels.ndim == 3 and pixels.shape[2] == 1:
        pixels = pixels[..., 0]
    return frame_of(np.require(pixels, dtype, ["C", "W"]), valid)


def upright(pixels: Array, orientation: int) -> Array:
    """A view of stored pixels as they are meant to be seen, given their EXIF orientation (1 to 8)."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    rows = -1 if orientation in (3, 4, 7, 8) else 1
    columns = -1 if orientation in (2, 3, 6, 7) else 1
    return pixels[::rows, ::columns]


def upright_shape(shape: tuple[int, ...], orientation: int) -> Shape:
    """The shape that `upright` gives."""
    return (shape[1], shape[0]) if orientation in (5, 6, 7, 8) else (shape[0], shape[1])


def pixel_geometry(across: float, down: float, unit: str, orientation: int = 1) -> dict[str, Any]:
    """Metadata's fields for so many stored pixels per `unit`. Without a unit, only their ratio has a meaning."""
    if orientation in (5, 6, 7, 8):
        across, down = down, across
    if not (across > 0 and down > 0 and 1 / _MOST_ASPECT <= down / across <= _MOST_ASPECT):
        return {}
    aspect = down / across if abs(down / across - 1) > _LEAST_ASPECT_ERROR else 1.0
    if not unit or (unit == "inch" and round(across) in _PLACEHOLDER_DPI):
        return {"pixel_aspect": aspect}
    return {"pixel_aspect": aspect, "pixel_size": 1 / across, "pixel_unit": unit}


def bayer_at(pattern: str, x: int, y: int) -> str:
    """The 2x2 colours that start at (x, y) of a mosaic that starts with `pattern`."""
    return "".join(pattern[2 * ((y + row) % 2) + (x + column) % 2] for row in (0, 1) for column in (0, 1))
