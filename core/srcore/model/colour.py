"""Colour as brightness and two differences, which are solved apart."""

import cv2
import numpy as np

from srcore.burst import Metadata
from srcore.geometry import Array, Box

TO_YCC = np.array([[0.299, 0.587, 0.114], [-0.168736, -0.331264, 0.5], [0.5, -0.418688, -0.081312]])
FROM_YCC = np.linalg.inv(TO_YCC)
# A mosaic's planes are green, red minus green and blue minus green.
FROM_GREEN_DIFFERENCES = np.array([[1.0, 1, 0], [1, 0, 0], [1, 0, 1]])
_BAND_VALUES = 200_000


def mixed(pixels: Array, rows: Array) -> Array:
    """Each RGB pixel times a matrix, as float32."""
    if pixels.dtype == np.float32 or pixels.size < _BAND_VALUES:
        return cv2.transform(pixels.astype(np.float32, copy=False), rows)
    # A float copy of a whole frame would not fit the cache.
    height, width = pixels.shape[:2]
    out = np.empty((height, width, len(rows)) if len(rows) > 1 else (height, width), np.float32)
    step = _BAND_VALUES // (3 * width) + 1
    for top in range(0, height, step):
        cv2.transform(pixels[top : top + step].astype(np.float32), rows, out[top : top + step])
    return out


def sites(bayer: str, colour: str, box: Box) -> Array:
    """1 where a mosaic measures this colour within the box, otherwise 0."""
    cell = np.array([site == colour for site in bayer], np.float32).reshape(2, 2)
    return cell[np.ix_(np.arange(box.y, box.y + box.height) % 2, np.arange(box.x, box.x + box.width) % 2)]


def at_sites(pixels: Array, bayer: str, box: Box) -> Array:
    """Of a box of RGB pixels, the colour that the mosaic measured at each."""
    mosaic = np.empty(box.shape, np.float32)
    for row, column in np.ndindex(2, 2):
        channel = "RGB".index(bayer[2 * ((box.y + row) % 2) + (box.x + column) % 2])
        mosaic[row::2, column::2] = pixels[row::2, column::2, channel]
    return mosaic


def viewable(pixels: Array, metadata: Metadata) -> Array:
    """A frame as grey or RGB: a mosaic is interpolated bilinearly."""
    if not metadata.bayer:
        return pixels
    masks = (sites(metadata.bayer, colour, Box.of(pixels.shape)) for colour in "RGB")
    values = pixels.astype(np.float32)
    planes = [
        np.where(mask, values, cv2.GaussianBlur(values * mask, (3, 3), 0) / cv2.GaussianBlur(mask, (3, 3), 0))
        for mask in masks
    ]
    return np.dstack(planes)


def brightness(pixels: Array, metadata: Metadata) -> Array:
    """One float32 plane with no trace of a mosaic, in the input's units."""
    if pixels.ndim == 3:
        return mixed(pixels, TO_YCC[:1])
    plane = pixels.astype(np.float32)
    return cv2.GaussianBlur(plane, (3, 3), 0) if metadata.bayer else plane
