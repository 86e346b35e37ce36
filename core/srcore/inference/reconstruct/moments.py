"""How a frame's blur differs from what the model gives it, to second order.

Blurring by a covariance V adds ½ Σ V_ij ∂_i∂_j of the picture, so V is a linear fit to the residual.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from srcore.geometry import Array
from srcore.model.imaging import BlurredPicture, Samples
from srcore.model.noise import Noise
from srcore.model.outliers import Comparison

_CELL = 6  # pixels: the two halves are the colours of a chessboard, so that one passer-by cannot convince both
_TOLERANCE = 0.15  # of an edge's height, from which a residual counts for less
_DEGREES_OF_FREEDOM = 9
# ½ ∇², and the two ways to stretch along one direction while shrinking across it.
_STENCILS = (
    np.array([[0, 1, 0], [1, -4, 1], [0, 1, 0]], np.float32) / 2,
    np.array([[0, -1, 0], [1, 0, 1], [0, -1, 0]], np.float32) / 2,
    np.array([[1, 0, -1], [0, 0, 0], [-1, 0, 1]], np.float32) / 4,
)


@dataclass(frozen=True, eq=False)
class Moments:
    """`halves` is (2, terms + 1, terms + 1): [J r]ᵀ D [J r] for each half of the samples, in input pixels."""

    halves: Array

    @classmethod
    def of(cls, parts: Iterable[tuple[Samples, BlurredPicture, float]], noise: Noise, terms: int = 3) -> Moments:
        """From one frame's samples on some pictures, each with its zoom. One term measures the width alone."""
        halves = np.zeros((2, terms + 1, terms + 1))
        for samples, blurred, zoom in parts:
            coefficients = blurred.coefficients(samples.psf)
            seen = Comparison.of(samples, samples.gather(coefficients))
            bends = [samples.gather(cv2.filter2D(coefficients, -1, stencil * zoom**2)) for stencil in _STENCILS[:terms]]
            variance = noise.variance(seen.predicted, seen.contrast)
            spread = variance + (_TOLERANCE * seen.contrast) ** 2
            weight = (seen.weight > 0) / (variance + seen.residual**2 * variance / (_DEGREES_OF_FREEDOM * spread))
            rows = np.array([cv2.patchNaNs(column, 0).ravel() for column in (*bends, seen.residual)])
            down, across = (np.arange(side) // _CELL for side in weight.shape)
            first = weight * (np.add.outer(down, across) & 1).astype(np.float32)
            for half, own in zip(halves, (first, weight - first), strict=True):
                half += (rows * own.ravel()) @ rows.T
        return cls(halves)

    @property
    def widening(self) -> float:
        """The variance per axis that the frame has beyond the model's, in pixels²."""
        total = self.halves.sum(0)
        return float(total[0, -1] / (total[0, 0] + 1))

    @property
    def sure_widening(self) -> float:
        """The same, shrunk as far as the two halves disagree."""
        first, second = self.halves[:, 0, -1] / (self.halves[:, 0, 0] + 1)
        return self.widening * max(float(4 * first * second / ((first + second) ** 2 + 1e-20)), 0)

    @property
    def stretch(self) -> Array:
        """Half the difference between its variances along x and y, and their covariance, in pixels²."""
        total = self.halves.sum(0)
        return total[1:3, -1] / (total.diagonal()[1:3] + 1)

    def held_out_gain(self, terms: slice) -> float:
        """The share of χ² that some terms explain in one half, when fitted to the other."""
        total = self.halves.sum(0)
        first, second = self.halves[:, :-1, -1][:, terms]
        return float(4 * np.sum(first * second / (total.diagonal()[:-1][terms] + 1)) / (total[-1, -1] + 1e-9))


WIDTH_TERM, STRETCH_TERMS = slice(0, 1), slice(1, 3)
