"""Build the self-contained app for this system, as an archive in dist/.

pip install ".[bundle]" && python packaging/build_bundle.py
"""

import platform
import shutil
import subprocess
import sys
import tarfile
from importlib.metadata import version
from pathlib import Path

import PyInstaller.__main__

HERE = Path(__file__).resolve().parent
BUILD = HERE.parent / "build"
DIST = HERE.parent / "dist"


def freeze() -> Path:
    """The app's folder."""
    folders = ["--workpath", str(BUILD / "work"), "--distpath", str(BUILD / "bundle")]
    PyInstaller.__main__.run([str(HERE / "srgui.spec"), "--noconfirm", "--log-level", "WARN", *folders])
    if sys.platform == "darwin":
        return BUILD / "bundle" / "srgui.app"
    app = BUILD / "bundle" / "srgui"
    shutil.move(app / "_internal" / "licences", app)
    if sys.platform == "linux":
        shutil.copytree(HERE / "linux", app, dirs_exist_ok=True)
        for library in [path for path in app.rglob("*.so*") if not path.is_symlink()]:
            strip(library)
    return app


def strip(library: Path) -> None:
    """Drop its symbols, unless the loader then refuses it, as it does some that a wheel's builder has patched."""
    stripped = library.with_name(library.name + ".stripped")
    commands = ["strip", "--strip-unneeded", "-o", stripped, library], ["ldd", stripped]
    outcomes = (subprocess.run(command, capture_output=True, check=False) for command in commands)
    if all(not each.returncode and not each.stderr for each in outcomes):
        stripped.replace(library)
    stripped.unlink(missing_ok=True)


def without_owner(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    """The builder's account is nobody else's business."""
    entry.uid = entry.gid = 0
    entry.uname = entry.gname = ""
    return entry


def pack(app: Path) -> Path:
    """The archive."""
    system = {"darwin": "macos", "win32": "windows"}.get(sys.platform, sys.platform)
    stem = DIST / f"srgui-{version('srgui')}-{system}-{platform.machine().lower()}"
    DIST.mkdir(exist_ok=True)
    if system == "windows":
        return Path(shutil.make_archive(str(stem), "zip", app.parent, app.name))
    if system == "macos":  # ditto keeps the links and the signature
        subprocess.run(["ditto", "-c", "-k", "--keepParent", app, f"{stem}.zip"], check=True)
        return Path(f"{stem}.zip")
    with tarfile.open(f"{stem}.tar.gz", "w:gz", compresslevel=6) as archive:
        archive.add(app, app.name, filter=without_owner)
    return Path(f"{stem}.tar.gz")


if __name__ == "__main__":
    app = freeze()
    archive = pack(app)
    unpacked = sum(path.lstat().st_size for path in app.rglob("*"))
    print(f"{archive}: {archive.stat().st_size / 1e6:.0f} MB, {unpacked / 1e6:.0f} MB unpacked")
