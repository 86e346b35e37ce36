"""The bundle's entry point."""

import os
import sys
from importlib.metadata import version
from pathlib import Path


def user_cache_folder() -> Path:
    if sys.platform == "win32":
        return Path(os.environ["LOCALAPPDATA"])
    if sys.platform == "darwin":
        return Path.home() / "Library" / "Caches"
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")


def launch() -> int:
    # Otherwise numba writes into the bundle, which may be read-only or signed.
    os.environ.setdefault("NUMBA_CACHE_DIR", str(user_cache_folder() / "srgui" / version("srgui")))
    # The loader has read this already. A browser that we open must not load the bundle's libraries.
    os.environ["LD_LIBRARY_PATH"] = os.environ.get("LD_LIBRARY_PATH_ORIG", "")

    if sys.argv[1:2] == ["--self-test"]:
        from self_test import export_through_window

        return export_through_window(Path(sys.argv[2]), [Path(path) for path in sys.argv[3:]])

    from srgui.__main__ import main

    return main()


sys.exit(launch())
