"""What the picture may be off by, beyond its posterior under the camera that was learned.

Each term has the form that its cause gives it. Their sizes are fitted by `benchmarks/trust.py fit`.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from srcore.geometry import Array
from srcore.inference.reconstruct.plane import Plane
from srcore.inference.reconstruct.reference import from_reference
from srcore.model.camera import Model
from srcore.model.observations import Observations
from srcore.model.outliers import Comparison
from srcore.model.sharpening import RADIUS

# Of each term's variance. Errors have long tails, so most are well above the 1 of a Gaussian.
SIZES = {
    "noise": 0.5,
    "prior": 0.01,
    "unseen detail": 1.0,
    "position": 73.0,
    "width": 6.1,
    "shape of blur": 0.29,
    "own blur": 0.049,
    "sharpening": 12.0,
    "local motion": 27.0,
    "shared noise": 0.9,
    "copied detail": 3.2,
    "misfit": 3.0,
    "colour's prior": 2.0,
    "unseen colour": 1.1,
}
_WIDTH_DOUBT = 0.1  # of γ: the evidence cannot tell the blur from the scene's own softness any better
_POOLING = 1.2  # pixels of the grid
_PATCH = 1.5  # input pixels, over which the errors of local motion or of a codec are alike
_LEFT_OVER = 0.5  # of a fixed pattern's variance: its coarse part hardly differs from the scene
_IN_BLOCKS = 3.0  # patches, over which a codec's errors of level are alike
_MOST_SHARED = 5.0
_THIN, _EMPTY = 0.4, 0.03  # of the usual density of samples
_SURROUNDINGS = 6.0  # input pixels
_USUAL_BLUR, _SOFTEST = 0.4, 1.0  # pixels: a wider blur hides more beyond what it passes
_STEPS = 8
_LEAST_REACH = 0.02
_UNREACHED = 0.25


@dataclass(frozen=True, eq=False)
class Doubts:
    """On a plane's grid, in scaled intensities, by the names of SIZES.

    coherent  changes of the whole picture, each by one standard deviation of something that was learned
    patchy    variances of errors that are independent from one small patch to the next
    """

    coherent: list[tuple[str, Array]]
    patchy: dict[str, Array]
    zoom: float

    @classmethod
    def of(cls, observations: Observations, model: Model, plane: Plane) -> Doubts:
        """For the plane of brightness."""
        known = model.registration
        zoom = plane.grid.zoom
        picture = plane.picture
        slopes = [cv2.Sobel(picture, -1, d, 1 - d, scale=zoom / 8) for d in (1, 0)]
        bend = cv2.Laplacian(cv2.GaussianBlur(picture, (3, 3), 0), -1, scale=zoom**2)
        sharp = picture - cv2.GaussianBlur(picture, (0, 0), RADIUS * zoom)
        position = math.sqrt(_position_variance(observations, model))
        coherent = [
            ("unseen detail", min(known.core_sigma, _SOFTEST) / _USUAL_BLUR * lost_again(plane)),
            *(("position", position * slope) for slope in slopes),
            ("width", _width_doubt(model) * known.core_sigma**2 * bend),
            ("shape of blur", math.sqrt(known.shared_blur) * bend),
            ("own blur", math.sqrt(max(known.psf_sigma**2 - known.core_sigma**2 - known.shared_blur, 0)) * bend),
            ("sharpening", known.processing.sharpening_error * sharp),
        ]
        # Residuals show only the part of the noise that frames and neighbours do not share.
        copies = 1 + known.sensor.correlation * (len(known.used) - 1)
        shared = min(known.sensor.redness * max(copies, known.sensor.excess) - 1, _MOST_SHARED)
        pattern = 0.0 if known.sensor.fixed_pattern is None else float(known.sensor.fixed_pattern.var())
        steepness = cv2.GaussianBlur(slopes[0] ** 2 + slopes[1] ** 2, (0, 0), _POOLING)
        patchy = {
            "local motion": known.sensor.excess * known.sensor.edge_error**2 * steepness,
            "shared noise": np.full_like(picture, shared * known.values.noise**2 + _LEFT_OVER * pattern),
            "copied detail": (1 - 1 / copies) ** 2 * detail_variance(picture, zoom),
            "misfit": _misfit(model, plane),
            **_gaps(model, plane),
        }
        return cls(coherent, patchy, zoom)

    def variances(self) -> dict[str, Array]:
        """Of each pixel, by each term, before SIZES."""
        found = dict(self.patchy)
        for name, change in self.coherent:
            square = cv2.GaussianBlur(change * change, (0, 0), _POOLING)
            if name == "unseen detail":  # It is as likely beside what was seen as on it.
                square = (square + cv2.GaussianBlur(square, (0, 0), _PATCH * self.zoom)) / 2
            found[name] = found.get(name, 0) + square
        return found

    def changes_of(self, weights: Array) -> Array:
        """What each coherent term does to Σ weights · picture. A sum has no long tails, so they count as they are."""
        return np.array([float(np.vdot(weights, change)) for _, change in self.coherent])

    def variance_of(self, weights: Array) -> float:
        """What the patchy terms add to the variance of that sum. Most only move light, so only its rim feels them."""
        patch = _PATCH * self.zoom / 2
        near = cv2.GaussianBlur(weights, (0, 0), patch, borderType=cv2.BORDER_CONSTANT)
        rim = weights - near
        weighing = {"shared noise": _IN_BLOCKS * near**2, "gaps": near**2}
        total = sum(np.vdot(weighing.get(name, rim**2), each) for name, each in self.patchy.items())
        return float(total) * 4 * math.pi * patch**2

    def draw(self, rng: np.random.Generator) -> Array:
        """One error that these doubts allow."""
        variance = sized(self.patchy)
        blotches = cv2.GaussianBlur(rng.standard_normal(variance.shape, np.float32), (0, 0), _PATCH * self.zoom / 2)
        changes = (float(rng.standard_normal()) * math.sqrt(SIZES[name]) * change for name, change in self.coherent)
        return sum(changes, np.sqrt(variance) * blotches / blotches.std())


def fill_of(plane: Plane, is_colour: bool) -> float:
    """How much of the variance that the prior leaves open counts. A tempered prior leaves far too much."""
    return 1.0 if plane.prior.is_gaussian or is_colour else SIZES["prior"]


def sized(variances: dict[str, Array]) -> Array:
    """The sum of some terms, each at its size. Those without one count as they are."""
    return np.sum([np.float32(SIZES.get(name, 1)) * variance for name, variance in variances.items()], 0)


def detail_variance(picture: Array, zoom: float) -> Array:
    """The local power of what is finer than a frame's pixel. One enlarged frame is off by about that."""
    detail = picture - cv2.GaussianBlur(picture, (0, 0), zoom)
    return cv2.GaussianBlur(detail * detail, (0, 0), max(zoom / 2, _POOLING))


def lost_again(plane: Plane) -> Array:
    """What the picture would lose if it were photographed and solved for. The scene has lost more of the same.

    It has lost the more, the smaller the share of the grid's frequencies that the data reach.
    """
    if plane.prior.is_gaussian:  # Its posterior has all of that in it.
        return np.zeros_like(plane.unknown)
    posterior = plane.posterior
    data = posterior.data.spectrum()
    reached = float(np.mean(data / (data + posterior.precision.spectrum + np.float32(1e-12))))
    lost = plane.unknown - posterior.solve(posterior.data.apply(plane.unknown), plane.unknown, _STEPS)
    return lost * np.float32(((1 - reached) / (reached + _LEAST_REACH)) ** _UNREACHED * math.sqrt(plane.grid.zoom))


def _position_variance(observations: Observations, model: Model) -> float:
    """Of the whole picture along each axis, in input pixels², from the error of the reference's own place."""
    registration = model.registration
    others = [registration.frames[k] for k in registration.some_used(24)[1:]]
    radius = np.radians(max(observations.region.shape) / 4)
    # Half of each frame's variance is the reference's, which moves the whole picture.
    variances = [f.shift_covariance[0] + f.shift_covariance[2] + (radius * f.rotation_error) ** 2 for f in others]
    return float(np.median(variances or 0)) / 4


def _width_doubt(model: Model) -> float:
    """Over γ."""
    known = model.registration
    if "psf_width" in model.assumptions.fixed or not known.values.psf_width:
        return 0.0
    return math.hypot(known.errors.psf_width / known.values.psf_width, _WIDTH_DOUBT)


def _misfit(model: Model, plane: Plane) -> Array:
    """How far the reference, which is one frame among many, differs from the picture beyond its noise."""
    if not (own := plane.samples_of(model.registration.reference)):
        return np.zeros_like(plane.unknown)
    seen = Comparison.of(own, plane.blurred().predict(own))
    excess = (seen.residual**2 - model.camera.noise.variance(seen.predicted, seen.contrast)) * (seen.weight > 0)
    excess /= plane.tone.slope(plane.tone.encode(seen.predicted)) ** 2
    beyond = np.maximum(cv2.GaussianBlur(excess, (0, 0), _PATCH) - model.camera.noise.sigma**2, 0)
    return from_reference(beyond, own.box, plane.grid, cv2.INTER_LINEAR)


def _gaps(model: Model, plane: Plane) -> dict[str, Array]:
    """Where few samples are left the mode is smooth, and the scene is more like what lies around."""
    zoom = plane.grid.zoom
    picture = plane.picture
    density = cv2.GaussianBlur(plane.data.density(), (0, 0), zoom) * model.camera.noise.growth(
        plane.tone.decode(picture)
    )
    density = density / np.float32(np.quantile(density[::4, ::4], 0.6) + 1e-20)
    thin, empty = (np.maximum(1 - density / share, 0) for share in (_THIN, _EMPTY))
    side = (2 * round(_SURROUNDINGS * zoom) + 1,) * 2
    contrast = np.maximum(cv2.blur(picture * picture, side) - cv2.blur(picture, side) ** 2, 0)
    return {"few samples": thin * cv2.blur(detail_variance(picture, zoom), side), "gaps": empty * contrast}
