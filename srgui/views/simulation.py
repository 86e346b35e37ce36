"""The form that describes an imaginary camera."""

from __future__ import annotations

from PySide6.QtWidgets import QWidget

from srcore.lab import Parameter
from srcore.simulate import BAYER_PATTERNS, CAMERA_HELP, CAMERA_RANGES, Camera
from srgui.views.dialogs import Field, Form

_TEXT = "Photograph a picture with an imaginary camera, so that the truth is known. The defaults are the paper's."
_LARGEST_SEED = 10**6
# The first tab has all that the others do not name.
_TABS = {
    "Burst": (),
    "Motion": ("scale", "perspective", "recede", "drift", "drift_angle", "rolling", "odd_rows", "interlace"),
    "Blur": ("shake", "defocus", "smear", "smear_angle", "shutter", "seeing", "corner_blur", "pixel_box"),
    "Processing": ("exposure", "photons", "gamma", "mosaic", "sharpening", "enlargement", "jpeg", "crf"),
}


def simulation_form(parent: QWidget) -> Form:
    """Its answers are fields of Camera, a `seed`, and whether the `scene` is the user's own."""
    fields: dict[str, Field] = {"scene": {"The built-in sample": False, "A picture of mine…": True}}
    fields |= {name: Parameter(getattr(Camera, name), *CAMERA_RANGES[name], text) for name, text in CAMERA_HELP.items()}
    fields |= {name: getattr(Camera, name) for name in ("colour", "pixel_box", "interlace")}
    fields["mosaic"] = {"None": None} | {pattern: pattern for pattern in BAYER_PATTERNS}
    fields["seed"] = Parameter(0, 0, _LARGEST_SEED, "chooses the motion and the noise")
    return Form(parent, "Simulate a burst", _TEXT, fields, "Simulate", _TABS)
