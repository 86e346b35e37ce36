"""One grid of numbers per file, as thermal cameras export them."""

import csv
import re
from collections import Counter
from functools import cached_property
from pathlib import Path

import msgspec
import numpy as np

from srcore.burst import Metadata
from srcore.errors import InputError
from srcore.geometry import Array
from srcore.io import limits
from srcore.io.pages import Page, as_frame

_CHUNK_BYTES = 2**22
_PROBED_CELLS = 64  # of each line, to tell the grid from its titles
_MISSING = {"", "nan", "na", "n/a", "null", "none", "-", "#n/a"}
_NUMBERS = msgspec.json.Decoder(list[float])
_UNIT = re.compile(r"(?:°|\ufffd|deg\.? ?)([CF])\b|\b(Celsius|Fahrenheit|Kelvin)\b", re.IGNORECASE)


def read(path: Path) -> list[Page]:
    """Titles, labels and the numbers of rows and columns are left out. Any other text is an error."""
    _check_size(path)
    text = path.read_text("utf-8-sig", errors="replace")
    unit = ""
    if found := _UNIT.search(text[:2000]):
        letter = (found[1] or found[2])[0].upper()
        unit = letter if letter == "K" else f"°{letter}"
    grid = _grid(path.name, text.splitlines())
    return [Page((grid.shape[0], grid.shape[1]), lambda: as_frame(grid), Metadata(unit=unit))]


def _check_size(path: Path) -> None:
    """Count the lines and their cells as the file streams by, since a grid has no header to ask."""
    if path.stat().st_size <= limits.MOST_FRAME_PIXELS:  # Every cell takes a byte at least.
        return
    rows = cells = 0
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            ends = max(chunk.count(b"\n"), chunk.count(b"\r"))
            marks = next((count for mark in (b";", b"\t", b"|", b",") if (count := chunk.count(mark))), 0)
            rows += ends
            cells += ends + marks if marks else len(chunk.split())
    limits.check_frame_size(path.name, (rows or 1, -(-cells // (rows or 1))))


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
        return list(map(float, cells))  # Much faster, where it can be done.
    except ValueError:
        return [_number(cell) for cell in cells]


class _Line:
    """`values` has what `_number` makes of each cell. Those between the ends are all numbers if it `is_plain`."""

    def __init__(self, text: str, delimiter: str) -> None:
        self._text = text.strip() if delimiter == " " else text
        self._delimiter = delimiter
        plain = self._plain_values()
        self.is_plain = plain is not None
        self.values = plain or _numbers(self.cells)

    @cached_property
    def cells(self) -> list[str]:
        return next(csv.reader([self._text], delimiter=self._delimiter, skipinitialspace=True), [])

    def _plain_values(self) -> list[float | None] | None:
        """A JSON parser is the fastest at hand. The ends are kept from it, since they may be a label or empty."""
        text, delimiter = (
            (";".join(self._text.split()), ";") if self._delimiter == " " else (self._text, self._delimiter)
        )
        first, _, rest = text.partition(delimiter)
        middle, _, last = rest.rpartition(delimiter)
        if '"' in text or not middle.strip() or (self._delimiter == " " and ";" in self._text):
            return None
        if delimiter != ",":
            middle = middle.replace(",", ".").replace(delimiter, ",")
        try:
            return [_number(first), *_NUMBERS.decode(f"[{middle}]"), _number(last)]
        except msgspec.DecodeError:
            return None

    def is_filled(self, k: int) -> bool:
        """Whether that cell holds a number, or says that one is missing."""
        value = self.values[k]
        return value is not None and (value == value or bool(self._cell(k).strip()))

    def _cell(self, k: int) -> str:
        if not self.is_plain or self._delimiter == " ":
            return self.cells[k]
        return self._text.rpartition(self._delimiter)[2] if k else self._text.partition(self._delimiter)[0]


def _grid(name: str, lines: list[str]) -> Array:
    # Title rows are short and few, so the delimiter is the one that the long lines share.
    body = sorted(lines, key=len)[len(lines) * 2 // 3]
    delimiter = next((mark for mark in (";", "\t", "|", ", ") if mark in body), "," if "," in body else " ")
    if delimiter == ", ":
        delimiter = ","
    parsed = {n: _Line(text, delimiter) for n, text in enumerate(lines, 1)}
    rows = {n: line.values for n, line in parsed.items() if line.is_plain or any(map(str.strip, line.cells))}
    numeric = [n for n, row in rows.items() if _measured(row[:_PROBED_CELLS]) > max(len(row[:_PROBED_CELLS]) // 2, 2)]
    if len(numeric) < 2:
        raise InputError(f"{name}: it holds no grid of numbers; save it as UTF-8 text with one row of pixels per line")
    width = Counter(len(rows[n]) for n in numeric).most_common(1)[0][0]
    first = numeric[0]
    last = numeric[-1]
    while first - 1 in rows and _is_spoilt_row(parsed[first - 1], width):
        first -= 1
    while last + 1 in rows and _is_spoilt_row(parsed[last + 1], width):
        last += 1
    inside = [n for n in rows if first <= n <= last]
    if _counts_up(np.array(rows[first], float)) and not _counts_up(np.array(rows[inside[1]], float)):
        inside = inside[1:]
    has_labels = not _measured([rows[n][0] for n in inside])
    for n in inside:
        if len(rows[n]) != width:
            raise InputError(f"{name}: line {n} has {len(rows[n])} values, but the others have {width}")
        if None in ([rows[n][0], rows[n][-1]] if parsed[n].is_plain else rows[n])[has_labels:]:
            column = rows[n].index(None, has_labels)
            raise InputError(f"{name}: line {n}, column {column + 1} is not a number: {parsed[n].cells[column][:20]!r}")
    # Leave out row labels, trailing delimiters, and the numbers of the rows.
    filled = [k for k in range(width) if any(parsed[n].is_filled(k) for n in inside)]
    grid = np.array([rows[n][filled[0] : filled[-1] + 1] for n in inside], float)
    grid = grid[:, 1:] if _counts_up(grid[:, 0]) and not _counts_up(grid[:, 1]) else grid
    if (np.abs(grid) > np.finfo(np.float32).max).any():
        row = int(np.nanargmax(np.abs(grid))) // grid.shape[1]
        raise InputError(f"{name}: line {inside[row]} has a value that is infinite or too large")
    return grid.astype(np.float32)


def _measured(values: list[float | None]) -> int:
    return sum(value is not None and value == value for value in values)


def _is_spoilt_row(line: _Line, width: int) -> bool:
    """Whether a line next to the grid is a row of it with few numbers, and so neither a title nor column names."""
    filled = [cell for cell in line.cells if cell.strip()]
    if len(line.cells) != width or len(filled) <= max(width // 2, 2):
        return False
    return bool(_measured(line.values)) or len(set(filled)) == 1


def _counts_up(values: Array) -> bool:
    known = values[~np.isnan(values)]
    return len(known) > 2 and known[0] in (0, 1) and bool(np.all(np.diff(known) == 1))
