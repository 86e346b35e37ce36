"""What a skilled user scripts today: OpenCV ECC, STScI drizzle, then Wiener deconvolution.

As a program it is the speed baseline:  baseline.py ZOOM OUT.tif INPUT...
"""

import sys
from pathlib import Path

import av
import cv2
import numpy as np
import tifffile
from av.video.reformatter import Interpolation
from drizzle.resample import Drizzle
from scipy import fft, ndimage


def load(inputs: list[Path]) -> list[np.ndarray]:
    if len(inputs) > 1:
        stills = (cv2.imread(str(path), cv2.IMREAD_UNCHANGED) for path in inputs)
        return [(still[..., ::-1] if still.ndim == 3 else still).astype(np.float32) for still in stills]
    exact = Interpolation.BICUBIC | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
    with av.open(str(inputs[0])) as clip:
        return [f.to_ndarray(format="rgb24", interpolation=exact).astype(np.float32) for f in clip.decode(video=0)]


def register(
    frames: list[np.ndarray], reference: int, model: int = cv2.MOTION_EUCLIDEAN, smooth: int = 3
) -> dict[int, np.ndarray]:
    """Frame-to-reference matrices, coarse to fine; frames that do not match are left out."""

    def pyramid(frame: np.ndarray) -> list[np.ndarray]:
        levels = [frame.mean(-1) if frame.ndim == 3 else frame]
        while min(levels[0].shape) >= 48:
            levels.insert(0, cv2.pyrDown(levels[0]))
        return levels

    target, matrices = pyramid(frames[reference]), {}
    rows = 3 if model == cv2.MOTION_HOMOGRAPHY else 2
    stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 30, 1e-5)
    for k, frame in enumerate(frames):
        warp = np.eye(3, dtype=np.float32)
        try:
            for a, b in zip(target, pyramid(frame), strict=True):
                warp[:2, 2] *= 2
                warp[2, :2] /= 2
                match, warp[:rows] = cv2.findTransformECC(a, b, warp[:rows], model, stop, None, smooth)
        except cv2.error:
            continue
        if match > 0.6:
            matrices[k] = np.linalg.inv(warp.astype(np.float64))
    return matrices


def drizzle(frames: list[np.ndarray], matrices: dict[int, np.ndarray], zoom: int, pixfrac: float = 0.7) -> np.ndarray:
    height, width = frames[0].shape[:2]
    grid = np.dstack(np.indices((height, width), dtype=float)[::-1])
    shape = (height * zoom, width * zoom)
    channels = np.atleast_3d(frames[0]).shape[2]
    canvases = [Drizzle(out_shape=shape, fillval=0, disable_ctx=True) for _ in range(channels)]
    for k, matrix in matrices.items():
        pixmap = (cv2.perspectiveTransform(grid, matrix) + 0.5) * zoom - 0.5
        for canvas, plane in zip(canvases, cv2.split(frames[k]), strict=True):
            canvas.add_image(plane, 1.0, pixmap, pixfrac=pixfrac, pixel_scale_ratio=1 / zoom)
    image = np.dstack([c.out_img for c in canvases]).squeeze()
    holes = canvases[0].out_wht == 0
    if holes.any():
        nearest = ndimage.distance_transform_edt(holes, return_distances=False, return_indices=True)
        image = image[tuple(nearest)]
    return image


def wiener(image: np.ndarray, sigma: float, balance: float) -> np.ndarray:
    wy, wx = (np.pi * np.arange(n, dtype=np.float32) / n for n in image.shape[:2])
    w2 = wy[:, None] ** 2 + wx**2
    blur = np.exp(-(sigma**2) * w2 / 2)
    gain = (blur / (blur**2 + balance * w2))[..., None]
    spectrum = fft.dctn(np.atleast_3d(image), axes=(0, 1), workers=-1)
    return fft.idctn(spectrum * gain, axes=(0, 1), workers=-1).squeeze()


if __name__ == "__main__":
    factor, burst = int(sys.argv[1]), load([Path(p) for p in sys.argv[3:]])
    stacked = drizzle(burst, register(burst, 0), factor)
    tifffile.imwrite(sys.argv[2], wiener(stacked, 0.42 * factor, 0.03))
