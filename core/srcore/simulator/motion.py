"""Where each pixel of each frame looks."""

from __future__ import annotations

import math

import numpy as np

from srcore.geometry import Array, Box, Shape, translation
from srcore.simulator.camera import Camera

_AIR_CELL = 20  # frame pixels between independent displacements
_WOBBLES = (0.5, 2)  # periods of the rolling shutter's bend, from top to bottom


def heading(degrees: float) -> Array:
    """The unit vector (x, y) that lies so far clockwise from the right, as seen on screen."""
    return np.array([math.cos(math.radians(degrees)), math.sin(math.radians(degrees))])


def random_motion(camera: Camera, shape: Shape, k: int, rng: np.random.Generator) -> Array:
    """The matrix that takes frame k's (x, y, 1) to frame 0's pixel coordinates."""
    dx, dy, turn, growth, tilt_x, tilt_y = rng.uniform(-1, 1, 6)
    elapsed = k / max(camera.frames - 1, 1)
    size = 1 + camera.scale * growth + camera.recede * elapsed
    angle = math.radians(camera.rotation * turn)
    cos = size * math.cos(angle)
    sin = size * math.sin(angle)
    tilt = camera.perspective / max(shape)
    about_centre = np.array(
        [[cos, -sin, camera.shift * dx], [sin, cos, camera.shift * dy], [tilt * tilt_x, tilt * tilt_y, 1]]
    )
    x, y = Box.of(shape).centre
    along_x, along_y = k * camera.drift * heading(camera.drift_angle)
    matrix = translation(x + along_x, y + along_y) @ about_centre @ translation(-x, -y)
    return matrix / matrix[2, 2]


def sensor_centres(camera: Camera, shape: Shape) -> Array:
    """(rows, columns, 2): the (x, y) of the sensor's pixels, in the pixels of a frame of this shape."""
    down, across = (np.arange(math.ceil(side / camera.enlargement)) for side in shape)
    centres = (np.stack(np.meshgrid(across, down), -1) + 0.5) * camera.enlargement - 0.5
    centres[1::2, :, 0] += camera.odd_rows
    return centres


def bend(camera: Camera, sensor_shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    """(rows, columns, 2): how far the rolling shutter and the air move each of the sensor's pixels, in frame pixels."""
    from scipy import ndimage

    rows, columns = sensor_shape[:2]
    time = np.linspace(0, 1, rows)[:, None, None]
    wobble = math.sqrt(2) * np.sin(2 * np.pi * (rng.uniform(*_WOBBLES, 2) * time + rng.random(2)))
    if not camera.seeing:
        return np.broadcast_to(camera.rolling * wobble, (rows, columns, 2))
    cells = np.indices((rows, columns)) * camera.enlargement / _AIR_CELL
    nodes = rng.standard_normal((2, *(int(last) + 2 for last in cells[:, -1, -1])))
    air = np.dstack([ndimage.map_coordinates(axis, cells, mode="reflect") for axis in nodes])
    return camera.rolling * wobble + camera.seeing * air / np.sqrt(np.mean(air**2))
