"""The table of readable formats. A reader is `read(path) -> list[Page] | Clip` in `srcore.io.readers`."""

from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from srcore.errors import InputError
from srcore.io.limits import check_frame_size
from srcore.io.pages import Clip, Page, reading

EXTRAS = {"fits": "astropy", "heic": "pillow_heif", "raw": "rawpy"}


@dataclass(frozen=True)
class Format:
    """Files of one `family` make a burst together; in a folder, the other families are ignored."""

    reader: str
    family: str
    suffixes: str


_VIDEO = Format(
    "video",
    "video",
    ".mp4 .m4v .mov .mkv .webm .avi .mts .m2ts .ts .mpg .mpeg .m2v .vob .wmv .asf .flv .3gp .dv .dav "
    ".h264 .264 .avc .h265 .265 .hevc .mjpeg .mjpg",
)
FORMATS = (
    Format("stills", "picture", ".png .apng .jpg .jpeg .jpe .jfif .mpo .bmp .webp .gif .pnm .pbm .pgm .ppm"),
    Format("tiff", "picture", ".tif .tiff .btf"),
    Format("heic", "picture", ".heic .heif .hif"),
    Format("fits", "science", ".fits .fit .fts"),
    Format("raw", "raw", ".dng .cr2 .cr3 .nef .nrw .arw .orf .rw2 .raf .pef .srw"),
    _VIDEO,
    Format("ser", "video", ".ser"),
    Format("npy", "array", ".npy"),
    Format("mat", "array", ".mat"),
    Format("csv_grid", "grid", ".csv .tsv"),
)
FORMAT_OF_SUFFIX = {suffix: entry for entry in FORMATS for suffix in entry.suffixes.split()}
READABLE_SUFFIXES = tuple(FORMAT_OF_SUFFIX)


def format_of(path: Path) -> Format | None:
    """What the suffix names, if anything."""
    return FORMAT_OF_SUFFIX.get(path.suffix.lower())


def require_extra(extra: str, path: Path) -> None:
    """Raise with the install command if an optional package is missing."""
    if extra in EXTRAS and not find_spec(EXTRAS[extra]):
        raise InputError(
            f"{path.name}: this format needs the {extra} extra: pip install {EXTRAS[extra].replace('_', '-')}"
        )


def read_headers(path: Path) -> list[Page] | Clip:
    """What a file holds, without decoding more than is needed to tell."""
    entry = format_of(path) or _VIDEO  # Recorders give their streams any suffix.
    require_extra(entry.reader, path)
    reader = import_module(f"srcore.io.readers.{entry.reader}")
    with reading(path.name):
        if not path.stat().st_size:
            raise InputError(f"{path.name}: the file is empty")
        content = reader.read(path.absolute())
    if not content:
        raise InputError(f"{path.name}: it holds no pictures")
    for shape in {content.shape} if isinstance(content, Clip) else {page.shape for page in content}:
        check_frame_size(path.name, shape)
    return content
