"""On Linux, say which system libraries Qt lacks. Qt itself would abort and blame the wrong one."""

import ctypes
import os
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

_IRREGULAR_PACKAGES = {"libglib-2.0.so.0": "libglib2.0-0", "libgthread-2.0.so.0": "libglib2.0-0"}


def require_qt_libraries() -> None:
    """Exit with advice unless Qt can open a window. Call it before Qt is imported."""
    qt = find_spec("PySide6")
    if sys.platform != "linux" or not qt or not qt.origin:
        return
    if problem := window_problem(Path(qt.origin).parent / "Qt" / "plugins" / "platforms"):
        # Someone who double-clicked has no terminal to read.
        if "XDG_CURRENT_DESKTOP" in os.environ and not sys.stderr.isatty() and shutil.which("notify-send"):
            subprocess.run(["notify-send", "--urgency=critical", "srgui", problem], check=False)
        sys.exit(f"srgui: {problem}")


def window_problem(plugin_folder: Path) -> str | None:
    """Why none of the platform plugins that Qt will try can work, and what to do about it."""
    if not (platforms := _platforms()):
        return "there is no display to open the window on; `srgui run` needs none"
    plugins = [plugin for name in platforms for plugin in plugin_folder.glob(f"libq{name}*.so")]
    if not plugins or any(_loads(str(plugin)) for plugin in plugins):
        return None
    needs = subprocess.run(["ldd", plugins[0]], capture_output=True, text=True, check=False).stdout
    # A bundle has libraries of its own, which this process finds and ldd does not.
    missing = sorted({name for name in re.findall(r"(\S+) => not found", needs) if not _loads(name)})
    if not missing:
        return None
    debian = " ".join(sorted({debian_package(name) for name in missing}))
    fedora = " ".join(f"'{name}()(64bit)'" for name in missing)
    return (
        f"the window needs system libraries that are not installed: {', '.join(missing)}\n"
        f"  Debian, Ubuntu:  sudo apt install {debian}\n"
        f"  Fedora:          sudo dnf install {fedora}"
    )


def debian_package(library: str) -> str:
    """Debian names a library's package after the library: libEGL.so.1 is in libegl1."""
    name, _, version = library.lower().partition(".so.")
    return _IRREGULAR_PACKAGES.get(library, f"{name}-{version}" if name[-1].isdigit() else name + version)


def _platforms() -> list[str]:
    if chosen := os.environ.get("QT_QPA_PLATFORM"):
        return [choice.partition(":")[0] for choice in chosen.split(";")]
    displays = {"xcb": "DISPLAY", "wayland": "WAYLAND_DISPLAY"}
    return [platform for platform, variable in displays.items() if os.environ.get(variable)]


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True
