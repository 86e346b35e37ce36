"""The stored form of the notebook, pinned runs and plots. These names are the file format, and never follow a renaming.

A field that is added later needs a default that keeps the meaning of older files.
"""

from __future__ import annotations

from msgspec import Struct, field

from srcore.io.project.arrays import StoredArray
from srcore.io.project.schema import StoredBox, StoredRegistration, StoredSettings


class _Look(Struct):
    levels: tuple[float, float] | None = None
    gamma: float = 1.0
    red: float = 1.0
    blue: float = 1.0
    saturation: float = 1.0
    sharpen: float = 0.0
    radius: float = 0.7
    colour_map: str = "grey"
    rotation: float = 0.0
    flip: bool = False
    labels: bool = False
    colour_bar: bool = False
    scale_bar: bool = False


class _Mark(Struct):
    name: str
    kind: str
    points: tuple[tuple[float, float], ...]
    frame: int


class _Units(Struct):
    unit: str = ""
    pixel_size: float | None = None
    pixel_unit: str = ""


class _Cut(Struct):
    percent: float = 100.0
    frames: tuple[int, ...] = ()


class StoredNotebook(Struct):
    """See `Notebook`."""

    look: _Look = field(default_factory=_Look)
    marks: tuple[_Mark, ...] = ()
    units: _Units = field(default_factory=_Units)
    notes: str = ""
    cut: _Cut = field(default_factory=_Cut)


class _Place(Struct):
    box: StoredBox
    outcome: str
    resolution_gain: float


class _Verdict(Struct):
    outcome: str
    headline: str
    resolution_gain: float
    held_out_gain_db: float
    details: tuple[str, ...]
    places: tuple[_Place, ...]
    harmful: tuple[str, ...]
    held_out_inside: float | None
    halves_agree: float | None
    sentence: str


class StoredPin(Struct):
    """See `Pin`. `hashes` are those of the files that its settings name."""

    name: str
    settings: StoredSettings
    registration: StoredRegistration | None
    verdict: _Verdict | None
    cut: _Cut
    hashes: tuple[str, ...] = ()


class StoredSnapshot(Struct):
    """See `Snapshot`."""

    stage: str
    frames: list[int]
    shifts: StoredArray
    rotations: StoredArray
    psf_width: float
    log_evidence: float | None
