"""srgui batch: each input is a burst of its own."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from srcore.io.listing import expanded
from srcore.io.project.files import read_project
from srcore.io.writers.encoders import WRITERS
from srcore.settings import Settings
from srgui.cli.options import declare_options, settings_from, source_from
from srgui.cli.progress import with_progress_bar


def declare(parser: ArgumentParser) -> None:
    """Add this command's arguments."""
    parser.add_argument("inputs", nargs="+", type=Path, metavar="BURST", help="folders, stacks or clips")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FOLDER", help="for the results")
    parser.add_argument("--format", default="tif", choices=[suffix[1:] for suffix in WRITERS], help="default: tif")
    parser.add_argument("--like", type=Path, metavar="PROJECT", help="take the settings from a project")
    declare_options(parser)


def execute(options: Namespace) -> int:
    """Returns 1 if any burst failed."""
    from srcore.batch import run_batch

    settings = settings_from(
        options, read_project(options.like).settings.for_other_frames() if options.like else Settings()
    )
    sources = [source_from(options, [path]) for path in expanded(options.inputs)]
    outcomes = with_progress_bar(run_batch(sources, settings, options.output, "." + options.format))
    for outcome in outcomes:
        print(
            f"{outcome.picture or outcome.name}: {outcome.message}", file=sys.stdout if outcome.picture else sys.stderr
        )
    return int(not all(outcome.picture for outcome in outcomes))
