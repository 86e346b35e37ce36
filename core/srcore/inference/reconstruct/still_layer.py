"""What is fixed in the frame, laid over the moving scene.

No frame sees it from another place, and much of it never passed the lens, so it is averaged and enlarged only.
"""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from srcore.geometry import Array, Box, Grid
from srcore.inference.reconstruct.reference import from_reference
from srcore.model import colour
from srcore.model.camera import Model
from srcore.model.imaging import filled_average
from srcore.model.observations import Observations
from srcore.parallel import checkpoint

_MOST_FRAMES = 24
_SAME = 2.5  # the mean z² over 3x3 pixels, up to which a frame shows what the reference does
_SAME_EXPOSURE = 0.2


@dataclass(frozen=True, eq=False)
class StillLayer:
    """On a grid, in the input's units: the picture, the share of each pixel that it covers, and its noise."""

    picture: Array
    share: Array
    sigma: Array

    @classmethod
    def on(cls, observations: Observations, model: Model, grid: Grid) -> StillLayer | None:
        """None if nothing on the grid is fixed."""
        near = grid.footprint.grown(4)
        box = Box(near.x // 2 * 2, near.y // 2 * 2, near.width + 1, near.height + 1) & observations.whole
        overlaid = model.camera.defects.overlaid(box)
        if overlaid is None or min(box.shape) < 2 or not overlaid.any():
            return None
        known = model.registration
        noise = known.values.noise * known.intensity.span
        mean, count = _temporal_mean(observations, model, box, noise)
        variance = noise**2 / count
        if known.sensor.fixed_pattern is not None:
            pattern = np.float32(known.intensity.span) * known.sensor.fixed_pattern
            mean = (mean.T - pattern[box.slices].T).T
            variance += pattern.var()  # No motion has told it from the scene here.
        share = np.maximum(overlaid, cv2.blur(overlaid.astype(np.float32), (3, 3)))
        return cls(
            from_reference(colour.viewable(mean, model.metadata), box, grid, cv2.INTER_CUBIC),
            from_reference(share, box, grid, cv2.INTER_LINEAR),
            from_reference(np.sqrt(variance), box, grid, cv2.INTER_LINEAR),
        )

    def over(self, scene: Array, own: Array) -> Array:
        """Blend something of the scene, such as its picture, with the same of this layer."""
        share = self.share[..., None] if scene.ndim == 3 else self.share
        return scene + share * ((own[..., None] if own.ndim < scene.ndim else own) - scene)


def _temporal_mean(observations: Observations, model: Model, box: Box, noise: float) -> tuple[Array, Array]:
    """Of the frames that agree with the reference at each pixel, and their number. A clock keeps its time."""
    known = model.registration

    def read(k: int) -> tuple[Array, Array]:
        pixels = np.atleast_3d(observations.burst.read(k).pixels[box.slices]).astype(np.float32)
        valid = model.camera.defects.without_faults(observations.valid(k, box), k, box)
        return pixels, np.ones(box.shape, np.float32) if valid is None else valid.astype(np.float32)

    reference, measured = read(known.reference)
    total = reference * measured[..., None]
    count = measured.copy()
    for k in known.some_used(_MOST_FRAMES)[1:]:
        checkpoint()
        if abs(known.frames[k].gain - 1) < _SAME_EXPOSURE:
            pixels, valid = read(k)
            squared_z = np.mean((pixels - reference) ** 2, -1) * valid * measured / np.float32(2 * noise**2)
            weight = valid * (cv2.blur(squared_z, (3, 3)) < _SAME)
            total += pixels * weight[..., None]
            count += weight
    planes = [
        np.where(count > 0, plane / np.maximum(count, 1), filled_average(plane, count))
        for plane in np.moveaxis(total, -1, 0)
    ]
    return cv2.merge(planes), np.maximum(count, 1)
