"""srgui run: one burst in, one picture out."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from srcore.burst import Burst
from srcore.errors import InputError, SettingsError
from srcore.io.atomic import check_destination, check_suffix
from srcore.io.project import files as projects
from srcore.io.setting_files import check_not_named
from srcore.io.source import Source, open_burst
from srcore.reports.camera import camera_facts
from srcore.reports.outputs import OUTPUTS, Run
from srcore.settings import Settings
from srcore.trace import Trace
from srgui.cli.options import box, declare_options, settings_from, source_from
from srgui.cli.progress import print_notes, with_progress_bar


def declare(parser: ArgumentParser) -> None:
    """Add this command's arguments."""
    parser.add_argument(
        "inputs", nargs="+", type=Path, metavar="INPUT", help="frames, a folder, a stack, a clip or a project"
    )
    group = parser.add_argument_group("outputs")
    for name, output in OUTPUTS.items():
        flags = ["-o"] * (name == "output") + ["--" + name.replace("_", "-")]
        text = f"{output.title.lower()} ({' '.join(output.suffixes)})"
        group.add_argument(*flags, type=Path, metavar="FILE", required=name == "output", help=text)
    group.add_argument("--depth", choices=("8", "16", "float"), help="of the picture; TIFF and FITS default to float")
    group.add_argument("--save-project", type=Path, metavar="FILE", help="a project that repeats this run (.srgui)")
    group.add_argument(
        "--mean", type=box, metavar="X,Y,W,H", help="print the mean of this box of the result, with its error"
    )
    declare_options(parser)
    parser.add_argument("--accept-changes", action="store_true", help="run a project although its inputs have changed")


def execute(options: Namespace) -> int:
    """Check the destinations, run, and write each output."""
    project, burst = _opened(options)
    settings = project.settings
    wanted = {name: path for name in OUTPUTS if (path := getattr(options, name))}
    _check_destinations(options, wanted, burst, settings)
    print_notes(burst)
    from srcore import pipeline

    uncertainty = any(OUTPUTS[name].needs_uncertainty for name in wanted)
    pipeline.check_uncertainty(settings, uncertainty or bool(options.mean))
    uncertainty |= "html" in wanted and settings.removes_blur
    trace = Trace()
    job = pipeline.super_resolve(burst, settings, registration=project.registration, uncertainty=uncertainty)
    result = with_progress_bar(job, trace.record)
    for name, path in wanted.items():
        OUTPUTS[name].write(path, Run(burst, result, trace, options.depth))
    if options.save_project:
        saved = projects.Project(project.source, settings, result.registration, project.view)
        with_progress_bar(projects.save_project(options.save_project, saved, burst))
    for k, frame in enumerate(result.registration.frames):
        if frame.reason and settings.method != "bicubic" and k not in settings.excluded:
            print(f"frame {k}{'' if frame.used else ' is left out'}: {frame.reason}", file=sys.stderr)
    for part, text in camera_facts(result.registration, brief=True):
        print(f"camera: {part.lower()}: {text}", file=sys.stderr)
    if result.verdict:
        print(result.verdict.sentence)
    if options.mean:
        from srcore.inference.diagnostics.measure import region_mean

        print("mean:", with_progress_bar(region_mean(burst, result, options.mean)).describe(burst.metadata.unit))
    return 0


def _opened(options: Namespace) -> tuple[projects.Project, Burst]:
    source = source_from(options, options.inputs)
    first = source.paths[0]
    if first.suffix.lower() != projects.SUFFIX:
        settings = settings_from(options, Settings())
        return projects.Project(source, settings), with_progress_bar(open_burst(source))
    if source != Source((first,)):
        raise SettingsError(f"{first.name}: a project says itself which frames to load")
    project, burst, changed = with_progress_bar(projects.open_project(first))
    if changed and not options.accept_changes:
        raise InputError(
            f"{first.name}: its input {changed[0]} has changed since it was saved; --accept-changes runs it anyway"
        )
    if (settings := settings_from(options, project.settings)) != project.settings:
        project = projects.Project(project.source, settings, None, project.view)
    return project, burst


def _check_destinations(options: Namespace, wanted: dict[str, Path], burst: Burst, settings: Settings) -> None:
    """Before the long work."""
    paths = [*wanted.values(), *([options.save_project] if options.save_project else [])]
    if len({path.resolve() for path in paths}) < len(paths):
        raise SettingsError("two outputs have the same name")
    for name, path in wanted.items():
        OUTPUTS[name].check(path, burst, settings, options.depth)
    if options.save_project:
        check_suffix(options.save_project, (projects.SUFFIX,))
        check_not_named(options.save_project, settings)
        check_destination(options.save_project, burst.paths)
