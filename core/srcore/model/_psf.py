"""Correlation with a few taps: a short filter, or a kernel that is mostly zeros, as the path of a shaken camera is."""

import numpy as np

from srcore.compiled import inlined, kernel
from srcore.geometry import Array
from srcore.lanes import LANES, filled, load, store

_RUN = 4 * LANES  # pixels that are summed at once. Each buffer has so many to spare, for the end of its last row.


@inlined
def _correlate(out: Array, to: int, source: Array, at: int, offsets: Array, weights: Array, count: int) -> None:
    """out[to + j] = Σ weight · source[at + offset + j], for j up to `count` and a little further."""
    for j in range(0, count, _RUN):
        a = b = c = d = filled(0.0)
        for n in range(weights.size):
            weight, first = filled(weights[n]), at + offsets[n] + j
            a = a + weight * load(source, first)
            b = b + weight * load(source, first + LANES)
            c = c + weight * load(source, first + 2 * LANES)
            d = d + weight * load(source, first + 3 * LANES)
        store(out, to + j, a)
        store(out, to + j + LANES, b)
        store(out, to + j + 2 * LANES, c)
        store(out, to + j + 3 * LANES, d)


@inlined
def _mirrored(index: int, length: int) -> int:
    index %= 2 * length
    return min(index, 2 * length - 1 - index)


@inlined
def _copy(out: Array, source: Array) -> None:
    for j in range(source.size):
        out[j] = source[j]


@kernel
def padded(picture: Array, margin: int, mirror: bool) -> Array:
    """A flat copy, with a margin of zeros or of its mirror image."""
    height, width = picture.shape
    stride = width + 2 * margin
    flat = np.zeros((height + 2 * margin) * stride + _RUN, np.float32)
    columns = [(j, _mirrored(j - margin, width)) for j in range(stride) if mirror and not 0 <= j - margin < width]
    for i in range(-margin * mirror, height + margin * mirror):
        line, source = flat[(i + margin) * stride :], picture[_mirrored(i, height)]
        _copy(line[margin:], source)
        for j, original in columns:
            line[j] = source[original]
    return flat


@kernel
def filtered(picture: Array, taps: Array) -> Array:
    """Along both axes, with the picture mirrored beyond its border."""
    height, width = picture.shape
    radius = taps.size // 2
    source = np.zeros(picture.size + _RUN, np.float32)
    _copy(source, picture.ravel())
    line = np.zeros(width + 2 * radius + _RUN, np.float32)
    out = np.empty(picture.size + _RUN, np.float32)
    across = np.arange(taps.size)
    rows = np.array([_mirrored(i, height) * width for i in range(-radius, height + radius)])
    columns = [(j, radius + _mirrored(j - radius, width)) for j in range(width + 2 * radius)]
    columns = columns[:radius] + columns[radius + width :]
    for i in range(height):
        _correlate(line, radius, source, 0, rows[i:], taps, width)
        for j, original in columns:
            line[j] = line[original]
        _correlate(out, i * width, line, 0, across, taps, width)
    return out[: picture.size].reshape(height, width)


@kernel
def correlation(source: Array, stride: int, offsets: Array, weights: Array, height: int, width: int) -> Array:
    """Σ weight · source[i·stride + j + offset], from a `padded` picture."""
    out = np.empty(height * width + _RUN, np.float32)
    for i in range(height):
        _correlate(out, i * width, source, i * stride, offsets, weights, width)
    return out[: height * width].reshape(height, width)


@kernel
def add_folded(out: Array, grown: Array) -> None:
    """Add the adjoint of mirroring a picture beyond its border."""
    height, width = out.shape
    margin = (len(grown) - height) // 2
    columns = [(j, _mirrored(j - margin, width)) for j in range(width + 2 * margin) if not 0 <= j - margin < width]
    for i in range(len(grown)):
        line, source = out[_mirrored(i - margin, height)], grown[i]
        inner = source[margin:]
        for j in range(width):
            line[j] += inner[j]
        for j, original in columns:
            line[original] += source[j]
