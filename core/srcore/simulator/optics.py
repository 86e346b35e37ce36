"""The light that reaches each pixel: the scene as cubic splines, blurred and then sampled."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from srcore.geometry import Array, Box, Shape, jacobian, local_scale
from srcore.simulator.camera import Camera
from srcore.simulator.motion import heading

_SHAKE_LENGTHS = (0.3, 1)  # as shares of the longest
_SHAKE_CURVATURE = 0.6
_SEEING_WIDTHS = (0.3, 2)  # as multiples of the displacement
_CORNER_WIDTHS = 4  # Gaussians between which the blur is interpolated, from the middle to the corners
_INSTANTS = (np.arange(1024) + 0.5) / 1024 - 0.5  # of an exposure, about its middle
_DISC_POINTS = 20_000
_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))


@dataclass(frozen=True, eq=False)
class OwnBlur:
    """What blurs one frame alone.

    path   (n, 2): the (x, y) through which shake takes it at even times, about their mean, in frame pixels
    width  the standard deviation of the air's Gaussian, in frame pixels
    """

    path: Array
    width: float

    @classmethod
    def drawn(cls, camera: Camera, rng: np.random.Generator) -> OwnBlur:
        """An arc of a parabola with a random length, direction and curvature, and a random width."""
        x, y = camera.shake * rng.uniform(*_SHAKE_LENGTHS) * heading(rng.uniform(0, 360))
        sideways = rng.uniform(-_SHAKE_CURVATURE, _SHAKE_CURVATURE) * _INSTANTS**2
        path = np.outer(_INSTANTS, (x, y)) + np.outer(sideways, (-y, x))
        return cls(path - path.mean(0), camera.seeing * rng.uniform(*_SEEING_WIDTHS))

    @property
    def variance(self) -> float:
        """Per axis, in frame pixels²."""
        return float(np.mean(self.path**2)) + self.width**2


class Optics:
    """Looks at (channels, height, width) of light through a camera whose frames have this shape."""

    def __init__(self, light: Array, camera: Camera, shape: Shape) -> None:
        from scipy import fft

        self._camera = camera
        self._centre = Box.of(shape).centre
        self._spectrum = fft.dctn(light, axes=(1, 2))
        self._splines = lru_cache(_CORNER_WIDTHS if camera.corner_blur else 2)(self._blurred_splines)

    def light_at(self, places: Array, matrix: Array, own: OwnBlur) -> Array:
        """(channels, rows, columns) at the scene's (x, y) in `places`, for the frame that has this matrix."""
        camera = self._camera
        footprint = round(camera.zoom * local_scale(matrix, self._centre), 9)
        kernel = self._kernel(matrix, own)
        sigma = math.hypot(camera.blur, own.width)
        if not camera.corner_blur:
            return _sampled(self._splines(footprint, sigma), kernel, places)
        # The further variance grows with the square of the distance from the middle.
        y, x = (np.arange(side) - (side - 1) / 2 for side in places.shape[:2])
        reach = (y[:, None] ** 2 + x**2) / (y[0] ** 2 + x[0] ** 2)
        levels = np.linspace(0, 1, _CORNER_WIDTHS) ** 2
        light = np.zeros((len(self._spectrum), *reach.shape), np.float32)
        for level, chosen in zip(levels, np.eye(_CORNER_WIDTHS), strict=True):
            splines = self._splines(footprint, math.sqrt(sigma**2 + level * camera.corner_blur**2))
            light += np.interp(reach, levels, chosen) * _sampled(splines, kernel, places)
        return light

    def _blurred_splines(self, footprint: float, sigma: float) -> Array:
        from scipy import fft

        sides = self._spectrum.shape[1:]
        down, across = (_spline_gain(sigma * footprint, self._camera.pixel_side * footprint, side) for side in sides)
        return fft.idctn(self._spectrum * down[:, None] * across, axes=(1, 2), overwrite_x=True)

    def _kernel(self, matrix: Array, own: OwnBlur) -> Array | None:
        """Shake, defocus and both lines together, on the scene's pixels; None if there are none."""
        camera = self._camera
        to_scene = camera.zoom * jacobian(matrix, self._centre).T
        clouds = [
            own.path @ to_scene,
            np.outer(_INSTANTS, camera.smear * heading(camera.smear_angle)) @ to_scene,
            np.outer(_INSTANTS, camera.shutter * camera.drift * camera.zoom * heading(camera.drift_angle)),
        ]
        if camera.defocus:
            clouds.append(camera.defocus * _unit_disc() @ to_scene)
        kernel = None
        for cloud in filter(np.any, clouds):
            kernel = _on_pixels(cloud) if kernel is None else _convolved(kernel, _on_pixels(cloud))
        return kernel


def _sampled(splines: Array, kernel: Array | None, places: Array) -> Array:
    import cv2
    from scipy import ndimage

    if kernel is not None:
        splines = np.stack([cv2.filter2D(plane, -1, kernel, borderType=cv2.BORDER_REFLECT) for plane in splines])
    where = np.moveaxis(places, -1, 0)[::-1]
    return np.stack([ndimage.map_coordinates(plane, where, mode="reflect", prefilter=False) for plane in splines])


def _convolved(first: Array, second: Array) -> Array:
    from scipy import signal

    return signal.fftconvolve(first, second)


def _spline_gain(sigma: float, box_side: float, length: int) -> Array:
    """Per DCT frequency along one axis: a Gaussian and a box, over the blur of a cubic B-spline.

    Lengths are in scene pixels. The box does not turn with the frame.
    """
    frequency = np.pi * np.arange(length) / length
    lens = np.exp(-((sigma * frequency) ** 2) / 2)
    box = np.sinc(box_side * frequency / (2 * np.pi))
    gain = lens * box * 3 / (2 + np.cos(frequency))
    return np.where(np.abs(gain) > 1e-9, gain, 0).astype(np.float32)  # denormals are slow


def _unit_disc() -> Array:
    """(n, 2) points that fill it evenly, on Vogel's spiral."""
    count = np.arange(_DISC_POINTS) + 0.5
    points = np.sqrt(count / _DISC_POINTS) * np.array([np.cos(count * _GOLDEN_ANGLE), np.sin(count * _GOLDEN_ANGLE)])
    return points.T - points.mean(1)


def _on_pixels(points: Array) -> Array:
    """An odd square of weights for (n, 2) points. Lagrange's cubic keeps their mean and variance exactly."""
    radius = math.ceil(np.abs(points).max()) + 2
    cell = np.floor(points).astype(int)
    t = points - cell
    weights = {
        -1: -t * (t - 1) * (t - 2) / 6,
        0: (t + 1) * (t - 1) * (t - 2) / 2,
        1: -(t + 1) * t * (t - 2) / 2,
        2: (t + 1) * t * (t - 1) / 6,
    }
    kernel = np.zeros((2 * radius + 1, 2 * radius + 1))
    for dy, down in weights.items():
        for dx, across in weights.items():
            np.add.at(kernel, (radius + cell[:, 1] + dy, radius + cell[:, 0] + dx), down[:, 1] * across[:, 0])
    return kernel / len(points)
