"""The scene of the built-in sample: a test card whose small print no single frame can show."""

from __future__ import annotations

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from srcore.geometry import Array

WIDTH, HEIGHT = 384, 256
_MARGIN = 20  # what the turned frames see beyond frame 0
_FINE = 3  # drawn this much larger, then averaged down

# Clear of black and white, so that noise is not clipped.
_INK, _PAPER, _NAVY = "#181a20", "#eeeae0", "#1c3048"
_AMBER, _BLUE, _CORAL, _TEAL, _MORTAR = "#ecc440", "#2450a0", "#d8684c", "#58b4ac", "#d8ccb8"

_MID_GREY = "#808080"
_GRAIN = 5 / 3  # the side of dots that are as fine as the paper's r = 1
_GRAIN_SHADES = ("#2a2a2a", "#d6d6d6")

_PRINT = (
    (19, "Sixteen blurred frames"),
    (16, "each see the scene a little"),
    (14, "differently. Put them together"),
    (12, "and the small print comes back."),
)


class _Card:
    """Antialiased drawing, in the pixels of the sample's result."""

    def __init__(self, ground: str = _NAVY) -> None:
        self.image = Image.new("RGB", ((WIDTH + 2 * _MARGIN) * _FINE, (HEIGHT + 2 * _MARGIN) * _FINE), ground)
        self._pen = ImageDraw.Draw(self.image)

    @staticmethod
    def _fine(*coordinates: float) -> list[int]:
        return [round((value + _MARGIN) * _FINE) for value in coordinates]

    def box(self, x: float, y: float, width: float, height: float, colour: str, radius: float = 0) -> None:
        left, top, right, bottom = self._fine(x, y, x + width, y + height)
        self._pen.rounded_rectangle((left, top, right - 1, bottom - 1), radius * _FINE, colour)

    def wedge(self, x: float, y: float, radius: float, start: float, end: float, colour: str) -> None:
        self._pen.pieslice(self._fine(x - radius, y - radius, x + radius, y + radius), start, end, colour)

    def text(self, x: float, y: float, words: str, size: float, colour: str, anchor: str = "ls") -> None:
        left, top = self._fine(x, y)
        font = ImageFont.load_default(size * _FINE)
        self._pen.text((left, top), words, colour, font, anchor, stroke_width=size // 18)


def draw_scene() -> Array:
    """8-bit RGB: the WIDTH x HEIGHT card, with a margin all round."""
    card = _Card()
    rng = np.random.default_rng(2002)
    _small_print(card)
    _star(card)
    _number_plate(card)
    _dot_code(card, rng)
    _bar_groups(card)
    _street(card, rng)
    return np.asarray(card.image.reduce(_FINE))


def draw_paper_scene() -> Array:
    """8-bit grey: a card such as the paper's prior expects, with fine detail on mid-grey and grain in the middle."""
    card = _Card(_MID_GREY)
    rng = np.random.default_rng(2002)
    for row, (size, words) in enumerate(_PRINT):
        card.text(20, 32 + 19 * row, words, size + 1, _INK)
    for angle in range(0, 360, 12):
        card.wedge(328, 52, 39, angle, angle + 6, _INK if angle % 24 else _PAPER)
    cells = 36
    for x, y in np.ndindex(cells, cells):
        left = WIDTH / 2 + (x - cells / 2) * _GRAIN
        card.box(left, HEIGHT / 2 + (y - cells / 2) * _GRAIN, _GRAIN, _GRAIN, rng.choice(_GRAIN_SHADES))
    card.text(20, 134, "TB02 SRG 48", 19, _PAPER)
    for n, period in enumerate((10, 8, 7, 6)):
        for bar in range(6):
            card.box(238 + 36 * n + bar * period / 2, 112, period / 2, 30, _PAPER if bar % 2 else _INK)
    card.text(WIDTH / 2, 194, "Bayesian Image Super-resolution", 21, _PAPER, "ms")
    card.text(WIDTH / 2, 216, "16 frames of 96 by 64 pixels, enlarged 4 times", 15, _INK, "ms")
    card.text(WIDTH / 2, 236, "shifted by up to 2 pixels and turned by up to 4 degrees", 13, _INK, "ms")
    return np.asarray(card.image.reduce(_FINE).convert("L"))


def _small_print(card: _Card) -> None:
    card.box(10, 10, 264, 84, _PAPER, 5)
    card.box(18, 18, 4, 68, _CORAL)
    for row, (size, words) in enumerate(_PRINT):
        card.text(30, 32 + 18 * row, words, size, _INK)


def _star(card: _Card) -> None:
    card.box(282, 10, 92, 84, _TEAL, 5)
    card.wedge(328, 52, 39, 0, 360, _PAPER)
    for angle in range(0, 360, 20):
        card.wedge(328, 52, 39, angle, angle + 10, _INK)


def _number_plate(card: _Card) -> None:
    card.box(10, 102, 148, 52, _CORAL, 5)
    card.box(22, 108, 124, 25, _INK, 4)
    card.box(23.5, 109.5, 121, 22, _AMBER, 3)
    card.box(23.5, 109.5, 12, 22, _BLUE, 3)
    card.text(90, 121, "TB02 SRG 48", 16, _INK, "mm")
    card.text(84, 144, "Tel. 555 0163", 13, _INK, "mm")


def _dot_code(card: _Card, rng: np.random.Generator) -> None:
    """Contrast in every direction under the central patch, which is all that the Paper preset sees."""
    cells = 14
    side = 3.4
    card.box(WIDTH / 2 - 27, HEIGHT / 2 - 26, 54, 52, _PAPER, 3)
    for x, y in np.argwhere(rng.random((cells, cells)) < 0.5) - cells / 2:
        card.box(WIDTH / 2 + x * side, HEIGHT / 2 + y * side, side, side, _INK)


def _bar_groups(card: _Card) -> None:
    """Each group is labelled with its period; one frame holds nothing finer than 8."""
    card.box(226, 102, 148, 52, _PAPER, 5)
    x = 233.0
    for period in (10, 8, 7, 6, 5):
        for bar in range(3):
            card.box(x + bar * period, 108, period / 2, 26, _INK)
        card.text(x + 1.25 * period, 148, str(period), 13, _BLUE, "ms")
        x += 2.5 * period + 11


def _street(card: _Card, rng: np.random.Generator) -> None:
    ground = HEIGHT - 26
    for y in range(162, ground):
        dusk = (y - 162) / (ground - 162)
        card.box(-_MARGIN, y, WIDTH + 2 * _MARGIN, 1, f"rgb({28 + int(204 * dusk)},{48 + int(110 * dusk)},84)")
    card.wedge(300, 184, 13, 0, 360, _PAPER)
    x = -_MARGIN
    while x < WIDTH + _MARGIN:
        columns = int(rng.integers(3, 7))
        floors = int(rng.integers(3, 8))
        card.box(x, ground - 8 * floors - 4, 7 * columns + 4, 8 * floors + 4, rng.choice([_INK, _NAVY]))
        for column, floor in np.argwhere(rng.random((columns, floors)) < 0.65):
            card.box(x + 4 + 7 * column, ground - 8 * floor - 7, 3.5, 4.5, _AMBER)
        x += 7 * columns + 7
    card.box(-_MARGIN, ground, WIDTH + 2 * _MARGIN, 26 + _MARGIN, _MORTAR)
    for row, column in np.ndindex(7, 28):
        brick = f"hsl({rng.integers(8, 24)},52%,{rng.integers(30, 48)}%)"
        card.box(16 * column - 8 * (row % 2) - _MARGIN, ground + 1 + 7 * row, 14.5, 5.5, brick)
    card.box(128, ground + 3, 128, 18, _BLUE, 3)
    card.text(192, ground + 12, "Posterior Street", 14, _PAPER, "mm")
