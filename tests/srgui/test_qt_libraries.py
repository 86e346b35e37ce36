import sys
from pathlib import Path

import PySide6
import pytest

from srgui.qt_libraries import debian_package, require_qt_libraries, window_problem

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="other systems need no extra libraries")


@on_linux
def test_every_missing_library_is_named_with_its_package(tmp_path, monkeypatch):
    plugin = (Path(PySide6.__file__).parent / "Qt/plugins/platforms/libqoffscreen.so").read_bytes()
    for present, absent in [(b"libQt6Gui.so.6", b"libAbsent.so.6"), (b"libQt6Core.so.6", b"libgone-11.so.6")]:
        plugin = plugin.replace(present, absent)
    (tmp_path / "libqxcb.so").write_bytes(plugin)
    monkeypatch.setenv("QT_QPA_PLATFORM", "xcb")
    assert "sudo apt install libabsent6 libgone-11-6\n" in window_problem(tmp_path)


@on_linux
def test_without_a_display_the_command_line_is_suggested(monkeypatch):
    for name in ("QT_QPA_PLATFORM", "DISPLAY", "WAYLAND_DISPLAY", "XDG_CURRENT_DESKTOP"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(SystemExit, match=r"no display.*srgui run"):
        require_qt_libraries()


@pytest.mark.parametrize(
    ("library", "package"),
    [
        ("libEGL.so.1", "libegl1"),
        ("libxcb-cursor.so.0", "libxcb-cursor0"),
        ("libxkbcommon-x11.so.0", "libxkbcommon-x11-0"),
        ("libdbus-1.so.3", "libdbus-1-3"),
        ("libgthread-2.0.so.0", "libglib2.0-0"),
    ],
)
def test_debian_package_names(library, package):
    assert debian_package(library) == package
