"""HEIC, through pillow-heif, which turns the picture upright."""

from pathlib import Path

import numpy as np
import pillow_heif

from srcore.burst import Frame, Metadata
from srcore.io.pages import Page, as_frame


def read(path: Path) -> list[Page]:
    """The primary picture, in 16 bits if it has more than 8."""

    def opened() -> pillow_heif.HeifFile:
        return pillow_heif.open_heif(path, convert_hdr_to_8bit=False)

    def decode() -> Frame:
        return as_frame(np.array(opened()))

    picture = opened()
    metadata = Metadata(
        white=65535 if picture.info["bit_depth"] > 8 else 255,
        chroma_step=1 if picture.info.get("chroma") == 444 else 2,
        compression="still",
        icc_profile=picture.info.get("icc_profile"),
    )
    return [Page((picture.size[1], picture.size[0]), decode, metadata)]
