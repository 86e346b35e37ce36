"""What was done, for a reader who does not know the field."""

from srcore.results import Result

_MOTIONS = {
    "shift": "a shift",
    "rigid": "a shift and a turn",
    "similarity": "a shift, a turn and a change of size",
    "affine": "a shift, a turn and a stretch",
    "homography": "a change of perspective",
}
_USUAL_PRIOR = "the assumption that neighbouring pixels tend to be alike"
_LEARNED_PRIOR = "how much neighbouring pixels differ in the pictures that the user's prior was learned from"


def method_paragraph(result: Result) -> str:
    """Of this run: its frames, its motion and its method."""
    settings = result.settings
    known = result.registration
    zoom = f"{settings.zoom:g} times"
    if settings.method == "bicubic":
        return f"Frame {known.reference} was enlarged {zoom} by bicubic interpolation. This adds no detail."
    has_flow = any(known.frames[k].flow is not None for k in known.used)
    motion = _MOTIONS.get(known.motion_model, known.motion_model) + (", with local motion" if has_flow else "")
    aligned = (
        f"{len(known.used)} of the {len(known.frames)} frames were aligned with frame {known.reference}, "
        f"each by {motion}. Each sees the scene at slightly different places between the pixels of the others."
    )
    if not settings.removes_blur:
        return f"{aligned} Their pixels were averaged on a grid that is {zoom} finer. No blur was removed."
    fitted = " Motion and blur were fitted together with the picture, which tends to over-fit."
    return (
        f"{aligned} A picture {zoom} larger was then computed that, when moved, blurred and sampled as the camera did, "
        "agrees best with all of those frames (Bayesian super-resolution, after Tipping & Bishop, 2002). "
        "The camera's blur and noise were measured from the frames, except where the settings below fix them."
        f"{fitted * (settings.method == 'map')} Where the frames leave detail open, it is settled by "
        f"{_LEARNED_PRIOR if settings.prior == 'learned' else _USUAL_PRIOR}. "
        "Nothing is copied from other pictures, and the program knows no letters, faces or objects. "
        "Error bars rest on this model of the camera, and leave out its calibration."
    )
