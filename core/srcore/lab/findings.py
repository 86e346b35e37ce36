"""What an experiment found, in a form that the window and an HTML page can both show."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from srcore.geometry import Array
from srcore.levels import Levels
from srcore.reports import markup
from srcore.reports.plots import Chart, svg


@dataclass(frozen=True, eq=False)
class Figure:
    """Without `levels`, the picture is stretched from its lowest value to its highest."""

    caption: str
    image: Array
    levels: Levels | None = None

    @property
    def shown_levels(self) -> Levels:
        """The values that become black and white."""
        low, high = self.levels or (float(self.image.min()), float(self.image.max()))
        return low, high if high > low else low + 1


@dataclass(frozen=True, eq=False)
class Findings:
    """A sentence, with any of a table, pictures and plots."""

    summary: str
    columns: Sequence[str] = ()
    rows: Sequence[Sequence[object]] = ()
    figures: Sequence[Figure] = ()
    charts: Sequence[Chart] = ()

    def html(self, title: str) -> bytes:
        """A self-contained page, in UTF-8."""
        figures = (markup.figure(figure.image, figure.shown_levels, figure.caption) for figure in self.figures)
        charts = [svg(self.charts)] if self.charts else []
        return markup.document(
            title, [markup.paragraph(self.summary), markup.table(self.columns, self.rows), *figures, *charts]
        )

    def text(self) -> str:
        """The sentence and the table, for a terminal."""
        cells = [[markup.cell_text(cell) for cell in row] for row in (self.columns, *self.rows)]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        return "\n".join([self.summary, *("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells if row)])


def psnr(image: Array, truth: Array, peak: float, border: int = 0) -> float:
    """In dB, without `border` pixels at each edge. `peak` is in the pictures' units."""
    inner = (slice(border, -border or None),) * 2
    return float(10 * np.log10(peak**2 / np.mean((image[inner].astype(float) - truth[inner]) ** 2)))
