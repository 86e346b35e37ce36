"""Arrays as a project file holds them."""

import base64
from typing import Literal

import msgspec
import numpy as np

from srcore.geometry import Array


class StoredArray(msgspec.Struct):
    """Little-endian float32 or int64 values, row by row."""

    type: Literal["<f4", "<i8"]
    shape: tuple[int, ...]
    base64: str


def store_array(array: Array | None) -> StoredArray | None:
    """Floats are rounded to 32 bits."""
    if array is None:
        return None
    kind: Literal["<f4", "<i8"] = "<f4" if array.dtype.kind == "f" else "<i8"
    return StoredArray(kind, array.shape, base64.b64encode(array.astype(kind).tobytes()).decode())


def restore_array(stored: StoredArray | None) -> Array | None:
    """A writable array in this machine's byte order."""
    if stored is None:
        return None
    values = np.frombuffer(base64.b64decode(stored.base64), stored.type)
    return values.astype(values.dtype.newbyteorder("=")).reshape(stored.shape)
