"""What a reader returns: pages that can be decoded in any order, or a clip that plays in order."""

from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import DTypeLike

from srcore.burst import Frame, Metadata, frame_of
from srcore.errors import InputError
from srcore.geometry import Array, Shape


@dataclass(frozen=True, eq=False)
class Page:
    """One picture in a file, known from its header. `shape` is upright, as `decode` returns it.

    channel    (index, count) if the file stores several channels as separate pictures
    is_result  srgui made it, so it is not a frame even if it lies among them
    """

    shape: Shape
    decode: Callable[[], Frame]
    metadata: Metadata = field(default_factory=Metadata)
    channel: tuple[int, int] | None = None
    is_result: bool = False


@dataclass(frozen=True, eq=False)
class Clip:
    """Pictures that depend on earlier ones. `count` is the header's claim, or 0 if it makes none.

    `play(first)` yields, for each picture from `first` on, a function that converts it to frames:
    one, or two if it is `interlaced`. The function raises InputError for a damaged picture.
    """

    count: int
    shape: Shape
    play: Callable[[int], Generator[Callable[[], list[Frame]], None, None]]
    metadata: Metadata = field(default_factory=Metadata)
    interlaced: bool = False


RESULT_MARK = "srgui result"


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turn whatever a decoder raises into one line that names the file."""
    try:
        yield
    except InputError:
        raise
    except MemoryError:
        raise InputError(f"{name}: there is not enough memory to read it") from None
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise InputError(f"{name}: {error.strerror}") from error
    except Exception as error:  # Decoders raise all sorts on damaged data.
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
        pixels, alpha = pixels[..., :-1], pixels[..., -1]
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
    return (shape[1], shape[0]) if orientation in (5, 6, 7, 8) else (shape[0], shape[1])


def bayer_at(pattern: str, x: int, y: int) -> str:
    """The 2x2 colours that start at (x, y) of a mosaic that starts with `pattern`."""
    return "".join(pattern[2 * ((y + row) % 2) + (x + column) % 2] for row in (0, 1) for column in (0, 1))
