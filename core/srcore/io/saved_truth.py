"""Finding the answer that was written beside a simulated burst."""

import msgspec
import numpy as np
import tifffile

from srcore.burst import Burst
from srcore.io.listing import list_files
from srcore.io.source import Source
from srcore.truth import Truth


class _Camera(msgspec.Struct):
    zoom: float


class _Facts(msgspec.Struct):
    camera: _Camera
    psf_sigma: float
    matrices: list[list[list[float]]]
    gains: list[float]


def saved_truth(source: Source, burst: Burst) -> Truth | None:
    """None unless the burst is the whole of a simulation's folder, in order and as it was written."""
    folder = burst.paths[0].parent
    answers = folder / "truth"
    if source != Source(source.paths) or not (answers / "truth.json").is_file():
        return None
    try:
        facts = msgspec.json.decode((answers / "truth.json").read_bytes(), type=_Facts)
        shape = tuple(round(side * facts.camera.zoom) for side in burst.shape) + ((3,) if burst.colour else ())
        with tifffile.TiffFile(answers / "truth.tif") as file:
            picture = file.asarray().astype(np.float32) if file.series[0].shape == shape else None
        matrices = np.reshape(facts.matrices, (len(burst), 3, 3))
    except (OSError, ValueError, IndexError, msgspec.DecodeError):  # The frames are still good without it.
        return None
    if picture is None or len(facts.gains) != len(burst) or list(burst.paths) != list(list_files([folder])):
        return None
    return Truth(picture, facts.camera.zoom, list(matrices), facts.gains, facts.psf_sigma)
