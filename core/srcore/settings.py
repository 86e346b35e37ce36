"""The one description of a run, shared by the window, the command line, project files and Python."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Literal, get_args, get_origin, get_type_hints

import numpy as np

from srcore.errors import SettingsError
from srcore.geometry import Box, Grid, Point, Shape

Method = Literal["bayes", "map", "shift-add", "bicubic"]
MotionModel = Literal["auto", "shift", "rigid", "similarity", "affine", "homography"]
Switch = Literal["auto", "on", "off"]
Penalty = Literal["charbonnier", "lorentzian", "quadratic"]
PriorName = Literal["edge", "multiscale", "gp", "membrane", "learned"]
PsfShape = Literal["auto", "gaussian", "box"]
NoiseModel = Literal["contaminated", "gaussian", "mixture"]
Optimiser = Literal["scoring", "scg", "em"]
Loss = Literal["mode", "mean", "median"]
Hyperparameter = Literal["prior_variance", "prior_length", "noise", "psf_width"]

RANGES: dict[str, tuple[float, float]] = {
    "zoom": (1, 8),
    "prior_variance": (1e-7, 10),
    "prior_length": (0.1, 20),
    "noise": (1e-4, 1),
    "psf_width": (0, 50),
}
MOST_OUTPUT_PIXELS = 1_000_000_000
SMALLEST_REGION = 8
SMALLEST_PATCH = 3


@dataclass(frozen=True)
class Nudge:
    """A hint for alignment: this frame's content must move by (dx, dy) pixels to lie on the reference."""

    frame: int
    dx: float
    dy: float


@dataclass(frozen=True)
class Stroke:
    """A brush stroke that marks pixels as missing, in one frame's pixels, or in all if `frame` is None."""

    points: tuple[Point, ...]
    radius: float
    frame: int | None = None


@dataclass(frozen=True)
class Settings:
    """Everything that decides a result, apart from the frames. None means "learn it" or "choose it".

    Boxes and points are in the reference frame's pixels. Intensities are scaled so that the burst's
    range is (-0.5, 0.5).

    prior_variance  A: the scene's expected contrast, as a variance
    prior_length    r: the size of its finest detail, in output pixels
    noise           1/√β: the standard deviation of a sample
    psf_width       γ: √2 times the blur's standard deviation, in output pixels, pixel box included
    region          the part to follow and enlarge
    corners         instead of a region: four corners, clockwise from the top left, to be seen head-on
    excluded        frames to leave out
    forced          frames to use even if they look blurred, unrelated or repeated
    patches         where the evidence is computed; placed automatically if there are none
    refine          refine the motion on the whole region; otherwise only the patches count
    paper_recipe    start from zero motion and γ = zoom, and free shifts, rotations and γ in turn
    flow            dense local motion on top of the global model
    prior_file      the potentials of the "learned" prior
    loss            which summary of the posterior is the picture
    """

    zoom: float = 3.0
    method: Method = "bayes"
    region: Box | None = None
    corners: tuple[Point, Point, Point, Point] | None = None
    reference: int | None = None
    excluded: tuple[int, ...] = ()
    forced: tuple[int, ...] = ()
    nudges: tuple[Nudge, ...] = ()
    strokes: tuple[Stroke, ...] = ()
    patches: tuple[Box, ...] = ()
    refine: bool = True
    paper_recipe: bool = False
    motion: MotionModel = "auto"
    flow: Switch = "auto"
    flow_penalty: Penalty = "charbonnier"
    prior: PriorName = "edge"
    prior_file: str | None = None
    prior_variance: float | None = None
    prior_length: float | None = None
    noise: float | None = None
    psf_width: float | None = None
    psf_shape: PsfShape = "auto"
    noise_model: NoiseModel = "contaminated"
    optimiser: Optimiser = "scoring"
    loss: Loss = "mode"

    def __post_init__(self) -> None:
        for name, (low, high) in RANGES.items():
            value = getattr(self, name)
            if value is not None and not low <= value <= high:
                raise SettingsError(f"{name.replace('_', ' ')} must be from {low:g} to {high:g}, not {value}")
        for name, allowed in CHOICES.items():
            if (value := getattr(self, name)) not in allowed:
                raise SettingsError(f"{name.replace('_', ' ')} must be one of {', '.join(allowed)}, not {value}")
        if self.region and min(self.region.shape) < SMALLEST_REGION:
            raise SettingsError(f"the region must be at least {SMALLEST_REGION} pixels on each side")
        if any(min(patch.shape) < SMALLEST_PATCH for patch in self.patches):
            raise SettingsError(f"a patch must be at least {SMALLEST_PATCH} pixels on each side")
        if self.corners and not _is_clockwise_convex(self.corners):
            raise SettingsError("the four corners must go clockwise from the top left, without crossing")
        if not all(0 < stroke.radius <= 5000 and stroke.points for stroke in self.strokes):
            raise SettingsError("a stroke needs a point, and a radius from 0 to 5000 pixels")
        if self.reference in self.excluded:
            raise SettingsError(f"frame {self.reference} is the reference, so it cannot be left out")
        if self.prior == "learned" and not self.prior_file:
            raise SettingsError("the learned prior needs a prior file")

    @property
    def removes_blur(self) -> bool:
        """Whether the method solves for a posterior, unlike the two baselines."""
        return self.method in ("bayes", "map")

    def grid(self, frame_shape: Shape) -> Grid:
        """The output's pixels, for frames of this shape."""
        frame = Box.of(frame_shape)
        if self.corners:
            grid = Grid.head_on(self.corners, self.zoom)
        else:
            grid = Grid.over((self.region or frame) & frame, self.zoom)
        if not math.prod(grid.shape) or not (grid.footprint & frame).area:
            raise SettingsError(f"the region lies outside the {frame.width}x{frame.height} frames")
        if math.prod(grid.shape) > MOST_OUTPUT_PIXELS:
            raise SettingsError(
                f"the result would be {grid.shape[1]}x{grid.shape[0]}, over the limit of "
                f"{MOST_OUTPUT_PIXELS // 10**6} megapixels: lower the zoom or choose a region"
            )
        return grid

    def for_other_frames(self) -> Settings:
        """Without the frame numbers and places that only suit one burst."""
        own = ("region", "corners", "reference", "excluded", "forced", "nudges", "strokes", "patches")
        return replace(self, **{name: getattr(Settings, name) for name in own})

    def with_preset(self, name: str) -> Settings:
        """These settings under one of PRESETS, keeping the choice of frames, region and zoom."""
        model = {key: getattr(Settings, key) for key in PRESETS["paper"]} | PRESETS[name]
        return replace(self, **model)


def _is_clockwise_convex(corners: tuple[Point, ...]) -> bool:
    edges = np.roll(corners, -1, 0) - np.array(corners)
    following = np.roll(edges, -1, 0)
    return bool(np.all(edges[:, 0] * following[:, 1] - edges[:, 1] * following[:, 0] > 0))


CHOICES: dict[str, tuple[str, ...]] = {
    name: get_args(hint) for name, hint in get_type_hints(Settings).items() if get_origin(hint) is Literal
}

PRESETS: dict[str, dict] = {
    "automatic": {},
    "paper": {
        "paper_recipe": True,
        "refine": False,
        "motion": "rigid",
        "flow": "off",
        "prior": "gp",
        "prior_variance": 0.04,
        "prior_length": 1.0,
        "noise": 0.05,
        "psf_width": None,
        "psf_shape": "gaussian",
        "noise_model": "gaussian",
        "optimiser": "scg",
    },
}
