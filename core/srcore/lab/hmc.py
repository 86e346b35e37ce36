"""Does sampling everything improve on the evidence's single best motion and blur?"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from srcore.geometry import Array, Box, Grid, project
from srcore.inference.reconstruct.luma import solve_brightness
from srcore.inference.reconstruct.plane import Window
from srcore.jobs import Job, Progress
from srcore.lab import Bench
from srcore.lab.findings import Figure, Findings, psnr
from srcore.lab.methods import chains
from srcore.lab.methods.hmc import Chain, JointPosterior
from srcore.lab.preparation import registered, small_box
from srcore.model import colour
from srcore.model.footage import Footage
from srcore.reports.plots import Chart, Series
from srcore.trace import frame_colour

_CHAINS = 2


def _bounds(footage: Footage) -> tuple[float, float]:
    """The sensor's range if it is known and not far wider than the scene's."""
    white, intensity = footage.burst.metadata.white, footage.registration.intensity
    low, high = (-1.0, 1.0) if white is None else ((level - intensity.centre) / intensity.span for level in (0, white))
    return float(np.clip(low, -1, -0.55)), float(np.clip(high, 0.55, 1))


def run(bench: Bench, draws: int) -> Job[Findings]:
    given = yield from registered(bench)
    footage = replace(
        given, settings=replace(given.settings, prior="gp" if given.settings.prior == "gp" else "multiscale")
    )
    box, frames = small_box(bench, footage, 48), footage.registration.some_used(16)
    window = Window.over(footage, box, footage.settings.zoom)
    plane = solve_brightness(footage, window.grid, frames)
    posterior, core = JointPosterior(plane, _bounds(footage)), window.core.slices
    walkers = [Chain(posterior, posterior.start, np.random.default_rng(seed)) for seed in range(_CHAINS)]
    tuning, accepted = draws // 2, 0
    total, squares, records = np.zeros(window.core.shape), np.zeros(window.core.shape), []
    for step in range(-tuning, draws):
        for walker in walkers:
            yield Progress("Sampling", step + tuning, tuning + draws)
            moved = walker.advance(tuning=step < 0)
            if step >= 0:
                picture, state = posterior.picture(walker.state)[core], walker.state
                accepted, total, squares = accepted + moved, total + picture, squares + picture**2
                width = footage.registration.values.psf_width * np.exp(state[-1])
                records.append((width, state[posterior.size], picture[len(picture) // 2, len(picture) // 2]))
    names = ("γ", "one frame's extra shift (output px)", "the middle pixel")
    traces = dict(zip(names, np.reshape(records, (draws, _CHAINS, -1)).T, strict=True))
    mean = total / len(records)
    pictures = {
        "Mean of the draws": mean,
        "Evidence, same prior": plane.picture[core],
        "Evidence, your prior": solve_brightness(given, window.grid, frames).picture[core],
    }
    summary = f"{accepted / len(records):.0%} of {len(records)} proposals were accepted."
    if (truth := _scaled_truth(bench, footage, Grid.over(box, footage.settings.zoom))) is not None:
        scores = (f"{name.lower()} {psnr(picture, truth, 1):.2f} dB" for name, picture in pictures.items())
        summary += f" Against the truth: {'; '.join(scores)}."
    spread = np.sqrt(np.maximum(squares / len(records) - mean**2, 0))
    return Findings(
        summary,
        ("quantity", "mean", "standard deviation", "R-hat", "effective size"),
        [
            (name, float(t.mean()), float(t.std()), chains.r_hat(t), round(chains.effective_size(t)))
            for name, t in traces.items()
        ],
        [
            *(Figure(name, picture, (-0.55, 0.55)) for name, picture in pictures.items()),
            Figure("Standard deviation", spread),
        ],
        [
            Chart(name, "draw", "", [Series(range(draws), chain, frame_colour(n)) for n, chain in enumerate(trace)])
            for name, trace in traces.items()
        ],
    )


def _scaled_truth(bench: Bench, footage: Footage, grid: Grid) -> Array | None:
    if bench.truth is None:
        return None
    x, y = project(footage.settings.grid(footage.burst.shape).matrix @ np.linalg.inv(grid.matrix), (0, 0))
    part = bench.truth[Box(round(x), round(y), *grid.shape[::-1]).slices]
    intensity = footage.registration.intensity
    plane = colour.mixed(part, colour.TO_YCC[:1]) if part.ndim == 3 else part
    return (plane - intensity.centre) / intensity.span if plane.shape == grid.shape else None
