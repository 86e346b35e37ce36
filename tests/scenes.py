"""Small bursts with known answers, and ways to judge a result."""

from functools import cache

import cv2
import numpy as np
from skimage import data

import srcore
from srcore import Burst, Settings, pipeline
from srcore.geometry import project
from srcore.inference.reconstruct.bicubic import enlarge
from srcore.jobs import finish
from srcore.simulate import Camera, simulate


@cache
def photo(colour=False):
    """Float, from 20 to 235, so that nothing clips."""
    picture = data.astronaut()[20:320, 80:400].astype(np.float32)
    return 20 + (picture if colour else picture.mean(-1)) * np.float32(215 / 255)


def texture(shape, seed=0, length=1.2):
    noise = cv2.GaussianBlur(np.random.default_rng(seed).standard_normal(shape, np.float32), (0, 0), length)
    return noise / noise.std()


def shoot(scene=None, seed=0, **camera):
    camera = {"frames": 10, "zoom": 3, "rotation": 1, "shift": 1.5, "shape": (48, 56)} | camera
    return simulate(photo() if scene is None else scene, Camera(**camera), seed)


def frames_of(simulation):
    return [simulation.burst.read(k).pixels.copy() for k in range(len(simulation.burst))]


def solve(frames, uncertainty=False, **settings):
    burst = frames if isinstance(frames, Burst) else Burst.from_arrays(frames)
    return srcore.super_resolve(burst, Settings(**{"zoom": 3, "reference": 0} | settings), uncertainty=uncertainty)


def register(burst, **settings):
    return finish(pipeline.register(burst, Settings(**{"zoom": 3, "reference": 0} | settings)))


def rms(difference, border=0):
    return float(np.sqrt(np.mean(np.square(difference[border : -border or None, border : -border or None]))))


def gain_over_bicubic(result, simulation, border=9):
    plain = enlarge(simulation.burst, result.grid, 0)
    return 20 * np.log10(rms(plain - simulation.truth, border) / rms(result.image - simulation.truth, border))


def motion_error(registration, simulation):
    """The RMS distance in input pixels, over the used frames."""
    points = np.dstack(np.meshgrid(*(np.linspace(0, side - 1, 5) for side in simulation.burst.shape[::-1])))
    errors = [
        project(registration.frames[k].matrix, points) - project(simulation.matrices[k], points)
        for k in registration.used[1:]
    ]
    return float(np.sqrt(2 * np.mean(np.square(errors))))


def save_frames(folder, frames, name="frame{}.png"):
    from PIL import Image

    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / name.format(k + 1) for k in range(len(frames))]
    for path, frame in zip(paths, frames, strict=True):
        Image.fromarray(np.rint(frame).clip(0, 255).astype(np.uint8)).save(path)
    return paths


def save_clip(path, frames, codec="libx264", options=None, rotation=0, pixel_format="yuv420p"):
    import av

    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, 25, options or {})
        stream.codec_context.height, stream.codec_context.width = frames[0].shape[:2]
        stream.codec_context.pix_fmt = pixel_format
        if rotation:
            stream.set_display_rotation(rotation)
        for frame in frames:
            rgb = np.rint(np.atleast_3d(frame) * np.ones(3)).clip(0, 255).astype(np.uint8)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(rgb, "rgb24")))
        container.mux(stream.encode())
    return path


def dense(apply, shape):
    """The matrix of a linear map on pictures."""
    units = np.eye(shape[0] * shape[1], dtype=np.float32).reshape(-1, *shape)
    return np.array([np.ravel(apply(unit)) for unit in units], float).T
