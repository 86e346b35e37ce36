"""How well a picture predicts frames that had no part in it, and at which frequencies.

The frames left out are one run in time, since a codec copies each frame from its neighbours.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import fft

from srcore.geometry import Array, Box
from srcore.inference.reconstruct.luma import solve_luma
from srcore.inference.reconstruct.plane import Plane, Window
from srcore.inference.reconstruct.reference import enlarged_reference
from srcore.inference.register.patches import informative_boxes
from srcore.model.camera import Model
from srcore.model.imaging import BlurredPicture, Samples
from srcore.model.observations import Observations
from srcore.model.outliers import Comparison
from srcore.model.sampling import all_samples

_MOST_FRAMES = 32
_SIDE, _LARGEST_SIDE = 32, 96  # of a place, in input pixels
_SIDE_OVER_BLUR = 60
_MOST_PATCHES = 8
_HELD_SHARE = 0.25
_FINEST_ZOOM = 4
# Bands of the larger of the two frequencies, over a frame's Nyquist frequency.
EDGES = np.array([0, 0.1, 0.2, 0.3, 0.45, 0.6, 0.8, 1, 1.25, 1.5, 1.75, 2, 2.35, 2.7, 3, 3.5, 4])
TOO_FEW_INSIDE = 0.88  # of the samples, in their 95% intervals
_NO_BANDS = np.zeros(len(EDGES) - 1)
_LARGEST_Z = 4.0  # a worse residual is something else passing by, whichever picture predicts it
_EDGE_TOLERANCE = 0.25  # of an edge's height, on top of that


@dataclass(frozen=True, eq=False)
class Prediction:
    """Sums over the held-out samples of one place or several.

    ours, bicubic  their squared errors, as predicted by the picture and by the enlarged reference
    explained      for each band, the χ² that the picture's content there explains, scaled to the whole burst
    spread         the variance that chance gives that
    modes          for each band, how many independent waves the place holds
    inside, count  how many samples lie in their 95% intervals, and of how many
    """

    ours: float
    bicubic: float
    explained: Array
    spread: Array
    modes: Array
    inside: int
    count: int

    def __add__(self, other: Prediction) -> Prediction:
        return Prediction(*(getattr(self, name) + getattr(other, name) for name in vars(self)))

    @property
    def gain_db(self) -> float:
        """Over bicubic."""
        return 10 * math.log10((self.bicubic + 1e-12) / (self.ours + 1e-12))


NO_PREDICTION = Prediction(0.0, 0.0, _NO_BANDS, _NO_BANDS, _NO_BANDS, 0, 0)


def places_to_test(observations: Observations, model: Model, count: int) -> list[Box]:
    """Boxes around the user's patches, or so many informative ones. Coarse detail needs larger ones."""
    known = model.registration
    side = _LARGEST_SIDE if known.is_buried else int(np.clip(_SIDE_OVER_BLUR * known.psf_sigma, _SIDE, _LARGEST_SIDE))
    region = observations.region
    around = [
        Box(round(p.centre[0] - side / 2), round(p.centre[1] - side / 2), side, side) for p in observations.patches
    ]
    chosen = [box & region for box in around[:_MOST_PATCHES] if min((box & region).shape) > side // 4]
    if not chosen and region.area <= 2 * side**2:
        return [region]
    return (
        chosen or informative_boxes(observations, model, side, count) or [Box(region.x, region.y, side, side) & region]
    )


def predict_held_out(observations: Observations, model: Model, box: Box) -> Prediction:
    """On one box of the reference."""
    known = model.registration
    window = Window.over(model, box, min(known.zoom, _FINEST_ZOOM))
    found = all_samples(observations, model, window.grid, sorted(known.some_used(_MOST_FRAMES)))
    found = [samples for samples in found if (window.holds(samples) & (samples.weight > 0)).any()]
    others = [samples for samples in found if samples.frame != known.reference]
    if not others:
        return NO_PREDICTION
    count = max(round(_HELD_SHARE * len(found)), 1)
    held = others[-count:] if known.reference <= found[len(found) // 2].frame else others[:count]
    kept = [samples.frame for samples in found if samples not in held]
    plane = solve_luma(observations, model, window.grid, kept, (1, 2))
    reference = enlarged_reference(observations, model, window.grid)
    if reference is None or not kept:
        return NO_PREDICTION
    blurred = plane.blurred()
    plain = BlurredPicture(np.nan_to_num(reference))
    bands = _bands(plane)
    total = sum((_tested(model, window, samples, blurred, plain, bands) for samples in held), NO_PREDICTION)
    reach = len(found) / min(len(known.used), _MOST_FRAMES) * len(known.used)
    scale = reach * known.independence(round(reach)) / len(held)
    area = total.count / len(held) * model.camera.lattice.spacing**2 * (2 if model.bayer else 1)
    modes = area * np.diff(np.minimum(EDGES, window.grid.zoom) ** 2)
    return replace(total, explained=total.explained * scale, spread=total.spread * scale**2, modes=modes)


def _bands(plane: Plane) -> list[BlurredPicture]:
    """Interpolating a frame, as a codec does to move it, mirrors its detail to finer frequencies. That is taken out."""
    light = plane.tone.decode(plane.unknown)
    zoom = plane.grid.zoom
    spectrum = fft.dctn(light - light.mean())
    frequency = np.maximum.outer(*(np.arange(side) * zoom / side for side in light.shape))
    band = np.digitize(frequency, EDGES) - 1
    coarse = fft.idctn(spectrum * (frequency < 1))
    phases = 2 * np.pi / zoom * np.indices(light.shape, np.float32)
    mirrors = fft.dctn(coarse * np.vstack([np.cos(phases), np.sin(phases)]), axes=(1, 2))
    found = []
    for n in range(min(int(band.max()) + 1, len(EDGES) - 1)):
        own = spectrum * (within := band == n)
        if 1 <= EDGES[n] < 2:
            own[within] -= np.linalg.lstsq(mirrors[:, within].T, own[within])[0] @ mirrors[:, within]
        found.append(BlurredPicture(fft.idctn(own), plane.prior.softness))
    return found


def _tested(
    model: Model,
    window: Window,
    samples: Samples,
    ours: BlurredPicture,
    plain: BlurredPicture,
    bands: list[BlurredPicture],
) -> Prediction:
    seen = Comparison.of(samples, ours.predict(samples))
    kept = window.holds(samples) & (seen.weight > 0) & (samples.value < samples.clipping_level)
    if not kept.any():
        return NO_PREDICTION
    noisiness = model.registration.noisiness(samples.frame)
    variance = model.camera.noise.variance(seen.predicted, model.camera.outliers.edge_heights(seen), noisiness)[kept]
    residual = seen.residual[kept]
    interpolated = (samples.value - samples.gather(plain.coefficients(samples.psf.scaled(0))))[kept]
    largest = _LARGEST_Z**2 * variance + (_EDGE_TOLERANCE * seen.contrast[kept]) ** 2
    shows_the_scene = np.minimum(residual**2, interpolated**2) < largest
    our_error, plain_error = (float(np.sum(error**2 * shows_the_scene)) for error in (residual, interpolated))
    # Whatever the picture fails to predict is noise to these frames, even if the noise model has no room for it.
    squared_z = residual**2 / variance
    weight = shows_the_scene / variance / max(float(np.mean(np.minimum(squared_z, _LARGEST_Z**2))), 1)
    parts = np.zeros((len(EDGES) - 1, len(residual)))
    parts[: len(bands)] = [band.predict(samples)[kept] for band in bands]
    power = parts**2 @ weight
    explained = power + 2 * parts @ (weight * residual)
    inside = int(np.count_nonzero(squared_z < 1.96**2))
    return Prediction(our_error, plain_error, explained, 4 * power, _NO_BANDS, inside, len(residual))
