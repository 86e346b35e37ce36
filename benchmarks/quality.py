"""Quality on default settings, against bicubic and against drizzle tuned on the truth.

quality.py [KIND...]       simulated bursts; by default all kinds
quality.py --real FOLDER   the verdict on each burst in a folder
"""

import sys
import tempfile
from itertools import product
from pathlib import Path

import cv2
import numpy as np

import baseline
import srcore
from bursts import KINDS, PHOTOS, print_header, print_row, psnr, shoot
from srcore.geometry import project
from srcore.inference.diagnostics.verdict import with_bars_checked
from srcore.inference.reconstruct.bicubic import enlarge
from srcore.io.listing import list_bursts
from srcore.jobs import finish


def best_drizzle(paths, simulation) -> float:
    frames, zoom, best = baseline.load(paths), simulation.camera.zoom, 0.0
    if zoom != int(zoom):
        return np.nan
    for model in (cv2.MOTION_EUCLIDEAN, cv2.MOTION_HOMOGRAPHY):
        stacked = baseline.drizzle(frames, baseline.register(frames, 0, model), int(zoom))
        for sigma, balance in product((0.3, 0.42, 0.55, 0.7), (0.003, 0.01, 0.03, 0.1, 0.3, 1)):
            best = max(best, psnr(baseline.wiener(stacked, sigma * zoom, balance), simulation))
    return best


def measure(paths, simulation) -> list[float]:
    burst = srcore.load(*paths)
    result = srcore.super_resolve(burst, srcore.Settings(zoom=simulation.camera.zoom, reference=0))
    found, points = result.registration, np.argwhere(np.ones(burst.shape))[::7, ::-1]
    frames = [k for k in found.used[1:] if found.frames[k].weight == 1]
    errors = [project(found.frames[k].matrix, points) - project(simulation.matrices[k], points) for k in frames]
    return [
        psnr(enlarge(burst, result.grid, 0), simulation),
        best_drizzle(paths, simulation),
        psnr(result.image, simulation),
        np.sqrt(2 * np.mean(np.square(errors))),
        100 * abs(found.psf_sigma / simulation.psf_sigma - 1),
    ]


def simulated(names: list[str]) -> None:
    print_header(
        "Burst",
        "Bicubic (dB)",
        "Tuned drizzle (dB)",
        "srgui (dB)",
        "Motion error (px)",
        "Blur error (%)",
    )
    for name in names:
        with tempfile.TemporaryDirectory() as scratch:
            rows = [
                measure(*shoot(photo, KINDS[name], Path(scratch, photo), 100 + n)) for n, photo in enumerate(PHOTOS)
            ]
        means = zip(np.mean(rows, 0), (2, 2, 2, 4, 0), strict=True)
        print_row(name, *(f"{mean:.{digits}f}".replace("nan", "–") for mean, digits in means))


def real(folder: Path) -> None:
    print_header(
        "Burst",
        "Frames used",
        "Outcome",
        "Resolution gain",
        "Held-out gain (dB)",
        "Unseen pixels inside (%)",
        "Halves agree (%)",
    )
    for path in list_bursts(folder):
        try:
            burst = srcore.load(path)
            result = srcore.super_resolve(burst, srcore.Settings(zoom=2 if burst.shape[1] > 400 else 4))
            verdict = finish(with_bars_checked(burst, result, result.verdict))
        except srcore.InputError as error:
            print_row(path.name, "", error, "", "", "", "")
            continue
        used = f"{len(result.registration.used)} of {len(burst)}"
        checks = (f"{100 * (share or np.nan):.0f}" for share in (verdict.held_out_inside, verdict.halves_agree))
        print_row(path.name, used, verdict.outcome, verdict.resolution_gain, verdict.held_out_gain_db, *checks)


if __name__ == "__main__":
    real(Path(sys.argv[2])) if sys.argv[1:2] == ["--real"] else simulated(sys.argv[1:] or list(KINDS))
