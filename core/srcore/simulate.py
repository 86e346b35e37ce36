"""Bursts with a known answer, made by photographing a picture with an imaginary camera.

Nothing here uses the engine's imaging operator, so a mistake in one cannot hide in the other.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cache, lru_cache

import numpy as np

from srcore.burst import Burst, Frame, Metadata
from srcore.errors import InputError, SettingsError
from srcore.geometry import Array, Box, Shape, local_scale, magnification, project, translation
from srcore.settings import RANGES, Settings

CAMERA_RANGES: dict[str, tuple[float, float]] = {
    "frames": (1, 10_000),
    "zoom": RANGES["zoom"],
    "blur": (0, 10),
    "noise": (0, 1),
    "shift": (0, 1000),
    "rotation": (0, 180),
    "scale": (0, 0.5),
    "perspective": (0, 0.2),
    "recede": (0, 3),
    "exposure": (0, 0.9),
}
CAMERA_HELP = {
    "frames": "how many frames to take",
    "zoom": "scene pixels per frame pixel",
    "blur": "the lens's standard deviation, in frame pixels",
    "noise": "its standard deviation, as a share of the scene's range",
    "shift": "the largest shift, in frame pixels",
    "rotation": "the largest turn, in degrees",
    "scale": "the largest relative change of size",
    "perspective": "the largest relative change of distance across the frame",
    "recede": "how much a pixel's footprint has grown by the last frame",
    "exposure": "the largest relative change of gain",
}
BAYER_PATTERNS = ("RGGB", "BGGR", "GRBG", "GBRG")
SMALLEST_FRAME = 16


@dataclass(frozen=True)
class Camera:
    """How a burst is taken. The defaults are Tipping & Bishop's protocol.

    Lengths are in frame pixels: at zoom 4, `blur` is their γ = 2 and `shift` their ±2 output pixels.
    Motion and exposure are drawn uniformly within plus or minus their value; frame 0 has neither.
    CAMERA_HELP describes the numbers.

    pixel_box    also average over the square pixel
    colour       keep the scene's colours, if it has any
    bayer        record one colour per pixel, in one of BAYER_PATTERNS
    shape        the frames' (height, width), taken from the scene's middle; by default all that fits
    """

    frames: int = 16
    zoom: float = 4.0
    blur: float = math.sqrt(2) / 4
    pixel_box: bool = False
    noise: float = 0.01
    shift: float = 0.5
    rotation: float = 4.0
    scale: float = 0.0
    perspective: float = 0.0
    recede: float = 0.0
    exposure: float = 0.0
    colour: bool = True
    bayer: str | None = None
    shape: Shape | None = None

    def __post_init__(self) -> None:
        for name, (low, high) in CAMERA_RANGES.items():
            if not low <= (value := getattr(self, name)) <= high:
                raise SettingsError(f"the camera's {name} must be from {low:g} to {high:g}, not {value}")
        if self.bayer not in (None, *BAYER_PATTERNS):
            raise SettingsError(f"the mosaic must be one of {', '.join(BAYER_PATTERNS)}, not {self.bayer}")
        if self.shape and min(self.shape) < SMALLEST_FRAME:
            raise SettingsError(f"frames must be at least {SMALLEST_FRAME} pixels on each side")

    @property
    def psf_sigma(self) -> float:
        """The whole blur's standard deviation per axis, in frame pixels, pixel box included."""
        return math.sqrt(self.blur**2 + self.pixel_box / 12)


@dataclass(frozen=True, eq=False)
class Simulation:
    """A burst, and what a perfect run with frame 0 as its reference would find.

    truth     float32, in the frames' units, on the output grid of frame 0 at the camera's zoom
    matrices  take each frame's (x, y, 1) to frame 0's pixel coordinates
    gains     each frame's exposure, relative to frame 0's
    """

    burst: Burst
    truth: Array
    matrices: list[Array]
    gains: list[float]
    camera: Camera

    @property
    def psf_sigma(self) -> float:
        """See `Camera.psf_sigma`."""
        return self.camera.psf_sigma

    def truth_for(self, settings: Settings) -> Array | None:
        """The truth, if these settings put the result on its grid."""
        fits = (settings.zoom, settings.reference) == (self.camera.zoom, 0) and not (
            settings.region or settings.corners
        )
        return self.truth if fits else None

    @property
    def psf_width(self) -> float:
        """γ, in output pixels at the camera's zoom."""
        return self.psf_sigma * math.sqrt(2) * self.camera.zoom


def simulate(scene: Array, camera: Camera = Camera(), seed: int = 0) -> Simulation:
    """Photograph a grey or RGB picture, which is mirrored where a frame reaches past its edge.

    Frames are in the scene's units, and are rendered when first read. Scenes of 8 or 16 unsigned bits
    give frames of that type, rounded and clipped; all others give float32.
    """
    from scipy import fft, ndimage

    if seed < 0:
        raise SettingsError(f"the seed must be 0 or more, not {seed}")
    scene = np.asarray(scene)
    planes = _planes_of(scene, camera)
    shape = _frame_shape(planes.shape[1:], camera)
    height, width = (round(side * camera.zoom) for side in shape)
    seen = Box((planes.shape[2] - width) // 2, (planes.shape[1] - height) // 2, width, height)
    to_scene = translation(seen.x, seen.y) @ magnification(camera.zoom)
    white = np.iinfo(scene.dtype).max if scene.dtype in (np.uint8, np.uint16) else None
    noise = camera.noise * float(np.ptp(planes))

    rng = np.random.default_rng(seed)
    matrices = [np.eye(3)]
    gains = [1.0]
    for k in range(1, camera.frames):
        matrices.append(_random_motion(camera, shape, k / (camera.frames - 1), rng))
        gains.append(1 + rng.uniform(-camera.exposure, camera.exposure))
    noise_seeds = np.random.SeedSequence(seed).spawn(camera.frames)
    spectrum = fft.dctn(planes, axes=(1, 2))

    @lru_cache(2)
    def blurred_splines(footprint: float) -> Array:
        down, across = (_spline_gain(camera, footprint, side) for side in spectrum.shape[1:])
        return fft.idctn(spectrum * down[:, None] * across, axes=(1, 2), overwrite_x=True)

    @cache
    def read(k: int) -> Frame:
        centres = np.stack(np.meshgrid(range(shape[1]), range(shape[0])), -1)
        where = np.moveaxis(project(to_scene @ matrices[k], centres), -1, 0)[::-1]
        footprint = round(camera.zoom * local_scale(matrices[k], Box.of(shape).centre), 9)
        splines = blurred_splines(footprint)
        light = np.stack([ndimage.map_coordinates(s, where, mode="reflect", prefilter=False) for s in splines])
        pixels = gains[k] * (_mosaic(light, camera.bayer) if camera.bayer else _picture(light))
        pixels += noise * np.random.default_rng(noise_seeds[k]).standard_normal(pixels.shape, np.float32)
        return Frame(np.clip(np.rint(pixels), 0, white).astype(scene.dtype) if white else pixels)

    labels = tuple(f"frame {k}" for k in range(camera.frames))
    burst = Burst(labels, shape, len(planes) == 3, read, Metadata(white=white, bayer=camera.bayer))
    return Simulation(burst, _picture(planes[:, *seen.slices]), matrices, gains, camera)


def sample(camera: Camera = Camera(), seed: int = 0) -> Simulation:
    """The built-in sample: by default, 16 colour frames of 96x64 pixels, to be enlarged 4 times."""
    from srcore.sample_scene import HEIGHT, WIDTH, draw_scene

    return simulate(draw_scene(), replace(camera, shape=(int(HEIGHT / camera.zoom), int(WIDTH / camera.zoom))), seed)


def _planes_of(scene: Array, camera: Camera) -> Array:
    """The scene as float32 (channels, height, width), with the channels that the camera records."""
    if scene.ndim < 2 or scene.shape[2:] not in ((), (1,), (3,), (4,)):
        raise InputError(f"the picture must be (height, width) or (height, width, 3), not {scene.shape}")
    planes = np.moveaxis(np.atleast_3d(scene)[..., :3], -1, 0).astype(np.float32, order="C")
    if not np.isfinite(planes).all():
        raise InputError("the picture has NaN or infinite pixels, so it cannot serve as the truth")
    if len(planes) == 3 and not camera.colour:
        planes = np.tensordot(np.array([[0.299, 0.587, 0.114]], np.float32), planes, 1)
    return np.broadcast_to(planes, (3, *planes.shape[1:])) if camera.bayer else planes


def _frame_shape(scene_shape: tuple[int, ...], camera: Camera) -> Shape:
    height, width = (int(side / camera.zoom) for side in scene_shape)
    least_height, least_width = camera.shape or (SMALLEST_FRAME, SMALLEST_FRAME)
    if height < least_height or width < least_width:
        raise InputError(
            f"the picture is {scene_shape[1]}x{scene_shape[0]}, but zoom {camera.zoom:g} needs at least "
            f"{math.ceil(least_width * camera.zoom)}x{math.ceil(least_height * camera.zoom)}"
        )
    return camera.shape or (height, width)


def _random_motion(camera: Camera, shape: Shape, elapsed: float, rng: np.random.Generator) -> Array:
    dx, dy, turn, growth, tilt_x, tilt_y = rng.uniform(-1, 1, 6)
    size = 1 + camera.scale * growth + camera.recede * elapsed
    angle = math.radians(camera.rotation * turn)
    cos = size * math.cos(angle)
    sin = size * math.sin(angle)
    tilt = camera.perspective / max(shape)
    about_centre = np.array(
        [[cos, -sin, camera.shift * dx], [sin, cos, camera.shift * dy], [tilt * tilt_x, tilt * tilt_y, 1]]
    )
    x, y = Box.of(shape).centre
    matrix = translation(x, y) @ about_centre @ translation(-x, -y)
    return matrix / matrix[2, 2]


def _spline_gain(camera: Camera, footprint: float, length: int) -> Array:
    """Per DCT frequency along one axis: the camera's blur, over that of a cubic B-spline.

    `footprint` is a frame pixel's side in scene pixels. The pixel box does not turn with the frame.
    """
    frequency = np.pi * np.arange(length) / length
    lens = np.exp(-((camera.blur * footprint * frequency) ** 2) / 2)
    box = np.sinc(camera.pixel_box * footprint * frequency / (2 * np.pi))
    gain = lens * box * 3 / (2 + np.cos(frequency))
    return np.where(np.abs(gain) > 1e-9, gain, 0).astype(np.float32)  # denormals are slow


def _picture(planes: Array) -> Array:
    return np.dstack(list(planes)) if len(planes) == 3 else planes[0].copy()


def _mosaic(planes: Array, pattern: str) -> Array:
    mosaic = np.empty_like(planes[0])
    for (row, column), colour in zip(np.ndindex(2, 2), pattern, strict=True):
        mosaic[row::2, column::2] = planes["RGB".index(colour), row::2, column::2]
    return mosaic
