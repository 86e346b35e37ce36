"""The loop that sums a frame's normal equations."""

import numpy as np

from srcore.compiled import kernel
from srcore.geometry import Array

UNKNOWNS = 10
_CHUNK = 256


@kernel
def normal_equations(x: Array, y: Array, slopes: Array, residual: Array, weight: Array, frame: Array) -> Array:
    """[J r]ᵀ D [J r]. `frame` is (centre x, centre y, radius), which normalises the positions."""
    sums = np.zeros((UNKNOWNS + 1, UNKNOWNS + 1))
    rows = np.zeros((UNKNOWNS + 1, _CHUNK), np.float32)
    cx = np.float32(frame[0])
    cy = np.float32(frame[1])
    radius = np.float32(frame[2])
    for start in range(0, x.size, _CHUNK):
        count = 0
        for n in range(start, min(start + _CHUNK, x.size)):
            if weight[n] > 0 and not np.isnan(residual[n]):
                root = np.sqrt(weight[n])
                u, v = (x[n] - cx) / radius, (y[n] - cy) / radius
                gx, gy = slopes[1, n] * radius * root, slopes[2, n] * radius * root
                outward = gx * u + gy * v
                rows[0, count] = gx * u
                rows[1, count] = gx * v
                rows[2, count] = gx
                rows[3, count] = gy * u
                rows[4, count] = gy * v
                rows[5, count] = gy
                rows[6, count] = -outward * u
                rows[7, count] = -outward * v
                rows[8, count] = slopes[0, n] * root
                rows[9, count] = root
                rows[10, count] = residual[n] * root
                count += 1
        for a in range(UNKNOWNS + 1):
            for b in range(a + 1):
                total = np.float32(0)
                first = rows[a]
                second = rows[b]
                for n in range(count):
                    total += first[n] * second[n]
                sums[a, b] += total
                sums[b, a] = sums[a, b]
    return sums
