"""From frames to samples: the only place where motion, masks, mosaics, exposure and tone meet."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import reduce

import numpy as np

from srcore.geometry import Array, Box, Grid
from srcore.model import colour
from srcore.model.camera import Camera, Model
from srcore.model.imaging import Samples, binned, binned_values
from srcore.model.motion import decombed
from srcore.model.observations import Observations

_BRIGHTER = 1.3  # the gain of a frame from a bracket
_CHROMA_BLUR = 0.75  # pixels², of colour stored at half resolution: its binning, and the decoder's interpolation


def brightness(observations: Observations, camera: Camera, k: int, box: Box | None = None) -> Array:
    """A box of one frame in scaled intensities, at its own exposure, as it was before any sharpening."""
    metadata = observations.burst.metadata
    plane = _unsharpened(
        observations, camera, k, box or observations.whole, lambda part: colour.brightness(part, metadata)
    )
    return camera.defects.without_pattern(camera.tone.scaled(plane), box or observations.whole)


def plain_brightness(observations: Observations, camera: Camera, k: int, box: Box | None = None) -> Array:
    """The same as a plain picture, with no comb: for what compares whole frames."""
    return decombed(
        brightness(observations, camera, k, box), box or observations.whole, camera.motion.frames[k].odd_rows
    )


def mosaic_values(observations: Observations, model: Model, k: int, box: Box) -> Array:
    """The one colour that each pixel of the box measured, in scaled intensities."""
    pixels = _unsharpened(observations, model.camera, k, box, lambda part: part.astype(np.float32))
    if pixels.ndim == 3:
        pixels = colour.at_sites(pixels, model.bayer or "", box)
    return model.camera.defects.without_pattern(model.camera.tone.scaled(pixels), box)


def _unsharpened(
    observations: Observations, camera: Camera, k: int, box: Box, convert: Callable[[Array], Array]
) -> Array:
    around = box.grown(camera.sharpening.reach) & observations.whole
    pixels = camera.sharpening.undo(convert(observations.burst.read(k).pixels[around.slices]))
    return np.ascontiguousarray(pixels[box.relative_to(around).slices])


def valid_pixels(observations: Observations, camera: Camera, k: int, box: Box) -> Array | None:
    """False at pixels that are missing, painted out, faulty or under an overlay; None if there can be none."""
    return camera.defects.masked(observations.valid(k, box), k, box)


def clipped_pixels(observations: Observations, camera: Camera, k: int, box: Box) -> Array:
    """True where any colour is clipped."""
    full = np.atleast_3d(observations.burst.read(k).pixels[box.slices] >= camera.tone.full)
    return reduce(np.logical_or, np.moveaxis(full, -1, 0))


def frame_samples(
    observations: Observations, model: Model, k: int, grid: Grid, step: int = 1, mosaic_colours: str = "G"
) -> Samples | None:
    """The light of one frame, binned by `step`, or None if it misses the grid."""
    camera = model.camera
    box = camera.motion.box_under(k, grid, observations.whole, 2 * step)
    if min(box.shape) < 2 * step:
        return None
    frame = model.registration.frames[k]
    variance = model.registration.noisiness(k) * camera.noise.sigma**2
    weight = np.full(box.shape, model.registration.trust_in(k) / variance, np.float32)
    if (valid := valid_pixels(observations, camera, k, box)) is not None:
        weight *= valid
    if frame.gain > _BRIGHTER:  # One clipped colour darkens a pixel, which darker frames show in full.
        weight *= ~clipped_pixels(observations, camera, k, box)
    if bayer := model.bayer:
        value = mosaic_values(observations, model, k, box)
        weight *= sum(colour.sites(bayer, name, box) for name in mosaic_colours)
    else:
        value = brightness(observations, camera, k, box)
    value -= np.float32(frame.offset)
    value *= np.float32(1 / frame.gain)
    value = camera.tone.decode(value)
    x, y = camera.motion.positions(k, grid, box, step)
    if step > 1:
        value, weight = binned_values(value, weight / camera.lattice.spacing**2, step)
    elif camera.lattice.spacing > 1:
        value, x, y, measured = camera.lattice.resampled(value, x, y, box)
        weight *= measured
    psf = camera.optics.psf(k, grid, box, (step**2 - 1) / 12)
    level = camera.tone.clipping_level(frame)
    level = level if math.isinf(level) else float(camera.tone.decode(np.array(level, np.float32)))
    return Samples(k, box, x, y, value, weight, psf, level)


def all_samples(observations: Observations, model: Model, grid: Grid, frames: list[int] | None = None) -> list[Samples]:
    """Those of some frames, or of all that are used, that reach the grid."""
    chosen = model.registration.used if frames is None else frames
    return [samples for k in chosen if (samples := frame_samples(observations, model, k, grid))]


def chroma_samples(observations: Observations, model: Model, luma: Samples, grid: Grid) -> list[Samples]:
    """The two colour differences of the same pixels, at their stored resolution and trusted alike."""
    k = luma.frame
    box = luma.box
    step = model.metadata.chroma_step
    pixels = binned(_unsharpened(observations, model.camera, k, box, lambda part: part.astype(np.float32)), step)
    scale = 1 / (model.registration.intensity.span * model.registration.frames[k].gain)
    x, y = model.camera.motion.positions(k, grid, box, step)
    tone = model.camera.tone
    weight = luma.weight if tone.is_linear else luma.weight * tone.slope(tone.encode(luma.value)) ** 2
    weight = binned(weight, step) * step**2
    psf = model.camera.optics.psf(k, grid, box, _CHROMA_BLUR * (step > 1))
    return [Samples(k, box, x, y, colour.mixed(pixels, scale * row[None]), weight, psf) for row in colour.TO_YCC[1:]]
