"""Small bursts drawn at random: a scene, a motion, perhaps an overlay, and perhaps faults of the sensor."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy import ndimage

from random_scenes import SCENES, SKY, photograph
from srcore.geometry import Box, magnification, project
from srcore.simulate import Camera, Simulation, simulate

MOTIONS = ("tripod", "sub-pixel", "hand-held", "drift", "moving subject")
OVERLAYS = ("letterbox", "clock", "round field")
FAULTS = ("hot pixels", "fixed pattern", "dark rim", "clipping", "brackets")
OVERLAY_SHARE = 0.35
FAULT_SHARE = 0.15  # of bursts that have any one fault

# In frame pixels.
MARGIN = 16  # of scene beyond each side of frame 0
BORDER = 4  # that is not scored
STAR_BOX = 7


@dataclass(frozen=True, eq=False)
class Case:
    """Frames of 8 or 16 bits, and the answer in their units on frame 0's grid.

    mask   where a result is scored: off the border and off every overlay
    mean   the plain mean of the frames, enlarged by bicubic interpolation and aligned by the true motion and exposure
    peak   the frames' value for a scene of 255, to which PSNR refers
    stars  a box of output pixels around each star that is isolated, uncovered and unclipped in frame 0
    sky    the level under those stars
    """

    frames: np.ndarray
    truth: np.ndarray
    mask: np.ndarray
    description: str
    zoom: int
    mean: np.ndarray
    peak: float
    stars: list[Box]
    sky: float


@dataclass(frozen=True, eq=False)
class _Layer:
    """Something that moves as one. `share` is how much of each pixel of the truth it covers."""

    matrices: list[np.ndarray]
    share: np.ndarray


def draw_case(seed: int) -> Case:
    """The same seed always gives the same burst."""
    rng = np.random.default_rng(seed)
    subject = str(rng.choice(list(SCENES)))
    motion = str(rng.choice(MOTIONS))
    overlay = str(rng.choice(OVERLAYS)) if rng.random() < OVERLAY_SHARE else ""
    faults = [fault for fault in FAULTS if rng.random() < FAULT_SHARE]
    height, width = rng.integers(64, 97, 2).tolist()
    zoom = int(rng.integers(2, 4))
    count = int(rng.integers(5, 21))
    noise = rng.uniform(1, 6)
    depth = np.uint16 if subject == "stars" or rng.random() < 0.3 else np.uint8
    white = np.iinfo(depth).max

    camera = Camera(count, zoom, rng.uniform(0.2, 0.55), True, noise=0, shift=0, rotation=0, shape=(height, width))
    scene = SCENES[subject](((height + 2 * MARGIN) * zoom, (width + 2 * MARGIN) * zoom), zoom, rng)
    light, truth, layers = _film(scene, camera, motion, rng)

    gains = np.resize(2.0 ** np.array([0, -2, -1, 1, 2]), count) if "brackets" in faults else np.ones(count)
    scale = 4.0 if depth is np.uint16 else 1.0
    if "clipping" in faults:
        scale = 1.02 * white / np.quantile(light[0], 0.998 if subject == "stars" else 0.9)
    elif "brackets" in faults:
        scale = 0.9 * white / light[0].max()
    frames = light * gains[:, None, None, None]
    covered = _overlay(frames, overlay, rng)
    frames += noise * rng.standard_normal(frames.shape)
    _spoil(frames, faults, noise, white / scale, rng)
    frames = np.rint(scale * frames).clip(0, white).astype(depth)

    covered = ndimage.binary_dilation(covered, iterations=2)
    clear = np.pad(~covered[BORDER:-BORDER, BORDER:-BORDER], BORDER)
    mask = np.kron(clear, np.ones((zoom, zoom), bool))
    unclipped = np.kron((frames[0] < white).all(-1), np.ones((zoom, zoom), bool))
    stars = _star_boxes(truth, mask & unclipped & (layers[0].share[..., 0] > 0.999), zoom) if subject == "stars" else []
    mean = sum(layer.share * _aligned_mean(frames, gains, layer.matrices, zoom) for layer in layers)
    size = f"{count} frames of {width}x{height}, {np.iinfo(depth).bits} bits, zoom {zoom}, noise {noise:.1f}"
    description = ", ".join(filter(None, [subject, motion, overlay, *faults])) + f" ({size})"
    truth = (scale * truth).astype(np.float32)
    return Case(
        frames.squeeze(), truth.squeeze(), mask, description, zoom, np.squeeze(mean), 255 * scale, stars, SKY * scale
    )


def _frames_of(simulation: Simulation) -> np.ndarray:
    return np.array([np.atleast_3d(simulation.burst.read(k).pixels) for k in range(len(simulation.burst))])


def _film(
    scene: np.ndarray, camera: Camera, motion: str, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, list[_Layer]]:
    """Noiseless frames and their truth, both with an axis of channels, and the layers from the back."""
    drifting = replace(camera, drift=rng.uniform(0.2, 1.2), drift_angle=rng.uniform(-180, 180))
    cameras = {
        "sub-pixel": replace(camera, shift=rng.uniform(0.2, 0.7)),
        "hand-held": replace(camera, shift=rng.uniform(1.5, 5), rotation=rng.uniform(0, 2), scale=0.005),
        "drift": replace(drifting, shift=0.1),
    }
    seed = int(rng.integers(2**31))
    back = simulate(scene, cameras.get(motion, camera), seed)
    frames = _frames_of(back)
    truth = np.atleast_3d(back.truth)
    if motion != "moving subject":
        return frames, truth, [_Layer(back.matrices, np.ones_like(truth))]

    y, x = (np.arange(side) - side / 2 for side in scene.shape[:2])
    radius_y, radius_x = rng.uniform(0.12, 0.33, 2) * truth.shape[:2]
    outline = (np.hypot(y[:, None] / radius_y, x / radius_x) < 1).astype(np.float32)
    surface = np.atleast_3d(photograph(outline.shape, int(camera.zoom), rng)).mean(-1)
    cover = simulate(outline, drifting, seed)
    front = simulate(outline * surface, drifting, seed)
    share = cover.truth[..., None]
    frames = frames * (1 - _frames_of(cover)) + _frames_of(front)
    truth = truth * (1 - share) + front.truth[..., None]
    return frames, truth, [_Layer(back.matrices, 1 - share), _Layer(front.matrices, share)]


def _overlay(frames: np.ndarray, overlay: str, rng: np.random.Generator) -> np.ndarray:
    """Paint it on the frames, and say which pixels it ever covers."""
    height, width = frames.shape[1:3]
    covered = np.zeros((height, width), bool)
    if overlay == "letterbox":
        bars = covered if rng.random() < 0.5 else covered.T
        thickness = rng.integers(5, 15)
        bars[:thickness] = True
        bars[-thickness:] = True
        frames[:, covered] = rng.choice([0, 16])
    elif overlay == "round field":
        y, x = np.indices(covered.shape)
        covered = np.hypot(y - height / 2, x - width / 2) > rng.uniform(0.38, 0.52) * min(height, width)
        frames[:, covered] = rng.uniform(0, 12)
    elif overlay == "clock":
        corner = int(rng.integers(2, width - 52)), int(rng.choice([12, height - 5]))
        frames_per_tick = rng.integers(1, 12)
        for k, frame in enumerate(frames):
            ink = np.zeros((height, width), np.uint8)
            cv2.putText(ink, f"12:47:{10 + k // frames_per_tick}", corner, cv2.FONT_HERSHEY_SIMPLEX, 0.35, 255)
            frame += (ink / 255)[..., None] * (250 - frame)
            covered |= ink > 0
    return covered


def _spoil(frames: np.ndarray, faults: list[str], noise: float, white: float, rng: np.random.Generator) -> None:
    """Add the faults that are fixed to the sensor. `noise` and `white` are in the frames' units."""
    height, width = frames.shape[1:3]
    if "fixed pattern" in faults:
        shapes = [(height, width, 1), (1, width, 1), (height, 1, 1)]
        frames += noise * rng.uniform(0.5, 2) * rng.standard_normal(shapes[rng.integers(len(shapes))])
    if "dark rim" in faults:
        thickness = rng.integers(1, 3)
        inside = np.pad(np.ones((height - 2 * thickness, width - 2 * thickness), bool), thickness)
        frames[:, ~inside] *= rng.uniform(0, 0.6)
    if "hot pixels" in faults:
        for _ in range(rng.integers(2, 40)):
            frames[:, rng.integers(height), rng.integers(width)] += white * rng.uniform(0.3, 1)


def _aligned_mean(frames: np.ndarray, gains: np.ndarray, matrices: list[np.ndarray], zoom: int) -> np.ndarray:
    """Each output pixel is the mean of the frames that see it."""
    height, width = frames.shape[1:3]
    centres = np.dstack(np.indices((height * zoom, width * zoom))[::-1])
    total = np.zeros((height * zoom, width * zoom, frames.shape[3]))
    count = np.zeros((height * zoom, width * zoom, 1))
    for frame, gain, matrix in zip(frames, gains, matrices, strict=True):
        where = project(np.linalg.inv(magnification(zoom) @ matrix), centres).astype(np.float32)
        seen = ((where > -0.5) & (where < (width - 0.5, height - 0.5))).all(-1, keepdims=True)
        enlarged = cv2.remap(frame.astype(np.float32), where, None, cv2.INTER_CUBIC, None, cv2.BORDER_REPLICATE)
        total += seen * np.atleast_3d(enlarged) / gain
        count += seen
    return total / count


def _star_boxes(truth: np.ndarray, usable: np.ndarray, zoom: int) -> list[Box]:
    """From the faintest to the brightest."""
    side = STAR_BOX * zoom
    plane = truth[..., 0]
    peaks = np.argwhere((plane == ndimage.maximum_filter(plane, side)) & (plane > SKY + 1)).tolist()
    boxes = [Box(x - side // 2, y - side // 2, side, side) for y, x in peaks]
    whole = [box for box in boxes if box & Box.of(plane.shape) == box and usable[box.slices].all()]
    return sorted(whole, key=lambda box: plane[box.slices].sum())
