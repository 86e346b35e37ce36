"""A Gaussian scale mixture: zero-mean Gaussians of several widths, as a noise model or an MRF potential."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from srcore.geometry import Array


@dataclass(frozen=True)
class ScaleMixture:
    """`components` are (share, standard deviation)."""

    components: tuple[tuple[float, float], ...]

    @classmethod
    def fit(cls, values: Array, count: int, rounds: int = 200) -> ScaleMixture:
        """Maximum likelihood, by EM."""
        typical = max(1.48 * float(np.median(np.abs(values))), 1e-6)
        mixture = cls(tuple((1 / count, typical * 0.8 * 3**n) for n in range(count)))
        squares = np.square(values, dtype=float)
        for _ in range(rounds):
            shares = mixture.responsibilities(values)
            totals = shares.sum(1) + 1e-9
            widths = np.sqrt(shares @ squares / totals).clip(typical / 10)
            mixture = cls(tuple(zip((totals / totals.sum()).tolist(), widths.tolist(), strict=True)))
        return mixture

    def _log_terms(self, values: Array) -> Array:
        return np.array([np.log(share / width) - (values / width) ** 2 / 2 for share, width in self.components])

    def density(self, values: Array) -> Array:
        """The probability density at each value."""
        return np.exp(self._log_terms(values)).sum(0) / np.sqrt(2 * np.pi)

    def responsibilities(self, values: Array) -> Array:
        """(components, ...): how likely each is to have produced each value."""
        terms = self._log_terms(values)
        shares = np.exp(np.maximum(terms - terms.max(0), -50))
        return shares / shares.sum(0)

    def precision(self, values: Array) -> Array:
        """The expected 1/σ² of each value: its weight in reweighted least squares."""
        return np.tensordot([width**-2 for _, width in self.components], self.responsibilities(values), 1)
