"""PNG, JPEG, BMP, WebP, GIF and PNM. Pillow reads the headers, and the pixels where it keeps their depth."""

import logging
from collections.abc import Callable, Generator
from functools import partial
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from srcore.burst import Frame, Metadata
from srcore.errors import InputError
from srcore.geometry import Array
from srcore.io.pages import RESULT_MARK, Clip, Page, as_frame, upright, upright_shape

Image.MAX_IMAGE_PIXELS = None  # `limits` has a higher one, which phone cameras stay under.

logging.getLogger("imagecodecs").addHandler(logging.NullHandler())  # It warns of every interlaced PNG.

_FORMATS = ("PNG", "JPEG", "BMP", "WEBP", "GIF", "PPM")
_JPEG = ("JPEG", "MPO")


def read(path: Path) -> list[Page] | Clip:
    with _open(path) as image:
        exif = Image.Exif()
        exif.load(image.info.get("exif", b""))
        orientation = exif.get(ExifTags.Base.Orientation, 1)
        shape = upright_shape(image.size[::-1], orientation)
        metadata = _metadata(image, path)
        # An MPO's later images are previews, gain maps or the other eye.
        if image.format not in _JPEG and getattr(image, "is_animated", False):
            return Clip(0, shape, partial(_play, path, orientation), metadata)
        is_result = RESULT_MARK.encode() == image.info.get("comment") or image.info.get("Comment") == RESULT_MARK
    return [Page(shape, lambda: as_frame(upright(_decode(path), orientation)), metadata, is_result=is_result)]


def _open(path: Path) -> Image.Image:
    try:
        return Image.open(path, formats=_FORMATS)
    except UnidentifiedImageError:
        raise InputError(f"{path.name}: damaged, or not a {path.suffix[1:].upper()} picture") from None


def _white(image: Image.Image) -> float | None:
    if image.mode in ("1", "F"):
        return 1 if image.mode == "1" else None
    if image.format not in ("PNG", "PPM"):
        return 255
    layout = image.tile[0].args  # type: ignore[attr-defined]
    if image.format == "PPM" and isinstance(layout, tuple):
        return layout[-1]
    return 65535 if ";16" in str(layout) else 255


def _metadata(image: Image.Image, path: Path) -> Metadata:
    chroma_step = 1
    lossy = image.format in _JPEG
    if lossy and image.mode == "RGB":
        luma, chroma = image.layer[:2]  # type: ignore[attr-defined]
        chroma_step = 2 if luma[1:3] != chroma[1:3] else 1
    elif image.format == "WEBP" and (lossy := _is_lossy_webp(path)):
        chroma_step = 2
    return Metadata(
        white=_white(image),
        chroma_step=chroma_step,
        compression="still" if lossy else None,
        icc_profile=None if image.mode == "CMYK" else image.info.get("icc_profile"),
    )


def _is_lossy_webp(path: Path) -> bool:
    """The first picture chunk tells, and Pillow does not pass it on."""
    data = path.read_bytes()
    return b"VP8 " in data.split(b"VP8L", 1)[0]


def _decode(path: Path) -> Array:
    with _open(path) as image:
        if image.format == "PNG" and _white(image) == 65535:
            import imagecodecs

            return imagecodecs.png_decode(path.read_bytes())
        if image.format == "PPM" and _white(image) not in (1, 255, None):
            import cv2

            pixels = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
            if pixels is None:
                raise ValueError("the pixel data is incomplete")
            return pixels[..., ::-1] if pixels.ndim == 3 else pixels
        return _pixels(image)


def _pixels(image: Image.Image) -> Array:
    if image.has_transparency_data:
        return np.asarray(image.convert("RGBA"))
    return np.asarray(image if image.mode in ("1", "L", "F", "RGB") else image.convert("RGB"))


def _play(path: Path, orientation: int, first: int) -> Generator[Callable[[], list[Frame]], None, None]:
    with _open(path) as image:
        while True:
            try:
                image.seek(first)
            except EOFError:
                return
            yield lambda: [as_frame(upright(_pixels(image), orientation))]
            first += 1
