"""NumPy arrays: one frame, or a stack of them."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from srcore.burst import Metadata
from srcore.errors import InputError
from srcore.geometry import Array
from srcore.io.pages import Clip, Page, as_frame, stack_of, white_of


def read(path: Path) -> list[Page] | Clip:
    """The file is mapped, so only the frames that are read take memory."""

    def load() -> Array:
        stack = np.load(path, mmap_mode="r")
        return stack[None] if stack.ndim == 2 or (stack.ndim == 3 and stack.shape[2] in (1, 3, 4)) else stack

    stack = load()
    return stack_pages(path, stack.shape, white_of(stack.dtype), load)


def stack_pages(
    path: Path, shape: tuple[int, ...], white: float | None, load: Callable[[], Array]
) -> list[Page] | Clip:
    """The pages of a (frames, height, width) array, which may have a last axis of colours."""
    if len(shape) < 3 or shape[3:] not in ((), (1,), (3,), (4,)) or not all(shape):
        raise InputError(f"{path.name}: an array of shape {shape} is not a stack of pictures")
    metadata = Metadata(white=white)
    return stack_of(shape[0], lambda k: Page((shape[1], shape[2]), lambda: as_frame(np.array(load()[k])), metadata))
