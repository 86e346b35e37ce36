"""Finding one frame's motion against the reference, coarse to fine, to a fraction of a pixel."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from srcore.estimates import FrameEstimate
from srcore.geometry import Array, Box, Grid, inverse, project, translation
from srcore.inference.register import exposure, gauss_newton
from srcore.inference.register.texture import despiked
from srcore.model import _imaging
from srcore.model.camera import Model
from srcore.model.observations import Observations
from srcore.model.sampling import clipped_pixels, plain_brightness, valid_pixels
from srcore.parallel import checkpoint

_MOST_POINTS, _FEWEST_POINTS = 2500, 300
_TOP_SIDE = 14  # pixels, at least, of the coarsest level
_LEAST_VALID = 0.45  # share of a coarse pixel
_JUDGING_SIDE = 128
_AFFINE_SIDE, _HOMOGRAPHY_SIDE = 40, 64  # pixels that a level needs to support each
_SETTLED, _ROUGHLY_SETTLED = 0.03, 0.15  # pixels of the finest level, and of the others
_ALIASING = 0.02  # the variance of a residual, over the squared slope
_MATCH_DISTANCE = 0.4  # pixels², within which a landmark is in the right place
_LEAST_OVERLAP = 0.15
_SEARCH_SIDE = 40
_NEARBY = 3  # pixels
_PER_DISTANCE = 0.15  # of the mean error, added at that distance
_WITHIN_NOISE = 0.6  # of the noise: 1.6 times what is left of it in the smoothed level
_STEEP, _FEWEST_STEEP = 2.0, 50  # times that per pixel, and how many landmarks must be
_SURELY, _RESTING = 2.0, 0.3  # standard errors, and the least share of the landmarks
_HISTOGRAM_PIXELS = 10_000  # at most
_MOSTLY_SEEN = 0.95
_MORE_CLIPPED = 0.02  # of the frame, beyond the reference


def pyramid(observations: Observations, model: Model, k: int) -> list[Array]:
    """Ever smaller copies of the frame, NaN where it is missing. Pixel i of level n lies at i·2ⁿ."""
    count = max(int(math.log2(min(observations.region.shape) / _TOP_SIDE)), 0) + 1
    plane = plain_brightness(observations, model.camera, k)
    checkpoint()
    valid = valid_pixels(observations, model.camera, k, observations.whole)
    if valid is not None and model.registration.sensor.hot_pixels is not None:
        plane = np.where(valid, plane, despiked(plane))
    levels = _halved(plane, count)
    checkpoint()
    if _is_brighter(observations, model, k):
        clipped = clipped_pixels(observations, model.camera, k, observations.whole)
        valid = ~clipped if valid is None else valid & ~clipped
    if valid is not None:
        for level, share in zip(levels, _halved(valid.view(np.uint8) * np.uint8(255), count), strict=True):
            level[share < int(255 * _LEAST_VALID)] = np.nan
    return levels


def _is_brighter(observations: Observations, model: Model, k: int) -> bool:
    """Whether far more of the frame is clipped than of the reference."""
    stride = math.isqrt(observations.whole.area // _HISTOGRAM_PIXELS) + 1
    own, usual = (
        np.mean(observations.burst.read(n).pixels[::stride, ::stride] >= model.camera.tone.full)
        for n in (k, model.registration.reference)
    )
    return bool(own > min(usual + _MORE_CLIPPED, 3 * usual))


def _halved(plane: Array, count: int) -> list[Array]:
    levels = [plane]
    while len(levels) < count:
        levels.append(cv2.pyrDown(levels[-1]))
    return [cv2.GaussianBlur(plane, (3, 3), 0), *levels[1:]]


@dataclass(frozen=True, eq=False)
class Landmarks:
    """Points of one level of the reference where it has a slope, with its value and slopes there."""

    grid: Grid
    x: Array
    y: Array
    slopes: Array

    @classmethod
    def of(cls, level: Array, depth: int, region: Box) -> Landmarks:
        """From the level that has been halved `depth` times, within a region of the full frame."""
        grid = Grid(np.diag([0.5**depth, 0.5**depth, 1]), (level.shape[0], level.shape[1]))
        box = Box.around(project(grid.matrix, region.corners)) & Box.of(level.shape).grown(-1)
        part = level[box.slices]
        checkpoint()
        steepness = np.nan_to_num(cv2.magnitude(*(cv2.Sobel(part, -1, d, 1 - d) for d in (1, 0))), copy=False)
        checkpoint()
        # The steepest point of each cell, so that one bold object cannot outvote the rest.
        cell = max(min(math.isqrt(box.area // _MOST_POINTS), *box.shape), 1)
        rows, columns = box.height // cell, box.width // cell
        cells: Array = steepness[: rows * cell, : columns * cell].reshape(rows, cell, columns, cell)
        cells = cells.swapaxes(1, 2).reshape(rows * columns, -1)
        best = cells.argmax(1)
        heights = cells.max(1)
        above_noise = np.count_nonzero(heights > 4 * np.quantile(cells[:, 0], 0.25))
        chosen = np.sort(np.argsort(-heights)[: min(max(above_noise, _FEWEST_POINTS), 2 * _MOST_POINTS)])
        x = (box.x + chosen % columns * cell + best[chosen] % cell).astype(np.float32)
        y = (box.y + chosen // columns * cell + best[chosen] // cell).astype(np.float32)
        slopes = _imaging.gather_slopes(level, x, y)
        known = np.isfinite(slopes).all(0)
        return cls(grid, x[known], y[known], np.ascontiguousarray(slopes[:, known]))

    def residuals(self, level: Array, frame: FrameEstimate) -> Array:
        """What a frame's level shows at each landmark, minus what the reference does; NaN outside it."""
        back = self.grid.matrix @ inverse(self.grid.matrix @ frame.matrix)
        seen = _imaging.gather(level, *_imaging.projected(back.astype(np.float32), self.x, self.y))
        return (seen - np.float32(frame.offset)) / np.float32(frame.gain) - self.slopes[0]

    @property
    def extent(self) -> float:
        """The side of a square over which the steep ones would spread as widely."""
        weight = self.steepness_squared**2 + 1e-20
        return math.sqrt(6 * np.cov(self.x, self.y, aweights=weight, bias=True).trace()) + 1 if len(weight) else 1.0

    @cached_property
    def steepness_squared(self) -> Array:
        """In scaled intensities per pixel of this level, squared."""
        return self.slopes[1] ** 2 + self.slopes[2] ** 2


@dataclass(frozen=True, eq=False)
class Match:
    """`score` is the share of the overlapping landmarks that the frame shows in the right place."""

    frame: FrameEstimate
    score: float
    sums: Array


class Tracker:
    """Robust Lucas-Kanade on the reference's pyramid."""

    def __init__(self, observations: Observations, model: Model) -> None:
        self.region = observations.region
        self.anchor = gauss_newton.Anchor.of(observations.region)
        self.noise = model.registration.values.noise
        self._black = model.registration.intensity.black
        self.levels = pyramid(observations, model, model.registration.reference)
        self.landmarks = [Landmarks.of(level, n, self.region) for n, level in enumerate(self.levels)]
        self.extent = self.landmarks[0].extent
        # Large frames are judged at a coarser level, where a little local motion does no harm.
        self._judging = min(max(int(math.log2(self.extent / _JUDGING_SIDE)), 0), len(self.levels) - 1)
        self.is_periodic = model.registration.is_periodic
        families = list(gauss_newton.BASES)
        asked = model.assumptions.motion
        self.families = families[: families.index(asked) + 1] if asked else families

    def follow(self, levels: list[Array], start: FrameEstimate, top: int | None = None) -> Match:
        """Refine a guess, from the `top` level down. Each level frees as much of the motion as its size can support."""
        frame = start
        sums = np.zeros((11, 11))
        top = len(levels) - 1 if top is None else top
        for depth, first in [(top, True), *((n, False) for n in range(top, -1, -1))]:
            side = self.extent / 2**depth
            rank = 0 if first else 2 + (side >= _AFFINE_SIDE) + (side >= _HOMOGRAPHY_SIDE)
            family = self.families[min(rank, len(self.families) - 1)]
            for _ in range(12 if depth == top else 6):
                sums = self._equations(self.landmarks[depth], levels[depth], frame)
                moved = gauss_newton.step(frame, sums, family, self.anchor, confine=False)
                frame = moved.frame
                if moved.distance < (_ROUGHLY_SETTLED if depth else _SETTLED) * 2**depth:
                    break
        return Match(frame, self._score(levels[self._judging], frame), sums)

    def nearest(self, levels: list[Array], start: FrameEstimate) -> Match:
        """The best match within a few pixels of a guess, on fine detail alone: coarse levels cannot see a weave."""
        marks = self.landmarks[self._judging]
        reach = 2**self._judging * np.arange(-_NEARBY, _NEARBY + 1)
        tries = [replace(start, matrix=translation(dx, dy) @ start.matrix) for dx in reach for dy in reach]
        squares = np.array([marks.residuals(levels[self._judging], each) ** 2 for each in tries])
        errors = np.nansum(squares, 1) / np.maximum(np.isfinite(squares).sum(1), 1)
        distances = np.add.outer(reach**2, reach**2).ravel() / reach[-1] ** 2
        return self.follow(
            levels, tries[int(np.argmin(errors + _PER_DISTANCE * errors.mean() * distances))], self._judging
        )

    def at_rest(self, levels: list[Array], match: Match, was_resting: bool) -> Match:
        """No motion, if that fits as many steep landmarks. A passing subject bends the fit, and a weave slips."""
        marks = self.landmarks[0]
        resting = replace(match.frame, matrix=np.eye(3))
        limit = _WITHIN_NOISE * self.noise * math.hypot(1, 1 / resting.gain)
        still, moved = (np.abs(marks.residuals(levels[0], frame)) for frame in (resting, match.frame))
        is_telling = (marks.steepness_squared > (_STEEP * limit) ** 2) & np.isfinite(still + moved)
        still, moved = still[is_telling] < limit, moved[is_telling] < limit
        chance = math.sqrt(np.count_nonzero(still != moved))
        is_far = np.abs(project(match.frame.matrix, self.region.corners) - self.region.corners).max() > 1
        lead = np.count_nonzero(still) - np.count_nonzero(moved)
        fits = lead >= -_SURELY * chance if is_far or was_resting else lead > _SURELY * chance
        if len(still) < _FEWEST_STEEP or still.mean() < _RESTING or not fits:
            return match
        return Match(
            resting,
            max(match.score, self._score(levels[self._judging], resting)),
            self._equations(marks, levels[0], resting),
        )

    def roughly_exposed(self, levels: list[Array], frame: FrameEstimate) -> FrameEstimate:
        """With the gain that the histograms suggest."""
        sparse = (slice(None, None, math.isqrt(levels[0].size // _HISTOGRAM_PIXELS) + 1),) * 2
        return exposure.with_rough_exposure(frame, levels[0][sparse], self.levels[0][sparse], self._black)

    def is_bracketed(self, frame: FrameEstimate) -> bool:
        """Whether its exposure is far from the reference's."""
        return exposure.is_bracketed(frame, self._black)

    def exposed(self, levels: list[Array], frame: FrameEstimate) -> FrameEstimate:
        """With the gain and offset of the region's large shapes."""
        rough = self.roughly_exposed(levels, frame)
        if self.is_bracketed(rough) and self._seen(levels) < _MOSTLY_SEEN * self._seen(self.levels):
            return rough  # What is left beside clipped pixels would understate the gain.
        depth = exposure.level_for_exposure(levels, self.region.area)
        shrink = self.landmarks[depth].grid.matrix
        box = Box.around(project(shrink, self.region.corners)) & Box.of(levels[depth].shape)
        to_level = shrink @ np.linalg.inv(shrink @ frame.matrix) @ translation(box.x, box.y)
        return exposure.with_exposure(frame, levels[depth], self.levels[depth][box.slices], to_level, self._black)

    def _seen(self, levels: list[Array]) -> float:
        return float(np.isfinite(levels[0][::4, ::4]).mean())

    def _equations(self, marks: Landmarks, level: Array, frame: FrameEstimate) -> Array:
        residual = marks.residuals(level, frame)
        squared = residual * residual
        sample = np.sort(squared[:: max(len(squared) // 300, 1)])
        typical = sample[np.count_nonzero(sample == sample) // 2] if len(sample) else np.nan
        variance = 2 * typical + np.float32(1e-8) + _ALIASING * marks.steepness_squared
        weight = 1 / (variance + squared / 3)
        return self.anchor.equations(marks.grid, marks.x, marks.y, marks.slopes, residual, weight)

    def _score(self, level: Array, frame: FrameEstimate) -> float:
        marks = self.landmarks[self._judging]
        if not (0.1 < frame.gain < 10 and 0.1 < frame.scale(self.anchor.centre) < 10):
            return 0.0
        residual = marks.residuals(level, frame)
        noise = self.noise * min(2 / 2**self._judging, 1)
        overlap = np.count_nonzero(residual == residual)
        close = np.count_nonzero(residual**2 < _MATCH_DISTANCE * marks.steepness_squared + noise**2)
        return int(close) / max(float(overlap), _LEAST_OVERLAP * len(residual), 1)

    def guesses(self, levels: list[Array], near: FrameEstimate, turns: range) -> list[FrameEstimate]:
        """The best places for the middle of the region anywhere in the frame, over turns in degrees."""
        depth = min(max(int(math.log2(min(self.region.shape) / _SEARCH_SIDE)), 0), len(levels) - 1)
        shrink = self.landmarks[depth].grid.matrix
        whole = self.region.area > 0.5 * self.levels[0].size
        width, height = (max(round(side * (0.6 if whole else 1) / 2**depth), 4) for side in self.region.shape[::-1])
        pad = min(width, height) // 2
        scene = cv2.copyMakeBorder(np.nan_to_num(levels[depth]), pad, pad, pad, pad, cv2.BORDER_REPLICATE)
        reference = np.nan_to_num(self.levels[depth])
        centre = project(shrink, self.anchor.centre)
        size = near.scale(self.anchor.centre)
        base = near.rotation(self.anchor.centre)
        found = []
        for turn in turns:
            linear = np.vstack([cv2.getRotationMatrix2D((0, 0), -base - turn, size), (0, 0, 1)])
            placed = translation(*centre) @ linear @ translation((1 - width) / 2, (1 - height) / 2)
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            template = cv2.warpAffine(reference, placed[:2], (width, height), None, flags, cv2.BORDER_REPLICATE)
            _, likeness, _, (x, y) = cv2.minMaxLoc(cv2.matchTemplate(scene, template, cv2.TM_CCOEFF_NORMED))
            matrix = np.linalg.inv(shrink) @ placed @ translation(pad - x, pad - y) @ shrink
            found.append((likeness, replace(near, matrix=matrix)))
        return [frame for _, frame in sorted(found, key=lambda pair: -pair[0])[:2]]
