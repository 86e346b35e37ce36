"""The files that settings name: a learned prior and a measured PSF. They are inputs, as the frames are."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from srcore.errors import printable
from srcore.io.atomic import check_not_among
from srcore.settings import Settings

FILE_SETTINGS = ("prior_file", "psf_file")


def files_named(settings: Settings) -> list[Path]:
    """Those that are given."""
    return [Path(name) for field in FILE_SETTINGS if (name := getattr(settings, field))]


def with_files(settings: Settings, convert: Callable[[Path], str]) -> Settings:
    """With each file's path passed through a function."""
    paths: dict[str, Any] = {
        field: convert(Path(name)) for field in FILE_SETTINGS if (name := getattr(settings, field))
    }
    return replace(settings, **paths)


def without_folders(settings: Settings) -> Settings:
    """For reports, which must not tell where the user keeps things."""
    return with_files(settings, lambda path: printable(path.name))


def check_not_named(path: Path, settings: Settings) -> None:
    """Refuse to replace one of the settings' files."""
    check_not_among(path, files_named(settings))
