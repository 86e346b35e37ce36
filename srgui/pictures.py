"""Making the layer that each view shows. These run on the worker, and know nothing of Qt."""

from __future__ import annotations

from dataclasses import replace

import cv2
import numpy as np

from srcore.burst import Burst
from srcore.errors import InputError
from srcore.estimates import Registration
from srcore.geometry import Array, Box, Grid, translation
from srcore.levels import Levels, in_srgb, viewing_levels
from srcore.model.colour import viewable
from srcore.results import FrameFit, Result
from srgui.layers import Layer, Placement, drawable


def frame_layer(burst: Burst, k: int, levels: Levels | None) -> Layer:
    """Frame k, with levels of its own unless some are given."""
    pixels = drawable(viewable(burst.read(k).pixels, burst.metadata))
    metadata = burst.metadata
    levels = levels or viewing_levels(in_srgb(pixels, metadata.colour_matrix), metadata.white, metadata.linear)
    return Layer(
        pixels,
        Placement(burst.shape),
        levels,
        label=metadata.unit,
        gamma=metadata.linear,
        colour_matrix=metadata.colour_matrix,
    )


def frame_or_reason(burst: Burst, k: int, levels: Levels | None) -> Layer | str:
    """The frame's layer, or why it cannot be read."""
    try:
        return frame_layer(burst, k, levels)
    except InputError as error:
        return str(error)


def enlarged(frame: Layer, grid: Grid) -> Layer:
    """A frame's layer on the result's grid, by bicubic interpolation."""
    return replace(frame, placement=Placement.of(grid), matrix=grid.matrix, smooth=True)


def on_grid(like: Layer, picture: Array, grid: Grid, box: Box | None = None, under: Layer | None = None) -> Layer:
    """A picture of the grid, or of one box of it, with the levels and label of another layer."""
    matrix = translation(box.x, box.y) if box else np.eye(3)
    return replace(like, source=picture, placement=Placement.of(grid), matrix=matrix, smooth=False, under=under)


def thumbnail(frame: Layer, side: int) -> Array:
    """8-bit pixels, `side` along the longer edge."""
    step = max(max(frame.placement.shape) // (3 * side), 1)
    shades = frame.shades(Box.of(frame.placement.shape), step)
    size = tuple(max(round(length * side / max(shades.shape[:2])), 1) for length in shades.shape[1::-1])
    return cv2.resize(shades, size, interpolation=cv2.INTER_AREA)


def overlaid(frame: Layer, reference: Layer, dx: float, dy: float) -> Layer:
    """The frame in green, moved by a nudge, on the reference in magenta. Where they agree it is grey."""
    whole = Box.of(frame.placement.shape)
    step = max(max(frame.placement.shape) // 1000, 1)
    greys = [
        np.atleast_3d(layer.shades(whole, step)).mean(-1)
        for layer in (reference, replace(frame, matrix=translation(dx, dy)))
    ]
    picture = np.dstack([*greys, greys[0]]).astype(np.uint8)
    return Layer(picture, Placement(picture.shape[:2], zoom=1 / step), (0, 255))


def error_layer(result: Result, mode: str, unit: str) -> Layer:
    """The standard deviation or, in the mode "measured", the share of measured detail."""
    assert result.uncertainty
    placement = Placement.of(result.grid)
    if mode == "measured":
        return Layer(result.uncertainty.measured, placement, (0, 1), colour_map="cividis", label="share measured")
    sigma = result.uncertainty.sigma
    sigma = cv2.transform(sigma, np.full((1, 3), 1 / 3)) if sigma.ndim == 3 else sigma
    return Layer(sigma, placement, (0, viewing_levels(sigma, None)[1]), colour_map="viridis", label=f"σ {unit}")


def fit_layer(fit: FrameFit, registration: Registration, mode: str, unit: str) -> Layer:
    """A frame's residuals or, in the mode "weights", its weights."""
    placement = Placement(fit.box.shape, (fit.box.x, fit.box.y))
    if mode == "weights":
        return Layer(np.nan_to_num(fit.weight), placement, (0, 1), colour_map="cividis", label="weight")
    reach = 5 * registration.sample_noise * registration.intensity.span
    return Layer(fit.residual, placement, (-reach, reach), colour_map="CET-D1", label=f"residual {unit}")


def flow_arrows(registration: Registration, k: int) -> tuple[Array, float, float] | None:
    """Segments for at most about 30 nodes a side, how much they are lengthened, and the longest flow."""
    if (flow := registration.frames[k].flow) is None:
        return None
    stride = max(max(flow.shape[:2]) // 30, 1)
    vectors = flow[::stride, ::stride]
    spacing = stride * registration.flow_step
    starts = np.dstack(np.meshgrid(*(np.arange(n) * spacing + 0.5 for n in vectors.shape[1::-1])))
    longest = float(np.linalg.norm(vectors, axis=-1).max())
    stretch = spacing / max(longest, 0.01)
    return np.stack([starts, starts + stretch * vectors], 2).reshape(-1, 2, 2), stretch, longest
