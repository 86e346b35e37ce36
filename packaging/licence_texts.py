"""Finds the licence texts of whatever ends up in the bundle."""

import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from importlib.metadata import distributions
from pathlib import Path

LICENCE_NAME = re.compile(r"licen[cs]e|copying|notice|authors|patents", re.IGNORECASE)


def licence_files(bundled: list[Path]) -> dict[Path, Path]:
    """Where each text goes within the licence folder, and where it comes from."""
    ours = [(Path(path.name), path) for path in (Path(__file__).parent / "licences").iterdir()]
    return dict([*ours, *_of_python(), *_of_python_packages(set(bundled)), *_of_debian_packages(bundled)])


def _of_python() -> Iterator[tuple[Path, Path]]:
    for folder in (sysconfig.get_path("stdlib"), sys.base_prefix):
        if (text := Path(folder, "LICENSE.txt")).exists():
            yield Path("Python", text.name), text


def _of_python_packages(bundled: set[Path]) -> Iterator[tuple[Path, Path]]:
    for package in distributions():
        files = {Path(file): Path(file.locate()) for file in package.files or ()}
        # PyInstaller's bootloader is in every bundle.
        if package.name == "srgui" or (bundled.isdisjoint(files.values()) and package.name != "pyinstaller"):
            continue
        for name, source in files.items():
            # METADATA names the licence and the home of the source, even where a wheel has no text.
            wanted = LICENCE_NAME.search(name.name) or name.name == "METADATA"
            if wanted and name.suffix not in (".py", ".pyc"):
                yield Path(f"{package.name}-{package.version}", "-".join(name.parts[1:])), source


def _of_debian_packages(bundled: list[Path]) -> Iterator[tuple[Path, Path]]:
    libraries = [f"*/{path.name}" for path in bundled if path.as_posix().startswith(("/lib/", "/usr/lib/"))]
    if libraries and shutil.which("dpkg"):
        owners = subprocess.run(["dpkg", "--search", *libraries], capture_output=True, text=True, check=False)
        for package in {line.partition(":")[0] for line in owners.stdout.splitlines()}:
            if (text := Path("/usr/share/doc", package, "copyright")).exists():
                yield Path("system", f"{package}.txt"), text.resolve()
