"""Three ways up the same evidence."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from srcore.geometry import translation
from srcore.inference.calibrate import blocks
from srcore.inference.calibrate.evidence import WIDTH
from srcore.inference.calibrate.learning import EXACT, FreeParameters, learn
from srcore.jobs import Job, watched
from srcore.lab import Bench
from srcore.lab.findings import Findings
from srcore.lab.preparation import registered
from srcore.reports.plots import Chart, Series
from srcore.settings import CHOICES
from srcore.trace import Trace, frame_colour


def run(bench: Bench) -> Job[Findings]:
    """Climb from one spoiled start with each optimiser."""
    observations, model = yield from registered(bench)
    known = model.registration
    rng = np.random.default_rng(0)
    # All start from the same spoiled estimates.
    spoiled = {
        k: replace(known.frames[k], matrix=translation(*rng.normal(0, 0.1, 2)) @ known.frames[k].matrix)
        for k in set(known.used) - {known.reference}
    }
    values = replace(known.values, psf_width=1.4 * known.values.psf_width + 0.1)
    start = model.updated(replace(known.with_frames(spoiled), values=values))
    found = yield from blocks.trusted_blocks(observations, start, 3, every_frame=False, against_picture=False)
    rows = []
    heights = []
    widths = []
    for n, name in enumerate(CHOICES["optimiser"]):
        trace, own = Trace(), replace(start, assumptions=replace(start.assumptions, optimiser=name))  # type: ignore[arg-type]
        end = yield from watched(
            learn(observations, own, found, FreeParameters([WIDTH], shifts=True, drift=1), name, 30, EXACT),
            trace.record,
        )
        rows.append((name, len(trace) - 1, f"{end.log_evidence:.2f}", end.values.psf_width))
        heights.append(Series(range(len(trace)), np.array([s.log_evidence for s in trace]), frame_colour(n), name=name))
        widths.append(Series(range(len(trace)), [s.psf_width for s in trace], frame_colour(n), name=name))
    return Findings(
        "Each optimiser starts with the shifts off by 0.1 pixels and γ too wide by 40%.",
        ("optimiser", "iterations", "log evidence", "γ"),
        rows,
        charts=[Chart("Log evidence", "iteration", "nats", heights), Chart("PSF width", "iteration", "γ", widths)],
    )
