"""The numbered pictures in a list of files, from their headers alone."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from srcore.burst import Frame, Metadata
from srcore.errors import ChoiceNeeded, InputError, printable
from srcore.geometry import Shape
from srcore.io.corrections import is_near_in_size
from srcore.io.formats import read_headers
from srcore.io.listing import list_files
from srcore.io.pages import Clip, Page, reading
from srcore.io.store import failing
from srcore.io.video import is_video
from srcore.jobs import Job, Progress

Plane = int | Literal["all"]

_UNREADABLE: Shape = (0, 0)
_MOST_KINDS = 100  # that are tried as the typical one


@dataclass(frozen=True, eq=False)
class Entry:
    """One picture of one file."""

    path: Path
    label: str
    page: Page

    @property
    def kind(self) -> tuple[Shape, float | None, str | None]:
        """What the frames of one burst must share."""
        return self.page.shape, self.page.metadata.white, self.page.metadata.bayer

    @property
    def is_readable(self) -> bool:
        """Whether its header is. If not, `decode` raises the reason."""
        return self.page.shape != _UNREADABLE

    def decode(self) -> Frame:
        """Raises an InputError that names the picture if it is damaged."""
        with reading(self.label):
            return self.page.decode()


@dataclass(frozen=True, eq=False)
class Catalogue:
    """Either `entries` or one `clip`. `masks` are the one-bit pictures found beside a folder's frames."""

    files: list[Path]
    entries: list[Entry]
    clip: Clip | None = None
    masks: Sequence[Entry] = ()


def catalogue(
    paths: Sequence[Path], channel: int | None = None, plane: Plane | None = None, preview: bool = False
) -> Job[Catalogue]:
    """The choices are those of a Source."""
    files = list_files(paths)
    if not files:
        raise InputError("there are no frames")
    if len(files) > 1 and (video := next(filter(is_video, files), None)):
        raise InputError(f"{video.name}: a clip is a burst by itself: open it alone, or run a batch")
    entries: list[Entry] = []
    for done, path in enumerate(files):
        yield Progress("Opening", done, len(files))
        try:
            content = read_headers(path)
            if isinstance(content, Clip):
                if len(files) == 1:
                    return Catalogue(files, [], content)
                raise InputError(f"{path.name}: a clip, an animation or a long stack is a burst by itself")
        except InputError as error:
            content = [Page(_UNREADABLE, failing(error))]
        pages = [page.preview or page for page in content] if preview else content
        entries += _entries(path, pages, channel, plane)
    masks: list[Entry] = []
    if all(path.is_dir() for path in paths):
        entries = [entry for entry in entries if not entry.page.is_result] or entries
        if any(entry.is_readable and entry.page.metadata.white != 1 for entry in entries):
            masks = [entry for entry in entries if entry.page.metadata.white == 1]
            entries = [entry for entry in entries if entry.page.metadata.white != 1]
    return Catalogue(list(dict.fromkeys(entry.path for entry in entries)), entries, masks=masks)


def _entries(path: Path, pages: list[Page], channel: int | None, plane: Plane | None) -> list[Entry]:
    suffix = ""
    if pages[0].channel:
        chosen = (channel or 0, pages[0].channel[1])
        if not (pages := [page for page in pages if page.channel == chosen]):
            raise InputError(f"{path.name}: it has {chosen[1]} channels, so there is no channel {channel}")
        suffix = f", channel {chosen[0]}"
    if pages[0].plane and plane != "all":
        count = pages[0].plane[1]
        if plane is not None:
            if not (pages := [page for page in pages if page.plane == (plane, count)]):
                raise InputError(f"{path.name}: it has {count} focal planes, so there is no plane {plane}")
            suffix += f", plane {plane}"
        elif pages[0].needs_plane:
            answers = {f"Plane {k}": k for k in range(count)}
            question = f"{path.name} has {count} focal planes at each time"
            raise ChoiceNeeded(question, f"choose one with --plane, from 0 to {count - 1}", "plane", answers)
    numbered = len(pages) > 1
    return [
        Entry(path, printable(path.name) + (f" frame {k}" if numbered else "") + suffix, page)
        for k, page in enumerate(pages)
    ]


def typical_entry(entries: Sequence[Entry]) -> Entry:
    """The first of the commonest kind, so that one odd picture does not disqualify the others."""
    readable = [entry for entry in entries if entry.is_readable]
    if not readable:
        entries[0].decode()  # Raises the reason.
    counts = Counter(entry.kind for entry in readable)
    usual = [kind for kind, _ in counts.most_common(_MOST_KINDS)]

    def following(kind: tuple[Shape, float | None, str | None]) -> int:
        return sum(n for other, n in counts.items() if other[1:] == kind[1:] and is_near_in_size(other[0], kind[0]))

    best = max(usual, key=following)
    return next(entry for entry in readable if entry.kind == best)


def check_depth(entry: Entry, usual: Metadata) -> None:
    """Refuse a picture whose values mean something else than the others'."""
    if (entry.page.metadata.white, entry.page.metadata.bayer) != (usual.white, usual.bayer):
        raise InputError(f"{entry.label}: its bit depth or colour layout differs from the other frames'")
