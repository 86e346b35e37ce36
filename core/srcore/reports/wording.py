"""Settings in the words that the window uses, for reports and for comparing runs."""

from __future__ import annotations

from dataclasses import fields
from typing import Any

from srcore.geometry import Box
from srcore.io.setting_files import without_folders
from srcore.settings import Nudge, Settings, Stroke

_TITLES = {
    "corners": "Four corners",
    "excluded": "Frames left out",
    "forced": "Frames forced in",
    "strokes": "Masks",
    "refine": "Refined on the whole region",
    "paper_recipe": "The paper's recipe",
    "flow": "Local motion",
    "flow_penalty": "Flow smoothness",
    "prior_variance": "Contrast A",
    "prior_length": "Finest detail r",
    "psf_width": "PSF width γ",
    "psf_shape": "PSF shape",
    "psf_file": "PSF file",
    "gamma": "Tone gamma",
    "loss": "Estimate",
}
_VALUES = {
    "map": "Joint MAP",
    "shift-add": "Shift and add",
    "edge": "Edge-preserving",
    "multiscale": "Multi-scale GP",
    "gp": "GP (the paper's)",
    "learned": "Learned, from a file",
    "box": "Pixel box",
    "scg": "Scaled CG",
    "em": "EM",
}
# What an empty setting means, where that is not "automatic".
_WHEN_EMPTY = {"region": "the whole frame"} | dict.fromkeys(
    ("corners", "excluded", "forced", "nudges", "strokes", "prior_file", "psf_file"), "none"
)
_LONGEST_LIST = 12


def title_of(name: str) -> str:
    """Of a field of Settings."""
    return _TITLES.get(name, name.replace("_", " ").capitalize())


def choice_text(value: str) -> str:
    """One of a setting's CHOICES."""
    return _VALUES.get(value, value[0].upper() + value[1:])


def box_text(box: Box) -> str:
    """Such as "36×14 at (6, 24)"."""
    return f"{box.width}×{box.height} at ({box.x}, {box.y})"


def _text(value: Any) -> str:
    match value:
        case bool():
            return "yes" if value else "no"
        case float():
            return f"{value:.4g}"
        case Box():
            return box_text(value)
        case Nudge():
            return f"frame {value.frame} by {_text((value.dx, value.dy))}"
        case Stroke():
            where = "every frame" if value.frame is None else f"frame {value.frame}"
            return f"a stroke from {_text(value.points[0])} in {where}"
        case (float() as x, float() as y):
            return f"({x:g}, {y:g})"
        case tuple():
            return ", ".join(map(_text, value))
    return str(value)


def value_text(settings: Settings, name: str, brief: bool = False) -> str:
    """One setting's value. Of a file, only its name; if `brief`, of a long list only its length."""
    value = getattr(without_folders(settings), name)
    if value is None or value == () or value == "auto":
        return _WHEN_EMPTY.get(name, "automatic")
    if brief and isinstance(value, tuple) and len(_text(value)) > 2 * _LONGEST_LIST and name != "corners":
        return f"{len(value)} of them"
    return _VALUES.get(value, value) if isinstance(value, str) else _text(value)


def settings_rows(settings: Settings) -> list[tuple[str, str]]:
    """(title, value) of each setting, but for those that name nothing."""
    rows = [(title_of(each.name), value_text(settings, each.name)) for each in fields(settings)]
    return [(title, value) for title, value in rows if value != "none"]


def differences(runs: list[Settings]) -> list[str]:
    """For each run, its values of the settings on which the runs do not all agree."""
    names = [each.name for each in fields(Settings) if len({getattr(run, each.name) for run in runs}) > 1]
    return ["; ".join(f"{title_of(name)}: {value_text(run, name, brief=True)}" for name in names) for run in runs]
