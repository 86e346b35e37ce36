"""What the diagnostics find out about a run. Plain data, which the window can hold without the engine."""

from __future__ import annotations

from dataclasses import dataclass

from srcore.geometry import Array


@dataclass(frozen=True, eq=False)
class CameraPortrait:
    """What was learned of the camera, ready to be drawn.

    kernel    how `frame` spreads a point of light: an odd square of weights, `kernel_zoom` to an input pixel
    recorded  values across the reference's range, in the input's units
    light     the light that gives each, from 0 to 1
    noise     the standard deviation of a sample at each, in the input's units
    """

    frame: int
    kernel: Array
    kernel_zoom: int
    recorded: Array
    light: Array
    noise: Array
