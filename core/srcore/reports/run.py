"""What every output is written from."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property

from srcore.burst import Burst
from srcore.diagnoses import Reading
from srcore.geometry import Array
from srcore.jobs import finish
from srcore.levels import Depth, Levels
from srcore.model.colour import viewable
from srcore.notebook import Notebook, Units
from srcore.results import Result
from srcore.trace import Trace


@dataclass(frozen=True, eq=False)
class Run:
    """A result with what surrounds it.

    depth    applies to pictures for viewing
    written  the name and SHA-256 of each file that has been written from this result
    """

    burst: Burst
    result: Result
    trace: Trace | None = None
    depth: Depth | None = None
    notebook: Notebook = field(default_factory=Notebook)
    written: tuple[tuple[str, str], ...] = ()

    @property
    def units(self) -> Units:
        """The user's, or else the files'."""
        return self.notebook.units.over(self.burst.metadata)

    @cached_property
    def readings(self) -> list[Reading | None]:
        """One for each mark."""
        from srcore.inference.diagnostics.readings import read_marks

        return finish(read_marks(self.burst, self.result, self.notebook.marks))

    @cached_property
    def reference(self) -> Array:
        """That frame, as grey or RGB."""
        return viewable(self.burst.read(self.result.registration.reference).pixels, self.burst.metadata)

    @cached_property
    def levels(self) -> Levels:
        """Black and white, for a look that has none."""
        from srcore.reports.finishing import reference_levels

        return reference_levels(self.reference, self.burst.metadata)

    def as_seen(self, depth: Depth = "8") -> Array:
        """The result under the notebook's look."""
        from srcore.reports.finishing import finished, mark_outlines, sheet_of

        look = self.notebook.look
        metadata = self.burst.metadata
        unit = self.units.unit
        outlines = mark_outlines(self.result, self.notebook, self.readings, unit) if look.labels else []
        sheet = sheet_of(self.result.image, self.result.grid.zoom, self.levels, look, metadata, depth)
        return finished(replace(sheet, unit=unit, outlines=outlines), look, self.units, metadata.pixel_aspect)
