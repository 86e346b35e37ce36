"""Szeliski's Gibbs sampler, on one level or on a pyramid.

Each coarse level draws a smooth correction from its exact conditional distribution, so both sample the
same Gaussian, and the pyramid moves large shapes in a few sweeps.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy import sparse

from srcore.geometry import Array, Shape
from srcore.lab.methods import _gibbs
from srcore.parallel import checkpoint


def matrix_of(apply: Callable[[Array], Array], shape: Shape) -> sparse.csr_array:
    """A small linear operator on pictures, column by column."""
    size = shape[0] * shape[1]
    dense = np.empty((size, size), np.float32)
    for n in range(size):
        checkpoint()
        dense[n] = apply(np.eye(1, size, n, np.float32).reshape(shape)).ravel()
    return sparse.csr_array((dense + dense.T) / 2, dtype=float)


def _interpolation(length: int) -> sparse.csr_array:
    """Linear, from every second point."""
    fine = np.arange(length)[:, None]
    coarse = 2 * np.arange(length // 2 + 1)
    return sparse.csr_array(np.maximum(1 - np.abs(fine - coarse) / 2, 0))


class GibbsSampler:
    """Of the Gaussian with this precision, whose mean solves precision·x = target."""

    def __init__(self, precision: sparse.csr_array, shape: Shape, multiresolution: bool) -> None:
        self.precision = precision
        self.coarser = None
        if multiresolution and min(shape) > 2:
            self.up = sparse.csr_array(sparse.kron(*map(_interpolation, shape)))
            coarse = sparse.csr_array(self.up.T @ precision @ self.up)
            self.coarser = GibbsSampler(coarse, (shape[0] // 2 + 1, shape[1] // 2 + 1), True)

    @property
    def work(self) -> int:
        """The multiplications in one step."""
        return self.precision.nnz + (self.precision.nnz + self.coarser.work if self.coarser else 0)

    def step(self, state: Array, target: Array, rng: np.random.Generator) -> None:
        """One sweep of every level, in place."""
        matrix = self.precision
        if self.coarser:
            correction = np.zeros(self.up.shape[1])
            self.coarser.step(correction, self.up.T @ (target - matrix @ state), rng)
            state += self.up @ correction
        _gibbs.sweep(matrix.indptr, matrix.indices, matrix.data, target, state, rng.standard_normal(state.size))
