"""The one way in which hot loops are compiled."""

from typing import Any

from numba import njit

# Serial and without the GIL, so that a thread pool can run them. NaN keeps its meaning.
_OPTIONS: Any = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "reassoc", "arcp", "nsz"}}

kernel = njit(cache=True, **_OPTIONS)
inlined = njit(inline="always", **_OPTIONS)
