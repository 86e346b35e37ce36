"""The noise as it is: its spectrum within a frame, its level, and how much of it frames share."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from scipy import fft

from srcore.estimates import Registration
from srcore.geometry import Array
from srcore.inference.calibrate.evidence import MOST_EDGE_ERROR
from srcore.inference.calibrate.trials import Trials
from srcore.inference.reconstruct.plane import Plane
from srcore.jobs import Job
from srcore.model.camera import Model
from srcore.model.data_term import StencilTerm
from srcore.model.outliers import Comparison
from srcore.model.sharpening import UnsharpMask
from srcore.parallel import in_background

_BLOCK = 4
_FLATTEST = 0.4  # the share of the blocks in which the residual is taken for noise
_FEWEST_BLOCKS = 100
_RUN = 9  # consecutive frames whose residuals are compared
_LAGS = 4
_CLEAR = 0.18  # at a lag of one frame
_LEAST_NOISE_SHARE = 0.3  # under it, the residuals are the model's own errors
_WHITE = 1.15
_PASSING = 2.6  # standard deviations of one sample
_CHANCE = 0.03  # the correlation that errors of the picture itself give


def comparisons(planes: Iterable[Plane]) -> list[Comparison]:
    """Every frame of some planes, beside its prediction."""
    pairs = ((plane.blurred(), plane.samples) for plane in planes)
    return [Comparison.of(samples, blurred.predict(samples)) for blurred, found in pairs for samples in found]


@dataclass(frozen=True, eq=False)
class NoiseSpectrum:
    """The residuals' power at each frequency of a 4x4 DCT where the picture is flat, over its mean."""

    power: Array

    @classmethod
    def of(cls, seen: list[Comparison]) -> NoiseSpectrum | None:
        """None if too few whole blocks were measured, as in a mosaic."""
        residuals, contrasts = [], []
        for each in seen:
            whole = _blocks(each.weight).min((1, 2)) > 0
            residuals.append(_blocks(each.residual)[whole])
            contrasts.append(_blocks(each.contrast)[whole].mean((1, 2)))
        if sum(map(len, contrasts)) < _FEWEST_BLOCKS / _FLATTEST:
            return None
        contrast = np.concatenate(contrasts)
        flat = np.concatenate(residuals)[contrast <= np.quantile(contrast, _FLATTEST)]
        power = np.mean(fft.dctn(flat, axes=(1, 2), norm="ortho") ** 2, 0) + 1e-20
        return cls(power / power.mean())

    @property
    def redness(self) -> float:
        """The power at the lowest frequencies over the mean: how many pixels are worth one independent one."""
        return float(self.power[:2, :2].mean())

    @property
    def rise(self) -> float:
        """The power in the first band over that at zero. Codecs and aliasing change mostly the higher ones."""
        return float((self.power[0, 1] + self.power[1, 0]) / 2 / self.power[0, 0])

    def sharpening(self) -> tuple[float, float]:
        """The unsharp mask that best makes this of white noise, and the RMS misfit of the logarithms."""
        amounts = np.arange(0, 3, 0.05)
        frequency = np.pi * (np.arange(32) + 0.5) / 32
        # A short DCT's bands are wide.
        bands = (
            np.abs(fft.dct(np.eye(_BLOCK), axis=0, norm="ortho") @ np.exp(1j * np.outer(range(_BLOCK), frequency))) ** 2
        )
        radii = np.hypot(frequency[:, None], frequency)
        errors = [
            np.log(self.power / (bands @ UnsharpMask(amount).gain(radii) ** 2 @ bands.T)).std() for amount in amounts
        ]
        return float(amounts[np.argmin(errors)]), float(min(errors))


def _blocks(image: Array) -> Array:
    rows, columns = (side // _BLOCK for side in image.shape)
    whole = image[: rows * _BLOCK, : columns * _BLOCK].reshape(rows, _BLOCK, columns, _BLOCK)
    return whole.swapaxes(1, 2).reshape(-1, _BLOCK, _BLOCK)


def noise_from_residuals(trials: Trials, model: Model) -> Job[Registration]:
    """The noise and the error beside edges, for blurs that the closed-form evidence cannot describe."""
    yield from trials.solve(model)
    known, noise = model.registration, model.camera.noise
    squares, contrasts, fitted = [], [], 0.0
    for plane, window in zip(trials.planes, trials.windows, strict=True):
        data = plane.linear_data.spectrum()
        fitted += window.core.area * float(
            np.mean(data / (data + plane.prior.irls_precision(plane.unknown).spectrum + 1e-9))
        )
        for seen in comparisons([plane]):
            kept = (seen.weight > 0) & window.holds(seen.samples)
            growth = noise.growth(seen.predicted)[kept] / known.frames[seen.samples.frame].gain ** 2
            squares.append(seen.residual[kept] ** 2 / growth)
            contrasts.append(model.camera.outliers.edge_heights(seen)[kept] ** 2 / growth)
    square, contrast = np.concatenate(squares), np.concatenate(contrasts)
    if len(square) < 2 * fitted + _FEWEST_BLOCKS:
        return known
    flat, steep = contrast <= np.median(contrast), contrast >= np.quantile(contrast, 0.85)
    # The median of χ² with one degree of freedom; and the picture has taken up some of the noise.
    variance, on_edges = (float(np.median(square[part])) / 0.455 / (1 - fitted / len(square)) for part in (flat, steep))
    edge_error = math.sqrt(max(on_edges - variance, 0) / (float(np.median(contrast[steep])) + 1e-20))
    values = (
        known.values
        if "noise" in model.assumptions.fixed
        else replace(known.values, noise=max(math.sqrt(variance), 1e-4))
    )
    sensor = replace(known.sensor, edge_error=min(edge_error, MOST_EDGE_ERROR) * model.camera.outliers.expected)
    return replace(known, values=values, sensor=sensor)


def learn_shared_noise(trials: Trials, model: Model, redness: float) -> Job[Registration]:
    """A codec copies blocks from other frames, so the residuals of neighbours in time are alike.

    It also drops their finest detail, so noise that is still white needs no look.
    """
    known = model.registration
    if "shared_noise" in model.assumptions.fixed or len(known.used) < _RUN:
        return known
    known = replace(known, sensor=replace(known.sensor, correlation=0.0))
    if redness < _WHITE or known.noise_share < _LEAST_NOISE_SHARE:
        return known
    if not trials.planes:
        yield from trials.solve(model)
    first = (len(known.used) - _RUN) // 2
    correlations = yield from in_background(
        "Measuring the noise", lambda: _correlations(trials, model, known.used[first : first + _RUN])
    )
    if correlations[0] < _CLEAR or correlations[:3].mean() < _CLEAR / 1.5:
        correlations = 0 * correlations
    span = 2 * float(np.maximum(correlations - _CHANCE, 0).sum()) * known.noise_share
    return replace(known, sensor=replace(known.sensor, correlation=min(span / (len(known.used) - 1), 1.0)))


def _correlations(trials: Trials, model: Model, run: list[int]) -> Array:
    """At lags from 1, of the residuals smoothed over 3x3 pixels and compared at the same place in the scene."""
    fields: dict[int, list[Array]] = {}
    for k in run:
        for samples, blurred, window in trials.samples_of(model, k):
            seen = Comparison.of(samples, blurred.predict(samples))
            deviation = seen.residual / np.sqrt(model.camera.noise.variance(seen.predicted, seen.contrast))
            moved = StencilTerm(window.grid.shape, [replace(samples, value=deviation.clip(-3, 3))]).average(
                window.grid.zoom / 2
            )
            fields.setdefault(id(window), []).append(moved[window.core.slices][::2, ::2].ravel())
    stacks = [np.array(found) for found in fields.values() if len(found) == len(run)]
    if not stacks:
        return np.zeros(_LAGS)
    stack = np.hstack(stacks)
    # Something that passes by is alike from frame to frame too, but far stronger than noise.
    is_noise = np.abs(stack).max(0) < _PASSING
    stack = stack[:, is_noise] if is_noise.any() else stack
    variogram = np.array([np.mean((stack[lag:] - stack[:-lag]) ** 2) for lag in range(1, _RUN - 1)]) + 1e-20
    return 1 - variogram[:_LAGS] / variogram[_LAGS:].mean()
