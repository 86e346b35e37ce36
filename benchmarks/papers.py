"""The figures in docs/papers.md.

papers.py [paper|preset|models|sampling] [PICTURE...]

Any pictures that are named join scikit-image's photos in `preset`.
"""

import sys
import tempfile
from dataclasses import replace
from itertools import product
from pathlib import Path

import cv2
import numpy as np

import srcore
from bursts import KINDS, PHOTOS, as_scene, photo, print_header, print_row, psnr, shoot
from srcore import pipeline
from srcore.inference.calibrate.paper import paper_misfits
from srcore.io.simulations import read_scene
from srcore.jobs import finish
from srcore.lab import Bench, run_experiment
from srcore.lab.paper import METHODS, compare
from srcore.simulate import Camera, simulate
from srcore.truth import Truth

PROTOCOL = Camera(noise=0.005, colour=False, shape=(64, 96))
MORE_PHOTOS = ("chelsea", "coffee", "grass", "gravel", "hubble_deep_field", "moon", "rocket")
WIDTH_TOLERANCE = 0.1  # of the true γ
MOTION_TOLERANCE = 0.25  # input pixels, as an RMS over the frames and their whole area


def paper() -> None:
    print_header("Scene", "Seed", "γ: Bayes", "MAP", "Default", "Shift error: Bayes", "MAP", "Default")
    for name in PHOTOS[:3]:
        for seed in range(2):
            rows = finish(compare(simulate(photo(name), PROTOCOL, seed))).rows
            print_row(name, seed, *(f"{row[1]:.2f}" for row in rows), *(f"{row[2]:.3f}" for row in rows))


def preset(pictures: list[Path]) -> None:
    """How often the Paper preset finds the truth: as it is, after "Learn them", and beside the default."""
    scenes = {name: photo(name) for name in (*PHOTOS, *MORE_PHOTOS)}
    scenes |= {path.stem: as_scene(eight_bits(finish(read_scene(path))), (288, 384)) for path in pictures}
    fixed = METHODS["Bayes"]
    learned = replace(fixed, prior_variance=None, prior_length=None, noise=None)
    names = ("Paper", "Learned", "Default")
    print_header("Scene", "Seed", "Warns", *(f"{name}: γ, motion error (px), PSNR (dB)" for name in names))
    outcomes = []
    for (name, scene), seed in product(scenes.items(), range(2)):
        simulation = simulate(scene, PROTOCOL, seed)
        burst = simulation.burst
        truth = Truth.of(simulation)
        first = finish(pipeline.super_resolve(burst, fixed))
        results = [first, *(finish(pipeline.super_resolve(burst, each)) for each in (learned, METHODS["Default"]))]
        scores = [(each.registration.values.psf_width, truth.motion_error(each), truth.psnr(each)) for each in results]
        warns = bool(paper_misfits(burst, fixed, first.registration))
        print_row(name, seed, "yes" if warns else "no", *("{:.2f}, {:.3f}, {:.1f}".format(*each) for each in scores))
        outcomes.append((warns, scores))
    warned = np.array([warns for warns, _ in outcomes])
    widths, errors, quality = np.transpose([scores for _, scores in outcomes])
    sharp = np.abs(widths / 2 - 1) <= WIDTH_TOLERANCE
    found = sharp & (errors <= MOTION_TOLERANCE)
    print_header(f"Of {len(outcomes)} runs", "γ right", "Motion right", "Both", "γ under 1", "Median PSNR (dB)")
    for n, name in enumerate(names):
        counts = sharp[n], errors[n] <= MOTION_TOLERANCE, found[n], widths[n] < 1
        print_row(name, *map(np.count_nonzero, counts), f"{np.median(quality[n]):.1f}")
    print(
        f"\nIt warns in {(warned & ~found[0]).sum()} of the failures and {(warned & found[0]).sum()} of the successes."
    )


def eight_bits(picture: np.ndarray) -> np.ndarray:
    return picture if picture.dtype == np.uint8 else cv2.normalize(picture, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)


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
    parts = {"paper": paper, "preset": lambda: preset(named), "models": models, "sampling": sampling}
    named = [Path(word) for word in sys.argv[1:] if word not in parts]
    for part in [word for word in sys.argv[1:] if word in parts] or parts:
        parts[part]()
