"""Ways to check a registration by eye."""

from __future__ import annotations

import cv2
import numpy as np

from srcore.burst import Burst
from srcore.estimates import Registration
from srcore.geometry import Array, Box, Grid
from srcore.inference.reconstruct.bicubic import enlarge
from srcore.interpret import problem_of
from srcore.model import colour
from srcore.model.camera import Model
from srcore.model.outliers import Comparison
from srcore.model.sampling import frame_samples
from srcore.results import FrameFit, Result


def aligned_frame(burst: Burst, registration: Registration, k: int, grid: Grid) -> Array:
    """The frame, moved onto the grid and given the reference's exposure, in the input's units."""
    frame = registration.frames[k]
    intensity = registration.intensity
    if frame.flow is None:
        picture = enlarge(burst, grid, k, frame.matrix)
    else:
        pixels = np.dstack(np.meshgrid(*(np.arange(side, dtype=np.float32) for side in grid.shape[::-1])))
        places = cv2.perspectiveTransform(pixels, np.linalg.inv(grid.matrix @ frame.matrix))
        places -= _sampled(frame.flow, places / registration.flow_step, cv2.INTER_LINEAR)
        source = colour.viewable(burst.read(k).pixels, burst.metadata).astype(np.float32)
        picture = _sampled(source, places, cv2.INTER_CUBIC)
    return (picture - intensity.centre - frame.offset * intensity.span) / frame.gain + intensity.centre


def _sampled(image: Array, places: Array, interpolation: int) -> Array:
    return cv2.remap(image, places, None, interpolation, None, cv2.BORDER_REPLICATE)


def light_of(result: Result, model: Model, box: Box) -> Array:
    """A box of the result as the plane that the frames' samples measure."""
    picture = result.image[box.slices]
    if picture.ndim == 3:
        picture = picture[..., 1] if model.bayer else colour.mixed(picture, colour.TO_YCC[:1])
    tone = model.camera.tone
    return tone.decode(tone.scaled(picture.astype(np.float32)))


def fit_of_frame(burst: Burst, result: Result, k: int, box: Box) -> FrameFit | None:
    """One frame against a box of the result, or None if it does not reach there."""
    observations, model = problem_of(burst, result.settings, result.registration)
    intensity = result.registration.intensity
    samples = (
        frame_samples(observations, model, k, result.grid.crop(box)) if result.registration.frames[k].used else None
    )
    if not samples:
        return None
    seen = Comparison.of(samples, samples.forward(light_of(result, model, box)))
    weight = model.camera.outliers.against_picture(seen) * result.registration.frames[k].weight
    missing = np.where(seen.weight > 0, np.float32(0), np.float32(np.nan))
    tone = model.camera.tone
    residual = tone.encode(samples.value) - tone.encode(seen.predicted)
    return FrameFit(samples.box, residual * intensity.span + missing, weight + missing)
