"""Bursts on disk with known answers, made from the photos that come with scikit-image."""

from dataclasses import dataclass, replace
from pathlib import Path

import av
import cv2
import numpy as np
from skimage import data

from srcore.simulate import Camera, Simulation, simulate

PHOTOS = ("astronaut", "camera", "coins", "brick", "immunohistochemistry")


@dataclass(frozen=True)
class Kind:
    camera: Camera
    container: str = "png"
    spoiled: bool = False


_GREY = Camera(colour=False)
_BOXED = replace(_GREY, pixel_box=True)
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
    **{f"zoom {zoom}": Kind(replace(_GREY, zoom=zoom)) for zoom in (1.5, 2.5, 6)},
    **{f"{count} frames": Kind(replace(_GREY, zoom=3, frames=count)) for count in (2, 4, 200)},
}


def photo(name: str, shape: tuple[int, int] = (288, 384)) -> np.ndarray:
    """From 25 to 230, mirrored outwards if it is smaller than `shape`."""
    picture = 25 + np.float32(0.8) * getattr(data, name)()
    margins = [((max(wanted + 64 - side, 0) + 1) // 2,) * 2 for wanted, side in zip(shape, picture.shape, strict=False)]
    return np.pad(picture, margins + [(0, 0)] * (picture.ndim - 2), "symmetric")


def shoot(
    name: str, kind: Kind, folder: Path, seed: int, shape: tuple[int, int] = (264, 384)
) -> tuple[list[Path], Simulation]:
    """The files, and the answer. `shape` is that of the result."""
    height, width = (int(side / kind.camera.zoom) // 2 * 2 for side in shape)
    simulation = simulate(photo(name, shape), replace(kind.camera, shape=(height, width)), seed)
    frames = [np.rint(simulation.burst.read(k).pixels).clip(0, 255).astype(np.uint8) for k in range(kind.camera.frames)]
    if kind.spoiled:
        _spoil(frames, np.random.default_rng(seed))
    return save(frames, folder, kind.container), simulation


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


def save(frames: list[np.ndarray], folder: Path, container: str) -> list[Path]:
    folder.mkdir(parents=True)
    if container == "mp4":
        with av.open(str(folder / "clip.mp4"), "w") as clip:
            stream = clip.add_stream("libx264", 25, {"crf": "18", "threads": "1"})
            stream.height, stream.width = frames[0].shape[:2]
            for frame in frames:
                clip.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24" if frame.ndim == 3 else "gray")))
            clip.mux(stream.encode())
        return [folder / "clip.mp4"]
    paths = [folder / f"{k:03}.{container}" for k in range(len(frames))]
    for path, frame in zip(paths, frames, strict=True):
        cv2.imwrite(str(path), frame[..., ::-1] if frame.ndim == 3 else frame)
    return paths


def psnr(image: np.ndarray, simulation: Simulation) -> float:
    """Without a border of four input pixels."""
    inner = (slice(border := round(4 * simulation.camera.zoom), -border),) * 2
    error = np.atleast_3d(image)[inner] - np.atleast_3d(simulation.truth)[inner]
    return float(10 * np.log10(255**2 / np.mean(error**2)))


def print_row(*cells: object) -> None:
    print(
        "| " + " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells) + " |", flush=True
    )


def print_header(*names: str) -> None:
    print()
    print_row(*names)
    print("|---" * len(names) + "|")
