"""Where each frame's pixels land: a 3x3 matrix, after an optional field of local displacements."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from srcore.estimates import FrameEstimate
from srcore.geometry import Array, Box, Grid, Point, magnification, translation
from srcore.model import _imaging

_NO_FLOW = np.empty((0, 0, 2), np.float32)
_FLOW_REACH = 4  # nodes around a box whose flow may carry pixels into it


@dataclass(frozen=True, eq=False)
class Motion:
    """`flow_step` is the distance between the nodes of each frame's flow, in its pixels."""

    frames: tuple[FrameEstimate, ...]
    flow_step: int

    def box_under(self, k: int, grid: Grid, whole: Box, step: int = 2) -> Box:
        """Those of the frame's `whole` pixels that may land on the grid, from a multiple of `step`."""
        frame = self.frames[k]
        corners = frame.inverse @ grid.corners
        depths = corners[2].tolist()
        if min(depths) * max(depths) <= 0:  # The grid crosses this frame's horizon.
            return whole
        box = Box.around((corners[:2] / corners[2]).T).grown(math.ceil(max(map(abs, frame.odd_rows))))
        if frame.flow is not None:
            spacing = self.flow_step
            nodes = Box(box.x // spacing, box.y // spacing, box.width // spacing, box.height // spacing)
            flow = frame.flow[(nodes.grown(_FLOW_REACH) & Box.of(frame.flow.shape)).slices]
            box = box.grown(math.ceil(np.abs(flow).max(initial=0)))
        x, y = box.x // step * step, box.y // step * step
        width, height = (-(-side // step) * step for side in (box.x + box.width - x, box.y + box.height - y))
        return Box(x, y, width, height) & whole

    def positions(self, k: int, grid: Grid, box: Box, step: int = 1) -> Array:
        """(2, rows, columns): the x and y on the grid of the box's pixels, binned by `step`."""
        frame = self.frames[k]
        rows, columns = box.height // step, box.width // step
        from_box = translation(box.x, box.y) @ magnification(step)
        displacement = _NO_FLOW
        if frame.flow is not None:
            to_nodes = from_box[:2] / self.flow_step
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            dense = cv2.warpAffine(frame.flow, to_nodes, (columns, rows), None, flags, cv2.BORDER_REPLICATE)
            displacement = dense / np.float32(step)
        if any(frame.odd_rows):
            displacement = displacement if displacement.size else np.zeros((rows, columns, 2), np.float32)
            # A binned pixel holds rows of both kinds.
            odd = slice(1 - box.y % 2, None, 2) if step == 1 else slice(None)
            displacement[odd] += np.array(frame.odd_rows, np.float32) * (1 if step == 1 else 0.5 / step)
        matrix = (grid.matrix @ frame.matrix @ from_box).astype(np.float32)
        return _imaging.land(matrix, displacement, rows, columns)


def decombed(plane: Array, box: Box, odd_rows: Point) -> Array:
    """A box of a frame with its odd rows moved to where they belong, by interpolation."""
    if not any(odd_rows) or box.height < 4:
        return plane
    out = plane.copy()
    field = np.ascontiguousarray(plane[1 - box.y % 2 :: 2])
    move = translation(odd_rows[0], odd_rows[1] / 2)[:2]
    out[1 - box.y % 2 :: 2] = cv2.warpAffine(
        field, move, field.shape[1::-1], None, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE
    )
    return out
