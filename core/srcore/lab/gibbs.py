"""Samples of the prior and of the posterior, and how fast each sampler forgets where it was."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from srcore.geometry import Grid
from srcore.inference.reconstruct.luma import solve_luma
from srcore.inference.reconstruct.solver import Posterior
from srcore.jobs import Job, Progress
from srcore.lab import Bench
from srcore.lab.findings import Figure, Findings
from srcore.lab.methods import chains
from srcore.lab.methods.gibbs import GibbsSampler, matrix_of
from srcore.lab.preparation import registered, small_box
from srcore.parallel import gathered
from srcore.reports.plots import Chart, Series
from srcore.trace import frame_colour

_SAMPLERS = {"one level": False, "multiresolution": True}


def run(bench: Bench, sweeps: int) -> Job[Findings]:
    """Take so many sweeps with each sampler, on a small region."""
    prior_name = bench.settings.prior if bench.settings.prior in ("gp", "multiscale") else "membrane"  # a Gaussian one
    observations, model = yield from registered(bench, prior=prior_name)
    grid = Grid.over(small_box(bench, observations, model, 40), model.registration.zoom)
    plane = solve_luma(observations, model, grid, model.registration.some_used(32))
    shape = grid.shape
    precision = plane.prior.irls_precision(plane.unknown)
    operators = [precision.apply, Posterior(plane.linear_data, precision).apply]
    prior, posterior = yield from gathered("Building the precision", lambda apply: matrix_of(apply, shape), operators)
    # A membrane has no opinion on the mean, so it is tied loosely to grey.
    prior = sparse.csr_array(prior + sparse.eye_array(plane.unknown.size) * (100 / plane.unknown.size))
    problems = {
        "prior": (prior, np.zeros(plane.unknown.size)),
        "posterior": (posterior, plane.linear_data.target().ravel()),
    }
    tilt = np.tile(np.cos(np.pi * (np.arange(shape[1]) + 0.5) / shape[1]), shape[0])
    rows = []
    figures = []
    charts = []
    for what, (matrix, target) in problems.items():
        curves = []
        for n, (how, multiresolution) in enumerate(_SAMPLERS.items()):
            sampler = GibbsSampler(matrix, shape, multiresolution)
            rng = np.random.default_rng(0)
            state = np.zeros(len(target)) if what == "prior" else plane.unknown.ravel().astype(float)
            trace = []
            for done in range(sweeps):
                yield Progress(f"Sampling the {what}", done + n * sweeps, 2 * sweeps)
                sampler.step(state, target.astype(float), rng)
                trace.append(tilt @ state)
            draws = np.array([trace[sweeps // 10 :]])
            steps = draws.size / chains.effective_size(draws)
            rows.append((what, how, steps, steps * sampler.work / matrix.nnz))
            curves.append(
                Series(range(min(60, draws.size)), chains.autocorrelation(draws)[:60], frame_colour(n), name=how)
            )
            figures.append(Figure(f"A sample of the {what}, {how}", plane.softened(state.reshape(shape)), (-0.6, 0.6)))
        charts.append(Chart(f"How alike the {what}'s draws stay", "steps apart", "correlation", curves))
    saving = rows[0][3] / rows[1][3]
    outcome = f"needs {saving:.0f} times less work than one level" if saving >= 2 else "does no better than one level"
    return Findings(
        f"For an independent draw of the {prior_name} prior, the pyramid of levels {outcome}. "
        "Draws are compared by their slope of brightness from left to right, which is the slowest thing to change.",
        ("distribution", "sampler", "steps per independent draw", "the same in single-level sweeps"),
        rows,
        figures,
        charts,
    )
