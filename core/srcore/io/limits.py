"""The largest inputs accepted. Each is checked from headers, before anything is decoded."""

from srcore.errors import InputError
from srcore.geometry import Shape

MOST_FRAME_PIXELS = 300_000_000
MOST_FRAMES = 10_000
MOST_TIFF_PAGES = 500_000  # each is listed, whether or not it is chosen


def check_frame_size(name: str, shape: Shape) -> None:
    """Refuse a frame that is empty or too large."""
    height, width = shape
    if not height * width:
        raise InputError(f"{name}: the picture is empty")
    if height * width > MOST_FRAME_PIXELS:
        raise InputError(
            f"{name}: {width}x{height} is over the limit of {MOST_FRAME_PIXELS // 10**6} megapixels a frame"
        )


def check_frame_count(name: str, count: int) -> None:
    """Refuse a burst of too many frames."""
    if count > MOST_FRAMES:
        raise InputError(f"{name}: {count} frames are over the limit of {MOST_FRAMES}: choose a first and a last frame")


def check_page_count(name: str, count: int) -> None:
    """Refuse a TIFF file of too many pictures."""
    if count > MOST_TIFF_PAGES:
        raise InputError(f"{name}: {count} pages are over the limit of {MOST_TIFF_PAGES} in one TIFF file")
