"""Tests need no screen, and cannot reach the user's own settings or caches."""

import os

import pytest

from srgui.qt_libraries import require_qt_libraries

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
require_qt_libraries()


@pytest.fixture(autouse=True)
def private_user_folders(tmp_path_factory, monkeypatch):
    from PySide6.QtCore import QSettings

    folder = str(tmp_path_factory.mktemp("user"))
    for name in ("XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"):
        monkeypatch.setenv(name, folder)
    # The native stores of Windows and macOS cannot be moved; files can.
    QSettings.setDefaultFormat(QSettings.Format.IniFormat)
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, folder)
