"""A free-form kernel for each shaken frame, by non-negative least squares against the picture.

It works because the frames are blurred differently. The prior starts far too strong, which keeps the
picture's edges sharp, so that the kernels do not collapse to a point.
"""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from srcore.estimates import KERNEL_ZOOM, FrameEstimate, Registration
from srcore.geometry import Array, translation
from srcore.inference.calibrate._kernels import shifted_values
from srcore.inference.calibrate.trials import Trials, robust_weight
from srcore.inference.register import gauss_newton
from srcore.jobs import Iteration, Job, quietly
from srcore.model.camera import Model
from srcore.model.outliers import Comparison
from srcore.model.shapes import centroid, trimmed
from srcore.parallel import gathered

STAGE = "Learning the shake"

REACH = 4.0  # input pixels that a first kernel may span, each way
WINDOWS = 2  # which hold as many samples as a kernel is fitted to
AMONG_SHARP = (1.0, 1.0, 1.0)
BLIND = (30, 30, 20, 20, 15, 10, 10, 6, 6, 3, 2)  # of the prior in each round, over its usual one
_FIRST_RADIUS, _LARGEST_RADIUS = 6, 24  # taps
_GROWTH = np.ones((5, 5), np.uint8)  # how far beyond its taps a kernel may reach in the next round
_FAINTEST = 0.03  # of the largest tap
_MOST_SAMPLES = 6000
_RIDGE = 1e-5  # of the mean curvature


def learn_kernels(trials: Trials, model: Model, shaken: list[int], strengths: tuple[float, ...]) -> Job[Registration]:
    """Alternate the picture with the kernels and motion of those `shaken` frames that make it."""
    for done, strength in enumerate(strengths):
        yield from trials.solve(model, strength)
        fitted = yield from quietly(gathered(STAGE, partial(_refitted, trials, model, shaken), trials.frames))
        frames = dict(zip(trials.frames, fitted, strict=True))
        reference = frames[model.registration.reference]
        frames = {k: gauss_newton.relative_to(frame, reference) for k, frame in frames.items()}
        model = model.updated(model.registration.with_frames(frames))
        yield Iteration(STAGE, done + 1, len(strengths), model.registration)
    return model.registration


def fit_other_kernels(trials: Trials, model: Model, others: list[int]) -> Job[Registration]:
    """For frames that have no part in the picture."""

    def fit(k: int) -> FrameEstimate:
        own = model
        for _ in range(3):
            own = own.updated(own.registration.with_frames({k: _refitted(trials, own, others, k)}))
        return own.registration.frames[k]

    return model.registration.with_frames(dict(zip(others, (yield from gathered(STAGE, fit, others)), strict=True)))


def _refitted(trials: Trials, model: Model, shaken: list[int], k: int) -> FrameEstimate:
    from scipy.optimize import nnls  # It is slow to import, and most bursts have no use for it.

    frame = model.registration.frames[k]
    if frame.kernel is not None or k not in shaken:
        frame = trials.moved(model, k)
    if k not in shaken:
        return frame
    model = model.updated(model.registration.with_frames({k: frame}))
    support = _support(frame.kernel)
    offsets = np.argwhere(support)[:, ::-1] - len(support) // 2
    design, values = _equations(trials, model, k, offsets)
    if len(values) < 3 * len(offsets):
        return frame
    normal = (design.T @ design).astype(float)
    factor = np.linalg.cholesky(normal + (_RIDGE * normal.trace() / len(normal) + 1e-9) * np.eye(len(normal)))
    weights = nnls(factor.T, np.linalg.solve(factor, design.T @ values), maxiter=30 * len(normal))[0]
    if not weights.any():
        return frame
    kernel = np.zeros(support.shape, np.float32)
    kernel[support] = weights * (weights >= _FAINTEST * weights.max())
    # A kernel is drawn about its centroid, so that belongs to the motion.
    shift = centroid(kernel / kernel.sum()) / KERNEL_ZOOM
    kernel = trimmed(np.roll(np.pad(kernel, len(kernel)), -np.rint(shift[::-1] * KERNEL_ZOOM).astype(int), (0, 1)))
    return replace(frame, kernel=kernel, extra_blur=0.0, matrix=translation(*shift) @ frame.matrix)


def gaussian_kernel(variance: float) -> Array:
    """Of this variance per axis, in input pixels²."""
    line = cv2.getGaussianKernel(2 * _FIRST_RADIUS + 1, math.sqrt(variance) * KERNEL_ZOOM + 1e-3, cv2.CV_32F)
    return trimmed(line * line.T)


def _support(kernel: Array | None) -> Array:
    """The taps that may be used."""
    if kernel is None:
        return (
            np.hypot(*np.mgrid[-_FIRST_RADIUS : _FIRST_RADIUS + 1, -_FIRST_RADIUS : _FIRST_RADIUS + 1])
            < _FIRST_RADIUS + 0.5
        )
    grown = cv2.dilate(np.pad(kernel > 0, len(_GROWTH) // 2).view(np.uint8), _GROWTH) > 0
    excess = max(len(grown) // 2 - _LARGEST_RADIUS, 0)
    return grown[excess : len(grown) - excess, excess : len(grown) - excess]


def _equations(trials: Trials, model: Model, k: int, offsets: Array) -> tuple[Array, Array]:
    """Weighted rows for the samples beside the strongest edges. Their means are taken out, as an offset would be."""
    registration = model.registration
    steady = model.updated(registration.with_frames({k: replace(registration.frames[k], kernel=None, extra_blur=0.0)}))
    margin = int(np.abs(offsets).max()) + 2
    designs, values, roots = (
        [np.zeros((0, len(offsets)), np.float32)],
        [np.zeros(0, np.float32)],
        [np.zeros(0, np.float32)],
    )
    for samples, blurred, window in trials.samples_of(model, k):
        seen = Comparison.of(samples, blurred.predict(samples))
        weight = robust_weight(model, seen)
        usable = (seen.weight > 0) & (samples.value < samples.clipping_level)
        score = (cv2.blur(seen.contrast, (3, 3)) * usable).ravel()
        count = min(int(np.count_nonzero(score)), math.ceil(_MOST_SAMPLES / len(trials.windows)))
        chosen = np.sort(np.argpartition(-score, count - 1)[:count])
        coefficients = blurred.coefficients(steady.camera.optics.psf(k, window.grid, samples.box))
        padded = cv2.copyMakeBorder(coefficients, margin, margin, margin, margin, cv2.BORDER_REFLECT)
        designs.append(
            shifted_values(padded, samples.x.ravel()[chosen] + margin, samples.y.ravel()[chosen] + margin, offsets)
        )
        values.append(samples.value.ravel()[chosen])
        roots.append(np.sqrt(weight.ravel()[chosen]))
    design = np.concatenate(designs)
    value = np.concatenate(values)
    root = np.concatenate(roots)
    shares = root**2 / (np.sum(root**2) + 1e-20)
    design -= shares @ design
    design *= root[:, None]
    return design, (value - shares @ value) * root
