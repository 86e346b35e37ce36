"""The HTML report: one file that says what went in, what was done and what came out."""

from dataclasses import asdict
from pathlib import Path

import numpy as np

from srcore.burst import Burst
from srcore.inference.reconstruct.bicubic import enlarge
from srcore.io.atomic import atomic_write
from srcore.io.project.files import sha256
from srcore.levels import export_levels
from srcore.reports.estimates import frame_records, program_version
from srcore.reports.markup import document, figure, heading, paragraph, table
from srcore.reports.plots import run_charts, svg
from srcore.results import Result
from srcore.trace import Trace

_FRAME_COLUMNS = ("frame", "label", "weight", "shift_x", "shift_y", "rotation", "gain", "reason")


def write_report(path: Path, burst: Burst, result: Result, trace: Trace | None = None) -> None:
    registration = result.registration
    coded = not burst.metadata.linear
    levels = export_levels(result.image, burst.metadata, "8")
    unit = burst.metadata.unit or "input units"
    parts = [
        paragraph(result.verdict.sentence if result.verdict else f"Method: {result.settings.method}."),
        figure(enlarge(burst, result.grid, registration.reference), levels, "Before: the reference, bicubic", coded),
        figure(result.image, levels, f"After: {len(registration.used)} of {len(burst)} frames", coded),
    ]
    if errors := result.uncertainty:
        sigma = np.atleast_3d(errors.sigma).mean(-1)
        top = float(np.quantile(sigma[::3, ::3], 0.995)) or 1.0
        parts.append(figure(sigma, (0, top), f"Standard deviation: black is 0, white is {top:.3g} {unit}"))
        parts.append(figure(errors.measured, (0, 1), "Fine detail: white is measured, black is assumed"))
    values = asdict(registration.values)
    deviations = asdict(registration.errors)
    settings = {
        **vars(result.settings),
        "prior_file": result.settings.prior_file and Path(result.settings.prior_file).name,
    }
    parts += [
        heading("Estimates"),
        paragraph(
            f"Reference: frame {registration.reference}. Motion: {registration.motion_model}. "
            f"Blur: {registration.psf_shape}, standard deviation {registration.psf_sigma:.3f} input pixels."
        ),
        table(("name", "value", "±"), [(name, float(values[name]), float(deviations[name])) for name in values]),
        svg(run_charts(registration, trace)),
        heading("Frames"),
        table(
            _FRAME_COLUMNS,
            ([record.get(name, "") for name in _FRAME_COLUMNS] for record in frame_records(burst, result)),
        ),
        heading("Settings"),
        table(
            ("name", "value"),
            [(name, "automatic" if value is None else value or "none") for name, value in settings.items()],
        ),
        heading("Inputs"),
        table(("file", "SHA-256"), [(file.name, sha256(file)) for file in burst.paths]),
        paragraph(f"Made by srgui {program_version()}."),
    ]
    with atomic_write(path, burst.paths) as file:
        file.write(document("Super-resolution report", parts))
