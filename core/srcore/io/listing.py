"""Which files a user means by a list of files and folders."""

import glob
import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from srcore.errors import InputError
from srcore.io.corrections import is_near_in_size
from srcore.io.formats import FORMATS, format_of, read_headers
from srcore.io.pages import Clip, Page, reading

_COMPARED_FILES = 8  # whose size an existing output is compared with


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
            or bool(entry and entry.reader in ("video", "ser", "tiff", "fits", "npy", "mat"))
            or path.suffix == ".gif"
        )

    with reading(str(folder)):
        return sorted(
            (path for path in folder.iterdir() if not path.name.startswith(".") and is_burst(path)), key=natural_order
        )


def expanded(paths: Iterable[Path]) -> list[Path]:
    """With wildcards replaced by their matches in natural order, since Windows' shells leave that to programs."""
    found: list[Path] = []
    for path in paths:
        # Brackets are common in names, and no wildcard on Windows.
        matches = [] if os.path.lexists(path) else glob.glob(str(path).replace("[", "[[]"))  # noqa: PTH207
        found += sorted(map(Path, matches), key=lambda match: (match.parent, natural_order(match))) or [path]
    return found


def burst_name(path: Path) -> str:
    """A file's name without its suffix, or a folder's whole name."""
    path = Path(os.path.abspath(path))  # noqa: PTH100 (a link keeps its own name)
    return path.name if path.is_dir() else path.stem


def is_sibling_frame(path: Path, inputs: Sequence[Path]) -> bool:
    """Whether an existing file looks like one more of the frames beside it, as the first of `-o *.png` does."""
    if not (own := format_of(path)) or not path.is_file() or not path.stat().st_size:
        return False
    alike = [other for other in inputs if (entry := format_of(other)) and entry.family == own.family]
    folders = {
        folder for folder in {other.parent for other in alike} if folder.is_dir() and folder.samefile(path.parent)
    }
    if not (beside := [other for other in alike if other.parent in folders]):
        return False
    head = _head(path)
    if head and head.is_result:
        return False
    if _series(path) in map(_series, beside):
        return True
    heads = map(_head, beside[:_COMPARED_FILES])
    return head is not None and any(other and is_near_in_size(head.shape, other.shape) for other in heads)


def _series(path: Path) -> str:
    return re.sub("[0-9]+", "#", path.name.casefold())


def _head(path: Path) -> Page | Clip | None:
    try:
        content = read_headers(path)
    except InputError:
        return None
    return content if isinstance(content, Clip) else content[0]
