"""The one way in which hot loops are compiled."""

from collections.abc import Callable
from typing import Any

from numba import njit

# Serial and without the GIL, so that a thread pool can run them. NaN keeps its meaning.
_OPTIONS: Any = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "reassoc", "arcp", "nsz"}}

inlined = njit(inline="always", **_OPTIONS)


def kernel(function: Callable[..., Any]) -> Any:
    """Compiled on first use, and cached on disk if there is anywhere to write."""
    try:
        return njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # numba found no writable folder.
        return njit(**_OPTIONS)(function)
