"""One small file of each kind that needs a library of its own, for checking a bundle."""

import sys
from pathlib import Path

import numpy as np
import pillow_heif
import scipy.io
import tifffile
from astropy.io import fits
from PIL import Image

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))

from media import encode, mosaic_of, save_dng, save_ser

TIFF_COMPRESSIONS = ("lzw", "zlib", "packbits", "zstd", "lzma", "lerc", "jpeg", "jpeg2000", "jpegxl", "jpegxr", "webp")


def write_each_kind(folder: Path, rgb: np.ndarray) -> list[Path]:
    """From one 8-bit picture. Each file has a stem of its own."""
    folder.mkdir()
    grey = np.ascontiguousarray(rgb[..., 1])
    for suffix in ("png", "jpg", "webp", "gif", "bmp", "ppm"):
        Image.fromarray(rgb).save(folder / f"{suffix}.{suffix}")
    Image.fromarray(grey * np.uint16(257)).save(folder / "deep.png")
    for compression in TIFF_COMPRESSIONS:
        tifffile.imwrite(folder / f"tiff-{compression}.tif", rgb, photometric="rgb", compression=compression)
    pillow_heif.from_pillow(Image.fromarray(rgb)).save(folder / "heic.heic")
    fits.writeto(folder / "fits.fits", grey.astype(np.float32))
    fits.CompImageHDU(grey.astype(np.int16)).writeto(folder / "rice.fits")
    scipy.io.savemat(folder / "mat.mat", {"frames": np.dstack([grey] * 2).astype(float)})
    np.savetxt(folder / "csv.csv", grey / 7, "%.2f", ";")
    save_dng(folder / "dng.dng", 256 + 15.0 * mosaic_of(rgb))
    save_ser(folder / "ser.ser", np.array([grey] * 2), depth=8)
    encode(folder / "hevc.mp4", [rgb] * 2, "libx265", options={"x265-params": "log-level=none"})
    return sorted(folder.iterdir())
