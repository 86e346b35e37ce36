"""The covariance of blurred samples of a Gaussian process, with its derivatives."""

from srcore.compiled import inlined, kernel
from srcore.geometry import Array


@inlined
def _decay(x: float) -> float:
    """exp(-x) to 1e-12, in arithmetic that vectorises. It stops at exp(-60): denormals are slow."""
    t = -min(x, 60.0) / 256
    y = 1 + t * (1 + t * (1 / 2 + t * (1 / 6 + t * (1 / 24 + t * (1 / 120 + t * (1 / 720))))))
    y *= y
    y *= y
    y *= y
    y *= y
    y *= y
    y *= y
    y *= y
    return y * y


@inlined
def _three_peaks(d: float, gap: float, inverse: float) -> tuple:
    """¼, ½, ¼ of exp(-d² / L) at -gap, 0 and gap; then that weighted by the distance, and by its square."""
    low, high = d - gap, d + gap
    a, b, c = _decay(low * low * inverse) / 4, _decay(d * d * inverse) / 2, _decay(high * high * inverse) / 4
    return a + b + c, a * low + b * d + c * high, a * low * low + b * d * d + c * high * high


@kernel
def add_covariances(out: Array, x: Array, y: Array, blur: Array, core: Array, kernels: Array, gap: float) -> None:
    """K_ij = Σ A r² / L · exp(-d² / L), where L = r² + γ_i² + γ_j² and `blur` is γ².

    `core` is the part of `blur` that grows with the shared γ.

    A square pixel is two Gaussians `gap` apart along each axis, which matters only to the finest kernels.
    `out` must hold zeros, and gets K; ∂K_ij/∂x_i; ∂K_ij/∂y_i; ∂K/∂log γ; ∂K/∂log r with each A held.
    """
    count = x.size
    for i in range(count):
        value = out[0, i]
        along_x = out[1, i]
        along_y = out[2, i]
        by_blur = out[3, i]
        by_length = out[4, i]
        xi = x[i]
        yi = y[i]
        own = blur[i]
        for m in range(len(kernels)):
            squared_length = kernels[m, 1] ** 2
            height = kernels[m, 0] * squared_length
            if gap and m < 2:
                for j in range(count):
                    inverse = 1 / (squared_length + own + blur[j] - gap * gap)
                    gx, slope_x, square_x = _three_peaks(xi - x[j], gap, inverse)
                    gy, slope_y, square_y = _three_peaks(yi - y[j], gap, inverse)
                    term = height * inverse * gx * gy
                    steep = 2 * height * inverse * inverse
                    widening = steep * ((square_x * gy + gx * square_y) * inverse - gx * gy)
                    value[j] += term
                    along_x[j] -= steep * slope_x * gy
                    along_y[j] -= steep * gx * slope_y
                    by_blur[j] += widening
                    by_length[j] += 2 * term + squared_length * widening
            else:
                for j in range(count):
                    dx = xi - x[j]
                    dy = yi - y[j]
                    inverse = 1 / (squared_length + own + blur[j])
                    exponent = (dx * dx + dy * dy) * inverse
                    term = height * inverse * _decay(exponent)
                    steep = 2 * term * inverse
                    value[j] += term
                    along_x[j] -= steep * dx
                    along_y[j] -= steep * dy
                    by_blur[j] += steep * (exponent - 1)
                    by_length[j] += 2 * term + squared_length * steep * (exponent - 1)
        for j in range(count):
            by_blur[j] *= core[i] + core[j]
