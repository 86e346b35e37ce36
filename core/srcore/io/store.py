"""Decoded frames, kept so that each is decoded once however often the engine reads it."""

import shutil
import tempfile
import threading
import weakref
from collections.abc import Callable
from typing import IO

import numpy as np

from srcore.burst import Frame
from srcore.errors import InputError
from srcore.geometry import Array

MEMORY_BUDGET = 600 * 2**20


class FrameStore:
    """Keeps arrays in memory up to MEMORY_BUDGET bytes, and the rest in a nameless temporary file."""

    def __init__(self) -> None:
        self._room = MEMORY_BUDGET
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()

    def check_room(self, name: str, size: int) -> None:
        """Refuse `size` bytes of frames that would fill the disk."""
        if size > self._room and size - self._room > (free := shutil.disk_usage(tempfile.gettempdir()).free):
            raise InputError(
                f"{name}: these frames need {size / 1e9:.1f} GB of temporary space, and {free / 1e9:.1f} GB "
                "is free: choose fewer frames or crop them"
            )

    def keep(self, frame: Frame) -> Callable[[], Frame]:
        """Returns the function that gives the frame back."""
        pixels = self._keep_array(frame.pixels)
        valid = None if frame.valid is None else self._keep_array(frame.valid)
        return lambda: Frame(pixels(), valid() if valid else None)

    def _keep_array(self, array: Array) -> Callable[[], Array]:
        with self._lock:
            if array.nbytes <= self._room:
                self._room -= array.nbytes
                return lambda: array
            try:
                if self._file is None:
                    self._file = tempfile.TemporaryFile()  # noqa: SIM115
                    weakref.finalize(self, self._file.close)
                file = self._file
                offset = self._file.seek(0, 2)
                file.write(np.ascontiguousarray(array).data)
                file.flush()
            except OSError as error:
                raise InputError(f"{tempfile.gettempdir()}: cannot keep frames there: {error.strerror}") from error
        dtype = array.dtype
        shape = array.shape

        def mapped() -> Array:
            # Mapped anew for each use, so that neither pages nor file descriptors pile up.
            with self._lock:
                return np.asarray(np.memmap(file, dtype, "c", offset, shape))

        return mapped


def failing(error: InputError) -> Callable[[], Frame]:
    """Stands in for a frame that cannot be read."""
    message = str(error)

    def read() -> Frame:
        raise InputError(message)

    return read


def once(decode: Callable[[], Frame], store: FrameStore) -> Callable[[], Frame]:
    """`decode`, run at most once whether it succeeds or not. Other frames decode meanwhile."""
    lock = threading.Lock()
    kept: Callable[[], Frame] | None = None

    def read() -> Frame:
        nonlocal kept
        with lock:
            if kept is None:
                try:
                    kept = store.keep(decode())
                except InputError as error:
                    kept = failing(error)
        return kept()

    return read
