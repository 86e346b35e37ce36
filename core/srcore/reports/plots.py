"""Plots as SVG, for reports and export. They need no Qt."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

import numpy as np
from numpy.typing import ArrayLike

from srcore.diagnoses import CameraPortrait
from srcore.estimates import Registration
from srcore.geometry import Array
from srcore.trace import Snapshot, Trace, frame_colour

_WIDTH = 380
_HEIGHT = 290
_LEFT = 66
_TOP = 28
_RIGHT = 366
_BOTTOM = 244
_LETTER = 7  # pixels, about, at the font's size
_LINE = 15


@dataclass(frozen=True, eq=False)
class Series:
    """`mark` is "line", "dot", "ring" or "cross". A name puts it in the legend."""

    x: ArrayLike
    y: ArrayLike
    colour: str = frame_colour(0)
    mark: str = "line"
    name: str = ""

    @property
    def points(self) -> Array:
        """(n, 2), without those that are not finite."""
        points = np.column_stack([np.asarray(self.x, float), np.asarray(self.y, float)])
        return points[np.isfinite(points).all(1)]


@dataclass(frozen=True, eq=False)
class Chart:
    """One plot. `boundaries` are the x values at which vertical lines are drawn; `notes` join the legend."""

    title: str
    x_label: str
    y_label: str
    series: Sequence[Series]
    boundaries: Sequence[float] = ()
    notes: Sequence[str] = ()


def _ticks(low: float, high: float) -> Array:
    power = 10 ** np.floor(np.log10((high - low) / 2))
    step = next(factor * power for factor in (0.5, 1, 2, 5) if (high - low) / (factor * power) <= 6)
    return np.arange(np.ceil(low / step), np.floor(high / step) + 1) * step + 0.0


def _text(x: float, y: float, text: str, more: str = 'text-anchor="middle"') -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {more}>{escape(text)}</text>'


def _marks(series: Series, points: Array) -> str:
    if series.mark == "line":
        path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
        return f'<polyline points="{path}" fill="none" stroke="{series.colour}" stroke-width="1.5"/>'
    shape = {
        "dot": '<circle cx="{0:.1f}" cy="{1:.1f}" r="2.5" fill="{2}"/>',
        "ring": '<circle cx="{0:.1f}" cy="{1:.1f}" r="5" fill="none" stroke="{2}"/>',
        "cross": '<path d="M{0:.1f} {1:.1f}m-4 -4l8 8m0 -8l-8 8" stroke="{2}" stroke-width="1.5"/>',
    }[series.mark]
    return "".join(shape.format(x, y, series.colour) for x, y in points)


def _drawn(chart: Chart) -> str:
    points = np.vstack([np.empty((0, 2)), *(series.points for series in chart.series)])
    low, high = (points.min(0), points.max(0)) if len(points) else (np.zeros(2), np.ones(2))
    margin = np.where(high - low > 1e-4 * np.abs(high) + 1e-9, 0.06 * (high - low), 0.5)
    low, high = low - margin, high + margin

    def placed(points: ArrayLike) -> Array:
        return (_LEFT, _BOTTOM) + (np.asarray(points) - low) / (high - low) * (_RIGHT - _LEFT, _TOP - _BOTTOM)

    middle = (_LEFT + _RIGHT) / 2
    parts = [
        f'<path d="M{_LEFT} {_TOP}H{_RIGHT}V{_BOTTOM}H{_LEFT}Z" fill="none" stroke="#999"/>',
        _text(middle, 18, chart.title, 'text-anchor="middle" font-weight="bold"'),
        _text(middle, _BOTTOM + 34, chart.x_label),
        _text(-(_TOP + _BOTTOM) / 2, 14, chart.y_label, 'text-anchor="middle" transform="rotate(-90)"'),
        *(_text(placed((x, 0))[0], _BOTTOM + 16, f"{x:g}") for x in _ticks(low[0], high[0])),
        *(_text(_LEFT - 5, placed((0, y))[1] + 4, f"{y:g}", 'text-anchor="end"') for y in _ticks(low[1], high[1])),
        *(f'<path d="M{placed((x, 0))[0]:.1f} {_TOP}V{_BOTTOM}" stroke="#ccc"/>' for x in chart.boundaries),
        *(_marks(series, placed(series.points)) for series in chart.series),
    ]
    parts += [_text(x, _HEIGHT + _LINE * row, text, f'fill="{colour}"') for x, row, text, colour in _legend(chart)]
    return "".join(parts)


def _legend(chart: Chart) -> list[tuple[float, int, str, str]]:
    """(x, row, text, colour) of each name. It lies under the plot, where it covers nothing."""
    names = [(series.name, series.colour) for series in chart.series if series.name]
    entries = []
    x = _LEFT
    row = 0
    for text, colour in [*names, *((note, "#555") for note in chart.notes)]:
        if x > _LEFT and x + _LETTER * len(text) > _WIDTH:
            x = _LEFT
            row += 1
        entries.append((float(x), row + 1, text, colour))
        x += _LETTER * (len(text) + 2)
    return entries


def svg(charts: Sequence[Chart], columns: int = 2) -> str:
    """One picture that holds the charts in rows."""
    rows = max((row + 1 for chart in charts for _, row, _, _ in _legend(chart)), default=0)
    pitch = _HEIGHT + _LINE * rows
    width = _WIDTH * min(columns, len(charts))
    height = pitch * -(-len(charts) // columns)
    groups = (
        f'<g transform="translate({n % columns * _WIDTH} {n // columns * pitch})">{_drawn(chart)}</g>'
        for n, chart in enumerate(charts)
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" '
        'font-family="sans-serif" font-size="12">'
        f'<path d="M0 0H{width}V{height}H0Z" fill="white"/>{"".join(groups)}</svg>'
    )


def run_charts(registration: Registration, trace: Trace | None) -> list[Chart]:
    """The final motion, and how the blur and the evidence converged if that was recorded."""
    last = Snapshot.of("", registration)
    dots = [Series([x], [y], frame_colour(k), "dot") for k, (x, y) in zip(last.frames, last.shifts, strict=True)]
    turns = [Series([k], [turn], frame_colour(k), "dot") for k, turn in zip(last.frames, last.rotations, strict=True)]
    charts = [Chart("Shifts", "x (input px)", "y (input px)", dots), Chart("Rotation", "frame", "degrees", turns)]
    if trace:
        steps = range(len(trace))
        boundaries = [n - 0.5 for n, _ in trace.stages[1:]]
        widths = [shot.psf_width for shot in trace]
        stages = [f"{n} {name}" for n, (_, name) in enumerate(trace.stages, 1)]
        charts.append(Chart("PSF width", "iteration", "γ (output px)", [Series(steps, widths)], boundaries, stages))
        charts.append(
            Chart(
                "Log evidence",
                "iteration",
                "−log₁₀(1 + nats below the best)",
                [Series(steps, trace.shortfalls)],
                boundaries,
            )
        )
    return charts


def camera_charts(portrait: CameraPortrait, unit: str) -> list[Chart]:
    """The tone curve, and noise against brightness. `unit` is that of the frames' values."""
    recorded = f"recorded value ({unit})"
    zero = Series(portrait.recorded[:1], [0])  # So that the axis starts there.
    return [
        Chart("Tone curve", recorded, "light", [Series(portrait.recorded, portrait.light)]),
        Chart("Noise", recorded, f"σ ({unit})", [Series(portrait.recorded, portrait.noise), zero]),
    ]
