"""Specks that only the reference shows: a cosmic ray, a glint, a wisp of cloud.

Elsewhere the reference wins any disagreement. A thing that moves is also near in the frames before or
after, so it stays; a small blemish with no trace in those is left out.
"""

from __future__ import annotations

from dataclasses import replace

import cv2
import numpy as np

from srcore.estimates import Registration
from srcore.geometry import Array, Box, Grid, project
from srcore.inference.diagnostics.inspection import aligned_frame
from srcore.jobs import Job
from srcore.model import colour
from srcore.model.camera import Model
from srcore.model.observations import Observations
from srcore.parallel import gathered, in_background

_MOST_PIXELS = 500_000
_LONGEST_SIDE, _LARGEST_SHARE = 32, 0.03
_REACH = 64  # how far a moving thing is looked for, in pixels
_STAGE = "Checking the reference"


def find_blemishes(observations: Observations, model: Model) -> Job[Registration]:
    """Mark the reference's lone specks as missing."""
    registration = model.registration
    region = observations.region
    reference = registration.reference
    adjacent = sorted(set(registration.used) - {reference}, key=lambda k: abs(k - reference))[:2]
    frames = list(dict.fromkeys([reference, *adjacent, *registration.some_used(8)]))
    if (
        len(frames) < 7
        or region.area > _MOST_PIXELS
        or not model.camera.outliers.expected
        or reference in observations.forced
    ):
        return registration

    def look(k: int) -> Array:
        picture = aligned_frame(observations.burst, registration, k, Grid.over(region, 1))
        return colour.brightness(picture, replace(model.metadata, bayer=None)) / registration.intensity.span

    stack = np.array((yield from gathered(_STAGE, look, frames)))
    found = yield from in_background(_STAGE, lambda: _lone_specks(stack, registration.sample_noise))
    points = np.argwhere(found)[:, ::-1] + (region.x, region.y)
    whole = observations.whole
    for k in frames:  # Only where all of them looked.
        there = project(np.linalg.inv(registration.frames[k].matrix), points)
        points = points[(np.abs(there - whole.centre) < whole.centre).all(1)]
    if not len(points):
        return registration
    frame = replace(
        registration.frames[reference],
        reason=f"{len(points)} pixels that no other frame shows are left out",
        reason_kind="blemished",
    )
    return replace(registration.with_frames({reference: frame}), sensor=replace(registration.sensor, blemishes=points))


def _lone_specks(stack: Array, noise: float) -> Array:
    """`stack` holds the reference, its two neighbours in time, and others."""
    others = np.sort(stack[1:], axis=0)
    square = np.ones((3, 3), np.uint8)
    usual = others[len(others) // 2]
    allowed = 4 * noise + 0.5 * cv2.morphologyEx(usual, cv2.MORPH_GRADIENT, square) + others[-2] - others[1]
    odd = np.abs(stack[:3] - usual) > allowed
    count, labels, boxes, _ = cv2.connectedComponentsWithStats(cv2.dilate(odd[0].view(np.uint8), square, iterations=2))
    own = np.bincount(labels[odd[0]], minlength=count)
    glaring = np.bincount(labels[np.abs(stack[0] - usual) > 2.5 * allowed], minlength=count) > 0
    lone = np.zeros(count, bool)
    for n in np.flatnonzero(glaring):
        box = Box(*boxes[n, :4].tolist())
        if max(box.shape) <= _LONGEST_SIDE and boxes[n, 4] <= _LARGEST_SHARE * usual.size:
            around = (box.grown(_REACH) & Box.of(usual.shape)).slices
            lone[n] = odd[1:, *around].sum((1, 2)).max() < 0.25 * own[n]
    return lone[labels.astype(int)]
