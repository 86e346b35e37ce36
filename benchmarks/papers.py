"""The figures in docs/papers.md.  papers.py [paper|models|sampling]"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

import srcore
from bursts import KINDS, PHOTOS, photo, print_header, print_row, psnr, shoot
from srcore.jobs import finish
from srcore.lab import Bench, run_experiment
from srcore.lab.paper import compare
from srcore.simulate import Camera, simulate


def paper() -> None:
    print_header("Scene", "Seed", "γ: Bayes", "MAP", "Default", "Shift error: Bayes", "MAP", "Default")
    for name in PHOTOS[:3]:
        for seed in range(2):
            rows = finish(compare(simulate(photo(name), Camera(noise=0.005, colour=False, shape=(64, 96)), seed))).rows
            print_row(name, seed, *(f"{row[1]:.2f}" for row in rows), *(f"{row[2]:.3f}" for row in rows))


def models() -> None:
    """The prior is learned from a photo that is not among the scenes."""
    with tempfile.TemporaryDirectory() as scratch:
        lesson, prior = Path(scratch, "lesson.png"), Path(scratch, "learned.srprior")
        cv2.imwrite(str(lesson), photo("coffee").astype(np.uint8))
        finish(run_experiment("train", Bench(pictures=(lesson,), saving=prior)))
        changes = [{"prior": name} for name in ("multiscale", "membrane", "gp")]
        changes += [
            {"prior": "learned", "prior_file": str(prior)},
            {"noise_model": "mixture"},
            {"noise_model": "gaussian"},
        ]
        changes += [{"loss": "mean"}, {"loss": "median"}, {"method": "map"}]
        kinds, base = ("clean", "spoiled"), srcore.Settings(zoom=4, reference=0)
        shots = [[shoot(name, KINDS[kind], Path(scratch, kind + name), 0) for name in PHOTOS[:3]] for kind in kinds]

        def scores(change: dict) -> np.ndarray:
            settings = replace(base, **change)
            return np.mean(
                [[psnr(srcore.super_resolve(srcore.load(*p), settings).image, s) for p, s in row] for row in shots], 1
            )

        default = scores({})
        print_header("Setting", *(f"{kind} (dB over the default)" for kind in kinds))
        for change in changes:
            print_row(
                "{} = {}".format(*next(iter(change.items()))), *(f"{gain:+.2f}" for gain in scores(change) - default)
            )


def sampling() -> None:
    for name in PHOTOS[:3]:
        simulation = simulate(photo(name), Camera(colour=False, shape=(64, 96)))
        bench = Bench(srcore.Settings(zoom=4, reference=0), simulation.burst, truth=simulation.truth)
        for experiment in ("hmc", "gibbs", "optimisers", "surface") if name == PHOTOS[0] else ("hmc",):
            print(f"\n{name}, {experiment}: {finish(run_experiment(experiment, bench)).text()}", flush=True)


if __name__ == "__main__":
    for part in sys.argv[1:] or ("paper", "models", "sampling"):
        {"paper": paper, "models": models, "sampling": sampling}[part]()
