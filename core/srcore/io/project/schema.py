"""The stored form of settings and estimates. These names are the file format, and never follow a renaming.

A field that is added later needs a default that keeps the meaning of older files.
"""

from __future__ import annotations

from typing import Any, TypeVar

import msgspec
import numpy as np
from msgspec import Struct

from srcore.io.project.arrays import StoredArray, restore_array, store_array

T = TypeVar("T")
_Point = tuple[float, float]
_Row = tuple[float, float, float]


class StoredBox(Struct):
    """A rectangle of whole pixels."""

    x: int
    y: int
    width: int
    height: int


class _Nudge(Struct):
    frame: int
    dx: float
    dy: float


class _Stroke(Struct):
    points: tuple[_Point, ...]
    radius: float
    frame: int | None


class StoredSettings(Struct):
    """See `Settings`."""

    zoom: float
    method: str
    region: StoredBox | None
    corners: tuple[_Point, _Point, _Point, _Point] | None
    reference: int | None
    excluded: tuple[int, ...]
    forced: tuple[int, ...]
    nudges: tuple[_Nudge, ...]
    strokes: tuple[_Stroke, ...]
    patches: tuple[StoredBox, ...]
    refine: bool
    paper_recipe: bool
    motion: str
    flow: str
    flow_penalty: str
    prior: str
    prior_file: str | None
    prior_variance: float | None
    prior_length: float | None
    noise: float | None
    psf_width: float | None
    psf_shape: str
    noise_model: str
    optimiser: str
    loss: str
    psf_file: str | None = None
    defocus: float | None = None
    smear: _Point | None = None
    shutter: float | None = None
    corner_blur: float | None = None
    frame_blur: str = "auto"
    gamma: float | None = None
    sharpening: float | None = None
    mosaic: str = "auto"
    enlargement: float | None = None
    odd_rows: str = "auto"
    shared_noise: float | None = None


class _Frame(Struct):
    matrix: tuple[_Row, _Row, _Row]
    gain: float
    offset: float
    flow: StoredArray | None
    weight: float
    reason: str
    shift_covariance: _Row
    rotation_error: float
    reason_kind: str = ""
    extra_blur: float = 0.0
    kernel: StoredArray | None = None
    odd_rows: _Point = (0.0, 0.0)


class _Hyperparameters(Struct):
    prior_variance: float
    prior_length: float
    noise: float
    psf_width: float


class _Intensity(Struct):
    centre: float
    span: float


class _Sensor(Struct):
    noise_slope: float
    edge_error: float
    correlation: float
    hot_pixels: StoredArray | None
    blemishes: StoredArray | None
    fixed_pattern: StoredArray | None
    mixture: tuple[tuple[float, float], ...]
    overlay: StoredArray | None = None
    overlay_step: int = 1
    saturation: float | None = None
    redness: float = 1.0
    excess: float = 1.0


class _Blur(Struct):
    defocus: float = 0.0
    smear: _Point = (0.0, 0.0)
    shutter: float = 0.0
    measured: StoredArray | None = None
    corners: float = 0.0
    local: bool = False


class _Processing(Struct):
    gamma: float = 1.0
    sharpening: float = 0.0
    sharpening_error: float = 0.0
    mosaic: str = ""
    enlargement: float = 1.0
    origin: _Point = (0.0, 0.0)


class StoredRegistration(Struct):
    """See `Registration`."""

    reference: int
    frames: tuple[_Frame, ...]
    zoom: float
    centre: _Point
    intensity: _Intensity
    values: _Hyperparameters
    errors: _Hyperparameters
    log_evidence: float | None
    motion_model: str
    psf_shape: str
    patches: tuple[StoredBox, ...]
    flow_step: int
    sensor: _Sensor
    blur: _Blur = msgspec.field(default_factory=_Blur)
    processing: _Processing = msgspec.field(default_factory=_Processing)
    is_periodic: bool = False
    is_rolling: bool = False
    set_aside: str = ""


def _plain(value: object) -> object:
    if isinstance(value, np.generic):
        return value.item()
    assert isinstance(value, np.ndarray)
    is_matrix = value.shape == (3, 3) and value.dtype == float
    return value.tolist() if is_matrix else store_array(value)


def _array(_: type, value: Any) -> object:
    return np.array(value, float) if isinstance(value, list | tuple) else restore_array(StoredArray(**value))


def to_stored(value: object, stored: type[T]) -> T:
    """Fields are matched by name, so one that was renamed in the engine alone is an error."""
    return msgspec.convert(msgspec.to_builtins(value, enc_hook=_plain), stored)


def from_stored(stored: Struct, kind: type[T]) -> T:
    """The engine's own object, validated."""
    return msgspec.convert(msgspec.to_builtins(stored), kind, dec_hook=_array)
