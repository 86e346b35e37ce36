"""Plain enlargement, which a result is compared with. It needs no compiled kernel."""

import cv2
import numpy as np

from srcore.burst import Burst
from srcore.geometry import Array, Box, Grid, translation
from srcore.model import colour


def enlarge(burst: Burst, grid: Grid, k: int, to_reference: Array | None = None) -> Array:
    """One frame on the grid by bicubic interpolation, in the input's units."""
    matrix = grid.matrix if to_reference is None else grid.matrix @ to_reference
    near = Grid(matrix, grid.shape).footprint.grown(4)
    box = Box(near.x // 2 * 2, near.y // 2 * 2, near.width + 1, near.height + 1) & Box.of(burst.shape)
    if not box.area:
        return np.zeros(grid.shape + ((3,) if burst.colour else ()), np.float32)
    pixels = colour.viewable(burst.read(k).pixels[box.slices], burst.metadata).astype(np.float32)
    matrix = matrix @ translation(box.x, box.y)
    return cv2.warpPerspective(pixels, matrix, grid.shape[::-1], None, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE)
