"""Only the Qt plugins that a desktop window needs. The others would bring GTK and more with them."""

import re
from pathlib import Path

from PyInstaller.utils.hooks.qt import add_qt6_dependencies

NEEDED = re.compile(
    r"(qxcb|qwayland(-generic)?|qwindows|qcocoa|qoffscreen|qjpeg|qsvg(icon)?|qxdgdesktopportal|xdg-shell"
    r"|adwaita|bradient|(compose|ibus)platforminputcontextplugin)"
)

hiddenimports, plugins, datas = add_qt6_dependencies(__file__)
binaries = [entry for entry in plugins if NEEDED.fullmatch(Path(entry[0]).stem.removeprefix("lib"))]
