"""What is done to each frame as it is read: dark and flat frames, masks, the crop and the channel."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from srcore.burst import Frame, Metadata, frame_of
from srcore.errors import InputError
from srcore.geometry import Array, Box, Shape
from srcore.io.pages import bayer_at

_DEAD_RESPONSE = 0.05  # of the mean: a pixel that responds less is missing
_MOST_SIZE_DIFFERENCE = 16  # pixels
_MOST_SIZE_SHARE = 0.25  # of a side


def is_near_in_size(shape: tuple[int, ...], usual: Shape) -> bool:
    """Whether a frame may be a slightly different crop of what frames of the usual shape show."""
    pairs = zip(shape[:2], usual, strict=True)
    return all(abs(own - side) <= min(_MOST_SIZE_DIFFERENCE, _MOST_SIZE_SHARE * side) for own, side in pairs)


def _fitted(frame: Frame, shape: Shape) -> Frame:
    """Cut or padded at the right and the bottom, which keeps every pixel's coordinates. The padding is missing."""
    if frame.pixels.shape[:2] == shape:
        return frame
    whole = Box.of(shape).slices
    pixels = frame.pixels[whole]
    valid = np.ones(pixels.shape[:2], bool) if frame.valid is None else frame.valid[whole]
    padding = [(0, side - own) for side, own in zip(shape, valid.shape, strict=True)]
    # Reflection keeps a mosaic's colours in step.
    return Frame(np.pad(pixels, padding + [(0, 0)] * (pixels.ndim - 2), "reflect"), np.pad(valid, padding))


@dataclass(frozen=True, eq=False)
class Calibration:
    """The mean of the dark or flat frames in `path`."""

    path: Path
    pixels: Array

    def like(self, pixels: Array) -> Array:
        """Broadcastable against a frame, whichever of them is stored as colour."""
        if pixels.ndim == self.pixels.ndim:
            return self.pixels
        return self.pixels[..., None] if pixels.ndim == 3 else self.pixels.mean(-1)


def response_of(flat: Calibration, bayer: bool) -> Calibration:
    """A flat frame scaled to a mean of 1 in each colour, so that it leaves the colour balance alone."""
    response = flat.pixels.copy()
    for part in [response[y::2, x::2] for y in (0, 1) for x in (0, 1)] if bayer else [response]:
        level = part.mean((0, 1))
        if not np.all(level > 0):
            raise InputError(f"{flat.path.name}: the flat frame is black")
        part /= level
    return replace(flat, pixels=np.where(response > _DEAD_RESPONSE, response, np.nan).astype(np.float32))


@dataclass(frozen=True, eq=False)
class Corrections:
    """For frames of `shape`, which the files describe with `metadata`."""

    name: str
    shape: Shape
    metadata: Metadata
    crop: Box
    channel: int | None = None
    dark: Calibration | None = None
    response: Calibration | None = None

    def __post_init__(self) -> None:
        height, width = self.shape
        if not self.crop.area or self.crop & Box.of(self.shape) != self.crop:
            raise InputError(f"{self.name}: the crop does not lie within the {width}x{height} frames")
        for calibration in (self.dark, self.response):
            if calibration:
                self.check_size(calibration.path.name, calibration.pixels.shape)

    def check_size(self, name: str, shape: tuple[int, ...], exact: bool = True) -> None:
        """Refuse a picture of another size than the frames or, unless `exact`, of a size far from theirs."""
        if shape[:2] != self.shape and (exact or not is_near_in_size(shape, self.shape)):
            raise InputError(f"{name}: it is {shape[1]}x{shape[0]}, but the frames are {self.shape[1]}x{self.shape[0]}")

    @property
    def corrected_metadata(self) -> Metadata:
        """With the mosaic as it lies in the crop."""
        metadata = self.metadata
        if metadata.bayer:
            metadata = replace(metadata, bayer=bayer_at(metadata.bayer, self.crop.x, self.crop.y))
        return metadata

    def apply(self, label: str, frame: Frame, mask: Array | None) -> Frame:
        """Grey stored as three equal channels comes out as grey."""
        self.check_size(label, frame.pixels.shape, exact=False)
        frame = _fitted(frame, self.shape)
        pixels = frame.pixels
        valid = frame.valid
        if mask is not None:
            mask = _fitted(Frame(mask, mask), self.shape).valid
            assert mask is not None
            valid = mask if valid is None else valid & mask
        if self.dark or self.response:
            pixels = self._calibrated(pixels)
        if self.channel is not None:
            available = 3 if pixels.ndim == 3 else 1
            if self.channel >= available:
                raise InputError(f"{self.name}: it has {available} channel(s), so there is no channel {self.channel}")
            pixels = np.atleast_3d(pixels)[..., self.channel]
        if pixels.shape[:2] != self.crop.shape:  # Copied, so that the rest can be freed.
            pixels = pixels[self.crop.slices].copy()
            valid = None if valid is None else valid[self.crop.slices].copy()
        if pixels.ndim == 3 and _is_grey(pixels):
            pixels = pixels[..., 0]
        return frame_of(np.ascontiguousarray(pixels), valid)

    def _calibrated(self, stored: Array) -> Array:
        pixels = stored.astype(np.float32)
        if self.dark:
            pixels -= self.dark.like(pixels)
        if self.response:
            pixels /= self.response.like(pixels)
        if (white := self.metadata.white) is not None:
            pixels[stored >= white] = white  # Clipped values must still look clipped.
        return pixels


def _is_grey(pixels: Array) -> bool:
    # A sparse look settles nearly every colour picture at once.
    return all((part[..., 0] == part[..., k]).all() for part in (pixels[::16, ::16], pixels) for k in (1, 2))


def with_channels(frame: Frame, rgb: bool) -> Frame:
    """The frame as RGB or as grey, whichever the rest of the burst is."""
    pixels = frame.pixels
    if rgb and pixels.ndim == 2:
        pixels = np.repeat(pixels[..., None], 3, -1)
    elif not rgb and pixels.ndim == 3:
        pixels = pixels.mean(-1).astype(pixels.dtype)
    return Frame(pixels, frame.valid)
