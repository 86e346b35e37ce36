"""The parts of a self-contained HTML page. Every function escapes the text that it is given."""

import base64
from collections.abc import Iterable, Sequence
from html import escape

import cv2
import imagecodecs

from srcore.errors import printable
from srcore.geometry import Array
from srcore.levels import Levels, quantised

_LONGEST_SIDE = 1600
_COARSE_SIDE = 500  # pixels: the page enlarges such a picture, and should show its pixels as they are
_STYLE = """
body { font: 15px/1.45 sans-serif; max-width: 1100px; margin: 2em auto; padding: 0 1em; color: #222; background: #fff }
table { border-collapse: collapse; margin-bottom: 1em }
td, th { border-bottom: 1px solid #ddd; padding: 2px 10px; text-align: left }
td { overflow-wrap: anywhere } figure { display: inline-block; width: 48%; margin: 0 1% 1em 0; vertical-align: top }
img { width: 100%; max-height: 32em; object-fit: contain; object-position: left } svg { max-width: 100% }
img.coarse { image-rendering: pixelated }
p { white-space: pre-line } figure.small { width: 22%; margin-top: 1em } h2 { break-after: avoid }
"""


def document(title: str, parts: Iterable[str]) -> bytes:
    """The whole page, in UTF-8, from parts that are HTML already."""
    head = f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{escape(title)}</title><style>{_STYLE}</style>'
    return printable("\n".join([head, f"<h1>{escape(title)}</h1>", *parts, "</html>"])).encode()


def heading(text: str) -> str:
    """Of a section."""
    return f"<h2>{escape(text)}</h2>"


def paragraph(text: str) -> str:
    """Of plain text."""
    return f"<p>{escape(text)}</p>"


def cell_text(cell: object) -> str:
    """Floats have four significant digits. This is plain text, not yet escaped."""
    return f"{cell:.4g}" if isinstance(cell, float) else str(cell)


def as_spreadsheet_text(cell: str) -> str:
    """Keep a spreadsheet from running a name as a formula."""
    return "'" + cell if cell.lstrip()[:1] in ("=", "+", "-", "@") else cell


def table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """With a row of column names."""

    def row(cells: Sequence[object], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell_text(cell))}</{tag}>" for cell in cells) + "</tr>"

    return "<table>" + row(columns, "th") + "".join(row(cells, "td") for cells in rows) + "</table>"


def figure(image: Array, levels: Levels, caption: str, gamma_coded: bool = True, small: bool = False) -> str:
    """An embedded 8-bit picture, shrunk if it is large. Linear light is not `gamma_coded`."""
    if (shrink := _LONGEST_SIDE / max(image.shape[:2])) < 1:
        size = tuple(max(round(side * shrink), 1) for side in image.shape[1::-1])
        image = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    data = base64.b64encode(imagecodecs.png_encode(quantised(image, levels, "8", not gamma_coded), level=3)).decode()
    text = escape(caption)
    tag = '<figure class="small">' if small else "<figure>"
    style = ' class="coarse"' * (max(image.shape[:2]) <= _COARSE_SIDE)
    return f'{tag}<img{style} alt="{text}" src="data:image/png;base64,{data}"><figcaption>{text}</figcaption></figure>'
