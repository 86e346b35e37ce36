"""srgui simulate: a burst with a known answer."""

from argparse import SUPPRESS, ArgumentParser, BooleanOptionalAction, Namespace
from dataclasses import fields
from pathlib import Path

from srcore.io.simulations import read_scene, save_simulation
from srcore.simulate import BAYER_PATTERNS, CAMERA_HELP, Camera, sample, simulate
from srgui.cli.progress import with_progress_bar


def declare(parser: ArgumentParser) -> None:
    """Add an option for each of the camera's fields."""
    parser.add_argument("picture", nargs="?", type=Path, help="the scene (default: the built-in sample's)")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FOLDER", help="a new or empty folder")
    parser.add_argument("--seed", type=int, default=0)
    for name, text in CAMERA_HELP.items():
        default = getattr(Camera, name)
        option = "--" + name.replace("_", "-")
        parser.add_argument(option, type=type(default), default=SUPPRESS, help=f"{text} (default {default:.3g})")
    parser.add_argument("--pixel-box", action="store_true", help="also average over the square pixel")
    parser.add_argument("--colour", action=BooleanOptionalAction, default=True, help="keep the scene's colours")
    parser.add_argument("--bayer", choices=BAYER_PATTERNS, help="record a mosaic, as FITS files")
    parser.add_argument("--mosaic", choices=BAYER_PATTERNS, help="measure a mosaic, and interpolate its colours")
    parser.add_argument("--interlace", action="store_true", help="take the odd rows half way to the next frame")


def execute(options: Namespace) -> int:
    """Write the frames and their truth."""
    camera = Camera(**{field.name: getattr(options, field.name) for field in fields(Camera) if field.name in options})
    if options.picture:
        simulation = simulate(with_progress_bar(read_scene(options.picture)), camera, options.seed)
    else:
        simulation = sample(camera, options.seed)
    with_progress_bar(save_simulation(options.output, simulation))
    return 0
