"""srgui lab: the experiments of the two papers."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from srcore.io.atomic import atomic_write, check_destination, check_suffix
from srcore.io.listing import expanded
from srcore.io.setting_files import check_not_named
from srcore.io.source import open_burst
from srcore.lab import EXPERIMENTS, Bench, run_experiment
from srcore.settings import Settings
from srcore.simulate import sample
from srgui.cli.options import declare_options, settings_from, source_from
from srgui.cli.progress import print_notes, with_progress_bar

_INPUTS = {
    "frames": "frames, a folder, a stack or a clip (default: the built-in sample)",
    "scene": "a picture of at least 384x256 pixels (default: the built-in sample's)",
    "pictures": "sharp pictures, or folders of them",
}


def declare(parser: ArgumentParser) -> None:
    """Add a subcommand for each experiment."""
    experiments = parser.add_subparsers(dest="experiment", required=True)
    for name, experiment in EXPERIMENTS.items():
        own = experiments.add_parser(name, help=experiment.summary, description=experiment.summary)
        own.add_argument("inputs", nargs="*", type=Path, metavar="INPUT", help=_INPUTS[experiment.needs])
        own.add_argument("--html", type=Path, metavar="FILE", help="the findings, with their pictures and plots")
        if experiment.saves:
            own.add_argument("-o", "--output", type=Path, metavar="FILE", help=" ".join(experiment.saves))
        for key, parameter in experiment.parameters.items():
            text = f"{parameter.help} (default {parameter.default})"
            own.add_argument(
                "--" + key.replace("_", "-"), type=type(parameter.default), default=parameter.default, help=text
            )
        if experiment.needs == "frames":
            declare_options(own)


def execute(options: Namespace) -> int:
    """Run one experiment, and print its findings."""
    experiment = EXPERIMENTS[options.experiment]
    bench = replace(_bench(options, experiment.needs), saving=getattr(options, "output", None))
    inputs = bench.burst.paths if bench.burst else bench.pictures
    for path, suffixes in ((options.html, (".html",)), (bench.saving, experiment.saves)):
        if path:
            check_suffix(path, suffixes)
            check_not_named(path, bench.settings)
            check_destination(path, inputs)
    parameters = {key: getattr(options, key) for key in experiment.parameters}
    findings = with_progress_bar(run_experiment(options.experiment, bench, **parameters))
    print(findings.text())
    if options.html:
        with atomic_write(options.html, inputs) as file:
            file.write(findings.html(experiment.title))
    return 0


def _bench(options: Namespace, needs: str) -> Bench:
    if needs != "frames":
        return Bench(pictures=tuple(expanded(options.inputs)))
    if options.inputs:
        burst = with_progress_bar(open_burst(source_from(options, options.inputs)))
        print_notes(burst)
        return Bench(settings_from(options, Settings()), burst)
    simulation = sample()
    settings = settings_from(options, Settings(zoom=4, reference=0))
    return Bench(settings, simulation.burst, truth=simulation.truth_for(settings))
