"""Learning a prior from the user's own sharp pictures."""

import numpy as np

from srcore.errors import InputError, SettingsError
from srcore.io.atomic import atomic_write, check_destination
from srcore.io.listing import list_files
from srcore.io.potentials import encode_potential
from srcore.io.simulations import read_scene
from srcore.jobs import Job
from srcore.lab import Bench
from srcore.lab.findings import Findings
from srcore.lab.methods.contrastive import differences, in_slope_units, learn_potential
from srcore.model import colour
from srcore.reports.plots import Chart, Series
from srcore.trace import frame_colour

_LONGEST_SIDE = 1024


def run(bench: Bench, steps: int) -> Job[Findings]:
    """Learn from the bench's pictures, and save the prior if asked."""
    files = list_files(bench.pictures)
    pictures = []
    if not files:
        raise SettingsError("there are no pictures to learn from")
    if bench.saving:
        check_destination(bench.saving, files)
    for file in files:
        scene = yield from read_scene(file)
        y, x = (max((side - _LONGEST_SIDE) // 2, 0) for side in scene.shape[:2])
        scene = scene[y : y + _LONGEST_SIDE, x : x + _LONGEST_SIDE]
        try:
            pictures.append(in_slope_units(colour.mixed(scene, colour.TO_YCC[:1]) if scene.ndim == 3 else scene))
        except InputError as error:
            raise InputError(f"{file.name}: {error}") from None
    potential = yield from learn_potential(pictures, steps)
    if bench.saving:
        with atomic_write(bench.saving, files) as out:
            out.write(encode_potential(potential))
    heights, edges = np.histogram(np.concatenate([differences(p)[::7] for p in pictures]), 41, (-8, 8), density=True)
    fine = np.linspace(-8, 8, 321)
    series = [
        Series(
            ((edges[1:] + edges[:-1]) / 2)[heights > 0], np.log10(heights[heights > 0]), "#000", "dot", "differences"
        ),
        Series(fine, np.log10(potential.density(fine)), frame_colour(0), name="potential"),
    ]
    return Findings(
        f"Learned from {len(files)} pictures. "
        "The potential is wider than the histogram, since each pixel has four bonds.",
        ("share", "standard deviation, over the RMS difference"),
        potential.components,
        charts=[Chart("Differences between neighbours", "difference, over its RMS", "log10 density", series)],
    )
