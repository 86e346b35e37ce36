"""Local motion on top of the global model: a robust brightness term and an MRF on a grid of nodes."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np

from srcore.estimates import Registration
from srcore.geometry import Array, Box, Grid, magnification, project, translation
from srcore.inference.reconstruct.luma import solve_luma
from srcore.inference.reconstruct.plane import with_halo
from srcore.inference.reconstruct.tiling import tiles_of
from srcore.inference.register import _flow
from srcore.inference.register.refinement import CELLS, Refiner, working_zoom
from srcore.jobs import Job
from srcore.model.camera import Model
from srcore.model.imaging import BlurredPicture, Samples, binned
from srcore.model.observations import Observations
from srcore.model.outliers import Comparison
from srcore.model.psf import Psf
from srcore.model.sampling import frame_samples, plain_brightness
from srcore.parallel import checkpoint, gathered

# The weight of a bond, from the squared difference of its two nodes in units of the usual difference.
PENALTIES: dict[str, Callable[[Array], Array]] = {
    "quadratic": np.ones_like,
    "charbonnier": lambda squared: 1 / np.sqrt(1 + squared),
    "lorentzian": lambda squared: 1 / (1 + squared / 2),
}
_MOST_PIXELS = 1_000_000  # larger frames are binned
_MOST_PICTURE_PIXELS = 300_000  # larger regions are matched with the reference alone
_BY_ROW = 0.3  # the squared strain along the rows, over that down the columns
_ROLLING_STRAINS = (2.0, 0.5)  # down and across, over the usual one
_CELL = 8  # pixels between nodes
_LEAST_FLOW = 0.02  # pixels RMS
_LEAST_GAIN = 0.03  # share of the held-out χ²
_MOST_REDNESS = 1.6  # more is the motion itself
_FRAME_EDGE_ERROR = 0.05  # share of an edge's height, against the reference alone
_PICTURE_EDGE_ERROR = 0.02
_TOWARDS_ZERO = 0.01  # precision, per pixel², that holds the flow where there is nothing to follow
_USUAL_STRAIN = 0.003  # pixels of flow per pixel


def is_wanted(refiner: Refiner, redness: float) -> Job[bool]:
    """Whether held-out samples call for local motion. Noise that neighbours share looks like a little."""
    (small, size), (large, _) = yield from gathered("Testing for local motion", refiner.local_motion, CELLS)
    return size > _LEAST_FLOW and max(large, small / float(np.clip(redness, 1, _MOST_REDNESS)) ** 3) > _LEAST_GAIN


def follow_locally(observations: Observations, model: Model) -> Job[Registration]:
    """Match each frame with the reference, coarse to fine, and then with the picture that they make."""
    region = observations.region
    reference = model.registration.reference
    binning = 2 ** max(math.ceil(math.log2(region.area / _MOST_PIXELS) / 2), int(bool(model.metadata.bayer)))
    model = model.updated(replace(model.registration, flow_step=_CELL * binning))
    whole = region.grown(8 * binning) & observations.whole
    plain = binned(model.camera.tone.decode(plain_brightness(observations, model.camera, reference, whole)), binning)
    grid = Grid(magnification(1 / binning) @ translation(-whole.x, -whole.y), (plain.shape[0], plain.shape[1]))
    steps = [step * binning for step in (8, 4, 2, 1) if min(region.shape) // (step * binning) >= 12 or step == 1]
    others = [k for k in model.registration.used if k != reference]
    model = yield from _match(observations, model, others, grid, plain, steps, binning)
    if region.area <= _MOST_PICTURE_PIXELS:
        grid = Grid.over(whole, working_zoom(model) if region.area < _MOST_PICTURE_PIXELS / 3 else 2)
        for _ in range(2):
            model = model.updated(replace(model.registration, is_rolling=_varies_by_row(model.registration, region)))
            picture = yield from _working_picture(observations, model, grid)
            model = yield from _match(observations, model, model.registration.used, grid, picture, [1], None)
        return _relative_to_reference(model.registration)
    return model.registration


def _varies_by_row(known: Registration, region: Box) -> bool:
    """A rolling shutter moves each row as a whole."""
    spacing = known.flow_step
    nodes = Box(region.x // spacing, region.y // spacing, region.width // spacing + 1, region.height // spacing + 1)
    flows = np.array([frame.flow[nodes.slices] for frame in known.frames if frame.flow is not None])
    if min(flows.shape[1:3]) < 4:
        return False
    down, across = (np.mean(np.diff(flows, axis=axis) ** 2) for axis in (1, 2))
    return bool(across < _BY_ROW * down)


def _working_picture(observations: Observations, model: Model, grid: Grid) -> Job[Array]:
    picture = np.empty(grid.shape, np.float32)
    frames = model.registration.some_used(24)

    def solve(box: Box) -> None:
        outer = with_halo(model, box, grid.zoom)
        plane = solve_luma(observations, model, grid.crop(outer), frames, (1, 1))
        picture[box.slices] = plane.tone.decode(plane.picture)[box.relative_to(outer).slices]

    yield from gathered("Following local motion", solve, tiles_of(model, grid))
    return picture


def _match(
    observations: Observations,
    model: Model,
    frames: list[int],
    grid: Grid,
    picture: Array,
    steps: list[int],
    binning: int | None,
) -> Job[Model]:
    """`binning` is that of the picture if it is a frame, which has the camera's blur already."""
    blurred = BlurredPicture(picture)
    spacing = model.registration.flow_step
    nodes = (*(math.ceil((side - 1) / spacing) + 1 for side in observations.burst.shape), 2)

    def match(k: int) -> Array:
        frame = model.registration.frames[k]
        flow = np.zeros(nodes, np.float32) if frame.flow is None else frame.flow.copy()
        now = model.updated(model.registration.with_frames({k: replace(frame, flow=flow)}))
        finest = frame_samples(observations, now, k, grid, steps[-1])
        for step in steps:
            if not finest or min(finest.value.shape) < 2 * (factor := step // steps[-1]):
                continue
            samples = finest.binned(factor)
            if binning:
                samples = replace(samples, psf=Psf(math.sqrt((step**2 - binning**2) / 12) / binning))
            for _ in range(3):
                checkpoint()
                x, y = now.camera.motion.positions(k, grid, samples.box, step)
                _improve(now, replace(samples, x=x, y=y), grid, blurred, step, flow, aliased=bool(binning))
        return flow

    flows = yield from gathered("Following local motion", match, frames)
    changed = {k: replace(model.registration.frames[k], flow=flow) for k, flow in zip(frames, flows, strict=True)}
    return model.updated(model.registration.with_frames(changed))


def _improve(
    model: Model, samples: Samples, grid: Grid, blurred: BlurredPicture, step: int, flow: Array, aliased: bool
) -> None:
    """One Gauss-Newton step on the flow, in place."""
    registration = model.registration
    box = samples.box
    spacing = registration.flow_step
    slopes = blurred.predict_slopes(samples)
    seen = Comparison.of(samples, slopes[0])
    to_grid = grid.matrix @ registration.frames[samples.frame].matrix
    origin, *ends = project(to_grid, np.add(box.centre, [(0, 0), (1, 0), (0, 1)]))
    along_x, along_y = (cv2.patchNaNs(slope, 0) for slope in slopes[1:])
    gx, gy = (cv2.addWeighted(along_x, a, along_y, b, 0) for a, b in ends - origin)
    # Student-t errors, which grow with the contrast as aliasing does.
    share = _FRAME_EDGE_ERROR if aliased else _PICTURE_EDGE_ERROR
    spread = (share * seen.contrast) ** 2 + seen.residual**2 / 4
    weight = seen.weight / ((1 + aliased) * model.camera.noise.growth(seen.predicted) + seen.weight * spread)

    near = Box(box.x // spacing, box.y // spacing, box.width // spacing + 2, box.height // spacing + 2) & Box.of(
        flow.shape
    )
    own = np.ascontiguousarray(flow[near.slices])
    reach = max(spacing / step, 1.5)
    tent = np.maximum(1 - np.abs(np.arange(-int(reach), int(reach) + 1)) / reach, 0) * (spacing / step / reach)
    to_samples = np.linalg.inv(translation(box.x, box.y) @ magnification(step)) @ np.diag([spacing, spacing, 1])
    sampling = (
        (to_samples @ translation(near.x, near.y))[:2],
        near.shape[::-1],
        None,
        cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
    )
    wx, wy = weight * gx, weight * gy
    xx, yy, xy, bx, by = (
        cv2.warpAffine(cv2.sepFilter2D(product, -1, tent, tent, borderType=cv2.BORDER_CONSTANT), *sampling)
        for product in (wx * gx, wy * gy, wx * gy, wx * seen.residual, wy * seen.residual)
    )
    # The damping keeps each step within what the linearisation can bear.
    damping = np.float32(1 / step**2)
    towards_zero = np.float32(_TOWARDS_ZERO)
    dx, dy = own[..., 0], own[..., 1]
    bx, by = bx + (xx + damping) * dx + xy * dy, by + xy * dx + (yy + damping) * dy
    data = np.stack([xx + damping + towards_zero, yy + damping + towards_zero, xy, bx, by])
    strains = _ROLLING_STRAINS if registration.is_rolling else (1, 1)
    usual = [np.float32(_USUAL_STRAIN * strain * spacing) ** 2 for strain in strains]
    penalty = PENALTIES[model.assumptions.flow_penalty]
    for _ in range(2):
        down, across = (penalty((np.diff(own, axis=axis) ** 2).sum(-1) / usual[axis]) / usual[axis] for axis in (0, 1))
        _flow.relax(own, data, np.pad(across, ((0, 0), (1, 1))), np.pad(down, ((1, 1), (0, 0))), 12)
    flow[near.slices] = own


def _relative_to_reference(registration: Registration) -> Registration:
    """Take the reference's own flow out of every frame's, so that the picture lies as the reference does."""
    own = registration.frames[registration.reference].flow
    spacing = registration.flow_step
    assert own is not None
    nodes = np.dstack(np.meshgrid(*(np.arange(n) * spacing for n in own.shape[1::-1])))
    changed = {registration.reference: replace(registration.frames[registration.reference], flow=None)}
    for k in set(registration.used) - {registration.reference}:
        frame = registration.frames[k]
        assert frame.flow is not None
        landed = project(frame.matrix, nodes + frame.flow)
        excess = cv2.remap(
            own, (landed / spacing).astype(np.float32), None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
        )
        flow = project(np.linalg.inv(frame.matrix), landed - excess) - nodes
        changed[k] = replace(frame, flow=flow.astype(np.float32))
    return registration.with_frames(changed)
