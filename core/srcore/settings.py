"""The one description of a run, shared by the window, the command line, project files and Python."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, fields, replace
from enum import IntEnum
from typing import Literal, TypeVar, get_args, get_origin, get_type_hints

import numpy as np

from srcore.errors import SettingsError
from srcore.geometry import Box, Grid, Point, Shape

T = TypeVar("T")

Method = Literal["bayes", "map", "shift-add", "bicubic"]
MotionModel = Literal["auto", "shift", "rigid", "similarity", "affine", "homography"]
Switch = Literal["auto", "on", "off"]
Penalty = Literal["charbonnier", "lorentzian", "quadratic"]
PriorName = Literal["edge", "multiscale", "gp", "membrane", "learned"]
PsfShape = Literal["auto", "gaussian", "box"]
FrameBlur = Literal["auto", "off", "width", "kernel"]
Mosaic = Literal["auto", "off", "RGGB", "BGGR", "GRBG", "GBRG"]
NoiseModel = Literal["contaminated", "gaussian", "mixture"]
Optimiser = Literal["scoring", "scg", "em"]
Loss = Literal["mode", "mean", "median"]
Hyperparameter = Literal["prior_variance", "prior_length", "noise", "psf_width"]

MOST_OUTPUT_PIXELS = 1_000_000_000
LONGEST_SMEAR = 40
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


class Stage(IntEnum):
    """The steps of a run, in order. What invalidates one invalidates all that follow it."""

    SURVEY = 0  # the reference, the range of brightness and the automatic patches
    MOTION = 1
    CALIBRATION = 2  # blur, noise and prior; the motion stays a good place to start from
    PICTURE = 3


def _setting(default: T, invalidates: Stage, *, local: bool = False, limits: tuple[float, float] | None = None) -> T:
    """A field of Settings. A `local` one names frames or places, so it suits one burst only."""
    return field(default=default, metadata={"invalidates": invalidates, "local": local, "limits": limits})


@dataclass(frozen=True)
class Settings:
    """Everything that decides a result, apart from the frames. None means "learn it" or "choose it".

    Boxes and points are in the reference frame's pixels. Intensities are scaled so that the reference's
    range is (-0.5, 0.5).

    zoom            output pixels per input pixel
    method          "bayes"; "map", which maximises over the picture too; or the baselines "shift-add" and "bicubic"
    region          the part to follow and enlarge
    corners         instead of a region: four corners, clockwise from the top left, to be seen head-on
    reference       the frame that the result lies on, and whose exposure it has
    excluded        frames to leave out
    forced          frames to use even if they look blurred, unrelated or repeated
    nudges          hints of where frames lie, for when tracking fails
    strokes         pixels painted out as missing
    patches         where the evidence is computed; placed automatically if there are none
    refine          refine the motion on the whole region; otherwise only the patches count
    paper_recipe    start from zero motion and γ = zoom, and free shifts, rotations and γ in turn
    motion          the family of global motion, from a shift to a homography
    flow            dense local motion on top of the global model
    flow_penalty    the penalty on differences between neighbouring flow vectors
    prior           what pictures are expected to look like
    prior_file      the potentials of the "learned" prior
    prior_variance  A: the scene's expected contrast, as a variance
    prior_length    r: the size of its finest detail, in output pixels
    noise           1/√β: the standard deviation of a sample
    psf_width       γ: √2 times the blur's standard deviation, in output pixels, pixel box included
    psf_shape       a Gaussian, or a square pixel ("box") with a Gaussian
    psf_file        a picture of the whole PSF at the frames' own scale, such as a bead or a star
    defocus         the radius of a disc that blurs every frame, in input pixels; 0 for none
    smear           (dx, dy): a line that blurs every frame, in input pixels; (0, 0) for none
    shutter         the share of the time between frames for which each is smeared along its motion; 0 for none
    corner_blur     how much wider the blur is in the frame's corners, as a standard deviation in input pixels
    frame_blur      each frame's own blur: a "width" per frame and place, as under seeing, or a free-form "kernel"
    gamma           light is the recorded value to this power: 1 for linear data, about 2.2 for most cameras
    sharpening      the amount of the camera's unsharp mask, which is undone; 0 for none
    mosaic          the Bayer pattern from which the camera interpolated the colours
    enlargement     how many times the frames were enlarged before they were stored; 1 for not at all
    odd_rows        whether odd rows lie apart from even ones, as from a scanner or unflagged interlace
    shared_noise    the share of the noise's variance that frames have in common, as from a video codec
    noise_model     "contaminated" rejects outliers, "gaussian" does not, and "mixture" is fitted to the residuals
    optimiser       how the evidence is maximised: Fisher scoring, scaled conjugate gradients or EM
    loss            which summary of the posterior is the picture
    """

    zoom: float = _setting(3.0, Stage.MOTION, limits=(1, 8))
    method: Method = _setting("bayes", Stage.MOTION)
    region: Box | None = _setting(None, Stage.SURVEY, local=True)
    corners: tuple[Point, Point, Point, Point] | None = _setting(None, Stage.SURVEY, local=True)
    reference: int | None = _setting(None, Stage.SURVEY, local=True)
    excluded: tuple[int, ...] = _setting((), Stage.SURVEY, local=True)
    forced: tuple[int, ...] = _setting((), Stage.MOTION, local=True)
    nudges: tuple[Nudge, ...] = _setting((), Stage.MOTION, local=True)
    strokes: tuple[Stroke, ...] = _setting((), Stage.SURVEY, local=True)
    patches: tuple[Box, ...] = _setting((), Stage.CALIBRATION, local=True)
    refine: bool = _setting(True, Stage.MOTION)
    paper_recipe: bool = _setting(False, Stage.SURVEY)
    motion: MotionModel = _setting("auto", Stage.MOTION)
    flow: Switch = _setting("auto", Stage.MOTION)
    flow_penalty: Penalty = _setting("charbonnier", Stage.MOTION)
    prior: PriorName = _setting("edge", Stage.CALIBRATION)
    prior_file: str | None = _setting(None, Stage.CALIBRATION)
    prior_variance: float | None = _setting(None, Stage.CALIBRATION, limits=(1e-7, 10))
    prior_length: float | None = _setting(None, Stage.CALIBRATION, limits=(0.1, 20))
    noise: float | None = _setting(None, Stage.CALIBRATION, limits=(1e-4, 1))
    psf_width: float | None = _setting(None, Stage.CALIBRATION, limits=(0, 50))
    psf_shape: PsfShape = _setting("auto", Stage.CALIBRATION)
    psf_file: str | None = _setting(None, Stage.MOTION)
    defocus: float | None = _setting(None, Stage.CALIBRATION, limits=(0, 20))
    smear: Point | None = _setting(None, Stage.CALIBRATION)
    shutter: float | None = _setting(None, Stage.CALIBRATION, limits=(0, 1))
    corner_blur: float | None = _setting(None, Stage.CALIBRATION, limits=(0, 5))
    frame_blur: FrameBlur = _setting("auto", Stage.MOTION)
    gamma: float | None = _setting(None, Stage.CALIBRATION, limits=(1, 3))
    sharpening: float | None = _setting(None, Stage.CALIBRATION, limits=(0, 4))
    mosaic: Mosaic = _setting("auto", Stage.CALIBRATION)
    enlargement: float | None = _setting(None, Stage.CALIBRATION, limits=(1, 8))
    odd_rows: Switch = _setting("auto", Stage.MOTION)
    shared_noise: float | None = _setting(None, Stage.CALIBRATION, limits=(0, 1))
    noise_model: NoiseModel = _setting("contaminated", Stage.MOTION)
    optimiser: Optimiser = _setting("scoring", Stage.MOTION)
    loss: Loss = _setting("mode", Stage.PICTURE)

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
        if self.smear and not math.hypot(*self.smear) <= LONGEST_SMEAR:
            raise SettingsError(f"the smear must be at most {LONGEST_SMEAR} pixels long")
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
        return replace(
            self, **{each.name: getattr(Settings, each.name) for each in fields(self) if each.metadata["local"]}
        )

    def invalidates(self, stage: Stage, earlier: Settings) -> bool:
        """Whether what `stage` found under the `earlier` settings must be found afresh under these."""
        changed = (each for each in fields(self) if getattr(self, each.name) != getattr(earlier, each.name))
        return any(each.metadata["invalidates"] <= stage for each in changed)

    def check_consistent(self) -> None:
        """Refuse to run if one setting would make another void. Such settings may still be held and stored."""
        if self.region and self.corners:
            raise SettingsError("give a region or four corners, not both")
        if self.prior_file and self.prior != "learned":
            raise SettingsError(f"a prior file is for the learned prior, and the prior is {self.prior}")
        if self.paper_recipe and not self.refine and self.motion not in ("auto", "shift", "rigid"):
            raise SettingsError(f"the paper's recipe finds rigid motion only: {self.motion} motion needs refine")

    def with_preset(self, name: str) -> Settings:
        """These settings under one of PRESETS, keeping the choice of frames, region and zoom."""
        model = {key: getattr(Settings, key) for key in PRESETS["paper"]} | PRESETS[name]
        return replace(self, **model)


def _is_clockwise_convex(corners: tuple[Point, ...]) -> bool:
    edges = np.roll(corners, -1, 0) - np.array(corners)
    following = np.roll(edges, -1, 0)
    return bool(np.all(edges[:, 0] * following[:, 1] - edges[:, 1] * following[:, 0] > 0))


RANGES: dict[str, tuple[float, float]] = {
    setting.name: setting.metadata["limits"] for setting in fields(Settings) if setting.metadata["limits"]
}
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
        # Its camera is a Gaussian and nothing else.
        **dict.fromkeys(("psf_file", "defocus", "smear", "shutter", "corner_blur", "gamma", "sharpening")),
        **dict.fromkeys(("enlargement", "shared_noise")),
        **dict.fromkeys(("frame_blur", "mosaic", "odd_rows"), "auto"),
    },
}
