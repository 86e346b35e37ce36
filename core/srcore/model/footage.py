"""From frames to samples: the only place that knows of motion, masks, mosaics and exposure."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from srcore.burst import Burst
from srcore.estimates import Registration
from srcore.geometry import Array, Box, Grid, local_scale, magnification, project, translation
from srcore.model import _imaging, colour
from srcore.model.imaging import Samples, binned, binned_values
from srcore.model.psf import Psf
from srcore.settings import Settings

BLUR_GROUP_STEP = 0.1  # frames whose scales differ by less than this share one stencil
_NO_FLOW = np.empty((0, 0, 2), np.float32)


@dataclass(frozen=True, eq=False)
class Footage:
    """A burst, with what the user asked for and what is known of it so far."""

    burst: Burst
    settings: Settings
    registration: Registration

    def knowing(self, registration: Registration) -> Footage:
        return replace(self, registration=registration)

    @cached_property
    def region(self) -> Box:
        """The part of the reference that is followed."""
        return self.settings.grid(self.burst.shape).footprint & Box.of(self.burst.shape)

    def brightness(self, k: int, box: Box | None = None) -> Array:
        """Scaled, at the frame's own exposure."""
        pixels = self.burst.read(k).pixels
        plane = colour.brightness(pixels[box.slices] if box else pixels, self.burst.metadata)
        return self._scaled(plane)

    def _scaled(self, plane: Array) -> Array:
        plane -= np.float32(self.registration.intensity.centre)
        plane *= np.float32(1 / self.registration.intensity.span)
        return plane

    def valid(self, k: int, box: Box) -> Array | None:
        """False at pixels that are missing, painted out or hot; None if there can be none."""
        given, sensor = self.burst.read(k).valid, self.registration.sensor
        faults = (sensor.hot_pixels, sensor.blemishes if k == self.registration.reference else None)
        marked = [points for points in faults if points is not None]
        strokes = [stroke for stroke in self.settings.strokes if stroke.frame in (None, k)]
        if not strokes and not marked:
            return None if given is None else given[box.slices]
        kept = np.ones(box.shape, np.uint8) if given is None else given[box.slices].astype(np.uint8)
        for stroke in strokes:
            path = np.rint(np.array([stroke.points[0], *stroke.points]) - (box.x, box.y)).astype(np.int32)
            cv2.polylines(kept, [path], False, (0,), max(round(2 * stroke.radius), 1))
        for points in marked:
            x, y = (points - (box.x, box.y)).T
            inside = (x >= 0) & (y >= 0) & (x < box.width) & (y < box.height)
            kept[y[inside], x[inside]] = 0
        return kept.view(bool)

    def box_under(self, k: int, grid: Grid, step: int = 2) -> Box:
        """The frame's pixels that may land on the grid, from a multiple of `step`."""
        frame, whole = self.registration.frames[k], Box.of(self.burst.shape)
        back = np.linalg.inv(grid.matrix @ frame.matrix)
        corners = Box.of(grid.shape).corners
        depths = corners @ back[2, :2] + back[2, 2]
        if depths.min() * depths.max() <= 0:  # The grid crosses this frame's horizon.
            return whole
        box = Box.around(project(back, corners))
        if frame.flow is not None:
            spacing = self.registration.flow_step
            near = Box(box.x // spacing, box.y // spacing, box.width // spacing, box.height // spacing)
            flow = frame.flow[(near.grown(4) & Box.of(frame.flow.shape)).slices]
            box = box.grown(math.ceil(np.abs(flow).max(initial=0)))
        x, y = box.x // step * step, box.y // step * step
        width, height = (-(-side // step) * step for side in (box.x + box.width - x, box.y + box.height - y))
        return Box(x, y, width, height) & whole

    def positions(self, k: int, grid: Grid, box: Box, step: int = 1) -> Array:
        """(2, rows, columns): where the box's pixels, binned by `step`, land on the grid."""
        frame, rows, columns = self.registration.frames[k], box.height // step, box.width // step
        from_box = translation(box.x, box.y) @ magnification(step)
        displacement = _NO_FLOW
        if frame.flow is not None:
            to_nodes = from_box[:2] / self.registration.flow_step
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            dense = cv2.warpAffine(frame.flow, to_nodes, (columns, rows), None, flags, cv2.BORDER_REPLICATE)
            displacement = dense / np.float32(step)
        matrix = (grid.matrix @ frame.matrix @ from_box).astype(np.float32)
        return _imaging.land(matrix, displacement, rows, columns)

    def psf(self, k: int, grid: Grid, box: Box, extra_variance: float = 0) -> Psf:
        """The blur is fixed in the frame's pixels, so it grows on the grid as they do."""
        registration = self.registration
        scale = local_scale(grid.matrix @ registration.frames[k].matrix, box.centre)
        group = round(math.log(scale / grid.zoom) / BLUR_GROUP_STEP)
        sigma = math.sqrt(registration.psf_sigma**2 + extra_variance)
        own = Psf(sigma, 1.0 if registration.psf_shape == "box" else 0.0)
        return own.scaled(round(grid.zoom * math.exp(group * BLUR_GROUP_STEP), 6))

    def samples(self, k: int, grid: Grid, step: int = 1, mosaic_colours: str = "G") -> Samples | None:
        """The frame's brightness, binned by `step`, or None if it misses the grid."""
        box = self.box_under(k, grid, 2 * step)
        if min(box.shape) < 2 * step:
            return None
        registration, metadata = self.registration, self.burst.metadata
        frame, pixels = registration.frames[k], self.burst.read(k).pixels[box.slices]
        value = self._scaled(pixels.astype(np.float32)) if metadata.bayer else self.brightness(k, box)
        if (pattern := registration.sensor.fixed_pattern) is not None:
            value -= pattern[box.slices]
        value -= np.float32(frame.offset)
        value *= np.float32(1 / frame.gain)
        weight = np.full(box.shape, frame.weight * frame.gain**2 / registration.sample_noise**2, np.float32)
        if (valid := self.valid(k, box)) is not None:
            weight *= valid
        if metadata.bayer:
            weight *= sum(colour.sites(metadata.bayer, name, box) for name in mosaic_colours)
        if step > 1:
            value, weight = binned_values(value, weight, step)
        x, y = self.positions(k, grid, box, step)
        return Samples(k, box, x, y, value, weight, self.psf(k, grid, box, (step**2 - 1) / 12))

    def all_samples(self, grid: Grid, frames: list[int] | None = None) -> list[Samples]:
        found = (self.samples(k, grid) for k in (self.registration.used if frames is None else frames))
        return [samples for samples in found if samples]

    def chroma(self, luma: Samples, grid: Grid) -> list[Samples]:
        """The two colour differences of the same pixels, at their stored resolution and trusted alike."""
        k, box, step = luma.frame, luma.box, self.burst.metadata.chroma_step
        pixels = binned(self.burst.read(k).pixels[box.slices].astype(np.float32), step)
        scale = 1 / (self.registration.intensity.span * self.registration.frames[k].gain)
        x, y = self.positions(k, grid, box, step)
        weight = binned(luma.weight, step) * step**2
        psf = self.psf(k, grid, box, 0.75 * (step > 1))  # binning, and the decoder's interpolation
        values = (colour.mixed(pixels, scale * row[None]) for row in colour.TO_YCC[1:])
        return [Samples(k, box, x, y, value, weight, psf) for value in values]

    def clipping_level(self, k: int) -> float:
        """The sample value at which this frame's sensor is full."""
        white, intensity = self.burst.metadata.white, self.registration.intensity
        if white is None:
            return math.inf
        frame = self.registration.frames[k]
        return ((0.998 * white - intensity.centre) / intensity.span - frame.offset) / frame.gain
