"""Project files: the inputs and their hashes, the settings and the estimates, as versioned JSON."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec

from srcore.burst import Burst
from srcore.errors import InputError
from srcore.estimates import Registration
from srcore.io.atomic import atomic_write
from srcore.io.pages import reading
from srcore.io.project.migrations import from_version_1
from srcore.io.project.schema import StoredRegistration, StoredSettings, from_stored, to_stored
from srcore.io.project.stored_source import StoredSource
from srcore.io.source import Source, open_burst
from srcore.jobs import Job, Progress
from srcore.settings import Settings

SUFFIX = ".srgui"
VERSION = 2


@dataclass(frozen=True, eq=False)
class Project:
    """`view` is the window's own state. `hashes` has the SHA-256 of each file read, by its path."""

    source: Source
    settings: Settings
    registration: Registration | None = None
    view: dict[str, Any] = field(default_factory=dict)
    hashes: dict[str, str] = field(default_factory=dict)


class _StoredProject(msgspec.Struct):
    source: StoredSource
    settings: StoredSettings
    registration: StoredRegistration | None
    view: dict[str, Any]
    hashes: dict[str, str]


class _Envelope(msgspec.Struct):
    """The checksum, of the project's text without its white space, tells damage from valid numbers."""

    srgui_project: int
    checksum: str = ""
    project: msgspec.Raw = msgspec.Raw(b"null")


def sha256(path: Path) -> str:
    with reading(path.name), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _files_of(burst: Burst, settings: Settings) -> list[Path]:
    return [*burst.paths, *([Path(settings.prior_file)] if settings.prior_file else [])]


def _hashed(files: list[Path]) -> Job[dict[str, str]]:
    hashes: dict[str, str] = {}
    for file in files:
        yield Progress("Hashing the inputs", len(hashes), len(files))
        hashes[os.path.abspath(file)] = sha256(file)  # noqa: PTH100 (links must stay links)
    return hashes


def _with_paths(project: Project, convert: Callable[[Path], Path]) -> Project:
    source = project.source
    prior_file = project.settings.prior_file
    source = replace(
        source,
        paths=tuple(map(convert, source.paths)),
        masks=tuple(map(convert, source.masks)),
        dark=source.dark and convert(source.dark),
        flat=source.flat and convert(source.flat),
    )
    settings = replace(project.settings, prior_file=prior_file and convert(Path(prior_file)).as_posix())
    hashes = {convert(Path(name)).as_posix(): digest for name, digest in project.hashes.items()}
    return replace(project, source=source, settings=settings, hashes=hashes)


def _checksum(text: bytes | msgspec.Raw) -> str:
    return hashlib.sha256(msgspec.json.format(bytes(text), indent=-1)).hexdigest()


def save_project(path: Path, project: Project, burst: Burst) -> Job[None]:
    files = _files_of(burst, project.settings)
    folder = path.absolute().parent

    def relative(file: Path) -> Path:
        # Windows has no relative path from one drive to another.
        return Path(os.path.relpath(file, folder)) if file.absolute().drive == folder.drive else file.absolute()

    project = _with_paths(replace(project, hashes=(yield from _hashed(files))), relative)
    stored = _StoredProject(
        StoredSource.of(project.source),
        to_stored(project.settings, StoredSettings),
        to_stored(project.registration, StoredRegistration) if project.registration else None,
        project.view,
        project.hashes,
    )
    text = msgspec.json.encode(stored, enc_hook=lambda number: number.item())
    with atomic_write(path, files) as file:
        file.write(
            msgspec.json.format(msgspec.json.encode(_Envelope(VERSION, _checksum(text), msgspec.Raw(text))), indent=1)
        )


def read_project(path: Path) -> Project:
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
        )
    return _with_paths(project, lambda file: Path(os.path.normpath(path.absolute().parent / file)))


def open_project(path: Path) -> Job[tuple[Project, Burst, list[str]]]:
    """The project, its frames, and the names of inputs that have changed, in which case it has no estimates."""
    project = read_project(path)
    burst = yield from open_burst(project.source)
    now = {Path(name): digest for name, digest in (yield from _hashed(_files_of(burst, project.settings))).items()}
    before = {Path(name): digest for name, digest in project.hashes.items()}
    changed = sorted(file.name for file in now.keys() | before.keys() if now.get(file) != before.get(file))
    return (replace(project, registration=None) if changed else project), burst, changed
