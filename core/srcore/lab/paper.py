"""Tipping & Bishop's experiment: 16 frames of a 384x256 picture, at zoom 4 with γ = 2."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from srcore import pipeline
from srcore.burst import Burst
from srcore.estimates import FrameEstimate
from srcore.io.simulations import read_scene
from srcore.jobs import Job, finish
from srcore.lab import Bench
from srcore.lab.findings import Figure, Findings, psnr
from srcore.parallel import checkpoint, gathered
from srcore.reports.plots import Chart, Series
from srcore.results import Result
from srcore.sample_scene import draw_paper_scene
from srcore.settings import Settings
from srcore.simulate import Camera, Simulation, simulate
from srcore.trace import frame_colour

_DEFAULT = Settings(zoom=4, reference=0)
METHODS = {
    "Bayes": _DEFAULT.with_preset("paper"),
    "MAP": replace(_DEFAULT.with_preset("paper"), method="map"),
    "Default": _DEFAULT,
}


def run(bench: Bench, seed: int, camera_noise: float) -> Job[Findings]:
    """Photograph the scene as the paper did, and compare the methods."""
    camera = Camera(noise=camera_noise, colour=False, shape=(64, 96))
    if bench.pictures:
        return (yield from compare(simulate((yield from read_scene(bench.pictures[0])), camera, seed)))
    return (yield from compare(simulate(draw_paper_scene(), camera, seed)))


def _solved(burst: Burst, settings: Settings) -> Result:
    registration = finish(pipeline.register(burst, settings), lambda _: checkpoint())
    return finish(pipeline.reconstruct(burst, settings, registration), lambda _: checkpoint())


def compare(simulation: Simulation) -> Job[Findings]:
    """Bayes, joint MAP and our default on one simulated burst."""
    burst = simulation.burst
    truth = simulation.truth
    levels = (float(truth.min()), float(truth.max()))
    centre = (47.5, 31.5)

    def motion(frames: list[FrameEstimate]) -> np.ndarray:
        return np.array([(*(4 * frame.shift(centre)), frame.rotation(centre)) for frame in frames])

    true = motion([FrameEstimate(matrix) for matrix in simulation.matrices])
    figures = [Figure("Truth", truth, levels), Figure("One frame", burst.read(0).pixels, levels)]
    rows = []
    shifts = [Series(true[:, 0], true[:, 1], "#000", "cross", "true")]
    turns = []
    # The paper's one patch keeps only one core busy, so the methods run side by side.
    results = yield from gathered("Running the three methods", partial(_solved, burst), list(METHODS.values()))
    for n, (name, result) in enumerate(zip(METHODS, results, strict=True)):
        registration = result.registration
        found = motion(list(registration.frames))
        error = (found - true)[1:]
        quality = psnr(result.image, truth, levels[1] - levels[0], 16)
        shift_error = np.sqrt((error[:, :2] ** 2).sum(1).mean())
        turn_error = np.sqrt((error[:, 2] ** 2).mean())
        rows.append((name, registration.values.psf_width, float(shift_error), float(turn_error), quality))
        figures.append(Figure(name, result.image, levels))
        shifts.append(Series(found[:, 0], found[:, 1], frame_colour(n), "dot" if name == "Default" else "ring", name))
        turns.append(Series(range(1, len(true)), np.abs(error[:, 2]), frame_colour(n), "line", name))
    return Findings(
        "The true γ is 2. The paper reports 1.94 for Bayes and 0.43 for MAP, on a picture of its own.",
        ("method", "γ", "shift error (output px)", "rotation error (°)", "PSNR (dB)"),
        rows,
        figures,
        [
            Chart("Shifts", "x (output px)", "y (output px)", shifts),
            Chart("Rotation errors", "frame", "degrees", turns),
        ],
    )
