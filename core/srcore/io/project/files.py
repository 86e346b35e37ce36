"""Project files: the inputs and their hashes, the settings and the estimates, as versioned JSON."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from srcore.burst import Burst
from srcore.errors import InputError, printable
from srcore.estimates import Registration
from srcore.io.atomic import atomic_write, check_not_among
from srcore.io.pages import reading
from srcore.io.project.migrations import from_version_1
from srcore.io.project.project import Project
from srcore.io.project.schema import StoredRegistration, StoredSettings, from_stored, to_stored
from srcore.io.project.stored_notebook import StoredNotebook, StoredPin, StoredSnapshot
from srcore.io.project.stored_source import StoredSource
from srcore.io.project.version_1_frames import reopened
from srcore.io.setting_files import files_named, with_files
from srcore.io.source import open_burst
from srcore.jobs import Job, Progress
from srcore.look import COLOUR_MAPS, Look
from srcore.notebook import Notebook, Pin
from srcore.settings import Settings
from srcore.trace import Snapshot, Trace

SUFFIX = ".srgui"
VERSION = 2


class _StoredProject(msgspec.Struct):
    source: StoredSource
    settings: StoredSettings
    registration: StoredRegistration | None
    view: dict[str, Any]
    hashes: dict[str, str]
    notebook: StoredNotebook = msgspec.field(default_factory=StoredNotebook)
    pins: tuple[StoredPin, ...] = ()
    trace: tuple[StoredSnapshot, ...] = ()


class _Envelope(msgspec.Struct):
    """The checksum, of the project's text without its white space, tells damage from valid numbers."""

    srgui_project: int
    checksum: str = ""
    project: msgspec.Raw = msgspec.Raw(b"null")


def sha256(path: Path) -> str:
    """Of the file's content, in hex."""
    with reading(path.name), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _files_of(burst: Burst, settings: Settings) -> list[Path]:
    return [*burst.paths, *files_named(settings)]


def _hashed(files: list[Path]) -> Job[dict[str, str]]:
    hashes: dict[str, str] = {}
    for file in files:
        yield Progress("Hashing the inputs", len(hashes), len(files))
        hashes[str(file.absolute())] = sha256(file)
    return hashes


def _hashes_of(pin: Pin) -> tuple[str, ...]:
    """A file that only a pinned run needs may be gone: that must not keep a project from opening."""
    return tuple(sha256(file) if file.is_file() else "" for file in files_named(pin.settings))


def _stored_snapshot(shot: Snapshot) -> StoredSnapshot:
    rounded = replace(
        shot, registration=None, shifts=shot.shifts.astype(np.float32), rotations=shot.rotations.astype(np.float32)
    )
    return to_stored(rounded, StoredSnapshot)


def _with_paths(project: Project, convert: Callable[[Path], Path]) -> Project:
    source = project.source
    source = replace(
        source,
        paths=tuple(map(convert, source.paths)),
        masks=tuple(map(convert, source.masks)),
        dark=source.dark and convert(source.dark),
        flat=source.flat and convert(source.flat),
    )

    def converted(settings: Settings) -> Settings:
        return with_files(settings, lambda file: convert(file).as_posix())

    pins = tuple(replace(pin, settings=converted(pin.settings)) for pin in project.pins)
    hashes = {convert(Path(name)).as_posix(): digest for name, digest in project.hashes.items()}
    return replace(project, source=source, settings=converted(project.settings), hashes=hashes, pins=pins)


def _escaped(name: str) -> Path:
    """JSON holds only Unicode. A byte that is not UTF-8 becomes NUL, which no name has, and two hex digits."""
    return Path(re.sub("[\udc80-\udcff]", lambda byte: f"\0{ord(byte[0]) - 0xDC00:02x}", name))


def _unescaped(path: Path) -> Path:
    return Path(re.sub("\0([0-9a-f]{2})", lambda byte: chr(0xDC00 + int(byte[1], 16)), str(path)))


def _under(folder: Path, file: Path) -> Path:
    return Path(os.path.normpath(folder / file))


def _checksum(text: bytes | msgspec.Raw) -> str:
    return hashlib.sha256(msgspec.json.format(bytes(text), indent=-1)).hexdigest()


def save_project(path: Path, project: Project, burst: Burst) -> Job[None]:
    """With the inputs' hashes, and their paths relative to the project's folder."""
    files = _files_of(burst, project.settings)
    folder = Path(os.path.realpath(path)).parent

    def relative(file: Path) -> Path:
        # The way as the user named it survives a move best, but ".." from a linked folder leads elsewhere.
        real = Path(os.path.realpath(file))
        for end, start in ((file.absolute(), path.absolute().parent), (file.absolute(), folder), (real, folder)):
            if end.drive == start.drive:  # Windows has no relative path from one drive to another.
                way = os.path.relpath(end, start)
                if Path(os.path.realpath(os.path.normpath(folder / way))) == real:
                    return _escaped(way)
        return _escaped(str(real))

    pins_hashes = [_hashes_of(pin) for pin in project.pins]
    pins_files = [file for pin in project.pins for file in files_named(pin.settings)]
    check_not_among(path, pins_files)
    project = _with_paths(replace(project, hashes=(yield from _hashed(files))), relative)
    stored = _StoredProject(
        StoredSource.of(project.source),
        to_stored(project.settings, StoredSettings),
        to_stored(project.registration, StoredRegistration) if project.registration else None,
        project.view,
        project.hashes,
        to_stored(project.notebook, StoredNotebook),
        tuple(
            msgspec.structs.replace(to_stored(pin, StoredPin), hashes=hashes)
            for pin, hashes in zip(project.pins, pins_hashes, strict=True)
        ),
        tuple(map(_stored_snapshot, project.trace)),
    )
    text = msgspec.json.encode(stored, enc_hook=lambda number: number.item())
    with atomic_write(path, files) as file:
        file.write(
            msgspec.json.format(msgspec.json.encode(_Envelope(VERSION, _checksum(text), msgspec.Raw(text))), indent=1)
        )


def read_project(path: Path) -> Project:
    """None of its frames is opened. A pinned run whose own files have changed loses its estimates."""
    with reading(path.name):
        envelope = msgspec.json.decode(path.read_bytes(), type=_Envelope)
        if envelope.srgui_project > VERSION:
            raise InputError(
                f"{path.name}: a newer srgui saved it, in format {envelope.srgui_project}; update to open it"
            )
        if envelope.checksum != _checksum(envelope.project):
            raise ValueError("its checksum is wrong, so it has been altered")
        stored = msgspec.json.decode(envelope.project, type=_StoredProject)
        if envelope.srgui_project == 1 and stored.registration:
            from_version_1(stored.registration)
        project = Project(
            stored.source.restored(),
            from_stored(stored.settings, Settings),
            from_stored(stored.registration, Registration) if stored.registration else None,
            stored.view,
            stored.hashes,
            notebook=from_stored(stored.notebook, Notebook),
            pins=tuple(from_stored(pin, Pin) for pin in stored.pins),
            trace=Trace(from_stored(shot, Snapshot) for shot in stored.trace),
        )
        if envelope.srgui_project == 1 and stored.view.get("colours") in COLOUR_MAPS:
            project = replace(project, notebook=Notebook(Look(colour_map=stored.view["colours"])))
        project = replace(_with_paths(project, _unescaped), version=envelope.srgui_project)
    # Version 1 measured its paths from the folder as it was named, link or not.
    folders = Path(os.path.realpath(path)).parent, path.absolute().parent
    placed = [_with_paths(project, partial(_under, folder)) for folder in folders]
    project = next((each for each in placed if all(file.exists() for file in each.source.paths)), placed[0])
    pins = zip(project.pins, stored.pins, strict=True)
    return replace(
        project, pins=tuple(pin if _hashes_of(pin) == was.hashes else pin.without_estimates() for pin, was in pins)
    )


def open_project(path: Path) -> Job[tuple[Project, Burst, list[str]]]:
    """The project, its frames, and the names of inputs that have changed, in which case it has no estimates."""
    project = read_project(path)
    if project.version == 1:
        project, burst = yield from reopened(project)
    else:
        burst = yield from open_burst(project.source)
    now = yield from _hashed(_files_of(burst, project.settings))
    found, saved = ({os.path.realpath(name): digest for name, digest in each.items()} for each in (now, project.hashes))
    changed = sorted(printable(Path(name).name) for name in {*found, *saved} if found.get(name) != saved.get(name))
    if changed:
        pins = tuple(pin.without_estimates() for pin in project.pins)
        project = replace(project, registration=None, pins=pins, trace=Trace())
    return project, burst, changed
