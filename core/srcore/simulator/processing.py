"""From the light on each of the sensor's pixels to the frame's values, before any codec."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from srcore.geometry import Array, Shape
from srcore.simulator.camera import Camera

_BILINEAR = np.outer((0.5, 1, 0.5), (0.5, 1, 0.5))


@dataclass(frozen=True)
class Processor:
    """A camera's sensor and firmware. Light is scaled so that its white is that of the recorded values.

    white  in the scene's units
    noise  the standard deviation of a recorded value, in the scene's units
    clips  whether the sensor's values end at 0 and at white
    """

    camera: Camera
    white: float
    noise: float
    clips: bool

    def light_of(self, values: Array) -> Array:
        """Undo the tone curve."""
        return self._power(values, self.camera.gamma)

    def values_of(self, light: Array) -> Array:
        """Apply the tone curve."""
        return self._power(light, 1 / self.camera.gamma)

    def develop(self, light: Array, shape: Shape, rng: np.random.Generator) -> Array:
        """A float32 frame of this shape, from (channels, rows, columns) of light."""
        from scipy import ndimage

        camera = self.camera
        pattern = camera.bayer or camera.mosaic
        light = _mosaic(light, pattern) if pattern else picture(light)
        noise = self.noise * rng.standard_normal(light.shape, np.float32)
        if camera.photons:
            per_photon = self.white / camera.photons
            light = (per_photon * rng.poisson(np.maximum(light, 0) / per_photon)).astype(np.float32)
        values = self.values_of(light) + noise
        if self.clips:
            values = values.clip(0, self.white)
        if camera.mosaic:
            values = self.values_of(_interpolated(self.light_of(values), camera.mosaic))
        if camera.sharpening:
            values += camera.sharpening * (values - ndimage.gaussian_filter(values, 1, axes=(0, 1)))
        if camera.enlargement != 1:
            where = (np.indices(shape) + 0.5) / camera.enlargement - 0.5
            planes = np.moveaxis(np.atleast_3d(values), -1, 0)
            values = picture(np.stack([ndimage.map_coordinates(plane, where, mode="reflect") for plane in planes]))
        return values

    def _power(self, values: Array, exponent: float) -> Array:
        if exponent == 1:
            return values
        return np.copysign(self.white * np.abs(values / self.white) ** exponent, values)  # noise may be negative


def picture(planes: Array) -> Array:
    """(height, width) or (height, width, 3), from (channels, height, width)."""
    return np.dstack(list(planes)) if len(planes) == 3 else planes[0].copy()


def _colours(pattern: str, shape: tuple[int, ...]) -> Array:
    """The channel that each pixel measures."""
    rows, columns = np.indices(shape, sparse=True)
    return np.array(["RGB".index(colour) for colour in pattern])[2 * (rows % 2) + columns % 2]


def _mosaic(planes: Array, pattern: str) -> Array:
    return np.choose(_colours(pattern, planes.shape[1:]), planes)


def _interpolated(mosaic: Array, pattern: str) -> Array:
    """RGB: green along the direction in which it changes least, red and blue bilinearly."""
    from scipy import ndimage

    colours = _colours(pattern, mosaic.shape)
    red, blue = (ndimage.convolve(mosaic * (colours == channel), _BILINEAR, mode="mirror") for channel in (0, 2))
    padded = np.pad(mosaic, 1, "reflect")
    above, below = padded[:-2, 1:-1], padded[2:, 1:-1]
    left, right = padded[1:-1, :-2], padded[1:-1, 2:]
    between = np.where(np.abs(above - below) < np.abs(left - right), above + below, left + right) / 2
    return np.dstack([red, np.where(colours == 1, mosaic, between), blue])
