"""The estimates as a table (CSV) or a document (JSON)."""

import csv
import io
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from srcore.burst import Burst
from srcore.errors import printable
from srcore.estimates import KERNEL_ZOOM, FrameEstimate, Registration
from srcore.geometry import Point
from srcore.io.atomic import atomic_write, check_suffix
from srcore.io.setting_files import without_folders
from srcore.reports.camera import camera_facts, learned_parts
from srcore.reports.markup import as_spreadsheet_text
from srcore.results import Result

ESTIMATE_SUFFIXES = (".csv", ".json")
_MATRIX_COLUMNS = [f"m{row}{column}" for row in range(3) for column in range(3)]
_COLUMNS = ["frame", "label", "used", "weight", "reason", "shift_x", "shift_x_error", "shift_y", "shift_y_error"]
_COLUMNS += ["shift_xy_covariance", "rotation", "rotation_error", "scale", "gain", "offset", *_MATRIX_COLUMNS]
_COLUMNS += ["reference", "psf_sigma", "psf_sigma_error", "time"]
_COLUMNS += ["reason_kind", "extra_blur", "own_blur", "odd_rows_x", "odd_rows_y"]


def program_version() -> str:
    """Of the installed package."""
    from importlib.metadata import version

    return version("srgui")


def frame_records(burst: Burst, result: Result) -> list[dict[str, Any]]:
    """Shifts are in input pixels at the registration's centre; rotations are in degrees, times in seconds."""
    registration = result.registration
    return [
        {"frame": k, "label": label, "used": bool(frame.used), "weight": float(frame.weight), "reason": frame.reason}
        | {"reason_kind": frame.reason_kind, "time": burst.times[k] if burst.times else None}
        | (_motion(frame, registration.centre) | _blur(registration, k) if frame.used else {})
        for k, (label, frame) in enumerate(zip(burst.labels, registration.frames, strict=True))
    ]


def _motion(frame: FrameEstimate, centre: Point) -> dict[str, Any]:
    x, y = frame.shift(centre)
    variance_x, covariance, variance_y = frame.shift_covariance
    numbers = {
        "shift_x": x,
        "shift_x_error": np.sqrt(variance_x),
        "shift_y": y,
        "shift_y_error": np.sqrt(variance_y),
        "shift_xy_covariance": covariance,
        "rotation": frame.rotation(centre),
        "rotation_error": frame.rotation_error,
        "scale": frame.scale(centre),
        "gain": frame.gain,
        "offset": frame.offset,
    }
    return {name: float(value) for name, value in numbers.items()} | {"matrix": frame.matrix}


def _blur(registration: Registration, k: int) -> dict[str, Any]:
    """Widths are standard deviations per axis, in the frame's pixels."""
    frame = registration.frames[k]
    return {
        "extra_blur": float(np.sqrt(frame.extra_blur)),
        "own_blur": float(np.sqrt(registration.own_blur(k))),
        "kernel": frame.kernel,
        "odd_rows_x": float(frame.odd_rows[0]),
        "odd_rows_y": float(frame.odd_rows[1]),
    }


def _camera(burst: Burst, result: Result) -> dict[str, Any]:
    from srcore.inference.diagnostics.portrait import camera_portrait

    known = result.registration
    portrait = camera_portrait(burst, result.settings, known, known.reference)
    return learned_parts(known) | {
        "measured_psf": known.blur.measured is not None,
        "local_blur": bool(known.blur.local),
        "kernel_zoom": KERNEL_ZOOM,
        "curves": {"recorded": portrait.recorded, "light": portrait.light, "noise": portrait.noise},
        "facts": dict(camera_facts(known)),
    }


def summary(burst: Burst, result: Result) -> dict[str, Any]:
    """The whole of the JSON document."""
    registration = result.registration
    return {
        "version": program_version(),
        "inputs": [printable(path.name) for path in burst.paths],
        "zoom": result.settings.zoom,
        "output_shape": result.grid.shape,
        "output_matrix": result.grid.matrix,
        "reference": registration.reference,
        "centre": registration.centre,
        "motion_model": registration.motion_model,
        "psf_shape": registration.psf_shape,
        "psf_sigma": registration.psf_sigma,
        "psf_sigma_error": registration.errors.psf_width / np.sqrt(2) / registration.zoom,
        "camera": _camera(burst, result),
        "hyperparameters": registration.values,
        "hyperparameter_errors": registration.errors,
        "intensity": registration.intensity,
        "log_evidence": registration.log_evidence,
        "patches": registration.patches,
        "verdict": result.verdict,
        "settings": without_folders(result.settings),
        "notes": burst.notes,
        "pixel_aspect": burst.metadata.pixel_aspect,
        "frames": frame_records(burst, result),
    }


def write_estimates(path: Path, burst: Burst, result: Result) -> None:
    """Write a .json document, or a .csv table with one row per frame."""
    suffix = check_suffix(path, ESTIMATE_SUFFIXES)
    document = summary(burst, result)
    with atomic_write(path, burst.paths) as file:
        if suffix == ".json":
            file.write(msgspec.json.format(msgspec.json.encode(document, enc_hook=lambda array: array.tolist())))
        else:
            file.write(_table(document).encode("utf-8-sig"))  # Spreadsheets need the mark to read UTF-8.


def _table(document: dict[str, Any]) -> str:
    """The values that all frames share are repeated in each row, so that it stays one plain table."""
    shared = dict(document)
    for name, value in vars(document["hyperparameters"]).items():
        shared |= {name: value, f"{name}_error": getattr(document["hyperparameter_errors"], name)}
    camera = document["camera"]
    shared |= {name: value for name, value in camera.items() if isinstance(value, float | bool | str)}
    shared |= dict(zip(("smear_x", "smear_y"), camera["smear"], strict=True))
    columns = _COLUMNS + [name for name in shared if name not in document]
    text = io.StringIO()
    table = csv.DictWriter(text, columns, extrasaction="ignore")
    table.writeheader()
    for record in document["frames"]:
        matrix = dict(zip(_MATRIX_COLUMNS, np.ravel(record.get("matrix", [])).tolist(), strict=False))
        table.writerow(
            shared | record | matrix | {name: as_spreadsheet_text(record[name]) for name in ("label", "reason")}
        )
    return text.getvalue()
