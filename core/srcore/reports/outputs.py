"""Everything that can be written from a result, in one table for the window and the command line."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from srcore.burst import Burst, Coordinates
from srcore.errors import SettingsError
from srcore.io.atomic import atomic_write, check_destination, check_suffix
from srcore.io.coordinates import on_grid
from srcore.io.setting_files import check_not_named
from srcore.io.writers.encoders import WRITERS
from srcore.io.writers.pictures import check_image, depth_for_the_eye, write_image, write_shades
from srcore.levels import Depth
from srcore.parallel import checkpoint
from srcore.reports.estimates import ESTIMATE_SUFFIXES, write_estimates
from srcore.reports.measurements import measurements_csv
from srcore.reports.run import Run
from srcore.results import Result, Uncertainty
from srcore.settings import Settings


@dataclass(frozen=True)
class Output:
    """One kind of file. The first of its `suffixes` is the usual one."""

    title: str
    suffixes: tuple[str, ...]
    writer: Callable[[Path, Run], None]
    needs_uncertainty: bool = False

    def check(self, path: Path, burst: Burst, settings: Settings, depth: Depth | None = None) -> None:
        """Raise now whatever would stop the file from being written later."""
        check_not_named(path, settings)
        if check_suffix(path, self.suffixes) in WRITERS:
            check_image(path, burst, settings.grid(burst.shape).shape, depth if self.suffixes == _PICTURES else None)
        else:
            check_destination(path, burst.paths)

    def write(self, path: Path, run: Run) -> None:
        """Atomically, and never over a file that the run has read."""
        check_not_named(path, run.result.settings)
        self.writer(path, run)


def _coordinates(run: Run) -> Coordinates | None:
    """The reference frame's, for the result's pixels."""
    own = run.burst.coordinates[run.result.registration.reference] if run.burst.coordinates else None
    return own and on_grid(own, run.result.grid, run.burst.metadata.bottom_up)


def _picture(path: Path, run: Run) -> None:
    write_image(path, run.result.image, run.burst, run.result.grid.zoom, run.depth, coordinates=_coordinates(run))


def _as_seen(path: Path, run: Run) -> None:
    write_shades(path, run.as_seen(depth_for_the_eye(path, run.depth)), run.burst)


def _measurements(path: Path, run: Run) -> None:
    with atomic_write(path, run.burst.paths) as file:
        file.write(measurements_csv(run.notebook.marks, run.readings, run.units))


def _errors(run: Run) -> Uncertainty:
    if not run.result.uncertainty:
        raise SettingsError("this result has no error map")
    return run.result.uncertainty


def _sigma(path: Path, run: Run) -> None:
    write_image(path, _errors(run).sigma, run.burst, run.result.grid.zoom, "float", coordinates=_coordinates(run))


def _measured(path: Path, run: Run) -> None:
    shares = replace(run.burst, metadata=replace(run.burst.metadata, unit="", icc_profile=None))
    write_image(path, _errors(run).measured, shares, run.result.grid.zoom, "float", coordinates=_coordinates(run))


def _side_by_side(path: Path, run: Run) -> None:
    from srcore.inference.reconstruct.bicubic import enlarge

    before = enlarge(run.burst, run.result.grid, run.result.registration.reference)
    both = np.hstack([before, run.result.image])
    write_image(path, both, run.burst, run.result.grid.zoom, run.depth, for_the_eye=True)


def _aligned(path: Path, run: Run) -> None:
    """One picture per used frame, at the frames' own resolution. In a video, a picture stays over a gap."""
    from srcore.inference.diagnostics.inspection import aligned_frame
    from srcore.io.writers.sequences import sequence_writer

    registration = run.result.registration
    grid = replace(run.result.settings, zoom=1).grid(run.burst.shape)
    with sequence_writer(path, run.burst, 1) as write:
        for k in registration.used:
            checkpoint()
            write(aligned_frame(run.burst, registration, k, grid), k)


def _plots(path: Path, run: Run) -> None:
    from srcore.reports.plots import run_charts, svg

    with atomic_write(path, run.burst.paths) as file:
        file.write(svg(run_charts(run.result.registration, run.trace)).encode())


def _report(path: Path, run: Run) -> None:
    from srcore.reports.html import write_report

    write_report(path, run)


def _estimates(path: Path, run: Run) -> None:
    write_estimates(path, run.burst, run.result)


_PICTURES = tuple(WRITERS)
_FLOATS = (".tif", ".tiff", ".fits", ".fit")
# The report comes last, since it holds the hashes of the others.
OUTPUTS = {
    "output": Output("Picture", _PICTURES, _picture),
    "as_seen": Output("Picture as I see it", (".png", ".jpg", ".jpeg", ".tif", ".tiff"), _as_seen),
    "sigma": Output("Error map", _FLOATS, _sigma, needs_uncertainty=True),
    "measured": Output("Map of measured detail", _FLOATS, _measured, needs_uncertainty=True),
    "side_by_side": Output("Bicubic and result side by side", _PICTURES, _side_by_side),
    "aligned": Output("Aligned frames", (".tif", ".tiff", ".mp4"), _aligned),
    "report": Output("Estimates", ESTIMATE_SUFFIXES, _estimates),
    "measurements": Output("Measurements", (".csv",), _measurements),
    "plots": Output("Plots", (".svg",), _plots),
    "html": Output("Report", (".html",), _report),
}


def write_by_suffix(path: Path, burst: Burst, result: Result) -> None:
    """The first kind of output that can have this suffix."""
    suffix = check_suffix(path, tuple(dict.fromkeys(s for output in OUTPUTS.values() for s in output.suffixes)))
    next(output for output in OUTPUTS.values() if suffix in output.suffixes).write(path, Run(burst, result))
