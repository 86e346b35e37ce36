"""imagecodecs imports each codec by name. Those that no picture format of ours uses stay out."""

from PyInstaller.utils.hooks import collect_submodules

UNUSED = {
    *("_bcn", "_bitshuffle", "_blosc", "_blosc2", "_lzfse", "_lzham", "_meshopt", "_pcodec", "_sperr"),
    *("_sz3", "_ultrahdr", "_zfp", "_zopfli", "__main__", "numcodecs"),
}

hiddenimports = collect_submodules("imagecodecs", lambda name: name.rpartition(".")[2] not in UNUSED)
