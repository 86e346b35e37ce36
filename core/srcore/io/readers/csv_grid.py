"""One grid of numbers per file, as thermal cameras export them."""

import csv
import re
from collections import Counter
from pathlib import Path

import numpy as np

from srcore.burst import Metadata
from srcore.errors import InputError
from srcore.geometry import Array
from srcore.io.pages import Page, as_frame

_MISSING = {"", "nan", "na", "n/a", "null", "none", "-", "#n/a"}
_UNIT = re.compile(r"(?:°|\ufffd|deg\.? ?)([CF])\b|\b(Celsius|Fahrenheit|Kelvin)\b", re.IGNORECASE)


def read(path: Path) -> list[Page]:
    text = path.read_text("utf-8-sig", errors="replace")
    unit = ""
    if found := _UNIT.search(text[:2000]):
        letter = (found[1] or found[2])[0].upper()
        unit = letter if letter == "K" else f"°{letter}"
    grid = _grid(path.name, text.splitlines())
    return [Page((grid.shape[0], grid.shape[1]), lambda: as_frame(grid), Metadata(unit=unit))]


def _number(cell: str) -> float | None:
    """NaN for an empty cell, None for text."""
    cell = cell.strip().replace("−", "-")
    if cell.lower() in _MISSING:
        return np.nan
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return None


def _numbers(cells: list[str]) -> list[float | None]:
    try:
        return list(map(float, cells))  # Most rows are plain, and this is much faster.
    except ValueError:
        return [_number(cell) for cell in cells]


def _grid(name: str, lines: list[str]) -> Array:
    # Title rows are short and few, so the delimiter is the one that the long lines share.
    body = sorted(lines, key=len)[len(lines) * 2 // 3]
    delimiter = next((mark for mark in (";", "\t", "|", ", ") if mark in body), "," if "," in body else " ")
    if delimiter == ", ":
        delimiter = ","
    cells = csv.reader(
        (line.strip() if delimiter == " " else line for line in lines), delimiter=delimiter, skipinitialspace=True
    )
    rows = {n + 1: _numbers(row) for n, row in enumerate(cells) if any(cell.strip() for cell in row)}
    numeric = {
        n: row
        for n, row in rows.items()
        if sum(v is not None and v == v for v in row[:64]) > max(len(row[:64]) // 2, 2)
    }
    if len(numeric) < 2:
        raise InputError(f"{name}: it holds no grid of numbers; save it as UTF-8 text with one row of pixels per line")
    width = Counter(len(row) for row in numeric.values()).most_common(1)[0][0]
    inside = [n for n in rows if min(numeric) <= n <= max(numeric)]
    for n in inside:
        if len(rows[n]) != width and not (n == inside[0] and _counts_up(np.array(rows[n], float))):
            raise InputError(f"{name}: line {n} has {len(rows[n])} values, but the others have {width}")
        if None in rows[n][1:]:
            raise InputError(f"{name}: line {n}, column {rows[n].index(None, 1) + 1} is not a number")
    grid = np.array([rows[n] for n in inside if len(rows[n]) == width], float)
    # Leave out row labels, trailing delimiters, and the numbers of rows and columns.
    grid = grid[1:] if _counts_up(grid[0]) and not _counts_up(grid[1]) else grid
    filled = np.flatnonzero(~np.isnan(grid).all(0))
    grid = grid[:, filled[0] : filled[-1] + 1]
    grid = grid[:, 1:] if _counts_up(grid[:, 0]) and not _counts_up(grid[:, 1]) else grid
    return grid.astype(np.float32)


def _counts_up(values: Array) -> bool:
    known = values[~np.isnan(values)]
    return len(known) > 2 and known[0] in (0, 1) and bool(np.all(np.diff(known) == 1))
