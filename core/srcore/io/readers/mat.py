"""MATLAB files. The largest numeric variable is the stack, with its frames on the last axis."""

import math
import threading
from functools import cache
from pathlib import Path

import numpy as np
import scipy.io

from srcore.errors import InputError
from srcore.geometry import Array
from srcore.io.pages import Clip, Page, white_of
from srcore.io.readers.npy import stack_pages

_NUMERIC = ("double", "single", "int", "uint")


def read(path: Path) -> list[Page] | Clip:
    """From the variables' headers. The stack is loaded when its first frame is read."""
    with path.open("rb") as file:
        if scipy.io.matlab.matfile_version(file)[0] == 2:
            raise InputError(f"{path.name}: version 7.3 MAT files are not read; save it with -v7")
        variables = [
            (name, shape, kind)
            for name, shape, kind in scipy.io.whosmat(file)
            if kind.startswith(_NUMERIC) and min(shape[:2]) > 1
        ]
    if not variables:
        raise InputError(f"{path.name}: none of its variables is a numeric array of pictures")
    name, shape, kind = max(variables, key=lambda variable: (len(variable[1]) > 2, math.prod(variable[1])))
    is_one_picture = len(shape) == 2 or shape[2:] == (3,)
    lock = threading.Lock()

    @cache
    def loaded() -> Array:
        with path.open("rb") as file:
            array = scipy.io.loadmat(file, variable_names=[name], mat_dtype=True)[name]
        return array[None] if is_one_picture else np.moveaxis(array, -1, 0)

    def load() -> Array:
        with lock:
            return loaded()

    return stack_pages(path, (1, *shape) if is_one_picture else (shape[-1], *shape[:-1]), white_of(kind), load)
