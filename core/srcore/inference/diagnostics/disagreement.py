"""Where parts of the frame disagree with the estimates: each patch on its own, and the motion that is left."""

from __future__ import annotations

import math
from dataclasses import replace

import cv2
import numpy as np

from srcore.burst import Burst
from srcore.diagnoses import PatchEstimate
from srcore.errors import InputError
from srcore.estimates import Registration
from srcore.geometry import Array, Box, jacobian, project
from srcore.inference.calibrate.blocks import trusted_blocks
from srcore.inference.calibrate.evidence import NOISE, VARIANCE, WIDTH
from srcore.inference.calibrate.learning import FreeParameters, learn
from srcore.inference.diagnostics.inspection import light_of
from srcore.interpret import problem_of
from srcore.jobs import Job, Progress, quietly
from srcore.model.sampling import frame_samples
from srcore.results import Result
from srcore.settings import Settings

_STEPS = 5
_ENOUGH = 0.3  # nats
_DRIFT = 0.5  # input pixels: the prior on how far a patch may move a frame
_CELLS = 12  # along the longer side
_SMALLEST_CELL = 8  # pixels
_LARGEST_DOUBT = 0.1  # input pixels: an arrow that is less certain is not drawn


def patch_estimates(burst: Burst, settings: Settings, registration: Registration) -> Job[list[PatchEstimate | None]]:
    """For each patch, what it would find alone, from the present estimates on. None if it has no usable pixels."""
    found: list[PatchEstimate | None] = []
    for patch in registration.patches:
        yield Progress("Asking each patch", len(found), len(registration.patches))
        found.append((yield from quietly(_alone(burst, settings, registration, patch))))
    return found


def _alone(burst: Burst, settings: Settings, registration: Registration, patch: Box) -> Job[PatchEstimate | None]:
    observations, model = problem_of(burst, settings, replace(registration, patches=(patch,)))
    before = model.registration
    if settings.paper_recipe and not settings.refine and len(registration.patches) == 1:
        return PatchEstimate(before.values.psf_width, before.errors.psf_width, before.values.noise, 0.0)
    try:
        blocks = yield from trusted_blocks(observations, model, None, every_frame=False, against_picture=False)
    except InputError:
        return None
    free = FreeParameters([VARIANCE, WIDTH, NOISE], shifts=True, drift=_DRIFT)
    own = yield from learn(observations, model, blocks, free, "", _STEPS, _ENOUGH)
    frames = {k for block in blocks for k in block.frames} - {before.reference}
    moves = [np.subtract(*(project(known.frames[k].matrix, patch.centre) for known in (own, before))) for k in frames]
    motion = math.sqrt(2 * np.mean(np.square(moves)))
    return PatchEstimate(own.values.psf_width, own.errors.psf_width, own.values.noise, motion)


def residual_motion(burst: Burst, result: Result, k: int, box: Box) -> tuple[Array, Array, int]:
    """Where frame `k` shows the scene, less where its estimated motion puts it, over a box of the result.

    Returns (n, 2) places and (n, 2) vectors in the frame's pixels, and the side of the cells that they stand for.
    """
    observations, model = problem_of(burst, result.settings, result.registration)
    frame = result.registration.frames[k]
    grid = result.grid.crop(box)
    samples = frame_samples(observations, model, k, grid) if frame.used else None
    if not samples:
        return np.empty((0, 2)), np.empty((0, 2)), _SMALLEST_CELL
    predicted, along_x, along_y = samples.gather_slopes(samples.psf.forward(light_of(result, model, box)))
    weight = np.where(np.isfinite(predicted), samples.weight, 0)
    side = min(max(max(weight.shape) // _CELLS, _SMALLEST_CELL), *weight.shape)
    rows, columns = (length // side for length in weight.shape)

    def sums(values: Array) -> Array:
        weighted = np.nan_to_num(weight * values)[: rows * side, : columns * side]
        return cv2.resize(weighted, (columns, rows), interpolation=cv2.INTER_AREA).ravel().astype(float) * side**2

    slopes = (along_x, along_y)
    to_grid = jacobian(grid.matrix @ frame.matrix, samples.box.centre)
    information = to_grid.T @ np.array([[sums(a * b) for a in slopes] for b in slopes]).transpose(2, 0, 1) @ to_grid
    pull = np.stack([sums(slope * (predicted - samples.value)) for slope in slopes], 1) @ to_grid
    is_certain = np.linalg.eigvalsh(information)[:, 0] > _LARGEST_DOUBT**-2
    cells = np.dstack(np.meshgrid(range(columns), range(rows))).reshape(-1, 2)
    places = (cells + 0.5) * side - 0.5 + (samples.box.x, samples.box.y)
    return places[is_certain], np.linalg.solve(information[is_certain], pull[is_certain, :, None])[..., 0], side
