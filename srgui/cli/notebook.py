"""The look, the measurements, their units and the notes as options."""

from __future__ import annotations

from argparse import SUPPRESS, ArgumentParser, BooleanOptionalAction, Namespace
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from srcore.errors import printable
from srcore.geometry import Grid, Point
from srcore.look import COLOUR_MAPS
from srcore.notebook import Mark, MarkKind, Notebook
from srcore.results import Result
from srgui.cli.options import Option, point, points_of


def levels(text: str) -> tuple[float, float]:
    """From BLACK,WHITE, in the input's units."""
    black, white = map(float, text.split(","))
    return black, white


LOOK = {
    "levels": Option("--view-levels", "the values that become black and white", levels, "BLACK,WHITE"),
    "gamma": Option("--view-gamma", "above 1 brightens the middle tones", float, "G"),
    "red": Option("--view-red", "white balance: red's gain", float, "GAIN"),
    "blue": Option("--view-blue", "white balance: blue's gain", float, "GAIN"),
    "saturation": Option("--view-saturation", "0 is grey, and 1 leaves the colours alone", float, "S"),
    "sharpen": Option("--view-sharpen", "the amount of an unsharp mask", float, "A"),
    "radius": Option("--view-radius", "that mask's sigma, in input pixels", float, "R"),
    "colour_map": Option("--view-colours", f"for grey pictures: {', '.join(COLOUR_MAPS)}", str, "MAP"),
    "rotation": Option("--view-rotation", "clockwise", float, "DEGREES"),
    "flip": Option("--view-flip", "swap left and right, before the rotation", bool),
    "labels": Option("--labels", "draw the measurements", bool),
    "colour_bar": Option("--colour-bar", "add a colour bar", bool),
    "scale_bar": Option("--scale-bar", "add a scale bar", bool),
}
UNITS = {
    "unit": Option("--unit", "the label of the values, if the files give none", printable, "TEXT"),
    "pixel_size": Option("--pixel-size", "the width of an input pixel", float, "SIZE"),
    "pixel_unit": Option("--pixel-unit", "the unit of that width", printable, "TEXT"),
}
_MARKS: dict[MarkKind, str] = {"box": "NAME,X,Y,W,H", "spot": "NAME,X,Y", "line": "NAME,X,Y,X,Y"}


def _mark(kind: MarkKind, text: str) -> tuple[str, MarkKind, Point, Point]:
    name, numbers = text.split(",", 1)
    if kind == "spot":
        return printable(name), kind, point(numbers), point(numbers)
    (x, y), end = points_of(numbers.split(","))
    if kind == "line":
        return printable(name), kind, (x, y), end
    if min(end) <= 0:
        raise ValueError(text)
    return printable(name), kind, (x - 0.5, y - 0.5), (x + end[0] - 0.5, y + end[1] - 0.5)


def declare_notebook(parser: ArgumentParser) -> None:
    """Add an option for each field of Look and Units, for each kind of mark, and for the notes."""
    looking = parser.add_argument_group("look", "for --as-seen and the report; it changes no measured value")
    measuring = parser.add_argument_group("measuring", "in the reference's pixels; differences are from the first")
    for group, prefix, table in ((looking, "look", LOOK), (measuring, "units", UNITS)):
        for name, option in table.items():
            more: dict[str, Any] = {"type": option.parse, "metavar": option.metavar}
            more = {"action": BooleanOptionalAction} if option.parse is bool else more
            group.add_argument(option.flag, dest=f"{prefix}.{name}", default=SUPPRESS, help=option.help, **more)
    for kind, form in _MARKS.items():
        parse = partial(_mark, kind)
        parse.__name__ = kind  # type: ignore[attr-defined]
        measuring.add_argument(
            f"--{kind}", dest="marks", action="append", type=parse, metavar=form, help=f"measure a {kind}"
        )
    parser.add_argument("--notes", type=printable, metavar="TEXT", help="your own words, for the report")


def notebook_from(options: Namespace, base: Notebook) -> Notebook:
    """`base` under the options that were given, but for the marks."""

    def given(prefix: str) -> dict[str, Any]:
        return {name.removeprefix(prefix): value for name, value in vars(options).items() if name.startswith(prefix)}

    return replace(
        base,
        look=replace(base.look, **given("look.")),
        units=replace(base.units, **given("units.")),
        notes=base.notes if options.notes is None else options.notes,
    )


def with_marks(options: Namespace, base: Notebook, result: Result) -> Notebook:
    """With the marks that were given, which lie on the result's reference."""
    frame = Grid(np.eye(3), (1, 1))
    given = (
        Mark.drawn(name, kind, start, end, frame, result.registration.reference)
        for name, kind, start, end in options.marks or ()
    )
    return replace(base, marks=(*base.marks, *given))
