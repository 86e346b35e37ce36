"""The user's measurements as rows of text, and as CSV."""

from __future__ import annotations

import csv
import io
from collections.abc import Sequence

from srcore.diagnoses import Reading
from srcore.errors import printable
from srcore.notebook import Mark, Units
from srcore.reports.markup import as_spreadsheet_text
from srcore.results import Measurement

OFF_THE_RESULT = "not on this result"
_FIGURES = ("mean", "least", "greatest", "difference")
_CHANNELS = {1: ("grey",), 3: ("red", "green", "blue")}


def value_text(found: Measurement | None, unit: str) -> str:
    """With its error, if the method gives one."""
    if not found:
        return ""
    if found.sigma.any():
        return found.describe(unit)
    return f"{', '.join(f'{mean:.5g}' for mean in found.mean)} {unit}".strip()


def measurement_columns(marks: Sequence[Mark]) -> tuple[str, ...]:
    """The headings of `measurement_row`."""
    return ("name", "mean", f"minus {marks[0].name}" if marks else "difference", "least", "greatest", "size")


def measurement_row(mark: Mark, reading: Reading | None, units: Units) -> tuple[str, ...]:
    """For people to read."""
    if not reading:
        return (mark.name, OFF_THE_RESULT, "", "", "", "")
    figures = (reading.mean, reading.difference, reading.least, reading.greatest)
    size = "×".join(f"{side * units.pitch:.4g}" for side in reading.size)
    return (mark.name, *(value_text(found, units.unit) for found in figures), f"{size} {units.length_unit}")


def measurements_csv(marks: Sequence[Mark], readings: Sequence[Reading | None], units: Units) -> bytes:
    """One row for each mark and channel. An error that is not known is left empty."""
    columns = ["name", "kind", "channel", *(name + end for name in _FIGURES for end in ("", "_error")), "minus", "unit"]
    columns += ["width", "height", "length", "length_unit", "frame", "points", "note"]
    text = io.StringIO()
    table = csv.DictWriter(text, columns)
    table.writeheader()
    for mark, reading in zip(marks, readings, strict=True):
        words = {"name": mark.name, "kind": mark.kind, "unit": units.unit, "length_unit": units.length_unit}
        words["points"] = " ".join(f"({x:g} {y:g})" for x, y in mark.points)
        words["minus"] = marks[0].name if reading and reading.difference else ""
        shared = {column: as_spreadsheet_text(cell) for column, cell in words.items()} | {"frame": mark.frame}
        if not reading:
            table.writerow(shared | {"note": OFF_THE_RESULT})
            continue
        sides = ("length",) if mark.kind == "line" else ("width", "height")
        size = {side: value * units.pitch for side, value in zip(sides, reading.size, strict=True)}
        for n, channel in enumerate(_CHANNELS[len(reading.mean.mean)]):
            table.writerow(shared | size | {"channel": channel} | _numbers(reading, n))
    return printable(text.getvalue()).encode("utf-8-sig")


def _numbers(reading: Reading, channel: int) -> dict[str, object]:
    numbers: dict[str, object] = {}
    for name in _FIGURES:
        if found := getattr(reading, name):
            numbers |= {name: float(found.mean[channel]), f"{name}_error": float(found.sigma[channel]) or ""}
    return numbers
