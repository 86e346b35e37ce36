"""Making the layer that each view shows. These run on the worker, and know nothing of Qt."""

from __future__ import annotations

from dataclasses import dataclass, replace

import cv2
import numpy as np

from srcore.burst import Burst
from srcore.errors import InputError
from srcore.estimates import Registration
from srcore.geometry import Array, Box, Grid, magnification, translation
from srcore.levels import Depth, Levels, in_srgb, viewing_levels
from srcore.look import DIVERGING, Look, coloured
from srcore.model.colour import viewable
from srcore.reports.finishing import Sheet, reference_levels
from srcore.results import FrameFit, Result
from srgui.layers import Layer, Placement, drawable

_SAMPLED_SIDE = 500  # pixels, about, from which statistics are taken
_BINS = 128
_ARROWS_A_SIDE = 30
_SHORTEST_ARROW = 0.1  # pixels: smaller motions are not stretched to look like this much
_DIFFERENCE_QUANTILE = 0.995  # gets the strongest colour
_COUNTED_QUANTILES = (0.0001, 0.9999)


def frame_layer(burst: Burst, k: int, levels: Levels | None) -> Layer:
    """Frame k, with levels of its own unless some are given."""
    pixels = drawable(viewable(burst.read(k).pixels, burst.metadata))
    metadata = burst.metadata
    levels = levels or reference_levels(pixels, metadata)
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


def finest(grid: Grid, others: list[Grid]) -> Grid:
    """The grid's area, with pixels as fine as any of the others'."""
    factor = max(other.zoom for other in (grid, *others)) / grid.zoom
    height, width = (round(side * factor) for side in grid.shape)
    return grid if (height, width) == grid.shape else Grid(magnification(factor) @ grid.matrix, (height, width))


def regridded(layer: Layer, own: Grid, grid: Grid, between: Array | None = None) -> Layer:
    """A layer of one grid on another. `between` takes the first one's reference to the second's."""
    change = grid.matrix @ (np.eye(3) if between is None else between) @ np.linalg.inv(own.matrix)
    if own.shape == grid.shape and np.allclose(change, np.eye(3)):
        return layer
    return replace(
        layer,
        placement=Placement.of(grid),
        matrix=change @ layer.matrix,
        smooth=not layer.under,
        under=layer.under and regridded(layer.under, own, grid, between),
        bounded=not (layer.under or layer.smooth),
    )


def between_references(own: Registration, other: Registration) -> Array | None:
    """The matrix from the first one's reference to the second's, or None if neither has used the other's."""
    if other.frames[own.reference].used:
        return other.frames[own.reference].matrix
    return np.linalg.inv(own.frames[other.reference].matrix) if own.frames[other.reference].used else None


def _sampled(layer: Layer) -> Array:
    """(n, channels): some of its finite pixels."""
    step = max(max(layer.placement.shape) // _SAMPLED_SIDE, 1)
    values = np.atleast_3d(in_srgb(layer.values(Box.of(layer.placement.shape), step), layer.colour_matrix))
    return values[np.isfinite(values).all(-1)]


def difference(left: Layer, right: Layer) -> tuple[Layer, float]:
    """The right one minus the left, in brightness, and the RMS of that."""
    layer = replace(right, minus=left, colour_map=DIVERGING, gamma=False, label=f"difference {right.label}")
    values = np.abs(_sampled(layer))
    if not values.any():
        return replace(layer, levels=(-1, 1)), 0.0
    reach = float(np.quantile(values, _DIFFERENCE_QUANTILE) or values.max())
    return replace(layer, levels=(-reach, reach)), float(np.sqrt(np.mean(values**2, dtype=float)))


def histogram(layer: Layer) -> tuple[Array, Array, Array]:
    """The bins' edges, each channel's counts, and each channel's mean."""
    values = _sampled(layer)
    values = values if values.size else np.full((1, 1), layer.levels[0])
    low, high = np.quantile(values, _COUNTED_QUANTILES).tolist()
    edges = np.linspace(min(low, layer.levels[0]), max(high, layer.levels[1]), _BINS + 1)
    return edges, np.array([np.histogram(channel, edges)[0] for channel in values.T]), values.mean(0, dtype=float)


@dataclass(frozen=True, eq=False)
class Swipe:
    """`left` shows wherever a point of the view, times the vector `across`, is less than `divide`."""

    left: Layer
    across: Array
    divide: float

    def ends(self, placement: Placement) -> Array:
        """Two points of the dividing line, in the placement's pixels and beyond its edges."""
        normal = self.across / np.linalg.norm(self.across)
        middle = placement.to_view(Box.of(placement.shape).centre)
        nearest = middle + normal * (self.divide - self.across @ middle) / np.linalg.norm(self.across)
        reach = normal[::-1] * (1, -1) * sum(placement.shape) / placement.zoom
        return placement.to_pixels([nearest - reach, nearest + reach])


def sheet(layer: Layer, swipe: Swipe | None, box: Box, look: Look, depth: Depth) -> Sheet:
    """A box of what the canvas shows, pixel for pixel."""
    shades = layer.shades(box, 1, look, depth)
    if swipe:
        x, y = layer.placement.to_view((box.x, box.y))
        along = x + np.arange(box.width) / layer.placement.zoom
        down = y + np.arange(box.height) / layer.placement.zoom
        is_left = np.less.outer(swipe.across[1] * down, swipe.divide - swipe.across[0] * along)
        shades[is_left] = swipe.left.shades(box, 1, look, depth)[is_left]
    shades = coloured(shades, layer.table(look))
    return Sheet(shades, layer.placement.zoom, layer.ramp(look), layer.levels_under(look), layer.label.strip())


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
    return Layer(picture, Placement(picture.shape[:2], zoom=1 / step), (0, 255), colour_map="grey")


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
    return Layer(fit.residual, placement, (-reach, reach), colour_map=DIVERGING, label=f"residual {unit}")


@dataclass(frozen=True, eq=False)
class Arrows:
    """(n, 2, 2) tails and heads in the view, how many times too long they are, and the longest in pixels."""

    segments: Array
    stretch: float
    longest: float

    @classmethod
    def of(cls, places: Array, vectors: Array, spacing: float) -> Arrows:
        """From (n, 2) places and vectors in a frame's pixels. The longest reaches about to the next."""
        longest = float(np.linalg.norm(vectors, axis=-1).max(initial=0))
        stretch = spacing / max(longest, _SHORTEST_ARROW)
        return cls(np.stack([places, places + stretch * vectors], 1) + 0.5, stretch, longest)

    def describe(self) -> str:
        """Their scale, in a sentence."""
        return f"Arrows are {self.stretch:.0f} times too long; the longest is {self.longest:.2f} px."


def flow_arrows(registration: Registration, k: int) -> Arrows | None:
    """Of the frame's local motion, if it has any."""
    if (flow := registration.frames[k].flow) is None:
        return None
    stride = max(max(flow.shape[:2]) // _ARROWS_A_SIDE, 1)
    vectors = flow[::stride, ::stride]
    spacing = stride * registration.flow_step
    places = np.dstack(np.meshgrid(*(np.arange(n) * spacing for n in vectors.shape[1::-1])))
    return Arrows.of(places.reshape(-1, 2), vectors.reshape(-1, 2), spacing)
