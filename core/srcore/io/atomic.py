"""Writing a file so that it is either whole or as it was."""

import os
import secrets
import shutil
import signal
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from srcore.errors import InputError, SettingsError
from srcore.io.listing import is_sibling_frame

_unfinished: set[Path] = set()


def clean_up_when_terminated() -> None:
    """Make the signals that end a program remove its unfinished files first. For a program's main thread."""

    def end(number: int, _: object) -> None:
        for scratch in list(_unfinished):
            with suppress(OSError):
                scratch.unlink()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    for name in ("SIGTERM", "SIGHUP", "SIGBREAK"):
        if (number := getattr(signal, name, None)) and signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, end)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a failure of the file system into one line that names the file."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror or error}") from error


def _scratch_beside(path: Path) -> Path:
    # Hidden, so that one left by a killed process is never taken for a frame.
    return path.with_name(f".srgui-{secrets.token_hex(6)}.part")


def _target(path: Path) -> Path:
    """The file to replace: a link's target, not the link."""
    target = Path(os.path.realpath(path))
    if not target.parent.is_dir():
        raise InputError(f"{path}: the folder {path.parent} does not exist")
    if target.exists():
        if not target.is_file():
            raise InputError(f"{path}: it is a folder or a device, not a file")
        if not target.stat().st_mode & 0o222 or not os.access(target, os.W_OK):
            raise InputError(f"{path}: the file is read-only")
    return target


def check_suffix(path: Path, allowed: tuple[str, ...]) -> str:
    """The suffix in lower case, which must be one of those allowed."""
    if (suffix := path.suffix.lower()) not in allowed:
        raise SettingsError(f"{path}: this name must end in {' or '.join(allowed)}")
    return suffix


def check_not_among(path: Path, inputs: Iterable[Path]) -> None:
    """Refuse to replace a file that was read."""
    with writing(path):
        if path.exists() and any(other.exists() and path.samefile(other) for other in inputs):
            raise InputError(f"{path}: this is one of the inputs, which are never overwritten")


def check_not_input(path: Path, inputs: Iterable[Path]) -> None:
    """Refuse to replace a file that was read, or one that belongs with them."""
    inputs = list(inputs)
    check_not_among(path, inputs)
    with writing(path):
        if is_sibling_frame(path, inputs):
            raise InputError(f"{path}: this looks like one of the burst's frames, which are never overwritten")


def check_destination(path: Path, inputs: Iterable[Path], size: int = 0) -> None:
    """Raise now whatever would stop `size` bytes from being written there later."""
    check_not_input(path, inputs)
    with writing(path):
        scratch = _scratch_beside(_target(path))
        scratch.touch(exist_ok=False)
        scratch.unlink()
        if size > (free := shutil.disk_usage(scratch.parent).free):
            raise InputError(f"{path}: it needs {size / 1e6:.0f} MB, and only {free / 1e6:.0f} MB is free")


@contextmanager
def atomic_write(path: Path, inputs: Iterable[Path] = ()) -> Iterator[BinaryIO]:
    """An open file that takes the place of `path` once the block ends well. Refuses any of `inputs`."""
    check_not_input(path, inputs)
    with writing(path):
        target = _target(path)
        scratch = _scratch_beside(target)
        _unfinished.add(scratch)
        try:
            scratch.touch(exist_ok=False)
            with scratch.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            with suppress(OSError):  # There is no earlier file, or its file system has no permissions.
                shutil.copymode(target, scratch)
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
            _unfinished.discard(scratch)
