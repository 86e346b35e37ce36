"""imagecodecs imports each codec by name. Only those of PNG and of TIFF's compressions go in."""

from PyInstaller.utils.hooks import collect_submodules

NEEDED = {
    *("imagecodecs", "_shared", "_shared_cython", "_imcd", "_ccitt", "_deflate", "_zlib", "_lzma", "_zstd", "_lerc"),
    *("_png", "_webp", "_jpeg8", "_ljpeg", "_jpegsof3", "_jpeg2k", "_jpegxl", "_jpegxr"),
}

hiddenimports = collect_submodules("imagecodecs", lambda name: name.rpartition(".")[2] in NEEDED)
