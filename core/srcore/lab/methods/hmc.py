"""Hybrid Monte Carlo over picture, motion and PSF width: the extension that Tipping & Bishop propose."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from srcore.geometry import Array, Box
from srcore.inference.reconstruct.plane import Plane
from srcore.model import _imaging
from srcore.model.spectra import filtered
from srcore.parallel import checkpoint

_LEAPS = 16
_WIDTH_SPREAD = 0.5  # of the prior on log γ


class JointPosterior:
    """The state is one vector: a latent picture u, each frame's extra (x, y, θ), and the change of log γ.

    The picture is middle + half·tanh((u - middle) / half), so it cannot leave `bounds`. The first frame of
    the plane's samples is the reference, and does not move.
    """

    def __init__(self, plane: Plane, bounds: tuple[float, float]) -> None:
        self.shape = plane.grid.shape
        self.size = plane.unknown.size
        self.middle = sum(bounds) / 2
        self.half = (bounds[1] - bounds[0]) / 2
        self.prior = plane.prior.irls_precision(plane.unknown)
        self.psf = plane.samples[0].psf
        self.centre = Box.of(self.shape).centre
        columns = []
        for n, samples in enumerate(plane.samples):
            inside = (np.abs(samples.x - self.centre[0]) < self.centre[0] - 4) & (samples.weight > 0)
            inside &= np.abs(samples.y - self.centre[1]) < self.centre[1] - 4
            parts = (samples.x - self.centre[0], samples.y - self.centre[1], samples.value, samples.weight)
            columns.append([*(part[inside] for part in parts), np.full(inside.sum(), n)])
        self.x, self.y, self.value, self.weight, self.owner = map(np.concatenate, zip(*columns, strict=True))
        self.frames = len(plane.samples)
        inner = (plane.unknown - self.middle) / self.half
        latent = self.middle + self.half * np.arctanh(inner.clip(-0.98, 0.98))
        self.start = np.append(latent, np.zeros(3 * (self.frames - 1) + 1))
        # The masses are the curvatures at the start, so that every direction moves at one pace.
        self.picture_mass = (plane.linear_data.spectrum() + self.prior.spectrum).astype(float)
        _, by_motion, by_width = self._predict(self.start)
        self.other_mass = np.append(self._by_frame(by_motion**2 * self.weight) + 1, by_width**2 @ self.weight + 4)

    def picture(self, state: Array) -> Array:
        """In scaled intensities."""
        latent = state[: self.size].reshape(self.shape)
        return (self.middle + self.half * np.tanh((latent - self.middle) / self.half)).astype(np.float32)

    def _positions(self, state: Array) -> tuple[Array, Array, Array, Array]:
        dx, dy, turn = np.vstack([np.zeros(3), state[self.size : -1].reshape(-1, 3)])[self.owner].T
        x, y = np.cos(turn) * self.x - np.sin(turn) * self.y, np.sin(turn) * self.x + np.cos(turn) * self.y
        return x, y, (x + dx + self.centre[0]).astype(np.float32), (y + dy + self.centre[1]).astype(np.float32)

    def _blurred(self, picture: Array, log_change: float) -> Array:
        return replace(self.psf, sigma=self.psf.sigma * math.exp(log_change)).forward(picture)

    def _predict(self, state: Array) -> tuple[Array, Array, Array]:
        """The samples' values, and their derivatives by motion and by log γ."""
        picture = self.picture(state)
        (x, y, *places) = self._positions(state)
        value, gx, gy = _imaging.gather_slopes(self._blurred(picture, state[-1]), *places)
        widening = (self._blurred(picture, state[-1] + 0.02) - self._blurred(picture, state[-1] - 0.02)) / 0.04
        return value, np.array([gx, gy, gy * x - gx * y]), _imaging.gather(widening, *places)

    def _by_frame(self, terms: Array) -> Array:
        return np.array([np.bincount(self.owner, term, self.frames) for term in terms]).T[1:].ravel()

    def energy(self, state: Array) -> tuple[float, Array]:
        """Minus the log posterior, and its gradient. It is NaN if a sample has left the grid."""
        if not abs(state[-1]) < 3:
            return math.nan, state
        predicted, by_motion, by_width = self._predict(state)
        pull = (self.weight * (predicted - self.value)).astype(np.float32)
        spread = np.zeros(self.shape, np.float32)
        _imaging.scatter(spread, *self._positions(state)[2:], pull)
        latent = state[: self.size].reshape(self.shape)
        smoothing = self.prior.apply(latent)
        squashing = 1 - ((self.picture(state) - self.middle) / self.half) ** 2
        by_latent = self._blurred(spread, state[-1]) * squashing + smoothing
        misfit = self.weight @ (predicted - self.value).astype(float) ** 2
        value = (misfit + np.vdot(latent, smoothing) + (state[-1] / _WIDTH_SPREAD) ** 2) / 2
        by_log_width = by_width @ pull + state[-1] / _WIDTH_SPREAD**2
        return float(value), np.concatenate([by_latent.ravel(), self._by_frame(by_motion * pull), [by_log_width]])

    def times_mass(self, vector: Array, power: float) -> Array:
        """A power of the mass matrix, times a vector."""
        picture = filtered(vector[: self.size].reshape(self.shape), self.picture_mass**power)
        return np.append(picture, vector[self.size :] * self.other_mass**power)


@dataclass
class Chain:
    """One chain. While it is `tuning`, its step adapts until about 70% of proposals are accepted."""

    posterior: JointPosterior
    state: Array
    rng: np.random.Generator
    step: float = 0.05

    def advance(self, tuning: bool) -> bool:
        """Whether the proposal was accepted."""
        checkpoint()
        posterior = self.posterior
        state = self.state.copy()
        step = self.step * self.rng.uniform(0.8, 1.2)
        white = self.rng.standard_normal(state.size)
        momentum = posterior.times_mass(white, 0.5)
        energy, gradient = posterior.energy(state)
        before = energy + white @ white / 2
        for _ in range(_LEAPS):
            momentum -= step / 2 * gradient
            state += step * posterior.times_mass(momentum, -1)
            energy, gradient = posterior.energy(state)
            if math.isnan(energy):
                break
            momentum -= step / 2 * gradient
        rise = energy + momentum @ posterior.times_mass(momentum, -1) / 2 - before
        chance = 0.0 if math.isnan(rise) else math.exp(min(-rise, 0))
        if tuning:
            self.step *= math.exp(0.3 * (chance - 0.7))
        if accepted := self.rng.random() < chance:
            self.state = state
        return accepted
