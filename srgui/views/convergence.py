"""The live plots: shifts, rotations, PSF width and log evidence."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import zip_longest

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt, Signal

from srcore.estimates import Registration
from srcore.geometry import Array
from srcore.trace import Snapshot, Trace, frame_colour
from srgui.views.plots import plot_in

_FAINT = (128, 128, 128, 90)
_TRUTH = pg.mkPen((128, 128, 128), width=1.5, style=Qt.PenStyle.DotLine)
_COLOURS = 8


def _separated(lines: Array) -> Array:
    """(lines, points, 2) as one path with a gap after each line, as x and y."""
    return np.concatenate([lines, np.full((len(lines), 1, 2), np.nan)], 1).reshape(-1, 2).T


def _curve(plot: pg.PlotItem, pen: object) -> pg.PlotCurveItem:
    plot.addItem(curve := pg.PlotCurveItem(pen=pen, connect="finite"))
    return curve


def _draw(curve: pg.PlotCurveItem, x: Array, y: Array) -> None:
    known = np.isfinite(y).any()
    curve.setData(x if known else [], y if known else [], connect="finite")


class Convergence(pg.GraphicsLayoutWidget):
    """Plots of motion, blur and evidence, iteration by iteration."""

    frame_clicked = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Convergence plots")
        self.ci.setContentsMargins(2, 8, 8, 2)
        self.shifts = plot_in(self, "shift y (px)", "shift x (input px)")
        self.shifts.setAspectLocked(True)
        self.shifts.invertY(True)
        self.rotations = plot_in(self, "rotation (°)", "iteration")
        self.width_plot = plot_in(self, "PSF width γ (px)", "iteration")
        self.evidence_plot = plot_in(self, "log evidence", "iteration")
        self._trails = [_curve(self.shifts, frame_colour(n)) for n in range(_COLOURS)]
        self._turns = [_curve(self.rotations, frame_colour(n)) for n in range(_COLOURS)]
        self._ellipses = _curve(self.shifts, _FAINT[:3])
        self._selected_turn = _curve(self.rotations, None)
        histories = (self.width_plot, self.evidence_plot)
        self._earlier = [_curve(plot, _FAINT) for plot in histories]
        self.width_curve, self.evidence_curve = (_curve(plot, pg.mkPen(frame_colour(0), width=2)) for plot in histories)
        self._true_width = _curve(self.width_plot, _TRUTH)
        self._true_shifts, self._true_turns = (
            pg.ScatterPlotItem(symbol="x", size=9, pen=None, brush=_FAINT[:3]) for _ in range(2)
        )
        self.dots = pg.ScatterPlotItem(pen=None)
        self.shifts.addItem(self._true_shifts)
        self.shifts.addItem(self.dots)
        self.rotations.addItem(self._true_turns)
        self._brushes = [pg.mkBrush(frame_colour(n)) for n in range(_COLOURS)]
        self._boundaries: dict[pg.PlotItem, list[pg.InfiniteLine]] = defaultdict(list)
        self.dots.sigClicked.connect(lambda _, points, *__: self.frame_clicked.emit(points[0].data()))

    def begin(self, earlier: Trace) -> None:
        """A new run. The one before stays as a faint trace."""
        for curve, values in zip(self._earlier, _histories(earlier), strict=True):
            _draw(curve, np.arange(len(earlier)), values)
        for plot in (self.shifts, self.rotations, self.width_plot, self.evidence_plot):
            plot.enableAutoRange()

    def drawing(self, trace: Trace, now: Registration | None, selected: int, truth: Snapshot | None) -> Iterator[None]:
        """Each step updates one plot. Painting all four at once would stall the window."""
        steps = np.arange(len(trace))
        frames = np.array(trace[-1].frames if trace else [], int)
        widths, heights = _histories(trace)
        stages = trace.stages
        shifts = np.array([shot.shifts for shot in trace]).reshape(len(steps), len(frames), 2).swapaxes(0, 1)
        rotations = np.array([shot.rotations for shot in trace]).reshape(len(steps), len(frames)).T
        _draw(self.width_curve, steps, widths)
        _draw(self._true_width, np.array([0, len(steps)]), np.full(2, truth.psf_width if truth else np.nan))
        self._show_stages(self.width_plot, stages)
        yield
        _draw(self.evidence_curve, steps, heights)
        self._show_stages(self.evidence_plot, stages)
        yield
        turns = np.stack(np.broadcast_arrays(steps, rotations), -1)
        for n in range(_COLOURS):
            _draw(self._turns[n], *_separated(turns[frames % _COLOURS == n]))
        self._selected_turn.setPen(pg.mkPen(frame_colour(selected), width=3))
        _draw(self._selected_turn, *_separated(turns[frames == selected]))
        true_turns = truth.rotations if truth else np.empty(0)
        self._true_turns.setData(np.full(len(true_turns), len(steps)), true_turns)
        self._show_stages(self.rotations, stages)
        yield
        for n in range(_COLOURS):
            _draw(self._trails[n], *_separated(shifts[frames % _COLOURS == n]))
        latest = shifts[:, -1] if len(steps) else np.empty((0, 2))
        shown = np.isfinite(latest).all(1)
        frames = frames[shown]
        latest = latest[shown]
        brushes = [self._brushes[k % _COLOURS] for k in frames]
        self.dots.setData(*latest.T, brush=brushes, size=np.where(frames == selected, 13, 7), data=frames.tolist())
        self._true_shifts.setData(*(truth.shifts if truth else np.empty((0, 2))).T)
        self._show_ellipses(now, frames, latest)

    def _show_ellipses(self, now: Registration | None, frames: Array, centres: Array) -> None:
        """Those that hold the true shift 95% of the time."""
        covariances = np.array([now.frames[k].shift_covariance for k in frames] if now else []).reshape(-1, 3)
        variances, axes = np.linalg.eigh(covariances[:, [[0, 1], [1, 2]]])
        angles = np.linspace(0, 2 * np.pi, 17)
        circle = 2.45 * np.stack([np.cos(angles), np.sin(angles)], 1)
        outlines = circle * np.sqrt(variances.clip(0))[:, None] @ axes.swapaxes(1, 2)
        _draw(self._ellipses, *_separated(outlines + centres[: len(outlines), None]))

    def _show_stages(self, plot: pg.PlotItem, stages: Sequence[tuple[int, str]]) -> None:
        """A line where each stage begins, named in the plot of the PSF width."""
        lines = self._boundaries[plot]
        while len(lines) < len(stages):
            upright = {"rotateAxis": (1, 0), "position": 0.02, "anchors": [(0, 0)] * 2, "color": _FAINT[:3]}
            lines.append(pg.InfiniteLine(pen=_FAINT, label="" if plot is self.width_plot else None, labelOpts=upright))
            plot.addItem(lines[-1], ignoreBounds=True)
        for line, stage in zip_longest(lines, stages):
            line.setVisible(stage is not None)
            if stage:
                line.setValue(stage[0])
            if stage and plot is self.width_plot:
                line.label.setFormat(stage[1])

    @property
    def stage_names(self) -> list[str]:
        return [line.label.format for line in self._boundaries[self.width_plot] if line.isVisible()]


def _histories(trace: Trace) -> Array:
    return np.array([(shot.psf_width, shot.log_evidence) for shot in trace], float).reshape(-1, 2).T
