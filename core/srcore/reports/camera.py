"""What was learned of the camera, in words and in numbers."""

from __future__ import annotations

import math
from typing import Any

from srcore.estimates import Blur, Processing, Registration, Sensor


def camera_facts(known: Registration, brief: bool = False) -> list[tuple[str, str]]:
    """(part, what it is). With `brief`, parts that are neutral are left out."""
    blur = known.blur
    processing = known.processing
    frames = [known.frames[k] for k in known.used]
    kernels = sum(frame.kernel is not None for frame in frames)
    combed = max(math.hypot(*frame.odd_rows) for frame in frames)
    widest = math.sqrt(max(frame.extra_blur for frame in frames))
    shared = known.sensor.correlation
    overlay = known.sensor.overlay
    covered = 0 if overlay is None else int(overlay.sum()) * known.sensor.overlay_step**2
    facts = [
        ("Defocus", blur.defocus, f"a disc of radius {blur.defocus:.2f} px"),
        ("Smear", any(blur.smear), "a line of ({:.1f}, {:.1f}) px".format(*blur.smear)),
        ("Shutter", blur.shutter, f"open for {blur.shutter:.0%} of each frame"),
        ("Measured PSF", blur.measured is not None, "from a file"),
        ("Corners", blur.corners, f"blurred by {math.sqrt(blur.corners):.2f} px more"),
        ("Shake", kernels, f"a kernel for {kernels} of {len(frames)} frames"),
        ("Seeing", blur.local, f"a width per frame and tile, up to {widest:.1f} px more"),
        ("Rolling shutter", known.is_rolling, "each row is followed by itself"),
        ("Tone curve", processing.gamma != 1, f"gamma {processing.gamma:g}"),
        ("Sharpening", processing.sharpening, f"{processing.sharpening:.2f} ± {processing.sharpening_error:.2f}"),
        ("Interpolated mosaic", processing.mosaic, processing.mosaic),
        ("Enlarged before", processing.enlargement != 1, f"{processing.enlargement:.3g} times"),
        ("Odd rows", combed, f"interlaced or offset, by up to {combed:.2f} px"),
        ("Overlay", overlay is not None, f"fixed in the frame, over {covered:,} pixels"),
        (
            "Shared noise",
            shared,
            f"{len(frames)} frames are worth {len(frames) / (1 + shared * (len(frames) - 1)):.0f}",
        ),
    ]
    return [(part, text if found else "none") for part, found, text in facts if found or not brief]


def learned_parts(known: Registration | None) -> dict[str, Any]:
    """By the names of the settings that would fix them, and in their units. Without estimates, all are neutral."""
    blur = known.blur if known else Blur()
    processing = known.processing if known else Processing()
    return {
        "defocus": float(blur.defocus),
        "smear": tuple(map(float, blur.smear)),
        "shutter": float(blur.shutter),
        "corner_blur": math.sqrt(blur.corners),
        "gamma": float(processing.gamma),
        "sharpening": float(processing.sharpening),
        "sharpening_error": float(processing.sharpening_error),
        "mosaic": processing.mosaic or "off",
        "enlargement": float(processing.enlargement),
        "shared_noise": float((known.sensor if known else Sensor()).correlation),
    }
