"""What is fixed in the frame while the scene moves: bars, a clock, a round field, or a still background.

It holds neither motion nor blur, and no other frame's copy of it is moved into the picture. It is
laid over the result: see `still_layer`.
"""

from __future__ import annotations

import math
from dataclasses import astuple, replace

import cv2
import numpy as np

from srcore.errors import InputError
from srcore.estimates import FrameEstimate, Registration
from srcore.geometry import Array, Box, magnification, translation
from srcore.inference.register.exposure import is_bracketed, with_rough_exposure
from srcore.jobs import Job, quietly
from srcore.model.camera import Model
from srcore.model.imaging import binned
from srcore.model.observations import Observations
from srcore.model.sampling import plain_brightness, valid_pixels
from srcore.parallel import gathered, in_background

STAGE = "Looking for what stays put"
_PROBES = 9
_MOST_PIXELS = 300_000  # larger regions are binned
_MARGIN = 0.5  # of the region's size, around it
_EDGE = 2.5  # the slope per pixel, over the noise, from which a place can tell whether it moves
_STILL_EDGE = 0.5  # pixels that a fixed edge may seem to move, since the scene moves beside it
_STILL, _MOVING = 0.12, 0.35  # pixels
_LEAST_MOVING = 0.3  # share of the edges; fewer are something passing through a still scene
_WIDE = 0.4  # share of the area that the edges span
_LEAST_MOTION = 0.6  # pixels, or degrees: standing still and moving less than this look alike
_FEWEST_FRAMES = 3
_AGREEMENT = 0.3  # share of the frames: motion along an edge, or a digit that changed, shows nothing
_CLEARLY = 4.0  # how much better standing still must fit than moving
_ALIASING = 0.1  # of the contrast nearby: the error of moving one frame by interpolation
_LEAST_PIXELS = 6  # smaller spots are chance, or hot pixels
_EXACTLY, _MOSTLY = 0.04, 0.25  # pixels, and the share of an overlay's edges that move less
_BESIDE, _A_DIGIT = 33, 60  # pixels a side, and fixed pixels within them
_LEAST_ROOM = 9  # pixels a side, that the moving scene needs
_LEAST_BARRED = 32  # pixels a side
_THINNEST_BAR, _THICKEST_BAR = 3, 0.4  # pixels, and share of the side
_BAR_STEP = 1.0  # over the noise
_MOST_FRAMES = 0.75
_FAINT = 1.2  # pixels over which faint things are told from noise
_EARNED, _OVER_A_PATTERN = 0.03, 1.2  # how much worse moving must fit them, and than it fits single pixels
_NEIGHBOURS = np.ones((3, 3), np.uint8)


class _Probes:
    """A few frames of the region and its surroundings, binned by `step`, with the reference first."""

    def __init__(self, observations: Observations, model: Model) -> None:
        region = observations.region
        around = region.grown(round(_MARGIN * max(region.shape))) & observations.whole
        self.step = max(math.ceil(math.sqrt(around.area / _MOST_PIXELS)), 1)
        left, top = (start // self.step * self.step for start in (around.x, around.y))
        self.box = Box(left, top, around.x + around.width - left, around.y + around.height - top)
        inner = region.relative_to(self.box)
        self.inside = Box(*(value // self.step for value in astuple(inner))).slices
        self.noise = model.registration.values.noise / self.step
        self.planes: dict[int, Array] = {}
        self._observations = observations
        self._model = model

    def load(self) -> Job[None]:
        def plane(k: int) -> Array | None:
            try:
                found = plain_brightness(self._observations, self._model.camera, k, self.box)
            except InputError:  # Alignment will say so.
                return None
            valid = valid_pixels(self._observations, self._model.camera, k, self.box)
            return binned(found if valid is None else np.where(valid, found, np.float32(np.nan)), self.step)

        frames = self._model.registration.some_used(_PROBES)
        found = yield from quietly(gathered(STAGE, plane, frames))
        self.planes = {k: each for k, each in zip(frames, found, strict=True) if each is not None}

    def standing(self, k: int) -> Array:
        """A frame minus the reference, as they lie. A still background follows a bracket, and a clock does not."""
        known = self._model.registration
        plane, reference = self.planes[k], self.planes[known.reference]
        rough = with_rough_exposure(FrameEstimate(), plane[::3, ::3], reference[::3, ::3], known.intensity.black)
        if not is_bracketed(rough, known.intensity.black):
            return plane - reference
        frame = known.frames[k] if known.frames[k].gain != 1 else rough
        raw, exposed = plane - reference, (plane - frame.offset) / frame.gain - reference
        return np.where(_power(raw) < _power(exposed), raw, exposed)

    def bars(self) -> Array:
        """Dark, even bands along the frame's sides, which end on the same line in every frame."""
        stack = np.array(list(self.planes.values()))
        found = np.zeros(stack.shape[1:], bool)
        (left, top), _, (right, bottom), _ = self.box.corners - self._observations.whole.corners
        for turns, gap in enumerate((top, right, bottom, left)):
            if not gap and (thickness := _bar_thickness(np.rot90(stack, turns, (1, 2)), self.noise)):
                np.rot90(found, turns)[: thickness + 1] = True
        return found

    def cells(self, shape: tuple[int, ...]) -> tuple[slice, slice]:
        return Box(self.box.x // self.step, self.box.y // self.step, shape[1], shape[0]).slices

    def marked(self, known: Registration, mask: Array, shape: tuple[int, int]) -> Registration:
        mask = _without_specks(mask)
        room = cv2.erode((~mask).view(np.uint8), np.ones((_LEAST_ROOM, _LEAST_ROOM), np.uint8))
        if not mask.any() or not room[self.inside].any():  # Then all of it is the scene.
            return replace(known, sensor=replace(known.sensor, overlay=None))
        cells = np.zeros([-(-side // self.step) for side in shape], np.uint8)
        cells[self.cells(mask.shape)] = mask
        return replace(known, sensor=replace(known.sensor, overlay=cells, overlay_step=self.step))


def _without_specks(mask: Array) -> Array:
    _, labels, sizes, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    return (sizes[:, cv2.CC_STAT_AREA] >= _LEAST_PIXELS)[labels.astype(int)] & mask


def _bar_thickness(stack: Array, noise: float) -> int:
    """Of a bar along the top of (frames, rows, columns), or 0."""
    rows, columns = stack.shape[1:]
    if min(rows, columns) < _LEAST_BARRED:
        return 0
    lines = np.sort(stack[:, : int(_THICKEST_BAR * rows), :: columns // 128 + 1], axis=-1)
    low, level, high = (lines[..., round(share * (lines.shape[-1] - 1))] for share in (0.2, 0.5, 0.8))
    rise = np.nan_to_num(level[:, 2:] - level[:, 2:3])  # The outermost rows may be masked.
    thickness = 2 + int(np.argmax(np.median(rise, 0) > max(_BAR_STEP * noise, np.median(rise.max(1)) / 20)))
    if not _THINNEST_BAR <= thickness < level.shape[1] - 1:
        return 0
    step = level[:, thickness + 1] - level[:, max(thickness - 2, 2)]
    beyond = np.abs(level[:, min(thickness + 4, level.shape[1] - 1)] - level[:, thickness + 1])
    is_even = np.nan_to_num(high - low)[:, :thickness].max(1) < 3 * noise + 0.1 * step
    is_all_along = low[:, thickness + 1] - low[:, max(thickness - 2, 2)] > _BAR_STEP * noise
    return thickness * bool(np.mean(is_even & is_all_along & (step > beyond)) > _MOST_FRAMES)


def _power(difference: Array) -> Array:
    return cv2.blur(cv2.patchNaNs(difference * difference, 0), (3, 3))


def _slope_power(plane: Array) -> Array:
    return np.add(*(_power(cv2.Sobel(plane, -1, d, 1 - d, scale=1 / 8)) for d in (1, 0)))


def _typical(maps: list[Array] | Array) -> Array:
    """A low median, so that a clock's digits count as fixed although they change now and then."""
    rank = len(maps) * 2 // 5
    return np.partition(maps, rank, axis=0)[rank]


def find_still_edges(observations: Observations, model: Model) -> Job[Registration]:
    """Before alignment: edges that stay exactly where they are while many others move."""
    known = model.registration
    if not model.camera.outliers.expected or len(known.used) < 3:
        return known
    probes = _Probes(observations, model)
    yield from probes.load()
    mask = yield from in_background(STAGE, lambda: _still_edges(probes))
    return probes.marked(known, mask | probes.bars(), model.frame_shape)


def _still_edges(probes: _Probes) -> Array:
    first, *others = probes.planes
    reference = cv2.GaussianBlur(probes.planes[first], (3, 3), 0)
    if len(others) < 2 or min(reference.shape) < 8:
        return np.zeros(reference.shape, bool)
    slope = _slope_power(reference)
    change = _typical([_power(cv2.GaussianBlur(probes.standing(k), (3, 3), 0)) for k in others]) - probes.noise**2 / 2
    edges = slope > (_EDGE * probes.noise / 2) ** 2
    still = edges & (change < _STILL**2 * slope)
    moving = edges & (change > _MOVING**2 * slope)
    if not _is_mostly_moving(moving[probes.inside], edges[probes.inside]):
        return np.zeros(reference.shape, bool)
    return (
        cv2.dilate(cv2.morphologyEx(still.view(np.uint8), cv2.MORPH_OPEN, np.ones((2, 2), np.uint8)), _NEIGHBOURS) > 0
    )


def _is_mostly_moving(moving: Array, edges: Array) -> bool:
    """Over all the edges, or within a wide stretch: the rim of a round field may outnumber the stars in it."""
    if moving.sum() > _LEAST_MOVING * edges.sum():
        return True
    among, whole = _hull(_without_specks(moving)), _hull(edges)
    return bool(among.sum() > _WIDE * whole.sum() and moving[among].sum() > _LEAST_MOVING * edges[among].sum())


def _hull(mask: Array) -> Array:
    filled = np.zeros(mask.shape, np.uint8)
    if mask.any():
        cv2.fillConvexPoly(filled, cv2.convexHull(cv2.findNonZero(mask.astype(np.uint8))), (1,))
    return filled > 0


def find_overlay(observations: Observations, model: Model) -> Job[Registration]:
    """After alignment: pixels that the other frames predict far better by standing still than by moving."""
    known = model.registration
    if not model.camera.outliers.expected or len(known.used) < 3:
        return known
    suspected = known.sensor.overlay
    known = replace(known, sensor=replace(known.sensor, overlay=None))
    probes = _Probes(observations, model.updated(known))
    yield from probes.load()
    mask = yield from in_background(STAGE, lambda: _fixed_pixels(probes, known, suspected))
    return probes.marked(known, mask | probes.bars(), model.frame_shape)


def _fixed_pixels(probes: _Probes, known: Registration, suspected: Array | None) -> Array:
    reference = probes.planes[known.reference]
    to_frame = translation(probes.box.x, probes.box.y) @ magnification(probes.step)
    differences = []
    for k, plane in probes.planes.items():
        frame = known.frames[k]
        if frame.used and math.hypot(*frame.shift(known.centre)) + abs(frame.rotation(known.centre)) > _LEAST_MOTION:
            back = np.linalg.inv(to_frame) @ frame.matrix @ to_frame
            moved = cv2.warpPerspective(
                plane, back, plane.shape[::-1], None, cv2.INTER_CUBIC, cv2.BORDER_CONSTANT, (math.nan,)
            )
            differences.append((probes.standing(k), (moved - frame.offset) / frame.gain - reference))
    if len(differences) < _FEWEST_FRAMES:
        return np.zeros(reference.shape, bool)
    standing, moving = (np.array([_power(pair[n]) for pair in differences]) for n in (0, 1))

    contrast = cv2.morphologyEx(np.nan_to_num(reference), cv2.MORPH_GRADIENT, np.ones((7, 7), np.uint8))

    def clearly_worse(first: Array, second: Array) -> Array:
        votes = np.sum(first > _CLEARLY * (second + 2 * probes.noise**2) + (_ALIASING * contrast) ** 2, 0)
        return votes >= max(_AGREEMENT * len(first), _FEWEST_FRAMES)

    fixed = clearly_worse(moving, standing)
    if not fixed.any() and suspected is None:
        return fixed
    slope = _slope_power(np.median(list(probes.planes.values()), 0))
    fixed &= _typical(standing) < _STILL_EDGE**2 * slope
    fixed = cv2.dilate(fixed.view(np.uint8), _NEIGHBOURS) > 0
    if suspected is not None:  # Edges that stood still before alignment need less proof.
        fixed |= (suspected[probes.cells(fixed.shape)] > 0) & (moving.mean(0) > standing.mean(0) + 2 * probes.noise**2)
    # Parallax and seeing leave some edges nearly where they are, but not exactly.
    unchanged = np.median([np.abs(still) for still, _ in differences], 0) < probes.noise + _EXACTLY * np.sqrt(
        np.abs(slope)
    )
    labels = cv2.connectedComponents(fixed.view(np.uint8))[1].astype(int)
    edges, exact = (np.bincount(labels.ravel(), (slope * part).ravel()) for part in (fixed, unchanged & fixed))
    fixed = _without_specks(fixed & (exact > _MOSTLY * edges)[labels])
    if not fixed.any():
        return fixed
    # A digit that changes, or a stroke over a busy scene, fits neither way. Beside an overlay it is more of that.
    left = np.median(moving, 0)
    misfit = left > _CLEARLY * 2 * max(probes.noise**2, np.median(left)) + (_ALIASING * contrast) ** 2
    follows = clearly_worse(standing, moving)
    misfit &= cv2.dilate(follows.view(np.uint8), _NEIGHBOURS) == 0
    beside = cv2.boxFilter(fixed.astype(np.float32), -1, (_BESIDE, _BESIDE), normalize=False) > _A_DIGIT
    grown = cv2.morphologyEx((fixed | misfit & beside).view(np.uint8), cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
    labels = cv2.connectedComponents(grown)[1].astype(int)
    fixed |= cv2.dilate(np.isin(labels, labels[fixed]).view(np.uint8) & ~fixed, _NEIGHBOURS) > 0
    # Near the rim, too few frames overlap to vote. Edges that stay exactly where they are need none.
    at_rest = (_typical(standing) < 3 * probes.noise**2 + _EXACTLY**2 * slope) & (slope > (_EDGE * probes.noise) ** 2)
    labels = cv2.connectedComponents((fixed | at_rest).view(np.uint8))[1].astype(int)
    fixed = np.isin(labels, labels[fixed])
    return fixed | _surroundings(fixed, follows, np.array(differences))


def _surroundings(fixed: Array, moving: Array, differences: Array) -> Array:
    """Plain stretches that are nearer to fixed things than to moving ones, if their faint marks stand still too.

    `differences` is (frames, 2, rows, columns): from the reference when standing, and when moving.
    """
    to_fixed, to_moving = (cv2.distanceTransform((~seeds).view(np.uint8), cv2.DIST_L2, 3) for seeds in (fixed, moving))
    nearer = (to_fixed < to_moving) & ~fixed
    labels = cv2.connectedComponents(nearer.view(np.uint8))[1].astype(int)
    differences = np.where(np.isfinite(differences).all(1, keepdims=True) & nearer, differences, np.float32(0))

    def excess(sigma: float) -> Array:
        squares = np.array([[cv2.GaussianBlur(d, (0, 0), sigma) ** 2 for d in pair] for pair in differences])
        standing, moved = (np.bincount(labels.ravel(), _typical(squares[:, n]).ravel()) + 1e-20 for n in (0, 1))
        return moved / standing - 1

    # A sensor's own pattern stands still too, but no more so at one scale than at another.
    return nearer & (excess(_FAINT) > _EARNED + _OVER_A_PATTERN * np.maximum(excess(_FAINT / 2), 0))[labels]
