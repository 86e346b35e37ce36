"""Error bars by perturbing and solving again: each solve is an exact draw from the Gaussian posterior."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from srcore.geometry import Array
from srcore.inference.reconstruct.plane import Plane
from srcore.inference.reconstruct.solver import Posterior
from srcore.inference.reconstruct.still_layer import StillLayer
from srcore.inference.reconstruct.tile import Tile
from srcore.model.camera import Model
from srcore.model.observations import Observations
from srcore.model.psf import Psf
from srcore.parallel import checkpoint
from srcore.results import Uncertainty

DRAWS = 4
_SMOOTHING = 1.5  # pixels over which the few draws are pooled
_WIDTH_DOUBT = 0.1
_RIPPLE = 1.2  # over one frame's Nyquist frequency


def posterior_of(plane: Plane) -> Posterior:
    """The Gaussian that the error bars describe."""
    data = plane.linear_data
    return Posterior(data, plane.prior.laplace_precision(plane.unknown, data.spectrum()))


def data_noise(plane: Plane, count: int, rng: np.random.Generator) -> Array:
    """`count` draws of Wᵀ √D n, whose covariance is Σ Wᵀ D W, from one pass over the samples."""
    sums: dict[Psf, Array] = {}
    for samples in plane.samples:
        checkpoint()
        psf = samples.psf.widened(plane.prior.softness)
        if psf not in sums:
            sums[psf] = np.zeros((*plane.grid.shape, count), np.float32)
        noise = rng.standard_normal((*samples.weight.shape, count), np.float32)
        samples.scatter(noise * np.sqrt(samples.weight)[..., None], sums[psf])
    total = np.zeros((count, *plane.grid.shape), np.float32)
    for psf, layers in sums.items():
        total += [psf.adjoint(layers[..., n].copy()) for n in range(count)]
    return total * plane.tone.slope(plane.unknown)


def deviations(plane: Plane, count: int, rng: np.random.Generator, iterations: int) -> Array:
    """(count, h, w): draws of the picture minus its mean.

    They are not softened as the picture is, since the truth may be sharper than the prior prefers.
    """
    posterior = posterior_of(plane)
    targets = (noise + posterior.precision.noise(rng) for noise in data_noise(plane, count, rng))
    return np.array([posterior.solve(target, None, iterations) for target in targets])


def tile_uncertainty(observations: Observations, model: Model, tile: Tile, seed: Sequence[int]) -> Uncertainty:
    """On the tile's whole grid, in the input's units."""
    rng = np.random.default_rng(seed)
    variances: list[Array] = []
    for n, plane in enumerate(tile.planes):
        squares = np.mean(deviations(plane, 2 if n else DRAWS, rng, 10) ** 2, axis=0)
        variances.append(cv2.GaussianBlur(squares, (0, 0), _SMOOTHING * (1.5 if n else 1)))
    picture = tile.planes[0].picture
    measured = _measured_share(tile.planes[0])
    variances[0] = variances[0] + _registration_variance(observations, model, picture, tile.planes[0].grid.zoom)
    if tile.fallback is not None:
        variances[0] += tile.fallback * (
            enlargement_variance(picture, tile.planes[0].grid.zoom) + model.camera.noise.sigma**2
        )
        measured *= 1 - tile.fallback
    if len(variances) > 1:
        variances = [cv2.transform(np.maximum(tile.on_full_grid(variances), 0), tile.mixing**2)]
    return Uncertainty(np.sqrt(variances[0]) * np.float32(model.registration.intensity.span), measured)


def with_still_layer(errors: Uncertainty, still: StillLayer, zoom: float) -> Uncertainty:
    """Where something fixed in the frame is shown, its own errors."""
    sigma = np.sqrt(enlargement_variance(still.picture, zoom).T + still.sigma.T**2).T
    return Uncertainty(still.over(errors.sigma, sigma), errors.measured * (1 - still.share))


def enlargement_variance(picture: Array, zoom: float) -> Array:
    """One enlarged frame is off by about what its finest pixels hold."""
    detail = picture - cv2.GaussianBlur(picture, (0, 0), zoom)
    return cv2.GaussianBlur(detail * detail, (0, 0), _SMOOTHING)


def position_variance(observations: Observations, model: Model, zoom: float) -> float:
    """Of the whole picture along each axis, in output pixels², from the error of the reference's own place."""
    registration = model.registration
    others = [registration.frames[k] for k in registration.some_used(24)[1:]]
    radius = np.radians(max(observations.region.shape) / 4)
    # Half of each frame's variance is the reference's, which moves the whole picture.
    variances = [f.shift_covariance[0] + f.shift_covariance[2] + (radius * f.rotation_error) ** 2 for f in others]
    return float(np.median(variances or 0)) / 4 * zoom**2


def _registration_variance(observations: Observations, model: Model, picture: Array, zoom: float) -> Array:
    """What the errors of position and blur add, to first order."""
    registration = model.registration
    position = position_variance(observations, model, zoom)
    gx, gy = (cv2.Sobel(picture, -1, d, 1 - d, scale=1 / 8) for d in (1, 0))
    width = registration.values.psf_width
    # The evidence cannot tell the blur from the scene's own softness to better than a tenth or so.
    doubt = (
        0.0 if "psf_width" in model.assumptions.fixed else np.hypot(registration.errors.psf_width, _WIDTH_DOUBT * width)
    )
    by_blur = np.float32(width * doubt / 2) * cv2.Laplacian(cv2.GaussianBlur(picture, (3, 3), 0), -1)
    return np.float32(position) * (gx * gx + gy * gy) + cv2.GaussianBlur(by_blur * by_blur, (0, 0), 1)


def _measured_share(plane: Plane) -> Array:
    """How much of a ripple just too fine for one frame would survive being photographed and solved for."""
    zoom = plane.grid.zoom
    down, across = (np.cos(min(_RIPPLE * np.pi / zoom, np.pi) * np.arange(side)) for side in plane.grid.shape)
    ripple = np.add.outer(down, across).astype(np.float32)
    data = plane.linear_data
    found = Posterior(data, plane.prior.irls_precision(plane.unknown)).solve(data.apply(ripple), None, 8)
    kept, given = (cv2.GaussianBlur(ripple * other, (0, 0), zoom) for other in (found, ripple))
    return (kept / given).clip(0, 1) * np.float32(zoom > _RIPPLE)
