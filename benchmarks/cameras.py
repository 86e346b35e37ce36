"""Default settings on a folder of photos, through cameras drawn at random.

Mixed cameras: is any result worse than bicubic? Ideal ones: is the blur's width right, and do the other parts stay off?
"""

import argparse
import tempfile
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

import srcore
from bursts import Kind, describe_error, in_processes, photos_in, print_header, print_row, psnr, scene_of, shoot_scene
from srcore.estimates import FrameEstimate, Registration
from srcore.inference.reconstruct.bicubic import enlarge
from srcore.reports.camera import camera_facts
from srcore.simulate import BAYER_PATTERNS, Camera

SHAPE = (264, 384)  # of the result
SHARE = 0.2  # of mixed cameras that have any one part
PARTS = (
    *("shake", "defocus", "smear", "smear_angle", "drift", "drift_angle", "shutter", "seeing", "corner_blur"),
    *("rolling", "odd_rows", "interlace", "photons", "gamma", "mosaic", "sharpening", "enlargement", "jpeg", "crf"),
)


@dataclass(frozen=True)
class Trial:
    """One photo through one camera."""

    photo: Path
    camera: Camera
    seed: int


@dataclass(frozen=True)
class Outcome:
    """`gain` is over bicubic, in dB. The sigmas are the whole blur's, in input pixels. `error` is why it failed."""

    gain: float = np.nan
    true_sigma: float = np.nan
    sigma: float = np.nan
    learned: dict[str, str] = field(default_factory=dict)
    error: str = ""


def ideal_camera(rng: np.random.Generator) -> Camera:
    """A Gaussian blur, perhaps a square pixel, and white noise."""
    pixel_box = bool(rng.integers(2))
    return Camera(
        frames=int(rng.integers(8, 21)),
        zoom=int(rng.integers(2, 5)),
        blur=rng.uniform(0.2 if pixel_box else 0.33, 0.65),
        pixel_box=pixel_box,
        noise=float(np.exp(rng.uniform(np.log(0.004), np.log(0.03)))),
        shift=rng.uniform(1, 4),
        rotation=rng.uniform(0, 2),
        colour=bool(rng.random() < 0.3),
    )


def mixed_camera(rng: np.random.Generator) -> Camera:
    """At most one main cause of blur and one codec; each other part comes by chance."""

    def between(low: float, high: float) -> float:
        return round(rng.uniform(low, high), 2)

    drifting = {"drift": between(1, 3), "drift_angle": rng.integers(-180, 180), "shift": 0.3, "rotation": 0.1}
    blurs = [
        {},
        {"shake": between(2, 7)},
        {"defocus": between(1, 2.5)},
        {"smear": between(2, 5), "smear_angle": rng.integers(-90, 90)},
        drifting | {"shutter": between(0.4, 1)},
        {"seeing": between(0.3, 0.7), "frames": int(rng.integers(20, 41))},
    ]
    rows = [{"rolling": between(0.2, 0.6)}, {"odd_rows": between(0.5, 2)}, drifting | {"interlace": True}]
    codecs = [{}, {}, {"jpeg": int(rng.integers(75, 96))}, {"crf": int(rng.integers(16, 29))}]
    chances = [
        (SHARE, {"corner_blur": between(0.4, 1)}),
        (2 * SHARE, rows[rng.integers(len(rows))]),
        (2 * SHARE, {"photons": int(np.exp(rng.uniform(np.log(100), np.log(8000)))), "noise": 0.002}),
        (3 * SHARE, {"gamma": between(1.8, 2.4)}),
        (SHARE, {"mosaic": str(rng.choice(BAYER_PATTERNS)), "colour": True}),
        (2 * SHARE, {"sharpening": between(0.4, 1.3)}),
        (SHARE / 2, {"enlargement": float(rng.choice([1.5, 2]))}),
    ]
    parts = blurs[rng.integers(len(blurs))] | codecs[rng.integers(len(codecs))]
    for chance, part in chances:
        if rng.random() < chance:
            parts |= part
    lens = between(0.2, 0.45) * parts.get("enlargement", 1)
    return replace(ideal_camera(rng), zoom=int(rng.integers(2, 4)), pixel_box=True, blur=lens, **parts)


def describe(camera: Camera) -> str:
    """The burst's size and noise, and the parts that are not neutral."""
    parts = [f"{name} {getattr(camera, name)}" for name in PARTS if getattr(camera, name) != getattr(Camera, name)]
    return ", ".join([f"{camera.frames} frames", f"zoom {camera.zoom}", f"noise {camera.noise:.3f}", *parts])


def run(trial: Trial) -> Outcome:
    """Photograph the middle of the photo, store the frames as files, and solve them on default settings."""
    scene = scene_of(trial.photo, SHAPE)
    with tempfile.TemporaryDirectory() as scratch:
        paths, simulation = shoot_scene(scene, Kind(trial.camera), Path(scratch, "burst"), trial.seed, SHAPE)
        try:
            burst = srcore.load(*paths)
            result = srcore.super_resolve(burst, srcore.Settings(zoom=trial.camera.zoom, reference=0))
        except Exception as error:
            return Outcome(error=describe_error(error))
        gain = psnr(result.image, simulation) - psnr(enlarge(burst, result.grid, 0), simulation)
    found = result.registration
    return Outcome(gain, simulation.psf_sigma, found.psf_sigma, dict(camera_facts(found, brief=True)))


def report(trials: list[Trial], jobs: int) -> list[Outcome]:
    """Run the trials, with a row for each and the count of those that lose to bicubic."""
    print_header("Photo", "Gain (dB)", "True σ (px)", "Learned σ (px)", "The camera had", "Learned")
    outcomes = []
    for trial, outcome in zip(trials, in_processes(run, trials, jobs), strict=True):
        learned = "; ".join(f"{part}: {text}" for part, text in outcome.learned.items()) or "nothing"
        figures = f"{outcome.gain:+.2f}", outcome.true_sigma, outcome.sigma
        print_row(trial.photo.stem, *figures, describe(trial.camera), outcome.error or learned)
        outcomes.append(outcome)
    worse = sum(not outcome.gain >= 0 for outcome in outcomes)
    failed = sum(bool(outcome.error) for outcome in outcomes)
    print(f"\nWorse than bicubic: {worse} of {len(outcomes)}, of which {failed} gave no result.")
    return outcomes


def report_ideal(outcomes: list[Outcome]) -> None:
    """The error of the blur's width, and how often each part was switched on though the camera lacked it."""
    if not (solved := [outcome for outcome in outcomes if not outcome.error]):
        return
    errors = np.array([outcome.sigma / outcome.true_sigma - 1 for outcome in solved])
    print(f"The blur's width is off by {np.abs(errors).mean():.1%} on average, with a bias of {errors.mean():+.1%}.")
    counts = Counter(part for outcome in solved for part in outcome.learned)
    print_header("Part", "Switched on falsely", "Share")
    for part, _ in camera_facts(Registration(0, (FrameEstimate(),), 1, (0, 0))):
        print_row(part, f"{counts[part]} of {len(solved)}", f"{counts[part] / len(solved):.0%}")


def main() -> None:
    """Print both tables."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="PHOTO_FOLDER")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--mixed", type=int, default=3, help="mixed cameras per photo (default 3)")
    parser.add_argument("--ideal", type=int, default=2, help="ideal cameras per photo (default 2)")
    parser.add_argument("--jobs", type=int, default=2, help="processes (default 2)")
    options = parser.parse_args()
    photos = photos_in(options.folder)
    for family, (draw, count) in enumerate([(mixed_camera, options.mixed), (ideal_camera, options.ideal)]):
        trials = []
        for n, repeat in np.ndindex(len(photos), count):
            rng = np.random.default_rng([options.seed, family, n, repeat])
            trials.append(Trial(photos[n], draw(rng), int(rng.integers(2**31))))
        outcomes = report(trials, options.jobs) if trials else []
        if draw is ideal_camera:
            report_ideal(outcomes)


if __name__ == "__main__":
    main()
