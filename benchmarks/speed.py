"""Whole-process time and peak memory of `srgui run` beside baseline.py, and how the time grows.

speed.py [FOLDER]   FOLDER adds a real burst of pictures, at zoom 2
"""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

from bursts import KINDS, Kind, print_header, print_row, shoot

HAND, CLIP, SHAKEN = KINDS["handheld"], KINDS["video"], KINDS["shaken"]
CASES = {
    "16 × 96×64, zoom 4": (KINDS["clean"], (256, 384)),
    "24 × 960×720 JPEG, zoom 2": (replace(HAND, camera=replace(HAND.camera, frames=24)), (1440, 1920)),
    "600 × 320×240 H.264, zoom 3": (replace(CLIP, camera=replace(CLIP.camera, frames=600, zoom=3)), (720, 960)),
    "16 × 960×720, shaken, zoom 2": (replace(SHAKEN, camera=replace(SHAKEN.camera, frames=16)), (1440, 1920)),
}


def files_of(kind: Kind, folder: Path, shape: tuple[int, int]) -> list[Path]:
    return shoot("astronaut", kind, folder, 1, shape)[0]


def made(kind: Kind, shape: tuple[int, int], scratch: str) -> list[Path]:
    """In another process, since a child would inherit this one's peak memory."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(files_of, kind, Path(tempfile.mkdtemp(dir=scratch), "burst"), shape).result()


def timed(*command: object) -> tuple[float, float]:
    """Seconds and GiB."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *map(str, command)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert not status, command
    return time.perf_counter() - start, usage.ru_maxrss / 2**20


def ours(paths: list[Path], zoom: float, scratch: str, *more: object) -> tuple[float, float]:
    return timed("-m", "srgui", "run", *paths, "--zoom", zoom, "--reference", 0, "-o", Path(scratch, "out.tif"), *more)


def main(scratch: str) -> None:
    cases = {name: (made(kind, shape, scratch), int(kind.camera.zoom)) for name, (kind, shape) in CASES.items()}
    ours(*next(iter(cases.values())), scratch, "--sigma", Path(scratch, "sigma.tif"))  # Compiles the kernels.
    cases |= {Path(name).name: (sorted(Path(name).iterdir()), 2) for name in sys.argv[1:]}
    print_header("Burst", "Time over the baseline's", "GiB", "Baseline GiB", "Time with the error map, over without")
    for name, (paths, zoom) in cases.items():
        (seconds, peak), with_errors = (
            ours(paths, zoom, scratch),
            ours(paths, zoom, scratch, "--sigma", Path(scratch, "sigma.tif")),
        )
        theirs = timed(Path(__file__).with_name("baseline.py"), zoom, Path(scratch, "base.tif"), *paths)
        print_row(name, *(f"{x:.2f}" for x in (seconds / theirs[0], peak, theirs[1], with_errors[0] / seconds)))
    print_header("From 12 × 600×450", "Time grows by", "Memory grows by")
    for label, kind in (("", HAND), (", shaken", SHAKEN)):
        first, *larger = (
            ours(made(replace(kind, camera=replace(kind.camera, frames=frames)), shape, scratch), 2, scratch)
            for frames, shape in ((12, (900, 1200)), (12, (2846, 3795)), (120, (900, 1200)))
        )
        for name, (seconds, peak) in zip(("pixels", "frames"), larger, strict=True):
            print_row(f"10 times the {name}{label}", f"{seconds / first[0]:.1f}", f"{peak / first[1]:.1f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(folder)
