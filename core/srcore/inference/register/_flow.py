"""Gauss-Seidel sweeps over a flow field."""

from srcore.compiled import kernel
from srcore.geometry import Array


@kernel
def relax(flow: Array, data: Array, across: Array, down: Array, sweeps: int) -> None:
    """Minimise Σ (dᵀ H d - 2 bᵀ d) + Σ bond·|d - d'|² in place. `data` holds Hxx, Hyy, Hxy, bx, by."""
    rows, columns, _ = flow.shape
    for sweep in range(sweeps):
        for n in range(rows):
            i = n if sweep % 2 else rows - 1 - n
            for m in range(columns):
                j = m if sweep % 2 else columns - 1 - m
                left = max(j - 1, 0)
                right = min(j + 1, columns - 1)
                above = max(i - 1, 0)
                below = min(i + 1, rows - 1)
                w, e, n_, s = across[i, j], across[i, j + 1], down[i, j], down[i + 1, j]
                bonds = w + e + n_ + s
                bx = (
                    data[3, i, j]
                    + w * flow[i, left, 0]
                    + e * flow[i, right, 0]
                    + n_ * flow[above, j, 0]
                    + s * flow[below, j, 0]
                )
                by = (
                    data[4, i, j]
                    + w * flow[i, left, 1]
                    + e * flow[i, right, 1]
                    + n_ * flow[above, j, 1]
                    + s * flow[below, j, 1]
                )
                xx, yy, xy = data[0, i, j] + bonds, data[1, i, j] + bonds, data[2, i, j]
                determinant = xx * yy - xy * xy
                flow[i, j, 0] += 1.6 * ((yy * bx - xy * by) / determinant - flow[i, j, 0])
                flow[i, j, 1] += 1.6 * ((xx * by - xy * bx) / determinant - flow[i, j, 1])
