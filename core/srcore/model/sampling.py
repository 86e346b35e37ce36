"""From frames to samples: the only place where motion, masks, mosaics, exposure and tone meet."""

from __future__ import annotations

import numpy as np

from srcore.geometry import Array, Box, Grid
from srcore.model import colour
from srcore.model.camera import Camera, Model
from srcore.model.imaging import Samples, binned, binned_values
from srcore.model.observations import Observations

_CHROMA_BLUR = 0.75  # pixels², of colour stored at half resolution: its binning, and the decoder's interpolation


def brightness(observations: Observations, camera: Camera, k: int, box: Box | None = None) -> Array:
    """A box of one frame in scaled intensities, at its own exposure."""
    pixels = observations.burst.read(k).pixels
    return camera.tone.scaled(colour.brightness(pixels[box.slices] if box else pixels, observations.burst.metadata))


def valid_pixels(observations: Observations, camera: Camera, k: int, box: Box) -> Array | None:
    """False at pixels that are missing, painted out or faulty; None if there can be none."""
    return camera.defects.masked(observations.valid(k, box), k, box)


def frame_samples(
    observations: Observations, model: Model, k: int, grid: Grid, step: int = 1, mosaic_colours: str = "G"
) -> Samples | None:
    """The light of one frame, binned by `step`, or None if it misses the grid."""
    camera = model.camera
    box = camera.motion.box_under(k, grid, observations.whole, 2 * step)
    if min(box.shape) < 2 * step:
        return None
    frame = model.registration.frames[k]
    weight = np.full(box.shape, frame.weight * frame.gain**2 / camera.noise.sigma**2, np.float32)
    if (valid := valid_pixels(observations, camera, k, box)) is not None:
        weight *= valid
    if bayer := model.metadata.bayer:
        value = camera.tone.scaled(observations.burst.read(k).pixels[box.slices].astype(np.float32))
        weight *= sum(colour.sites(bayer, name, box) for name in mosaic_colours)
    else:
        value = brightness(observations, camera, k, box)
    camera.defects.subtract_pattern(value, box)
    value -= np.float32(frame.offset)
    value *= np.float32(1 / frame.gain)
    value = camera.tone.decode(value)
    if step > 1:
        value, weight = binned_values(value, weight, step)
    x, y = camera.motion.positions(k, grid, box, step)
    psf = camera.optics.psf(k, grid, box, (step**2 - 1) / 12)
    return Samples(k, box, x, y, value, weight, psf, camera.tone.clipping_level(frame))


def all_samples(observations: Observations, model: Model, grid: Grid, frames: list[int] | None = None) -> list[Samples]:
    """Those of some frames, or of all that are used, that reach the grid."""
    chosen = model.registration.used if frames is None else frames
    return [samples for k in chosen if (samples := frame_samples(observations, model, k, grid))]


def chroma_samples(observations: Observations, model: Model, luma: Samples, grid: Grid) -> list[Samples]:
    """The two colour differences of the same pixels, at their stored resolution and trusted alike."""
    k = luma.frame
    box = luma.box
    step = model.metadata.chroma_step
    pixels = binned(observations.burst.read(k).pixels[box.slices].astype(np.float32), step)
    scale = 1 / (model.registration.intensity.span * model.registration.frames[k].gain)
    x, y = model.camera.motion.positions(k, grid, box, step)
    weight = binned(luma.weight, step) * step**2
    psf = model.camera.optics.psf(k, grid, box, _CHROMA_BLUR * (step > 1))
    return [Samples(k, box, x, y, colour.mixed(pixels, scale * row[None]), weight, psf) for row in colour.TO_YCC[1:]]
