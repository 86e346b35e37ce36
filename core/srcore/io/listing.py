"""Which files a user means by a list of files and folders."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from srcore.errors import InputError
from srcore.io.formats import FORMATS, format_of
from srcore.io.pages import reading


def natural_order(path: Path) -> tuple[list[int | str], str]:
    """A sort key that puts img2 before img10."""
    parts = re.split(r"([0-9]+)", path.stem.casefold())
    return [int(part) if k % 2 else part for k, part in enumerate(parts)], path.name


def list_files(paths: Iterable[Path]) -> list[Path]:
    """Files in the order given, with each folder replaced by its frames."""
    files = []
    for path in paths:
        with reading(str(path)):
            path.stat()
            files += _frames_in(path) if path.is_dir() else [path]
    return files


def _frames_in(folder: Path) -> list[Path]:
    """The files of the commonest family, so that a raw twin, a Live Photo's clip or a log is left out."""
    families = {
        path: entry.family
        for path in folder.iterdir()
        if not path.name.startswith(".") and (entry := format_of(path)) and path.is_file()
    }
    if not families:
        raise InputError(f"{folder}: there are no pictures or clips in this folder")
    counts = Counter(families.values())
    commonest = max((entry.family for entry in FORMATS), key=counts.__getitem__)
    return sorted((path for path in families if families[path] == commonest), key=natural_order)


def list_bursts(folder: Path) -> list[Path]:
    """What in a folder could be a burst by itself: subfolders, clips and stacks."""

    def is_burst(path: Path) -> bool:
        entry = format_of(path)
        return (
            path.is_dir()
            or bool(entry and entry.reader in ("video", "tiff", "fits", "npy", "mat"))
            or path.suffix == ".gif"
        )

    with reading(str(folder)):
        return sorted(
            (path for path in folder.iterdir() if not path.name.startswith(".") and is_burst(path)), key=natural_order
        )
