"""Do the error bars hold, and does the verdict claim the resolution that was reached?

trust.py pixels PHOTO_FOLDER   each kind of camera, on the folder's photos
trust.py means                 intervals of region means, over many seeds
trust.py fit PHOTO_FOLDER      the sizes of the error map's terms, for `doubts.SIZES`
"""

import argparse
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from scipy import fft, optimize

import srcore
from bursts import KINDS, Kind, in_processes, photos_in, print_header, print_row, save, scene_of, shoot_scene
from cameras import SHAPE, mixed_camera
from random_scenes import photograph, stars
from srcore import pipeline
from srcore.geometry import Box
from srcore.inference.reconstruct.doubts import SIZES
from srcore.inference.reconstruct.plane import with_halo
from srcore.inference.reconstruct.tile import solve_tile
from srcore.inference.reconstruct.uncertainty import error_terms
from srcore.interpret import problem_of
from srcore.jobs import finish
from srcore.simulate import Camera, Simulation, simulate

BORDER = 4  # frame pixels that are not scored
PIXELS = 2000  # of each burst, that the fit uses
HELD = 0.952
MISJUDGED = 0.85
# Bursts here say little of holes or of failures, and a few saturated photos would decide the colour's prior.
BOUNDS = {"noise": (0.5, 2), "prior": (0.01, 1), "misfit": (0.5, 3), "colour's prior": (0.5, 2)}
SLOW = replace(KINDS["video"].camera, frames=40, zoom=3, shift=0, rotation=0, drift=0.06, drift_angle=25, crf=28)
CAMERAS = {name: kind for name, kind in KINDS.items() if name.isalpha()} | {"slow video": Kind(SLOW)}


@dataclass(frozen=True)
class Trial:
    """One photo through one kind of camera."""

    name: str
    kind: Kind
    photo: Path
    seed: int


def trials_of(folder: Path, each: int, seed: int) -> list[Trial]:
    """So many for each of CAMERAS and twice as many mixed cameras, taking the photos in turn."""
    rng = np.random.default_rng(seed)
    kinds = [pair for pair in CAMERAS.items() for _ in range(each)]
    kinds += [("mixed", Kind(mixed_camera(rng))) for _ in range(2 * each)]
    photos = photos_in(folder)
    return [Trial(name, kind, photos[n % len(photos)], seed + n) for n, (name, kind) in enumerate(kinds)]


@contextmanager
def filmed(trial: Trial) -> Iterator[tuple[srcore.Burst, srcore.Settings, Simulation]]:
    """The burst as read from its files."""
    with tempfile.TemporaryDirectory() as scratch:
        paths, simulation = shoot_scene(scene_of(trial.photo, SHAPE), trial.kind, Path(scratch, "b"), trial.seed, SHAPE)
        yield srcore.load(*paths), srcore.Settings(zoom=trial.kind.camera.zoom, reference=0), simulation


def scored(simulation: Simulation) -> tuple[tuple[slice, slice], np.ndarray]:
    """The part of the truth that is scored, and which of its pixels are the steepest tenth."""
    truth = np.atleast_3d(simulation.truth).mean(-1)
    inner = Box.of(truth.shape).grown(-round(BORDER * simulation.camera.zoom)).slices
    slope = np.hypot(*np.gradient(cv2.GaussianBlur(truth, (0, 0), 1.5)))[inner]
    return inner, slope > np.quantile(slope, 0.9)


def coverage(result: srcore.Result, simulation: Simulation) -> tuple[float, float]:
    """The percentage of pixels within 1.96 σ of the truth: of all, and on edges."""
    inner, edges = scored(simulation)
    error = np.atleast_3d(result.image) - np.atleast_3d(simulation.truth)
    inside = (np.abs(error) < 1.96 * np.atleast_3d(result.uncertainty.sigma))[inner]
    return 100 * inside.mean(), 100 * inside[edges].mean()


def true_resolution(image: np.ndarray, simulation: Simulation) -> float:
    """The span of frequencies at which the error has under half the truth's power, over a frame's Nyquist frequency."""
    inner, _ = scored(simulation)
    truth, found = (np.atleast_3d(picture).mean(-1)[inner] for picture in (simulation.truth, image))
    zoom = simulation.camera.zoom
    radii = np.hypot(*np.meshgrid(*(np.arange(side) / side for side in truth.shape), indexing="ij"))
    rings = np.rint(10 * zoom * radii).astype(int).ravel()
    lost, whole = (np.bincount(rings, fft.dctn(picture).ravel() ** 2) for picture in (found - truth, truth))
    return (np.count_nonzero((lost < whole / 2)[1 : round(10 * zoom)]) + 0.5) / 10


def judged(trial: Trial) -> tuple[float, ...]:
    """The coverage of all pixels and of edges, and the verdict's resolution over the true one."""
    with filmed(trial) as (burst, settings, simulation):
        result = srcore.super_resolve(burst, settings, uncertainty=True)
    return *coverage(result, simulation), result.verdict.resolution_gain / true_resolution(result.image, simulation)


def pixels(trials: list[Trial], jobs: int) -> None:
    """A row for each kind of camera."""
    rows = np.array(list(in_processes(judged, trials, jobs)))
    names = np.array([trial.name for trial in trials])
    print_header("Camera", "Within 1.96σ (%)", "On edges (%)", "Claimed over true resolution")
    for name in dict.fromkeys(names):
        print_row(name, *rows[names == name].mean(0))
    print_row("all", *rows.mean(0))
    print_row("worst tenth of the bursts", *np.quantile(rows[:, :2], 0.1, axis=0), np.quantile(rows[:, 2], 0.9))


def terms_and_errors(trial: Trial) -> np.ndarray:
    """Rows of: each term of SIZES, the squared error, and whether the pixel is on an edge."""
    with filmed(trial) as (burst, settings, simulation):
        observations, model = problem_of(burst, settings, finish(pipeline.register(burst, settings)))
        grid = settings.grid(burst.shape)
        outer = with_halo(model, Box.of(grid.shape), grid.zoom)
        tile = solve_tile(observations, model, grid.crop(outer))
        by_plane = error_terms(observations, model, tile, (0,))
    core = Box.of(grid.shape).relative_to(outer).slices
    inner, edges = scored(simulation)
    error = np.atleast_3d(model.camera.tone.recorded(tile.picture))[core] - np.atleast_3d(simulation.truth)
    columns = []
    for name in SIZES:
        planes = [
            terms.get(name, np.zeros(plane.grid.shape, np.float32))
            for terms, plane in zip(by_plane, tile.planes, strict=True)
        ]
        variance = np.maximum(tile.on_full_grid(planes), 0)[core][inner] @ (tile.mixing**2).T
        columns.append(variance * model.registration.intensity.span**2)
    table = np.stack(np.broadcast_arrays(*columns, error[inner] ** 2, edges[..., None]), -1).reshape(-1, len(SIZES) + 2)
    return np.random.default_rng(trial.seed).choice(table, PIXELS, replace=False)


def fitted_sizes(table: np.ndarray) -> np.ndarray:
    """By quantile regression, so that the bars hold HELD wherever any one term leads."""
    terms, logs = table[:, :-2], np.log(table[:, -2] / 1.96**2 + 1e-9)

    def cost(sizes: np.ndarray) -> tuple[float, np.ndarray]:
        variance = terms @ np.exp(sizes) + 1e-9
        beyond = logs - np.log(variance)
        slope = HELD - (beyond < 0)
        return np.mean(slope * beyond), -np.exp(sizes) * ((slope / variance) @ terms) / len(terms)

    bounds = [np.log(BOUNDS.get(name, (1e-3, 1e3))) for name in SIZES]
    return np.exp(optimize.minimize(cost, np.zeros(len(SIZES)), jac=True, bounds=bounds).x)


def trimmed_fit(tables: list[np.ndarray]) -> np.ndarray:
    """Again without the bursts whose camera was misjudged. No size would cover those, and all others would pay."""
    sizes = fitted_sizes(np.vstack(tables))
    held = [np.mean(table[:, -2] < 1.96**2 * (table[:, :-2] @ sizes)) for table in tables]
    return fitted_sizes(np.vstack([table for table, share in zip(tables, held, strict=True) if share > MISJUDGED]))


def fit(trials: list[Trial], jobs: int) -> None:
    """Print the sizes."""
    sizes = trimmed_fit(list(in_processes(terms_and_errors, trials, jobs)))
    for name, size in zip(SIZES, sizes, strict=True):
        print(f'"{name}": {size:.2g},')


def star_burst(rng: np.random.Generator, _: Path) -> tuple[srcore.Burst, Simulation, list[Box]]:
    """Sharp stars with photon noise, and a box around some of them."""
    camera = Camera(int(rng.integers(6, 21)), 3, rng.uniform(0.25, 0.7), True, 0, 2, 0.3, shape=(64, 64))
    simulation = simulate(4 * stars((252, 252), 3, rng), camera, int(rng.integers(2**31)))
    frames = [rng.poisson(np.maximum(simulation.burst.read(k).pixels, 0)) for k in range(camera.frames)]
    truth = simulation.truth[21:-21, 21:-21]
    peaks = rng.permutation(np.argwhere((truth == cv2.dilate(truth, np.ones((21, 21)))) & (truth > 110)))
    boxes = [Box(x + 11, y + 11, 21, 21) for y, x in peaks[:6].tolist()]
    return srcore.Burst.from_arrays(np.float32(frames)), simulation, boxes


def thermal_burst(rng: np.random.Generator, _: Path) -> tuple[srcore.Burst, Simulation, list[Box]]:
    """Few, soft pixels, each with an offset of its own, and a level that drifts from frame to frame."""
    camera = Camera(int(rng.integers(10, 41)), 4, rng.uniform(0.4, 0.7), True, 0, 2, 2, shape=(24, 32))
    scene = 20 + np.atleast_3d(photograph((160, 192), 4, rng)).mean(-1) / 16
    simulation = simulate(scene, camera, int(rng.integers(2**31)))
    frames = np.array([simulation.burst.read(k).pixels for k in range(camera.frames)])
    frames += rng.normal(0, 0.15, frames.shape) + rng.normal(0, rng.uniform(0, 0.2), frames.shape[1:])
    frames[1:] += rng.normal(0, 0.1, (camera.frames - 1, 1, 1))
    return srcore.Burst.from_arrays(frames), simulation, _random_boxes(simulation, rng)


def compressed_burst(rng: np.random.Generator, folder: Path) -> tuple[srcore.Burst, Simulation, list[Box]]:
    """A hand-held H.264 clip."""
    camera = Camera(int(rng.integers(12, 41)), 3, 0.3, True, 0.015, rng.uniform(0.3, 3), 0.3, shape=(64, 80))
    simulation = simulate(np.atleast_3d(photograph((250, 300), 3, rng)).mean(-1), camera, int(rng.integers(2**31)))
    frames = [np.rint(simulation.burst.read(k).pixels).clip(0, 255).astype(np.uint8) for k in range(camera.frames)]
    return (
        srcore.load(*save(frames, folder, "mp4", int(rng.integers(18, 30)))),
        simulation,
        _random_boxes(simulation, rng),
    )


def _random_boxes(simulation: Simulation, rng: np.random.Generator) -> list[Box]:
    height, width = simulation.truth.shape
    return [
        Box(*rng.integers(12, (width - 44, height - 44)).tolist(), *rng.integers(5, 33, 2).tolist()) for _ in range(6)
    ]


MEANS = {"stars": star_burst, "thermal": thermal_burst, "compressed": compressed_burst}


def standard_scores(task: tuple[str, int]) -> list[float]:
    """The error of each box's mean, over its error bar."""
    name, seed = task
    with tempfile.TemporaryDirectory() as scratch:
        burst, simulation, boxes = MEANS[name](np.random.default_rng(seed), Path(scratch, "burst"))
        settings = srcore.Settings(zoom=simulation.camera.zoom, reference=0)
        result = finish(pipeline.reconstruct(burst, settings, finish(pipeline.register(burst, settings))))
        found = [srcore.region_mean(burst, result, box) for box in boxes]
    truths = [simulation.truth[box.slices].mean(dtype=float) for box in boxes]
    return [float((each.mean[0] - truth) / each.sigma[0]) for each, truth in zip(found, truths, strict=True)]


def means(seeds: range, jobs: int) -> None:
    """A row for each kind of burst."""
    print_header("Bursts", "Boxes", "Within 1.96σ (%)", "Largest error (σ)")
    for name in MEANS:
        scores = np.abs(np.concatenate(list(in_processes(standard_scores, [(name, seed) for seed in seeds], jobs))))
        print_row(name, len(scores), 100 * np.mean(scores < 1.96), scores.max())


def main() -> None:
    """Run one of the three."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=("pixels", "means", "fit"))
    parser.add_argument("folder", type=Path, nargs="?", metavar="PHOTO_FOLDER")
    parser.add_argument("--each", type=int, default=10, help="bursts of each kind (default 10)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=2, help="processes (default 2)")
    options = parser.parse_args()
    if options.what == "means":
        means(range(options.seed, options.seed + options.each), options.jobs)
    elif not options.folder:
        parser.error("a folder of photos is needed")
    else:
        {"pixels": pixels, "fit": fit}[options.what](
            trials_of(options.folder, options.each, options.seed), options.jobs
        )


if __name__ == "__main__":
    main()
