"""The experiments and further methods of the two papers. Each is a module with a job called `run`."""

from __future__ import annotations

from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Literal

from srcore.burst import Burst
from srcore.errors import SettingsError
from srcore.estimates import Registration
from srcore.geometry import Array, Box
from srcore.jobs import Job
from srcore.lab.findings import Findings
from srcore.settings import Settings


@dataclass(frozen=True, eq=False)
class Bench:
    """What an experiment works on.

    pictures  files that are not a burst: a scene, or pictures to learn from
    truth     on the settings' grid, if the burst is simulated
    around    the part of the reference that the user is looking at
    saving    where to write what the experiment makes besides its findings
    """

    settings: Settings = field(default_factory=Settings)
    burst: Burst | None = None
    registration: Registration | None = None
    pictures: tuple[Path, ...] = ()
    truth: Array | None = None
    around: Box | None = None
    saving: Path | None = None

    @property
    def frames(self) -> Burst:
        """The burst, for an experiment that cannot do without."""
        if not self.burst:
            raise SettingsError("this experiment needs frames")
        return self.burst


@dataclass(frozen=True)
class Parameter:
    """A number that the user may choose."""

    default: float
    lowest: float
    highest: float
    help: str


@dataclass(frozen=True)
class Experiment:
    """`saves` are the suffixes of the file that it makes, if any."""

    title: str
    summary: str
    needs: Literal["frames", "scene", "pictures"] = "frames"
    parameters: dict[str, Parameter] = field(default_factory=dict)
    saves: tuple[str, ...] = ()


EXPERIMENTS = {
    "paper": Experiment(
        "Reproduce the paper",
        "Tipping & Bishop's experiment and its two figures: marginalising against joint MAP, beside our default",
        "scene",
        {
            "seed": Parameter(0, 0, 10**6, "chooses the motion and the noise"),
            "camera_noise": Parameter(0.005, 0, 0.2, "the frames' noise, as a share of the scene's range"),
        },
    ),
    "optimisers": Experiment(
        "Compare the optimisers", "scoring, scaled conjugate gradients and EM on the same evidence"
    ),
    "hmc": Experiment(
        "Hybrid Monte Carlo",
        "sample picture, motion and PSF width together on a small region, with bounded intensities",
        parameters={"draws": Parameter(150, 10, 10**5, "per chain, after half as many for tuning")},
    ),
    "surface": Experiment(
        "Surface interpolation",
        "fill one frame from a few of its pixels with the membrane prior, and show the variance",
        parameters={"keep": Parameter(0.1, 0.0001, 1, "the share of the unmasked pixels to keep")},
        saves=(".tif", ".tiff"),
    ),
    "gibbs": Experiment(
        "Gibbs sampler",
        "what do these settings assume? Samples of prior and posterior, on one level and on a pyramid",
        parameters={"sweeps": Parameter(1000, 20, 10**6, "per sampler")},
    ),
    "noise": Experiment("Fit the noise model", "a Gaussian scale mixture fitted to the burst's residuals"),
    "train": Experiment(
        "Learn a prior",
        "learn a pairwise MRF from your own sharp pictures, by contrastive divergence",
        "pictures",
        {"steps": Parameter(120, 1, 10**5, "of contrastive divergence")},
        (".srprior",),
    ),
    "video": Experiment(
        "Super-resolve the whole clip",
        "a Kalman filter carries the picture along the clip, and gives a sharper version of every frame",
        parameters={"process_noise": Parameter(0.002, 0, 1, "the scene's change per frame, as a share of its range")},
        saves=(".mp4", ".tif", ".tiff"),
    ),
}


def run_experiment(name: str, bench: Bench, **chosen: float) -> Job[Findings]:
    """One of EXPERIMENTS, with defaults for the parameters that are not chosen."""
    parameters = EXPERIMENTS[name].parameters
    for key, value in chosen.items():
        low, high = parameters[key].lowest, parameters[key].highest
        if not low <= value <= high:
            raise SettingsError(f"{key.replace('_', ' ')} must be from {low:g} to {high:g}, not {value}")
    defaults = {key: parameter.default for key, parameter in parameters.items()}
    return (yield from import_module(f"srcore.lab.{name}").run(bench, **defaults | chosen))
