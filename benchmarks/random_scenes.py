"""Scenes drawn at random. Each takes the (height, width) in its own pixels, the zoom and a generator.

Values are grey levels from about 0 to 255, apart from the cores of stars.
"""

import string

import cv2
import numpy as np

from bursts import PHOTOS, photo

SKY = 25.0
STAR_SPACING = 14  # frame pixels


def photograph(shape: tuple[int, int], zoom: int, rng: np.random.Generator) -> np.ndarray:
    """Any part of one of scikit-image's photos, turned any way."""
    picture = np.rot90(photo(str(rng.choice(PHOTOS)), (max(shape), max(shape))), rng.integers(4))
    top, left = (rng.integers(side - wanted + 1) for side, wanted in zip(picture.shape[:2], shape, strict=True))
    picture = picture[top : top + shape[0], left : left + shape[1]]
    return picture.mean(-1) if picture.ndim == 3 and rng.random() < 0.5 else picture


def text(shape: tuple[int, int], zoom: int, rng: np.random.Generator) -> np.ndarray:
    """Lines of letters 4 to 10 frame pixels high, dark on light or light on dark."""
    height = round(zoom * rng.uniform(4, 10))
    size = cv2.getFontScaleFromHeight(cv2.FONT_HERSHEY_SIMPLEX, height)
    ink = np.zeros(shape, np.uint8)
    for y in range(height, shape[0], round(1.6 * height)):
        line = "".join(rng.choice(list(string.ascii_letters + string.digits + 10 * " "), 80))
        cv2.putText(ink, line, (0, y), cv2.FONT_HERSHEY_SIMPLEX, size, 255, max(height // 10, 1), cv2.LINE_AA)
    paper, letters = rng.permutation([rng.uniform(20, 70), rng.uniform(170, 235)])
    return paper + (letters - paper) * (ink / 255)


def stars(shape: tuple[int, int], zoom: int, rng: np.random.Generator) -> np.ndarray:
    """Isolated points on an even sky, from near the noise to far above it."""
    y, x = np.indices(shape) / zoom
    sigma = rng.uniform(0.7, 1.2) / zoom
    sky = np.full(shape, SKY)
    for cell in np.ndindex(*(side // (zoom * STAR_SPACING) for side in shape)):
        row, column = (np.array(cell) + 0.5) * STAR_SPACING + rng.uniform(-2, 2, 2)
        flux = np.exp(rng.uniform(np.log(10), np.log(5000)))
        sky += flux / (2 * np.pi * sigma**2) * np.exp(-((x - column) ** 2 + (y - row) ** 2) / (2 * sigma**2))
    return sky


def periodic(shape: tuple[int, int], zoom: int, rng: np.random.Generator) -> np.ndarray:
    """Stripes or a weave, soft or hard, with a period of 2.5 to 9 frame pixels."""
    y, x = np.indices(shape) / zoom
    period = rng.uniform(2.5, 9)
    hardness = rng.uniform(0.5, 3)
    angle = rng.choice([0, np.pi / 2, rng.uniform(0, np.pi), rng.uniform(0, np.pi)])
    angles = angle + np.pi / 2 * np.arange(rng.integers(1, 3))
    phases = [(x * np.cos(turn) + y * np.sin(turn)) / period + rng.random() for turn in angles]
    return 125 + rng.uniform(30, 90) * np.tanh(hardness * np.sin(2 * np.pi * np.array(phases))).mean(0)


def nearly_flat(shape: tuple[int, int], zoom: int, rng: np.random.Generator) -> np.ndarray:
    """A gentle slope, with a mottle of about the noise's size."""
    y, x = np.indices(shape) / max(shape) - 0.5
    mottle = cv2.GaussianBlur(rng.standard_normal(shape), (0, 0), zoom * rng.uniform(0.7, 5))
    slope_x, slope_y = rng.uniform(-15, 15, 2)
    return rng.uniform(60, 190) + slope_x * x + slope_y * y + rng.uniform(0.3, 3) * mottle / mottle.std()


SCENES = {"photo": photograph, "text": text, "stars": stars, "periodic": periodic, "nearly flat": nearly_flat}
