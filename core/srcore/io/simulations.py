"""Simulated bursts on disk: the frames in a folder, with the answer in its `truth` subfolder."""

from dataclasses import replace
from pathlib import Path

import msgspec

from srcore.errors import ChoiceNeeded, InputError
from srcore.geometry import Array
from srcore.io.atomic import atomic_write, writing
from srcore.io.source import Source, open_burst
from srcore.io.writers.encoders import Tags
from srcore.io.writers.pictures import writer_for
from srcore.jobs import Job, Progress
from srcore.model.colour import viewable
from srcore.simulate import Simulation


def read_scene(path: Path) -> Job[Array]:
    """A file's first picture, as grey or RGB in its own units."""
    source = Source((path,), last=0, plane="all")
    try:
        burst = yield from open_burst(source)
    except ChoiceNeeded:  # Any picture will do as a scene, so one that looks like a mosaic is taken as it is.
        burst = yield from open_burst(replace(source, bayer="none"))
    return viewable(burst.read(0).pixels, burst.metadata)


def save_simulation(folder: Path, simulation: Simulation) -> Job[list[Path]]:
    """The frames' files. They are lossless, so they hold exactly what came back from the camera's codec."""
    burst = simulation.burst
    answers = folder / "truth"
    suffix = ".fits" if burst.metadata.bayer else ".png" if burst.metadata.white else ".tif"
    paths = [folder / f"frame-{k:03}{suffix}" for k in range(len(burst))]
    writer = writer_for(paths[0])
    with writing(folder):
        if folder.exists() and any(folder.iterdir()):
            raise InputError(f"{folder}: the folder is not empty; choose a new one")
        answers.mkdir(parents=True)
    for k, path in enumerate(paths):
        yield Progress("Simulating", k, len(paths))
        with atomic_write(path) as file:
            writer.write(file, burst.read(k).pixels, Tags(bayer=burst.metadata.bayer))
    with atomic_write(answers / "truth.tif") as file:
        writer_for(answers / "truth.tif").write(file, simulation.truth, Tags())
    matrices = [matrix.tolist() for matrix in simulation.matrices]
    facts = {
        "camera": simulation.camera,
        "psf_sigma": simulation.psf_sigma,
        "matrices": matrices,
        "gains": simulation.gains,
        "own_blurs": simulation.own_blurs,
    }
    with atomic_write(answers / "truth.json") as file:
        file.write(msgspec.json.format(msgspec.json.encode(facts)))
    return paths
