"""Cutting the patches' samples into blocks small enough for the evidence, whose cost is cubic."""

from __future__ import annotations

import math
from itertools import pairwise, product

import numpy as np

from srcore.errors import InputError
from srcore.estimates import spread
from srcore.geometry import Array, Box, project
from srcore.inference.calibrate.evidence import Block
from srcore.inference.reconstruct.luma import solve_luma
from srcore.inference.reconstruct.plane import Window
from srcore.inference.reconstruct.reference import enlarged_reference
from srcore.jobs import Job
from srcore.model.camera import Model
from srcore.model.imaging import Samples
from srcore.model.observations import Observations
from srcore.model.outliers import Comparison
from srcore.model.sampling import all_samples, brightness, valid_pixels
from srcore.parallel import gathered

_GROUP_FRAMES, _PAPER_FRAMES = 10, 24
_BLOCK_SAMPLES = 250
_MOST_BLOCKS = 48
_PAPER_SAMPLES = 2000  # more would take minutes
_LEAST_SHARE = 0.2  # of a sample, as an inlier
_LEAST_AMPLITUDE = 0.02  # of a block's prior variance, over the typical one


def frame_groups(model: Model, most_groups: int | None, size: int) -> list[list[int]]:
    """The used frames, dealt into groups that each begin with the reference."""
    registration = model.registration
    reference, *others = registration.some_used(most_groups * (size - 1) + 1 if most_groups else 10**9)
    count = math.ceil(len(others) / (size - 1))
    return [[reference, *others[n::count]] for n in range(count)]


def paper_blocks(observations: Observations, model: Model) -> list[Block]:
    """The same pixels of every frame, exactly as they are."""
    groups = frame_groups(model, None, _PAPER_FRAMES)
    return [_paper_block(observations, model, patch, group) for patch in model.registration.patches for group in groups]


def _paper_block(observations: Observations, model: Model, patch: Box, frames: list[int]) -> Block:
    registration = model.registration
    side = math.isqrt(_PAPER_SAMPLES // len(frames))
    x, y = (round(middle - (side - 1) / 2) for middle in patch.centre)
    box = patch & Box(x, y, side, side)
    pixels = np.dstack(np.meshgrid(range(box.x, box.x + box.width), range(box.y, box.y + box.height)))
    columns = []
    for n, k in enumerate(frames):
        valid = valid_pixels(observations, model.camera, k, box)
        kept = np.ones(box.shape, bool) if valid is None else valid
        position = (project(registration.frames[k].matrix, pixels[kept]) - registration.centre) * registration.zoom
        columns.append(
            (np.full(len(position), n), position, brightness(observations, model.camera, k, box)[kept].astype(float))
        )
    owner, position, value = (np.concatenate(column) for column in zip(*columns, strict=True))
    ones = np.ones_like(value)
    return Block(tuple(frames), owner, position, value, ones, ones, 0 * ones, 0 * ones, free_mean=False)


def trusted_blocks(
    observations: Observations, model: Model, most_patches: int | None, every_frame: bool, against_picture: bool
) -> Job[list[Block]]:
    """Blocks of the samples that agree with the reference, or with a picture made from all the frames."""
    groups = frame_groups(model, None if every_frame else 3, _GROUP_FRAMES)
    per_pixel = len(groups[0]) / (2 if model.bayer else 1) / model.camera.lattice.spacing**2
    side = math.sqrt(_BLOCK_SAMPLES / per_pixel)
    typical = _typical_variance(observations, model, round(side))
    patches = model.registration.patches[: None if observations.patches else most_patches]

    def blocks_of(number: int) -> list[Block]:
        cells = _cells(patches[number], side)
        cells = [cells[n] for n in spread(list(range(len(cells))), math.ceil(_MOST_BLOCKS / len(patches)))]
        far_apart = patches[number].area > 40**2
        # With patches to spare, each reads the frames of one group only.
        dealt = groups if every_frame or len(patches) < 2 * len(groups) else [groups[number % len(groups)]]
        blocks = []
        for area, own in [(cell, [cell]) for cell in cells] if far_apart else [(patches[number], cells)]:
            table = _sample_table(
                observations, model, area, sorted({k for group in dealt for k in group}), against_picture
            )
            for n, cell in enumerate(own):
                chosen = dealt if every_frame else [dealt[(number + n) % len(dealt)]]
                blocks += [_block(model, table, cell, group, typical) for group in chosen]
        return [block for block in blocks if block]

    found = yield from gathered("Reading the patches", blocks_of, range(len(patches)))
    if not any(found):
        raise InputError(
            f"{observations.burst.labels[model.registration.reference]}: the patches hold no usable pixels"
        )
    return [block for blocks in found for block in blocks]


def _cells(patch: Box, side: float) -> list[Box]:
    def cuts(start: int, length: int) -> list[tuple[int, int]]:
        edges = np.linspace(start, start + length, math.ceil(length / (1.2 * side)) + 1).round().astype(int).tolist()
        return [(low, high - low) for low, high in pairwise(edges)]

    return [Box(x, y, w, h) for (y, h), (x, w) in product(cuts(patch.y, patch.height), cuts(patch.x, patch.width))]


def _typical_variance(observations: Observations, model: Model, side: int) -> float:
    """The mean variance of the reference within a block, anywhere in the region."""
    region = observations.region
    reference = model.registration.reference
    side = min(side, *region.shape)
    tops = spread(list(range(region.y, region.y + region.height - side + 1, side)), 60)
    width = region.width // side * side
    strips = np.array(
        [brightness(observations, model.camera, reference, Box(region.x, top, width, side)) for top in tops]
    )
    variances = np.sort(strips.reshape(len(tops), side, -1, side).var((1, 3)), axis=None)
    # An empty sky says nothing about the contrast of what is in it.
    return float(max(variances.mean(), 0.05 * variances[-len(variances) // 50 :].mean())) + 1e-9


def _sample_table(
    observations: Observations, model: Model, area: Box, frames: list[int], against_picture: bool
) -> dict[int, Array]:
    """For each frame, rows of: x and y in reference pixels, value, level, contrast."""
    grid = Window.over(model, area, 2).grid
    reference = enlarged_reference(observations, model, grid)
    assert reference is not None
    blurred = solve_luma(observations, model, grid, frames, (1, 0)).blurred() if against_picture else None

    def rows(samples: Samples) -> Array:
        seen = Comparison.of(samples, samples.gather(reference))
        if blurred:
            share = model.camera.outliers.against_picture(Comparison.of(samples, blurred.predict(samples)))
        else:
            share = model.camera.outliers.against_reference(seen)
        kept = (share > _LEAST_SHARE) & (seen.weight > 0) & (samples.value < samples.clipping_level)
        x, y = project(np.linalg.inv(grid.matrix), np.stack([samples.x[kept], samples.y[kept]], 1)).T
        return np.stack(
            [x, y, samples.value[kept], seen.predicted[kept], model.camera.outliers.edge_heights(seen)[kept]], 1
        )

    return {samples.frame: rows(samples) for samples in all_samples(observations, model, grid, frames)}


def _block(model: Model, table: dict[int, Array], cell: Box, frames: list[int], typical: float) -> Block | None:
    registration = model.registration
    parts = []
    shared = []
    for n, k in enumerate(frames):
        if k in table and (registration.frames[k].kernel is None or registration.is_shaken):
            frame = registration.frames[k]
            rows = table[k][(np.abs(table[k][:, :2] - cell.centre) < (cell.width / 2, cell.height / 2)).all(1)]
            rows = rows[:: len(rows) // (2 * cell.area) + 1]  # A much closer frame would swell the block.
            parts.append(rows)
            known = (
                registration.shared_blur + registration.own_blur(k) + model.camera.optics.field_variance(cell.centre)
            )
            shared.append((n, frame.scale(cell.centre) ** 2, 1 / (frame.weight * frame.gain**2), known))
    if sum(len(part) for part in parts) < 8:
        return None
    x, y, value, level, contrast = np.vstack(parts).T
    owner, footprint, noisiness, known = np.repeat(shared, [len(part) for part in parts], 0).T
    position = (np.stack([x, y], 1) - registration.centre) * registration.zoom
    amplitude = 1.0 if model.assumptions.prior.single_kernel else (value.var() + _LEAST_AMPLITUDE * typical) / typical
    extra = 2 * registration.zoom**2 * footprint * known
    return Block(
        tuple(frames),
        owner.astype(int),
        position,
        value,
        footprint,
        noisiness,
        level,
        contrast,
        amplitude,
        extra_blur=extra,
    )
