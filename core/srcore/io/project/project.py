"""What a project holds."""

from dataclasses import dataclass, field
from typing import Any

from srcore.estimates import Registration
from srcore.io.source import Source
from srcore.notebook import Notebook, Pin
from srcore.settings import Settings
from srcore.trace import Trace


@dataclass(frozen=True, eq=False)
class Project:
    """The frames, the settings, the estimates, and what the user has added to them.

    view     the window's own state
    hashes   the SHA-256 of each file read, by its path
    version  of the file that it was read from, if any
    trace    how the estimates converged
    """

    source: Source
    settings: Settings
    registration: Registration | None = None
    view: dict[str, Any] = field(default_factory=dict)
    hashes: dict[str, str] = field(default_factory=dict)
    version: int | None = None
    notebook: Notebook = field(default_factory=Notebook)
    pins: tuple[Pin, ...] = ()
    trace: Trace = field(default_factory=Trace)
