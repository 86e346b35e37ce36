"""The HTML report: one file that says what went in, what was done and what came out."""

import hashlib
from dataclasses import asdict, replace
from datetime import datetime
from pathlib import Path

import cv2
import numpy as np

from srcore.burst import clock_time
from srcore.geometry import Array, Box, magnification, project
from srcore.inference.diagnostics.portrait import camera_portrait
from srcore.inference.reconstruct.bicubic import enlarge
from srcore.io.atomic import atomic_write
from srcore.io.project.files import sha256
from srcore.io.setting_files import files_named
from srcore.levels import as_viewed, quantised, viewing_levels
from srcore.look import Look
from srcore.reports.camera import camera_facts
from srcore.reports.estimates import frame_records, program_version
from srcore.reports.markup import document, figure, heading, paragraph, table
from srcore.reports.measurements import measurement_columns, measurement_row
from srcore.reports.method import method_paragraph
from srcore.reports.plots import camera_charts, run_charts, svg
from srcore.reports.run import Run
from srcore.reports.wording import box_text, settings_rows, title_of

_FRAME_COLUMNS = {
    "frame": "frame",
    "label": "source",
    "time": "time",
    "weight": "weight",
    "shift_x": "shift x (px)",
    "shift_y": "shift y (px)",
    "rotation": "rotation (°)",
    "gain": "gain",
    "own_blur": "own blur (px)",
    "reason": "note",
}
_SIGMA_QUANTILE = 0.995  # shown as white
_OVERVIEW_SIDE = 900  # pixels
_REGION_COLOUR = (240, 228, 66)
_SHADES = (0, 255)


def write_report(path: Path, run: Run) -> None:
    """Pictures, method, measurements, estimates, settings and hashes, with no link to anything else."""
    sections = (_opening, _pictures, _look, _measurements, _method, _camera, _estimates, _frames, _files)
    parts = [part for section in sections for part in section(run)]
    with atomic_write(path, run.burst.paths) as file:
        file.write(document("Super-resolution report", parts))


def _unit(run: Run) -> str:
    return run.units.unit or "input units"


def _opening(run: Run) -> list[str]:
    verdict = run.result.verdict
    notes = run.notebook.notes.strip()
    return [
        paragraph(f"Made on {datetime.now().astimezone():%Y-%m-%d at %H:%M (UTC%z)} by srgui {program_version()}."),
        *([paragraph(verdict.sentence)] if verdict else []),
        *(paragraph(f"Note: {note}.") for note in run.burst.notes),
        *([heading("Notes"), paragraph(notes)] if notes else []),
    ]


def _overview(run: Run) -> Array:
    """The reference frame, with the outline of the result."""
    metadata = run.burst.metadata
    frame = as_viewed(run.reference.astype(np.float32), replace(metadata, pixel_aspect=1.0))
    scale = _OVERVIEW_SIDE / max(frame.shape[:2])
    size = [max(round(side * scale), 1) for side in frame.shape[1::-1]]
    frame = cv2.resize(frame, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_NEAREST)
    shades = np.atleast_3d(quantised(frame, run.levels, "8", metadata.linear)) * np.ones(3, np.uint8)
    grid = run.result.grid
    outline = project(magnification(scale) @ np.linalg.inv(grid.matrix), Box.of(grid.shape).corners)
    for colour, width in (((0, 0, 0), 5), (_REGION_COLOUR, 2)):
        cv2.polylines(shades, [np.rint(outline).astype(np.int32)], True, colour, width, cv2.LINE_AA)
    return as_viewed(shades, replace(metadata, colour_matrix=None))


def _pictures(run: Run) -> list[str]:
    burst = run.burst
    result = run.result
    known = result.registration
    metadata = burst.metadata
    coded = not metadata.linear
    before = as_viewed(enlarge(burst, result.grid, known.reference), metadata)
    after = as_viewed(result.image, metadata)
    levels = viewing_levels(after, metadata.white, metadata.linear)
    time = f" at {clock_time(burst.times[known.reference])}" if burst.times else ""
    where = f"The reference, frame {known.reference}{time}. The result covers {box_text(result.grid.footprint)}."
    parts = [
        heading("Pictures"),
        figure(before, levels, "Before: the reference, bicubic", coded),
        figure(after, levels, f"After: {len(known.used)} of {len(burst)} frames", coded),
        paragraph(f"Black is {levels[0]:.6g} and white is {levels[1]:.6g} {_unit(run)}."),
    ]
    if errors := result.uncertainty:
        sigma = as_viewed(np.atleast_3d(errors.sigma).mean(-1), metadata)
        measured = as_viewed(errors.measured, metadata)
        top = float(np.quantile(sigma[::3, ::3], _SIGMA_QUANTILE)) or 1.0
        parts.append(figure(sigma, (0, top), f"Standard deviation: black is 0, white is {top:.3g} {_unit(run)}"))
        parts.append(figure(measured, (0, 1), "Fine detail: white is measured, black is assumed"))
    return [*parts, figure(_overview(run), _SHADES, where)]


def _look(run: Run) -> list[str]:
    look = run.notebook.look
    if look == Look():
        return [heading("Look"), paragraph("None was applied.")]
    steps = look.describe(run.units.unit)
    return [
        heading("Look"),
        paragraph("For viewing only. The pictures above, the measurements and the data export do not have it."),
        *([table(("step", "value"), steps)] if steps else []),
        figure(run.as_seen(), _SHADES, "The result with the look"),
    ]


def _measurements(run: Run) -> list[str]:
    marks = run.notebook.marks
    if not marks:
        return []
    rows = [measurement_row(mark, reading, run.units) for mark, reading in zip(marks, run.readings, strict=True)]
    labelled = replace(run, notebook=replace(run.notebook, look=Look(labels=True, scale_bar=True)))
    return [
        heading("Measurements"),
        table(measurement_columns(marks), rows),
        paragraph("± is one standard deviation. It leaves out the camera's own calibration."),
        figure(labelled.as_seen(), _SHADES, "Where they were taken"),
    ]


def _method(run: Run) -> list[str]:
    return [heading("Method"), paragraph(method_paragraph(run.result))]


def _camera(run: Run) -> list[str]:
    if not run.result.settings.removes_blur:
        return []
    known = run.result.registration
    portrait = camera_portrait(run.burst, run.result.settings, known, known.reference)
    side = len(portrait.kernel) / portrait.kernel_zoom
    caption = f"How the reference spreads a point of light, over {side:.1f} of its pixels"
    blur = ("Whole blur", f"a standard deviation of {known.psf_sigma:.3f} input pixels")
    return [
        heading("Camera"),
        table(("part", "found"), [blur, *camera_facts(known)]),
        figure(portrait.kernel, (0, float(portrait.kernel.max())), caption, small=True),
        svg(camera_charts(portrait, _unit(run))),
    ]


def _estimates(run: Run) -> list[str]:
    known = run.result.registration
    errors = asdict(known.errors)
    rows = [
        (title_of(name), float(value), float(errors[name]) or "held") for name, value in asdict(known.values).items()
    ]
    return [
        heading("Estimates"),
        *([table(("name", "value", "±"), rows)] if run.result.settings.removes_blur else []),
        svg(run_charts(known, run.trace)),
        heading("Settings"),
        table(("setting", "value"), settings_rows(run.result.settings)),
    ]


def _frames(run: Run) -> list[str]:
    records = frame_records(run.burst, run.result)
    for record, time in zip(records, run.burst.times, strict=False):
        record["time"] = clock_time(time)
    columns = [name for name in _FRAME_COLUMNS if run.burst.times or name != "time"]
    rows = ([record.get(name, "") for name in columns] for record in records)
    return [heading("Frames"), table([_FRAME_COLUMNS[name] for name in columns], rows)]


def _files(run: Run) -> list[str]:
    image = run.result.image
    pixels = f"the result's {image.shape[1]}×{image.shape[0]} pixels, as little-endian 32-bit floats"
    outputs = [(pixels, hashlib.sha256(np.ascontiguousarray(image, "<f4").data).hexdigest()), *run.written]
    inputs = [(file.name, sha256(file)) for file in (*run.burst.paths, *files_named(run.result.settings))]
    return [
        heading("Outputs"),
        table(("output", "SHA-256"), outputs),
        heading("Inputs"),
        table(("file", "SHA-256"), inputs),
    ]
