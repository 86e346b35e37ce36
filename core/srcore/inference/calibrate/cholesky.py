"""Inverting a covariance by LAPACK, through ctypes: scipy's own wrappers hold the GIL and would freeze the window."""

import ctypes

import cv2
import numpy as np
from numba.extending import get_cython_function_address

from srcore.geometry import Array

_INTEGER = ctypes.POINTER(ctypes.c_int)
_ROUTINE = ctypes.CFUNCTYPE(None, ctypes.c_char_p, _INTEGER, ctypes.c_void_p, _INTEGER, _INTEGER)
_FACTOR, _INVERT = (
    _ROUTINE(get_cython_function_address("scipy.linalg.cython_lapack", name)) for name in ("dpotrf", "dpotri")
)


def inverse_and_log_determinant(covariance: Array) -> tuple[Array, float]:
    """Takes over the matrix. Raises LinAlgError unless it is positive definite."""
    matrix = np.ascontiguousarray(covariance, float)
    size, status = ctypes.c_int(len(matrix)), ctypes.c_int()
    _FACTOR(b"L", size, matrix.ctypes.data, size, status)
    if status.value:
        raise np.linalg.LinAlgError("the covariance is not positive definite")
    log_determinant = 2 * float(np.log(matrix.diagonal()).sum())
    _INVERT(b"L", size, matrix.ctypes.data, size, status)
    return cv2.completeSymm(matrix), log_determinant
