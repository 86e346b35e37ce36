"""MATLAB files. The largest numeric variable is the stack, with its frames on the last axis."""

import math
from pathlib import Path

import numpy as np
import scipy.io

from srcore.errors import InputError
from srcore.io.pages import Page
from srcore.io.readers.npy import stack_pages

_NUMERIC = ("double", "single", "int", "uint")


def read(path: Path) -> list[Page]:
    with path.open("rb") as file:
        if scipy.io.matlab.matfile_version(file)[0] == 2:
            raise InputError(f"{path.name}: version 7.3 MAT files are not read; save it with -v7")
        sizes = {
            name: (len(shape) > 2, math.prod(shape))
            for name, shape, kind in scipy.io.whosmat(file)
            if kind.startswith(_NUMERIC) and min(shape[:2]) > 1
        }
        if not sizes:
            raise InputError(f"{path.name}: none of its variables is a numeric array of pictures")
        name = max(sizes, key=sizes.__getitem__)
        array = scipy.io.loadmat(file, variable_names=[name], mat_dtype=True)[name]
    is_one_picture = array.ndim == 2 or array.shape[2:] == (3,)
    stack = array[None] if is_one_picture else np.moveaxis(array, -1, 0)
    return stack_pages(path, lambda: stack)
