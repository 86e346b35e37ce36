"""Bursts on disk with known answers, made from the photos that come with scikit-image."""

import multiprocessing
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image
from skimage import data

from srcore.errors import InputError
from srcore.simulate import Camera, Simulation, simulate
from srcore.simulator.compression import h264_file, jpeg_file

SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp")
PHOTOS = ("astronaut", "camera", "coins", "brick", "immunohistochemistry")


@dataclass(frozen=True)
class Kind:
    """A camera and its files. Its own codec overrules `container`; `brightness` multiplies the scene."""

    camera: Camera
    container: str = "png"
    spoiled: bool = False
    brightness: float = 1.0


_GREY = Camera(colour=False)
_BOXED = replace(_GREY, pixel_box=True)
_REAL = replace(_BOXED, frames=12, zoom=2, blur=0.25, noise=0, shift=3, rotation=1, photons=6400, gamma=2.2)
KINDS = {
    "paper": Kind(replace(_GREY, noise=0.06)),
    "clean": Kind(_GREY),
    "soft": Kind(replace(_GREY, blur=0.6)),
    "sharp": Kind(replace(_BOXED, frames=12, zoom=3, blur=0.15, noise=0.005, shift=2, rotation=0)),
    "handheld": Kind(
        replace(
            _BOXED,
            frames=12,
            zoom=2,
            blur=0.3,
            shift=6,
            rotation=2,
            scale=0.02,
            perspective=0.02,
            exposure=0.08,
            colour=True,
        ),
        "jpg",
    ),
    "receding": Kind(replace(_GREY, frames=20, zoom=3, shift=1, rotation=0.5, recede=0.35)),
    "spoiled": Kind(replace(_GREY, frames=20, shift=2, rotation=1), spoiled=True),
    "video": Kind(replace(_BOXED, frames=60, blur=0.25, noise=0.018, shift=3, rotation=0.5, colour=True), "mp4"),
    "shaken": Kind(replace(_REAL, shake=6)),
    "defocus": Kind(replace(_REAL, frames=16, defocus=2)),
    "phone": Kind(replace(_REAL, zoom=3, colour=True, mosaic="RGGB", sharpening=1, jpeg=92)),
    "cctv": Kind(replace(_REAL, frames=40, zoom=3, colour=True, shake=2, photons=1200, sharpening=0.8, crf=26)),
    "rolling": Kind(replace(_REAL, frames=16, zoom=3, rolling=0.5)),
    "seeing": Kind(replace(_REAL, frames=60, seeing=0.6, photons=1350, gamma=1)),
    "photons": Kind(replace(_REAL, frames=40, photons=5, gamma=1), brightness=0.5),  # room for the noise
    **{f"zoom {zoom}": Kind(replace(_GREY, zoom=zoom)) for zoom in (1.5, 2.5, 6)},
    **{f"{count} frames": Kind(replace(_GREY, zoom=3, frames=count)) for count in (2, 4, 200)},
}


def photo(name: str, shape: tuple[int, int] = (288, 384)) -> np.ndarray:
    """From 25 to 230, mirrored outwards if it is smaller than `shape`."""
    return as_scene(getattr(data, name)(), shape)


def as_scene(picture: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """An 8-bit picture from 25 to 230, mirrored outwards if it is smaller than `shape`."""
    picture = 25 + np.float32(0.8) * picture
    margins = [((max(wanted + 64 - side, 0) + 1) // 2,) * 2 for wanted, side in zip(shape, picture.shape, strict=False)]
    return np.pad(picture, margins + [(0, 0)] * (picture.ndim - 2), "symmetric")


def photos_in(folder: Path) -> list[Path]:
    """In order of their names. It exits if there are none."""
    if not (photos := sorted(path for path in folder.glob("*") if path.suffix.lower() in SUFFIXES)):
        raise SystemExit(f"{folder} holds no photos")
    return photos


def scene_of(path: Path, shape: tuple[int, int]) -> np.ndarray:
    """The middle of a photo, with room around `shape`."""
    with Image.open(path) as picture:
        scene = as_scene(np.asarray(picture.convert("RGB")), shape)
    top, left = (max(side // 2 - wanted, 0) for side, wanted in zip(scene.shape[:2], shape, strict=True))
    return scene[top : top + 2 * shape[0], left : left + 2 * shape[1]]


def shoot(
    name: str, kind: Kind, folder: Path, seed: int, shape: tuple[int, int] = (264, 384)
) -> tuple[list[Path], Simulation]:
    """The files, and the answer. `shape` is that of the result."""
    return shoot_scene(photo(name, shape), kind, folder, seed, shape)


def shoot_scene(
    scene: np.ndarray, kind: Kind, folder: Path, seed: int, shape: tuple[int, int]
) -> tuple[list[Path], Simulation]:
    """The same for any scene from 0 to 255. The codec acts on the files, and not on the simulation's own frames."""
    camera = kind.camera
    height, width = (int(side / camera.zoom) // 2 * 2 for side in shape)
    simulation = simulate(kind.brightness * scene, replace(camera, shape=(height, width), jpeg=0, crf=0), seed)
    frames = [np.rint(simulation.burst.read(k).pixels).clip(0, 255).astype(np.uint8) for k in range(camera.frames)]
    if kind.spoiled:
        _spoil(frames, np.random.default_rng(seed))
    container = "jpg" if camera.jpeg else "mp4" if camera.crf else kind.container
    return save(frames, folder, container, camera.jpeg or camera.crf), simulation


def _spoil(frames: list[np.ndarray], rng: np.random.Generator) -> None:
    """A passer-by, a shaken frame, a frame of noise, hot pixels and a repeat."""
    height, width = frames[0].shape
    for k in range(2, 12):
        cv2.circle(frames[k], (width * (k - 1) // 11, height // 2), height // 6, 255 * (k % 2), -1)
    frames[13], frames[15] = cv2.blur(frames[13], (5, 1)), rng.integers(0, 255, (height, width), np.uint8)
    hot = rng.random((height, width)) < 0.003
    for frame in frames:
        frame[hot] = 255
    frames[18] = frames[17]


def save(frames: list[np.ndarray], folder: Path, container: str, quality: int = 0) -> list[Path]:
    """The files. `quality` is JPEG's, by default 95, or H.264's rate factor, by default 18."""
    folder.mkdir(parents=True)
    if container == "mp4":
        (folder / "clip.mp4").write_bytes(h264_file(frames, quality or 18))
        return [folder / "clip.mp4"]
    paths = [folder / f"{k:03}.{container}" for k in range(len(frames))]
    for path, frame in zip(paths, frames, strict=True):
        if container == "jpg" and quality:
            path.write_bytes(jpeg_file(frame, quality))
        else:
            cv2.imwrite(str(path), frame[..., ::-1] if frame.ndim == 3 else frame)
    return paths


def psnr(image: np.ndarray, simulation: Simulation) -> float:
    """Without a border of four input pixels."""
    inner = (slice(border := round(4 * simulation.camera.zoom), -border),) * 2
    error = np.atleast_3d(image)[inner] - np.atleast_3d(simulation.truth)[inner]
    return float(10 * np.log10(255**2 / np.mean(error**2)))


def in_processes(work: Callable[[Any], Any], items: Iterable[Any], jobs: int) -> Iterator[Any]:
    """The results in order, from so many processes of one thread each. One job runs in this process."""
    if jobs <= 1:
        yield from map(work, items)
        return
    for name in ("SRGUI_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ.setdefault(name, "1")
    with ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn")) as pool:
        yield from pool.map(work, items)


def describe_error(error: Exception) -> str:
    """A refusal's message, or a crash's type and message."""
    return str(error) if isinstance(error, InputError) else f"crashed: {error!r}"


def print_row(*cells: object) -> None:
    print(
        "| " + " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells) + " |", flush=True
    )


def print_header(*names: str) -> None:
    print()
    print_row(*names)
    print("|---" * len(names) + "|")
