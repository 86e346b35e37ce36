"""PNG, JPEG, BMP, WebP, GIF and PNM. Pillow reads the headers, and imageio the pixels where it keeps their depth."""

import logging
from collections.abc import Generator
from functools import partial
from pathlib import Path

import imageio.v3 as imageio
import numpy as np
from PIL import ExifTags, Image, ImageSequence, UnidentifiedImageError

from srcore.burst import Frame, Metadata
from srcore.errors import InputError
from srcore.geometry import Array
from srcore.io.limits import check_frame_size
from srcore.io.pages import RESULT_MARK, Clip, Page, Picture, as_frame, pixel_geometry, upright, upright_shape
from srcore.io.readers.flir import thermogram

Image.MAX_IMAGE_PIXELS = None  # `limits` has a higher one, which phone cameras stay under.

logging.getLogger("imagecodecs").addHandler(logging.NullHandler())  # It warns of every interlaced PNG.

_FORMATS = ("PNG", "JPEG", "BMP", "WEBP", "GIF", "PPM")
_JPEG = ("JPEG", "MPO")
_END_OF_JPEG = b"\xff\xd9"  # which coded pixels never hold
_LARGE_PIXELS = 2_000_000
_BAND_PIXELS = 100_000


def read(path: Path) -> list[Page] | Clip:
    """One page, or a clip if the picture is animated."""
    with _open(path) as image:
        exif = Image.Exif()
        exif.load(image.info.get("exif", b""))
        orientation = exif.get(ExifTags.Base.Orientation, 1)
        shape = upright_shape(image.size[::-1], orientation)
        check_frame_size(path.name, shape)
        metadata = _metadata(image, path, orientation)
        # An MPO's later images are previews, gain maps or the other eye.
        if image.format not in _JPEG and getattr(image, "is_animated", False):
            if metadata.white == 65535:  # Pillow would cut it to 8 bits.
                from srcore.io.readers import video

                return video.read(path)
            return Clip(getattr(image, "n_frames", 0), shape, partial(_play, path, orientation), metadata)
        comment = image.info.get("comment") or str(image.info.get("Comment")).encode()
        is_result = comment.startswith(RESULT_MARK.encode())
        is_radiometric = any(data.startswith(b"FLIR\0") for _, data in getattr(image, "applist", ()))
    page = Page(shape, lambda: as_frame(upright(_decode(path), orientation)), metadata, is_result=is_result)
    return [thermogram(path, page, orientation) if is_radiometric else page]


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


def _metadata(image: Image.Image, path: Path, orientation: int) -> Metadata:
    chroma_step = 1
    lossy = image.format in _JPEG
    if lossy and image.mode == "RGB":
        luma, chroma = image.layer[:2]  # type: ignore[attr-defined]
        chroma_step = 2 if luma[1:3] != chroma[1:3] else 1
    elif image.format == "WEBP" and (lossy := _is_lossy_webp(path)):
        chroma_step = 2
    across, down = image.info.get("dpi") or image.info.get("aspect") or image.info.get("jfif_density") or (0, 0)
    return Metadata(
        white=_white(image),
        chroma_step=chroma_step,
        compression="still" if lossy else None,
        icc_profile=None if image.mode == "CMYK" else image.info.get("icc_profile"),
        **pixel_geometry(float(across), float(down), "inch" if "dpi" in image.info else "", orientation),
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
        mode = _mode(image)
        if image.width * image.height > _LARGE_PIXELS:
            whole = _whole_jpeg(image, path)
            return _in_bands(image.convert(mode) if mode else image) if whole is None else whole
    with path.open("rb") as file:  # Given a name, imageio would take some for addresses or devices.
        return imageio.imread(file, plugin="pillow", index=0, mode=mode)


def _whole_jpeg(image: Image.Image, path: Path) -> Array | None:
    """The same pixels as Pillow's, sooner and without the GIL. Only Pillow refuses a file that is cut short."""
    if image.format not in _JPEG or image.mode not in ("L", "RGB"):
        return None
    import imagecodecs

    data = path.read_bytes()
    scan = image.fp.tell()  # type: ignore[attr-defined]
    return imagecodecs.jpeg8_decode(data) if data.find(_END_OF_JPEG, scan) >= 0 else None


def _in_bands(image: Image.Image) -> Array:
    """Pillow hands a picture over through two whole copies, and holds the GIL for both."""
    first = np.asarray(image.crop((0, 0, image.width, 1)))
    pixels = np.empty((image.height, *first.shape[1:]), first.dtype)
    rows = _BAND_PIXELS // image.width + 1
    for top in range(0, image.height, rows):
        pixels[top : top + rows] = np.asarray(image.crop((0, top, image.width, min(top + rows, image.height))))
    return pixels


def _mode(image: Image.Image) -> str | None:
    """What the picture must be converted to, if anything, to be grey or RGB with or without alpha."""
    if image.has_transparency_data:
        return "RGBA"
    return None if image.mode in ("1", "L", "F", "RGB") else "RGB"


def _play(path: Path, orientation: int, first: int) -> Generator[Picture, None, None]:
    with _open(path) as image:

        def frames() -> list[Frame]:
            return [as_frame(upright(np.asarray(image.convert(_mode(image) or image.mode)), orientation))]

        time = 0.0
        for k, _ in enumerate(ImageSequence.Iterator(image)):
            image.load()  # WebP tells its duration only then.
            duration = image.info.get("duration", 0) / 1000
            if k >= first:
                yield Picture(frames, time if time or duration else None, duration)
            time += duration
