"""Bayesian super-resolution of bursts and video clips, with error bars.

    burst = srcore.load("clip.mp4")
    result = srcore.super_resolve(burst, srcore.Settings(zoom=3), uncertainty=True)
    srcore.save("sharp.tif", burst, result)

These calls block. `srcore.pipeline` has the same stages as jobs that report progress and can be stopped.
"""

from __future__ import annotations

from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any

from srcore.burst import Burst, Metadata
from srcore.errors import InputError, SettingsError
from srcore.geometry import Box
from srcore.jobs import Progress, finish
from srcore.results import Measurement, Result
from srcore.settings import Settings

__all__ = [
    "Box",
    "Burst",
    "InputError",
    "Metadata",
    "Result",
    "Settings",
    "SettingsError",
    "load",
    "region_mean",
    "save",
    "super_resolve",
]


def load(*paths: str | PathLike, **choices: Any) -> Burst:
    """Open picture files, a folder, a stack or a clip. `choices` are those of `srcore.io.source.Source`."""
    from srcore.io.source import Source, open_burst

    return finish(open_burst(Source(tuple(map(Path, paths)), **choices)))


def super_resolve(
    burst: Burst,
    settings: Settings | None = None,
    *,
    uncertainty: bool = False,
    on_progress: Callable[[Progress], object] = lambda _: None,
) -> Result:
    """The sharper picture, with its estimates and verdict. To stop, raise from `on_progress`."""
    from srcore import pipeline

    return finish(pipeline.super_resolve(burst, settings or Settings(), uncertainty=uncertainty), on_progress)


def region_mean(burst: Burst, result: Result, box: Box) -> Measurement:
    """The mean of a box of the result, with its error bar."""
    from srcore.inference.diagnostics import measure

    return finish(measure.region_mean(burst, result, box))


def save(path: str | PathLike, burst: Burst, result: Result) -> None:
    """Write the picture, the estimates (.csv, .json) or a report (.html), as the suffix says."""
    from srcore.reports.outputs import write_by_suffix

    write_by_suffix(Path(path), burst, result)
