"""The HTML report: one file that says what went in, what was done and what came out."""

from dataclasses import asdict
from pathlib import Path

import numpy as np

from srcore.burst import Burst, clock_time
from srcore.inference.diagnostics.portrait import camera_portrait
from srcore.inference.reconstruct.bicubic import enlarge
from srcore.io.atomic import atomic_write
from srcore.io.project.files import sha256
from srcore.io.setting_files import files_named
from srcore.levels import as_viewed, viewing_levels
from srcore.reports.camera import camera_facts
from srcore.reports.estimates import frame_records, program_version
from srcore.reports.markup import document, figure, heading, paragraph, table
from srcore.reports.plots import camera_charts, run_charts, svg
from srcore.reports.wording import settings_rows
from srcore.results import Result
from srcore.trace import Trace

_FRAME_COLUMNS = ("frame", "label", "time", "weight", "shift_x", "shift_y", "rotation", "gain", "reason")
_SIGMA_QUANTILE = 0.995  # shown as white


def write_report(path: Path, burst: Burst, result: Result, trace: Trace | None = None) -> None:
    """Pictures, estimates, settings and the inputs' hashes, with no link to anything else."""
    registration = result.registration
    metadata = burst.metadata
    coded = not metadata.linear
    before = as_viewed(enlarge(burst, result.grid, registration.reference), metadata)
    after = as_viewed(result.image, metadata)
    levels = viewing_levels(after, metadata.white, metadata.linear)
    unit = metadata.unit or "input units"
    parts = [
        paragraph(result.verdict.sentence if result.verdict else f"Method: {result.settings.method}."),
        *(paragraph(f"Note: {note}.") for note in burst.notes),
        figure(before, levels, "Before: the reference, bicubic", coded),
        figure(after, levels, f"After: {len(registration.used)} of {len(burst)} frames", coded),
        paragraph(f"Black is {levels[0]:.6g} and white is {levels[1]:.6g} {unit}."),
    ]
    if errors := result.uncertainty:
        sigma = as_viewed(np.atleast_3d(errors.sigma).mean(-1), metadata)
        measured = as_viewed(errors.measured, metadata)
        top = float(np.quantile(sigma[::3, ::3], _SIGMA_QUANTILE)) or 1.0
        parts.append(figure(sigma, (0, top), f"Standard deviation: black is 0, white is {top:.3g} {unit}"))
        parts.append(figure(measured, (0, 1), "Fine detail: white is measured, black is assumed"))
    records = frame_records(burst, result)
    for record, time in zip(records, burst.times, strict=False):
        record["time"] = clock_time(time)
    columns = [name for name in _FRAME_COLUMNS if burst.times or name != "time"]
    values = asdict(registration.values)
    deviations = asdict(registration.errors)
    parts += [
        heading("Estimates"),
        paragraph(
            f"Reference: frame {registration.reference}. Motion: {registration.motion_model}. "
            f"Blur: {registration.psf_shape}, standard deviation {registration.psf_sigma:.3f} input pixels."
        ),
        table(("name", "value", "±"), [(name, float(values[name]), float(deviations[name])) for name in values]),
        svg(run_charts(registration, trace)),
        *_camera(burst, result, unit),
        heading("Frames"),
        table(columns, ([record.get(name, "") for name in columns] for record in records)),
        heading("Settings"),
        table(("setting", "value"), settings_rows(result.settings)),
        heading("Inputs"),
        table(
            ("file", "SHA-256"), [(file.name, sha256(file)) for file in (*burst.paths, *files_named(result.settings))]
        ),
        paragraph(f"Made by srgui {program_version()}."),
    ]
    with atomic_write(path, burst.paths) as file:
        file.write(document("Super-resolution report", parts))


def _camera(burst: Burst, result: Result, unit: str) -> list[str]:
    known = result.registration
    portrait = camera_portrait(burst, result.settings, known, known.reference)
    side = len(portrait.kernel) / portrait.kernel_zoom
    caption = f"How the reference spreads a point of light, over {side:.1f} of its pixels"
    return [
        heading("Camera"),
        table(("part", "found"), camera_facts(known)),
        figure(portrait.kernel, (0, float(portrait.kernel.max())), caption),
        svg(camera_charts(portrait, unit)),
    ]
