"""srgui run: one burst in, one picture out."""

from __future__ import annotations

import gc
import sys
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from srcore.burst import Burst
from srcore.errors import InputError, SettingsError, printable
from srcore.inference.diagnostics.quality import frame_sharpness, with_best
from srcore.io.atomic import check_destination, check_suffix
from srcore.io.project import files as projects
from srcore.io.setting_files import check_not_named
from srcore.io.source import Source, open_burst
from srcore.reports.camera import camera_facts
from srcore.reports.measurements import OFF_THE_RESULT, measurement_columns, measurement_row
from srcore.reports.outputs import OUTPUTS, Run
from srcore.results import Result
from srcore.settings import Settings
from srcore.trace import Trace
from srgui.cli.notebook import declare_notebook, notebook_from, with_marks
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
    parser.add_argument(
        "--best", type=float, metavar="PERCENT", help="keep only this share of the frames: the sharpest"
    )
    declare_notebook(parser)
    parser.add_argument("--accept-changes", action="store_true", help="run a project although its inputs have changed")


def execute(options: Namespace) -> int:
    """Check the destinations, run, and write each output."""
    project, burst = _opened(options)
    wanted = {name: path for name in OUTPUTS if (path := getattr(options, name))}
    _check_destinations(options, wanted, burst, project.settings)
    project = replace(project, notebook=notebook_from(options, project.notebook))
    if "measurements" in wanted and not (project.notebook.marks or options.marks):
        raise SettingsError("there is nothing to measure: give --box, --spot or --line")
    print_notes(burst)
    if options.best is not None:
        project = _with_best(project, burst, options.best)
    result, trace = _solved(options, wanted, project, burst)
    notebook = with_marks(options, project.notebook, result)
    run = Run(burst, result, trace, options.depth, notebook)
    written: list[tuple[str, str]] = []
    for name, path in wanted.items():
        OUTPUTS[name].write(path, replace(run, written=tuple(written)) if name == "html" else run)
        if "html" in wanted:
            written.append((path.name, projects.sha256(path)))
    if options.save_project:
        saved = replace(project, registration=result.registration, notebook=notebook, trace=trace)
        with_progress_bar(projects.save_project(options.save_project, saved, burst))
    _print_findings(run)
    if options.mean:
        from srcore.inference.diagnostics.measure import region_mean

        print("mean:", with_progress_bar(region_mean(burst, result, options.mean)).describe(run.units.unit))
    return 0


def _with_best(project: projects.Project, burst: Burst, percent: float) -> projects.Project:
    sharpness = with_progress_bar(frame_sharpness(burst))
    settings, cut = with_best(project.settings, sharpness, percent, project.notebook.cut)
    return replace(_with_settings(project, settings), notebook=replace(project.notebook, cut=cut))


def _solved(
    options: Namespace, wanted: dict[str, Path], project: projects.Project, burst: Burst
) -> tuple[Result, Trace]:
    from srcore import pipeline
    from srcore.inference.diagnostics.story import final_heights, narrated

    gc.freeze()  # The imports have made a great many objects, and no garbage.
    settings = project.settings
    uncertainty = any(OUTPUTS[name].needs_uncertainty for name in wanted)
    pipeline.check_uncertainty(settings, uncertainty or bool(options.mean))
    uncertainty |= "html" in wanted and settings.removes_blur
    trace = Trace(project.trace)
    known = project.registration
    if not known and (options.save_project or {"html", "plots"} & {*wanted}):
        trace.clear()
        known = with_progress_bar(narrated(burst, settings, None, pipeline.register), trace.record)
        trace.score(with_progress_bar(final_heights(burst, settings, trace)))
    job = pipeline.super_resolve(burst, settings, registration=known, uncertainty=uncertainty)
    return with_progress_bar(job), trace


def _print_findings(run: Run) -> None:
    result = run.result
    for k, frame in enumerate(result.registration.frames):
        if frame.reason and result.settings.method != "bicubic" and k not in result.settings.excluded:
            print(f"frame {k}{'' if frame.used else ' is left out'}: {frame.reason}", file=sys.stderr)
    for part, text in camera_facts(result.registration, brief=True):
        print(f"camera: {part.lower()}: {text}", file=sys.stderr)
    if result.verdict:
        print(result.verdict.sentence)
    marks = run.notebook.marks
    for mark, reading in zip(marks, run.readings, strict=True):
        name, *cells = measurement_row(mark, reading, run.units)
        named = (f"{column} {cell}" for column, cell in zip(measurement_columns(marks)[1:], cells, strict=True) if cell)
        print(printable(f"{name}: {'; '.join(named) if reading else OFF_THE_RESULT}"))


def _with_settings(project: projects.Project, settings: Settings) -> projects.Project:
    """Other settings need other estimates."""
    return project if settings == project.settings else replace(project, settings=settings, registration=None)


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
    return _with_settings(project, settings_from(options, project.settings)), burst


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
