"""Bursts with a known answer, made by photographing a picture with an imaginary camera.

Nothing here uses the engine's imaging operator, so a mistake in one cannot hide in the other.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from threading import Lock

import numpy as np

from srcore.burst import Burst, Frame, Metadata
from srcore.errors import InputError, SettingsError
from srcore.geometry import Array, Box, Shape, magnification, project, translation
from srcore.settings import Settings
from srcore.simulator.camera import BAYER_PATTERNS, CAMERA_HELP, CAMERA_RANGES, SMALLEST_FRAME, Camera
from srcore.simulator.compression import through_h264, through_jpeg
from srcore.simulator.motion import bend, random_motion, sensor_centres
from srcore.simulator.optics import Optics, OwnBlur
from srcore.simulator.processing import Processor, picture

__all__ = ["BAYER_PATTERNS", "CAMERA_HELP", "CAMERA_RANGES", "Camera", "Simulation", "sample", "simulate"]

_PAPER = Camera()


@dataclass(frozen=True, eq=False)
class Simulation:
    """A burst, and what a perfect run with frame 0 as its reference would find.

    truth      float32, in the frames' units, on the output grid of frame 0 at the camera's zoom
    matrices   take each frame's (x, y, 1) to frame 0's pixel coordinates
    gains      each frame's exposure to light, relative to frame 0's
    own_blurs  the variance per axis of each frame's shake and seeing, in frame pixels²
    """

    burst: Burst
    truth: Array
    matrices: list[Array]
    gains: list[float]
    camera: Camera
    own_blurs: list[float]

    @property
    def psf_sigma(self) -> float:
        """The whole blur's standard deviation per axis in the middle of the median frame, in frame pixels."""
        return math.sqrt(self.camera.psf_sigma**2 + np.median(self.own_blurs))

    def truth_for(self, settings: Settings) -> Array | None:
        """The truth, if these settings put the result on its grid."""
        fits = (settings.zoom, settings.reference) == (self.camera.zoom, 0) and not (
            settings.region or settings.corners
        )
        return self.truth if fits else None

    @property
    def psf_width(self) -> float:
        """γ, which measures the lens and the pixel box, in output pixels at the camera's zoom."""
        return self.camera.core_sigma * math.sqrt(2) * self.camera.zoom


def simulate(scene: Array, camera: Camera = _PAPER, seed: int = 0) -> Simulation:
    """Photograph a grey or RGB picture, which is mirrored where a frame reaches past its edge.

    Frames are in the scene's units, and are rendered when first read. Scenes of 8 or 16 unsigned bits
    give frames of that type, rounded and clipped; all others give float32. The tone curve,
    the photons and the codecs take 0 as black, and as white the type's largest value, or else the scene's.
    """
    if seed < 0:
        raise SettingsError(f"the seed must be 0 or more, not {seed}")
    scene = np.asarray(scene)
    planes = _planes_of(scene, camera)
    shape = _frame_shape(planes.shape[1:], camera)
    height, width = (round(side * camera.zoom) for side in shape)
    seen = Box((planes.shape[2] - width) // 2, (planes.shape[1] - height) // 2, width, height)
    to_scene = translation(seen.x, seen.y) @ magnification(camera.zoom)
    white = np.iinfo(scene.dtype).max if scene.dtype in (np.uint8, np.uint16) else None
    processor = Processor(
        camera, white or float(planes.max()) or 1.0, camera.noise * float(np.ptp(planes)), bool(white)
    )
    optics = Optics(processor.light_of(planes), camera, shape)

    rng = np.random.default_rng(seed)
    matrices = [np.eye(3)]
    gains = [1.0]
    for k in range(1, camera.frames + 1):  # the last frame's odd rows may need one more
        matrices.append(random_motion(camera, shape, k, rng))
        gains.append(1 + rng.uniform(-camera.exposure, camera.exposure))
    # Each part has random numbers of its own, so switching one on leaves the others as they were.
    noise_seeds = np.random.SeedSequence(seed).spawn(camera.frames)
    blur_seeds, bend_seeds = zip(*(each.spawn(2) for each in noise_seeds), strict=True)

    def own_blur(k: int) -> OwnBlur:
        return OwnBlur.drawn(camera, np.random.default_rng(blur_seeds[k]))

    def expose(k: int) -> Array:
        centres = sensor_centres(camera, shape)
        if k and (camera.rolling or camera.seeing):
            centres += bend(camera, centres.shape, np.random.default_rng(bend_seeds[k]))
        places = project(to_scene @ matrices[k], centres)
        if camera.interlace:
            places[1::2] = (places[1::2] + project(to_scene @ matrices[k + 1], centres[1::2])) / 2
        light = gains[k] * optics.light_at(places, matrices[k], own_blur(k))
        return processor.develop(light, shape, np.random.default_rng(noise_seeds[k]))

    stored = _compressed(expose, camera, processor.white)

    @cache
    def read(k: int) -> Frame:
        pixels = stored(range(camera.frames)[k])
        return Frame(np.clip(np.rint(pixels), 0, white).astype(scene.dtype) if white else pixels)

    labels = tuple(f"frame {k}" for k in range(camera.frames))
    burst = Burst(labels, shape, len(planes) == 3, read, Metadata(white=white, bayer=camera.bayer))
    own_blurs = [own_blur(k).variance for k in range(camera.frames)]
    return Simulation(burst, picture(planes[:, *seen.slices]), matrices[:-1], gains[:-1], camera, own_blurs)


def sample(camera: Camera = _PAPER, seed: int = 0) -> Simulation:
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
    if (camera.gamma != 1 or camera.photons or camera.jpeg or camera.crf) and planes.min(initial=0) < 0:
        raise InputError("the picture has negative pixels, which a tone curve, photons or a codec cannot record")
    if len(planes) == 3 and not camera.colour:
        planes = np.tensordot(np.array([[0.299, 0.587, 0.114]], np.float32), planes, 1)
    return np.broadcast_to(planes, (3, *planes.shape[1:])) if camera.bayer or camera.mosaic else planes


def _frame_shape(scene_shape: tuple[int, ...], camera: Camera) -> Shape:
    height, width = (int(side / camera.zoom) for side in scene_shape)
    least_height, least_width = camera.shape or (SMALLEST_FRAME, SMALLEST_FRAME)
    if height < least_height or width < least_width:
        raise InputError(
            f"the picture is {scene_shape[1]}x{scene_shape[0]}, but zoom {camera.zoom:g} needs at least "
            f"{math.ceil(least_width * camera.zoom)}x{math.ceil(least_height * camera.zoom)}"
        )
    return camera.shape or (height, width)


def _compressed(expose: Callable[[int], Array], camera: Camera, white: float) -> Callable[[int], Array]:
    """The same frames after the camera's codec, if it has one."""
    step = np.float32(white / 255)
    clip: list[Array] = []
    encoding = Lock()

    def eight_bits(k: int) -> Array:
        return np.rint(expose(k) / step).clip(0, 255).astype(np.uint8)

    def from_jpeg(k: int) -> Array:
        return step * through_jpeg(eight_bits(k), camera.jpeg)

    def from_clip(k: int) -> Array:
        with encoding:
            if not clip:
                clip.extend(through_h264([eight_bits(n) for n in range(camera.frames)], camera.crf))
        return step * clip[k]

    return from_jpeg if camera.jpeg else from_clip if camera.crf else expose
