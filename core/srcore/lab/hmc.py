"""Does sampling everything improve on the evidence's single best motion and blur?"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from srcore.geometry import Array, Box, Grid, project
from srcore.inference.reconstruct.luma import solve_luma
from srcore.inference.reconstruct.plane import Window
from srcore.jobs import Job, Progress
from srcore.lab import Bench
from srcore.lab.findings import Figure, Findings, psnr
from srcore.lab.methods import chains
from srcore.lab.methods.hmc import Chain, JointPosterior
from srcore.lab.preparation import registered, small_box
from srcore.model import colour
from srcore.model.camera import Model
from srcore.model.observations import Observations
from srcore.model.priors import ProcessFamily
from srcore.reports.plots import Chart, Series
from srcore.trace import frame_colour

_AGREED = 1.1  # the R-hat below which chains count as mixed
_CHAINS = 2


def _bounds(model: Model) -> tuple[float, float]:
    """The sensor's range if it is known and not far wider than the scene's."""
    white = model.metadata.white
    intensity = model.registration.intensity
    low, high = (-1.0, 1.0) if white is None else ((level - intensity.centre) / intensity.span for level in (0, white))
    return float(np.clip(low, -1, -0.55)), float(np.clip(high, 0.55, 1))


def run(bench: Bench, draws: int) -> Job[Findings]:
    """Sample a small region, and compare the mean with the usual result."""
    observations, given = yield from registered(bench)
    gaussian = ProcessFamily(given.assumptions.prior.single_kernel)
    model = replace(given, assumptions=replace(given.assumptions, prior=gaussian))
    box = small_box(bench, observations, model, 48)
    frames = model.registration.some_used(16)
    window = Window.over(model, box, model.registration.zoom)
    plane = solve_luma(observations, model, window.grid, frames)
    posterior = JointPosterior(plane, _bounds(model))
    core = window.core.slices
    walkers = [Chain(posterior, posterior.start, np.random.default_rng(seed)) for seed in range(_CHAINS)]
    tuning = draws // 2
    accepted = 0
    total = np.zeros(window.core.shape)
    squares = np.zeros(window.core.shape)
    records = []
    for step in range(-tuning, draws):
        for walker in walkers:
            yield Progress("Sampling", step + tuning, tuning + draws)
            moved = walker.advance(tuning=step < 0)
            if step >= 0:
                picture = posterior.picture(walker.state)[core]
                state = walker.state
                accepted = accepted + moved
                total = total + picture
                squares = squares + picture**2
                width = model.registration.values.psf_width * np.exp(state[-1])
                records.append((width, state[posterior.size], picture[len(picture) // 2, len(picture) // 2]))
    names = ("γ", "one frame's extra shift (output px)", "the middle pixel")
    traces = dict(zip(names, np.reshape(records, (draws, _CHAINS, -1)).T, strict=True))
    mean = total / len(records)
    pictures = {
        "Mean of the draws": mean,
        "Evidence, same prior": plane.picture[core],
        "Evidence, your prior": solve_luma(observations, given, window.grid, frames).picture[core],
    }
    summary = f"{accepted / len(records):.0%} of {len(records)} proposals were accepted."
    if (truth := _scaled_truth(bench, observations, model, Grid.over(box, model.registration.zoom))) is not None:
        scores = (f"{name.lower()} {psnr(picture, truth, 1):.2f} dB" for name, picture in pictures.items())
        summary += f" Against the truth: {'; '.join(scores)}."
    if max(map(chains.r_hat, traces.values())) > _AGREED:
        summary += " The two chains do not agree yet, so take more draws before you trust the spreads."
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


def _scaled_truth(bench: Bench, observations: Observations, model: Model, grid: Grid) -> Array | None:
    if bench.truth is None:
        return None
    x, y = project(bench.settings.grid(observations.burst.shape).matrix @ np.linalg.inv(grid.matrix), (0, 0))
    part = bench.truth[Box(round(x), round(y), *grid.shape[::-1]).slices]
    intensity = model.registration.intensity
    plane = colour.mixed(part, colour.TO_YCC[:1]) if part.ndim == 3 else part
    return (plane - intensity.centre) / intensity.span if plane.shape == grid.shape else None
