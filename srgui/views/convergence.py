"""The live plots: shifts, rotations, PSF width and log evidence."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from html import escape
from itertools import zip_longest

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt, Signal

from srcore.estimates import Registration
from srcore.geometry import Array
from srcore.trace import Snapshot, Trace, frame_colour
from srgui.views.plots import GREY, Plot, plot_in

_FAINT = (*GREY, 90)
_TRUTH = pg.mkPen(GREY, width=1.5, style=Qt.PenStyle.DotLine)
_COLOURS = 8
_MOST_TRAILS = 24  # with more frames only the selected one has a trail, and rotations are plotted by frame
_NARROWEST_RANGE = 0.05  # of γ and of the rotations, so that no axis shows rounding errors
_MOST_TICKS = 4
_NUMBER_ROOM = 16  # pixels that a stage's number needs


def _separated(lines: Array) -> Array:
    """(lines, points, 2) as one path with a gap after each line, as x and y."""
    return np.concatenate([lines, np.full((len(lines), 1, 2), np.nan)], 1).reshape(-1, 2).T


def _curve(plot: Plot, pen: object) -> pg.PlotCurveItem:
    plot.addItem(curve := pg.PlotCurveItem(pen=pen, connect="finite"))
    return curve


def _scatter(plot: Plot, **style: object) -> pg.ScatterPlotItem:
    plot.addItem(dots := pg.ScatterPlotItem(pen=None, **style))
    return dots


def _draw(curve: pg.PlotCurveItem, x: Array, y: Array) -> None:
    known = np.isfinite(y).any()
    curve.setData(x if known else [], y if known else [], connect="finite")


class Convergence(pg.GraphicsLayoutWidget):
    """Plots of motion, blur and evidence, iteration by iteration. Stages are numbered above, and named beside."""

    frame_clicked = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Convergence plots")
        self.ci.setContentsMargins(2, 2, 4, 0)
        self.shifts = plot_in(self, "y (px)", "shift x (input px)")
        self.shifts.setAspectLocked(True)
        self.shifts.invertY(True)
        self.rotations = plot_in(self, "rotation (°)", "iteration")
        self.width_plot = plot_in(self, "γ (px)", "iteration")
        self.evidence_plot = plot_in(self, "evidence", "iteration")
        self.evidence_plot.setToolTip("The log evidence below its best, in nats, always on the same samples")
        self._key = self.addLabel("", justify="left", size="8pt")
        self._key.setSizePolicy(self._key.sizePolicy().Policy.Fixed, self._key.sizePolicy().Policy.Ignored)
        for plot in (self.rotations, self.width_plot):
            plot.setLimits(minYRange=_NARROWEST_RANGE)
        self._trails = [_curve(self.shifts, frame_colour(n)) for n in range(_COLOURS)]
        self._turns = [_curve(self.rotations, frame_colour(n)) for n in range(_COLOURS)]
        self._ellipses = _curve(self.shifts, GREY)
        self._selected_turn = _curve(self.rotations, None)
        histories = (self.width_plot, self.evidence_plot)
        self._earlier = [_curve(plot, _FAINT) for plot in histories]
        self.width_curve, self.evidence_curve = (_curve(plot, pg.mkPen(frame_colour(0), width=2)) for plot in histories)
        self._true_width = _curve(self.width_plot, _TRUTH)
        motions = (self.shifts, self.rotations)
        self._true_shifts, self._true_turns = (_scatter(plot, symbol="x", size=9, brush=GREY) for plot in motions)
        self.dots, self.turn_dots = (_scatter(plot) for plot in motions)
        self._brushes = [pg.mkBrush(frame_colour(n)) for n in range(_COLOURS)]
        self._boundaries: dict[Plot, list[pg.InfiniteLine]] = defaultdict(list)
        self.stage_names: list[str] = []
        for plot in histories:
            plot.showAxis("top")
            plot.getAxis("top").setTicks([[]])
        for dots in (self.dots, self.turn_dots):
            dots.sigClicked.connect(lambda _, points, *__: self.frame_clicked.emit(points[0].data()))

    def begin(self, earlier: Trace) -> None:
        """A new run. The one before stays as a faint trace."""
        for curve, values in zip(self._earlier, _histories(earlier), strict=True):
            _draw(curve, np.arange(len(earlier)), values)
        for plot in self._plots:
            plot.enableAutoRange()

    @property
    def _plots(self) -> tuple[Plot, ...]:
        return self.shifts, self.rotations, self.width_plot, self.evidence_plot

    def drawing(self, trace: Trace, now: Registration | None, selected: int, truth: Snapshot | None) -> Iterator[None]:
        """Each step updates one plot. Painting all four at once would stall the window."""
        trace = Trace(trace)
        steps = np.arange(len(trace))
        frames = np.array(trace[-1].frames if trace else [], int)
        truth = truth if trace else None
        widths, shortfalls = _histories(trace)
        self._name_stages(trace)
        _draw(self.width_curve, steps, widths)
        _draw(self._true_width, np.array([0, len(steps)]), np.full(2, truth.psf_width if truth else np.nan))
        self._show_stages(self.width_plot, trace.stages)
        yield
        _draw(self.evidence_curve, steps, shortfalls)
        self.evidence_plot.getAxis("left").setTicks([_shortfall_ticks(shortfalls)])
        self._show_stages(self.evidence_plot, trace.stages)
        yield
        self._show_rotations(trace, frames, selected, truth)
        yield
        shifts = np.array([shot.shifts for shot in trace]).reshape(len(steps), len(frames), 2).swapaxes(0, 1)
        has_trail = (frames == selected) | (len(frames) <= _MOST_TRAILS)
        for n in range(_COLOURS):
            _draw(self._trails[n], *_separated(shifts[has_trail & (frames % _COLOURS == n)]))
        latest = shifts[:, -1] if len(steps) else np.empty((0, 2))
        shown = np.isfinite(latest).all(1)
        self._show_dots(self.dots, frames[shown], latest[shown], selected)
        self._true_shifts.setData(*(truth.shifts if truth else np.empty((0, 2))).T)
        self._show_ellipses(now, frames[shown & has_trail], latest[shown & has_trail])
        for plot in () if trace else self._plots:
            plot.setRange(xRange=(0, 1), yRange=(0, 1))  # An empty plot would keep the last run's.
            plot.enableAutoRange()

    def _show_dots(self, dots: pg.ScatterPlotItem, frames: Array, places: Array, selected: int) -> None:
        sizes = np.where(frames == selected, 12, 7 if len(frames) <= _MOST_TRAILS else 4)
        dots.setData(*places.T, brush=[self._brushes[k % _COLOURS] for k in frames], size=sizes, data=frames.tolist())

    def _show_rotations(self, trace: Trace, frames: Array, selected: int, truth: Snapshot | None) -> None:
        by_frame = len(frames) > _MOST_TRAILS
        rotations = np.array([shot.rotations for shot in trace]).reshape(len(trace), len(frames)).T
        turns = np.stack(np.broadcast_arrays(np.arange(len(trace)), rotations), -1)
        for n in range(_COLOURS):
            _draw(self._turns[n], *_separated(turns[(frames % _COLOURS == n) & (not by_frame)]))
        self._selected_turn.setPen(pg.mkPen(frame_colour(selected), width=3))
        _draw(self._selected_turn, *_separated(turns[(frames == selected) & (not by_frame)]))
        latest = rotations[:, -1] if trace else np.empty(0)
        shown = np.isfinite(latest) & by_frame
        self._show_dots(self.turn_dots, frames[shown], np.column_stack([frames, latest])[shown], selected)
        true_turns = truth.rotations if truth else np.empty(0)
        self._true_turns.setData(truth.frames if truth and by_frame else [len(trace)] * len(true_turns), true_turns)
        self.rotations.name_axis("bottom", "frame" if by_frame else "iteration")
        self._show_stages(self.rotations, [] if by_frame else trace.stages)

    def _show_ellipses(self, now: Registration | None, frames: Array, centres: Array) -> None:
        """Those that hold the true shift 95% of the time."""
        covariances = np.array([now.frames[k].shift_covariance for k in frames] if now else []).reshape(-1, 3)
        variances, axes = np.linalg.eigh(covariances[:, [[0, 1], [1, 2]]])
        angles = np.linspace(0, 2 * np.pi, 17)
        circle = 2.45 * np.stack([np.cos(angles), np.sin(angles)], 1)
        outlines = circle * np.sqrt(variances.clip(0))[:, None] @ axes.swapaxes(1, 2)
        _draw(self._ellipses, *_separated(outlines + centres[: len(outlines), None]))

    def _name_stages(self, trace: Trace) -> None:
        names = list(dict.fromkeys(name for _, name in trace.stages))
        if names != self.stage_names:
            self.stage_names = names
            self._key.setText("<br>".join(f"{n} {escape(name)}" for n, name in enumerate(names, 1)))

    def _show_stages(self, plot: Plot, stages: Sequence[tuple[int, str]]) -> None:
        """A line where each stage begins, with its number above the plot."""
        lines = self._boundaries[plot]
        while len(lines) < len(stages):
            lines.append(pg.InfiniteLine(pen=_FAINT))
            plot.addItem(lines[-1], ignoreBounds=True)
        for line, stage in zip_longest(lines, stages):
            line.setVisible(stage is not None)
            if stage:
                line.setValue(stage[0])
        numbered = [(start, self.stage_names.index(name) + 1) for start, name in stages]
        room = _NUMBER_ROOM * max((start for start, _ in stages), default=0) / max(plot.vb.width(), 1)
        plot.getAxis("top").setTicks([_stage_ticks(numbered, room)])


def _stage_ticks(stages: Sequence[tuple[int, int]], room: float) -> list[tuple[float, str]]:
    """From each stage's start and number. Those that begin within `room` of the one before share a label."""
    groups: list[list[tuple[int, int]]] = []
    for stage in stages:
        if groups and stage[0] - groups[-1][-1][0] < room:
            groups[-1].append(stage)
        else:
            groups.append([stage])
    ends = ((group[0], group[-1]) for group in groups)
    return [((a + b) / 2, str(first) if a == b else f"{first}–{last}") for (a, first), (b, last) in ends]


def _histories(trace: Trace) -> tuple[Array, Array]:
    return np.array([shot.psf_width for shot in trace], float), trace.shortfalls


def _shortfall_ticks(shortfalls: Array) -> list[tuple[float, str]]:
    decades = math.floor(-np.fmin.reduce(shortfalls, initial=0))
    powers = range(decades, 0, -max(math.ceil(decades / (_MOST_TICKS - 1)), 1))
    return [(0, "best"), *((-math.log10(1 + 10**n), f"−{10**n}" if n < 4 else f"−1e{n}") for n in powers)]
