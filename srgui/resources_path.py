"""Where icons and other run-time files are."""

from pathlib import Path


def resource(name: str) -> Path:
    """A file of `resources/`, which is inside the package once installed and beside it in a checkout."""
    package = Path(__file__).parent
    installed = package / "resources"
    return (installed if installed.is_dir() else package.parent / "resources") / name
