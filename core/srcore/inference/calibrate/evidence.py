"""The marginal likelihood, equation (15) of Tipping & Bishop, in closed form.

A Gaussian blur of a Gaussian kernel integrates exactly, so the evidence is that of Gaussian-process
regression on the samples, with no output grid. It is summed over small blocks of samples.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from srcore.geometry import Array
from srcore.inference.calibrate.cholesky import inverse_and_log_determinant
from srcore.model import _covariance
from srcore.model.noise import Noise
from srcore.model.priors import GROWTH, kernels
from srcore.model.tone import LINEAR, Tone

# The shared parameters: log A, log r, log γ, log noise, log edge error, and the noise's slope.
VARIANCE, LENGTH, WIDTH, NOISE, EDGE, SLOPE = range(6)
SHARED = 6
MOST_EDGE_ERROR = 0.15  # or it would take the place of noise that is not Gaussian
STEEPEST_SLOPE = 1.6  # the slope is this times the tanh of its parameter
_BOX_GAP = 0.508  # two points this far apart have the fourth cumulant of a unit box
_MEAN_VARIANCE = 0.1  # of a block whose mean is unknown
Curvature = Literal["observed", "complete"]


@dataclass(frozen=True, eq=False)
class Block:
    """Samples that lie close together in the scene, from a few frames.

    frames     the frames' numbers; `owner` gives each sample's place among them
    position   (n, 2), in output pixels from the centre of rotation, before any change of motion
    footprint  the squared size of each sample's pixel, relative to the reference's
    noisiness  its noise variance, relative to the reference's
    level      the brightness around it; `contrast` is the range around it
    amplitude  the block's prior variance, relative to A
    free_mean  whether the block's mean is unknown, rather than drawn from the prior alone
    extra_blur what is known to blur each sample besides, as a γ² in output pixels²
    """

    frames: tuple[int, ...]
    owner: Array
    position: Array
    value: Array
    footprint: Array
    noisiness: Array
    level: Array
    contrast: Array
    amplitude: float = 1.0
    free_mean: bool = True
    extra_blur: Array | float = 0.0


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The log evidence, with its gradient and curvature: shared parameters, then (x, y, θ) of each frame."""

    value: float
    gradient: Array
    curvature: Array


@dataclass(frozen=True)
class Evidence:
    """Without `marginalise`, the picture is maximised instead of summed out: joint MAP."""

    single_kernel: bool
    zoom: float
    marginalise: bool = True
    curvature: Curvature = "observed"
    pixel_box: bool = False
    tone: Tone = LINEAR

    def of(self, block: Block, shared: Array, motion: Array | None) -> Evaluation:
        """`motion` is (frames, 3): each frame's extra shift in output pixels, and turn in radians."""
        x, y, directions = _moved(block, motion)
        variance, length, width, sigma, edge = np.exp(shared[:SLOPE])
        terms = kernels(self.single_kernel, variance * block.amplitude, length, self.zoom)
        core = width**2 * block.footprint
        blur = core + block.extra_blur
        gap = self.pixel_box * min(_BOX_GAP * self.zoom * math.sqrt(block.footprint.mean()), math.sqrt(2 * core.min()))
        stack = np.zeros((5, len(x), len(x)))  # numpy asks for huge pages, which numba would not.
        _covariance.add_covariances(stack, x, y, blur, core, terms, gap)
        signal, along_x, along_y, by_width, by_length = stack
        if not self.single_kernel:
            by_length += GROWTH * signal
        tilt = math.tanh(shared[SLOPE])
        noise = Noise(sigma, STEEPEST_SLOPE * tilt, min(edge, MOST_EDGE_ERROR), self.tone)
        sensor, misfit = sigma**2 * block.noisiness * noise.growth(block.level), noise.misfit(block.contrast)
        noise_variance = sensor + misfit
        covariance = signal + block.free_mean * _MEAN_VARIANCE
        covariance.ravel()[:: len(x) + 1] += noise_variance
        inverse, log_determinant = inverse_and_log_determinant(covariance)
        alpha = inverse @ block.value

        # Each gradient is ½ (αᵀ dC α - tr C⁻¹ dC), and the curvature is ½ (dC α)ᵀ C⁻¹ (dC α).
        dense = (signal, by_length, by_width)
        by_slope = sigma**2 * block.noisiness * noise.growth_by_slope(block.level) * STEEPEST_SLOPE * (1 - tilt**2)
        diagonal = (2 * sensor, 2 * misfit * (edge < MOST_EDGE_ERROR), by_slope)
        pushes = np.stack([*(change @ alpha for change in dense), *(change * alpha for change in diagonal)], 1)
        traces = np.array([*(np.vdot(inverse, c) for c in dense), *(inverse.diagonal() @ c for c in diagonal)])
        gradient = (alpha @ pushes - self.marginalise * traces) / 2
        curvature = pushes.T @ inverse @ pushes / 2
        if directions is not None:
            # For motion that overstates it far from the top, and the slopes of the posterior mean do better.
            pairs = list(zip(directions, (along_x, along_y), strict=True))
            moves = sum(d * (slope @ alpha)[:, None] for d, slope in pairs)
            shrinking = sum(np.einsum("ij,ij->i", inverse, slope) @ d for d, slope in pairs)
            gradient = np.append(gradient, alpha @ moves - self.marginalise * shrinking)
            curvature = np.pad(curvature, (0, len(gradient) - SHARED))
            curvature[SHARED:, SHARED:] = np.transpose(moves) @ inverse @ moves
        if self.curvature == "complete":
            slopes = (along_x, along_y, by_width / 2)
            _complete(curvature, terms, blur, slopes, inverse, alpha, noise_variance, directions)
        normaliser = log_determinant + len(x) * math.log(2 * math.pi)
        value = -(block.value @ alpha + self.marginalise * normaliser) / 2
        return Evaluation(float(value), gradient, curvature)


def _moved(block: Block, motion: Array | None) -> tuple[Array, Array, tuple[Array, Array] | None]:
    """The samples' x and y, and the derivatives of each by every frame's three parameters."""
    x, y = (np.ascontiguousarray(axis) for axis in block.position.T)
    if motion is None:
        return x, y, None
    shift_x, shift_y, turn = motion[block.owner].T
    x, y = np.cos(turn) * x - np.sin(turn) * y, np.sin(turn) * x + np.cos(turn) * y
    by_x, by_y = np.zeros((2, len(x), 3 * len(motion)))
    rows = np.arange(len(x))
    first = 3 * block.owner
    by_x[rows, first] = 1
    by_y[rows, first + 1] = 1
    by_x[rows, first + 2] = -y
    by_y[rows, first + 2] = x
    return x + shift_x, y + shift_y, (by_x, by_y)


def _complete(
    curvature: Array,
    terms: Array,
    blur: Array,
    slopes: tuple[Array, Array, Array],
    inverse: Array,
    alpha: Array,
    noise: Array,
    directions: tuple[Array, Array] | None,
) -> None:
    """Put in the curvature of EM's expected log likelihood, for motion and blur: Σ E[(∂Wx)²] / noise."""
    widths = terms[:, 1] ** 2 + 2 * blur[:, None]
    heights = terms[:, 0] * terms[:, 1] ** 2 / widths
    prior_slope = (2 * heights / widths).sum(1)
    prior_variances = (prior_slope, prior_slope, (8 * heights * (blur[:, None] / widths) ** 2).sum(1))
    by_x, by_y, by_width = (
        ((cross @ alpha) ** 2 + np.maximum(prior - np.einsum("ij,ij->i", cross @ inverse, cross), 0)) / noise
        for cross, prior in zip(slopes, prior_variances, strict=True)
    )
    curvature[WIDTH, WIDTH] = max(by_width.sum(), curvature[WIDTH, WIDTH])
    if directions is not None:
        curvature[SHARED:, SHARED:] = sum(d.T * w @ d for d, w in zip(directions, (by_x, by_y), strict=True))
