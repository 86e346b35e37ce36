"""Settings and sources as options, in both directions."""

from __future__ import annotations

import os
import shlex
import subprocess
from argparse import SUPPRESS, ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass, fields, replace
from pathlib import Path
from typing import Any

from srcore.geometry import Box
from srcore.io.catalogue import Plane
from srcore.io.listing import expanded
from srcore.io.setting_files import with_files
from srcore.io.source import Source
from srcore.settings import CHOICES, PRESETS, Nudge, Settings, Stroke


def box(text: str) -> Box:
    """From X,Y,W,H in pixels."""
    return Box(*map(int, text.split(",")))


def frames(text: str) -> tuple[int, ...]:
    """Such as 0,2,4-7."""
    spans = [[int(end) for end in part.split("-")] for part in text.split(",")]
    if max(map(max, spans)) > 10**6:
        raise ValueError(text)
    return tuple(k for span in spans for k in range(span[0], span[-1] + 1))


def plane(text: str) -> Plane:
    """A number, or all."""
    return "all" if text == "all" else int(text)


def bayer(text: str) -> str:
    """In either case."""
    return "none" if text.lower() == "none" else text.upper()


def points_of(words: Sequence[str]) -> tuple[tuple[float, float], ...]:
    numbers = [float(word) for word in words]
    if not numbers or not all(abs(number) < 1e7 for number in numbers):
        raise ValueError(words)
    return tuple(zip(numbers[::2], numbers[1::2], strict=True))


def point(text: str) -> tuple[float, float]:
    """From X,Y."""
    (only,) = points_of(text.split(","))
    return only


def corners(text: str) -> tuple[tuple[float, float], ...]:
    """From four X,Y pairs in pixels."""
    first, second, third, fourth = points_of(text.split(","))
    return first, second, third, fourth


def nudge(text: str) -> Nudge:
    """From N,DX,DY in pixels."""
    frame, *rest = text.split(",")
    ((dx, dy),) = points_of(rest)
    return Nudge(int(frame), dx, dy)


def stroke(text: str) -> Stroke:
    """From a frame or all, a radius and X,Y pairs, in pixels."""
    frame, radius, *rest = text.split(",")
    return Stroke(points_of(rest), float(radius), None if frame == "all" else int(frame))


def _spelled(value: Any) -> str:
    if isinstance(value, Stroke):
        value = ("all" if value.frame is None else value.frame, value.radius, value.points)
    elif isinstance(value, Box | Nudge):
        value = astuple(value)
    return ",".join(map(_spelled, value)) if isinstance(value, tuple) else str(value)


@dataclass(frozen=True)
class Option:
    """A field of Settings or Source. `repeats` means one use of the flag per item."""

    flag: str
    help: str
    parse: Callable[[str], Any] = str
    metavar: str | None = None
    repeats: bool = False


SETTINGS = {
    "zoom": Option("--zoom", "any number from 1 to 8 (default 3)", float, "Z"),
    "method": Option("--method", "bayes is the default; map over-fits; the other two are baselines"),
    "reference": Option("--reference", "the frame that the result lies on (default: automatic)", int, "N"),
    "region": Option("--region", "follow and enlarge this part of the reference", box, "X,Y,W,H"),
    "corners": Option("--corners", "see these four corners head-on, clockwise from the top left", corners, "X,Y,..."),
    "excluded": Option("--exclude", "frames to leave out, such as 0,2,4-7", frames, "FRAMES"),
    "forced": Option("--force", "frames to use even if they look blurred, unrelated or repeated", frames, "FRAMES"),
    "nudges": Option("--nudge", "move this frame about so far to lie on the reference", nudge, "N,DX,DY", True),
    "strokes": Option("--stroke", "paint out pixels along a path", stroke, "N|all,RADIUS,X,Y,...", True),
    "patches": Option("--patch", "compute the evidence here (default: automatic)", box, "X,Y,W,H", True),
    "refine": Option("--refine", "refine the motion on the whole region (default)", bool),
    "paper_recipe": Option("--paper-recipe", "start from no motion and free one kind of parameter at a time", bool),
    "motion": Option("--motion", "the global motion model"),
    "flow": Option("--flow", "local motion on top of it"),
    "flow_penalty": Option("--flow-penalty", "the flow's smoothness term"),
    "prior": Option("--prior", "what pictures are expected to look like"),
    "prior_file": Option("--prior-file", "the potentials of the learned prior", str, "FILE"),
    "prior_variance": Option("--prior-variance", "A, the expected contrast (default: learned)", float, "A"),
    "prior_length": Option("--prior-length", "r, the finest detail in output pixels", float, "R"),
    "noise": Option("--noise", "its standard deviation over the reference's range (default: learned)", float, "S"),
    "psf_width": Option("--psf-width", "gamma, the blur in output pixels (default: learned)", float, "G"),
    "psf_shape": Option("--psf-shape", "a Gaussian, or a square pixel with a Gaussian"),
    "psf_file": Option("--psf-file", "a picture of the whole PSF at the frames' scale, such as a star", str, "FILE"),
    "defocus": Option("--defocus", "the radius of a disc of blur, in input pixels; 0 for none", float, "R"),
    "smear": Option("--smear", "a line that blurs every frame, in input pixels; 0,0 for none", point, "DX,DY"),
    "shutter": Option("--shutter", "the share of each frame's time for which it is smeared; 0 for none", float, "S"),
    "corner_blur": Option("--corner-blur", "the corners' extra blur, in input pixels; 0 for none", float, "S"),
    "frame_blur": Option("--frame-blur", "each frame's own blur: a width, as under seeing, or a kernel, for shake"),
    "gamma": Option("--gamma", "light is the recorded value to this power; 1 for linear data", float, "G"),
    "sharpening": Option("--sharpening", "the amount of the camera's unsharp mask; 0 for none", float, "A"),
    "mosaic": Option("--mosaic", "the pattern from which the camera interpolated the colours"),
    "enlargement": Option("--enlargement", "how much the frames were enlarged already; 1 for not at all", float, "E"),
    "odd_rows": Option("--odd-rows", "whether odd rows lie apart from even ones, as from a scanner or interlace"),
    "shared_noise": Option("--shared-noise", "the share of the noise that frames share; 0 for none", float, "S"),
    "noise_model": Option("--noise-model", "contaminated, the default, rejects outliers"),
    "optimiser": Option("--optimiser", "how the evidence is maximised"),
    "loss": Option("--loss", "which summary of the posterior is the picture"),
}
SOURCE = {
    "first": Option("--first", "the first frame to load; it becomes frame 0", int, "N"),
    "last": Option("--last", "the last frame to load", int, "N"),
    "step": Option("--step", "load every Nth frame", int, "N"),
    "crop": Option("--crop", "load only this part of each frame", box, "X,Y,W,H"),
    "channel": Option("--channel", "one channel of a stack, or of RGB frames", int, "N"),
    "masks": Option(
        "--mask", "pictures in which black marks missing pixels: one, or one per frame", Path, "FILE", True
    ),
    "dark": Option("--dark", "dark frames to subtract", Path, "FILE"),
    "flat": Option("--flat", "flat frames to divide by", Path, "FILE"),
    "plane": Option("--plane", "one focal plane of a hyperstack; all takes each as a frame", plane, "N|all"),
    "bayer": Option("--bayer", "the pattern of a colour mosaic, such as RGGB; none for grey", bayer, "PATTERN"),
    "preview": Option("--preview", "read a FLIR JPEG's coloured picture, not its temperatures", bool),
}


def declare_options(parser: ArgumentParser) -> None:
    """Add an option for each field of Source and Settings."""
    for title, table in (("loading", SOURCE), ("settings", SETTINGS)):
        group = parser.add_argument_group(title)
        for name, option in table.items():
            more: dict[str, Any] = {"type": option.parse, "metavar": option.metavar, "choices": CHOICES.get(name)}
            if option.parse is bool:
                more = {"action": BooleanOptionalAction}
            elif option.repeats:
                more |= {"action": "extend", "nargs": "+"}
            group.add_argument(option.flag, dest=name, default=SUPPRESS, help=option.help, **more)
    group.add_argument("--preset", choices=PRESETS, help="paper is Tipping & Bishop's own recipe")


def _given(options: Namespace, table: dict[str, Option]) -> dict[str, Any]:
    return {
        name: tuple(value) if table[name].repeats else value for name, value in vars(options).items() if name in table
    }


def settings_from(options: Namespace, base: Settings) -> Settings:
    """`base` under the preset, and then under the options that were given."""
    return replace(base.with_preset(options.preset) if options.preset else base, **_given(options, SETTINGS))


def source_from(options: Namespace, paths: Sequence[Path]) -> Source:
    """With wildcards expanded."""
    source = Source(tuple(expanded(paths)), **_given(options, SOURCE))
    return replace(source, masks=tuple(expanded(source.masks)))


def equivalent_command(source: Source, settings: Settings) -> str:
    """The command that runs these frames with these settings, quoted for this system's shell."""
    words = ["srgui", "run", *(str(path.absolute()) for path in source.paths), "-o", "result.tif"]
    settings = with_files(settings, lambda path: str(path.absolute()))
    for values, table in ((source, SOURCE), (settings, SETTINGS)):
        for field in fields(values):
            if field.name in table and (value := getattr(values, field.name)) != field.default:
                option = table[field.name]
                if option.parse is bool:
                    words.append(option.flag if value else option.flag.replace("--", "--no-"))
                else:
                    words += [f"{option.flag}={_spelled(item)}" for item in (value if option.repeats else [value])]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
