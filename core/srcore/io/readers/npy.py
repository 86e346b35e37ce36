"""NumPy arrays: one frame, or a stack of them."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from srcore.burst import Metadata
from srcore.errors import InputError
from srcore.geometry import Array
from srcore.io.pages import Page, as_frame, white_of


def read(path: Path) -> list[Page]:
    def load() -> Array:
        stack = np.load(path, mmap_mode="r")
        return stack[None] if stack.ndim == 2 or (stack.ndim == 3 and stack.shape[2] in (1, 3, 4)) else stack

    return stack_pages(path, load)


def stack_pages(path: Path, load: Callable[[], Array]) -> list[Page]:
    """The pages of a (frames, height, width) array, which may have a last axis of colours."""
    stack = load()
    if stack.ndim < 3 or stack.shape[3:] not in ((), (1,), (3,), (4,)) or not stack.size:
        raise InputError(f"{path.name}: an array of shape {stack.shape} is not a stack of pictures")
    metadata = Metadata(white=white_of(stack.dtype))

    def page(k: int) -> Page:
        return Page(stack.shape[1:3], lambda: as_frame(np.array(load()[k])), metadata)

    return [page(k) for k in range(len(stack))]
