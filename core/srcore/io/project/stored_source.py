"""The stored form of a Source. These names are the file format, and never follow a renaming."""

from __future__ import annotations

from pathlib import Path

from msgspec import Struct

from srcore.geometry import Box
from srcore.io.catalogue import Plane
from srcore.io.project.schema import StoredBox, from_stored, to_stored
from srcore.io.source import Source


class StoredSource(Struct):
    """See `Source`. Paths are relative to the project's folder, with forward slashes."""

    paths: tuple[str, ...]
    first: int
    last: int | None
    step: int
    channel: int | None
    crop: StoredBox | None
    masks: tuple[str, ...]
    dark: str | None
    flat: str | None
    plane: Plane | None = None
    bayer: str | None = None
    preview: bool = False

    @classmethod
    def of(cls, source: Source) -> StoredSource:
        """From a source whose paths are already relative."""
        return cls(
            paths=tuple(path.as_posix() for path in source.paths),
            first=source.first,
            last=source.last,
            step=source.step,
            channel=source.channel,
            crop=to_stored(source.crop, StoredBox) if source.crop else None,
            masks=tuple(path.as_posix() for path in source.masks),
            dark=source.dark.as_posix() if source.dark else None,
            flat=source.flat.as_posix() if source.flat else None,
            plane=source.plane,
            bayer=source.bayer,
            preview=source.preview,
        )

    def restored(self) -> Source:
        """With its paths still relative."""
        return Source(
            paths=tuple(map(Path, self.paths)),
            first=self.first,
            last=self.last,
            step=self.step,
            channel=self.channel,
            crop=from_stored(self.crop, Box) if self.crop else None,
            masks=tuple(map(Path, self.masks)),
            dark=Path(self.dark) if self.dark else None,
            flat=Path(self.flat) if self.flat else None,
            plane=self.plane,
            bayer=self.bayer,
            preview=self.preview,
        )
