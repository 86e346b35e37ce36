"""The covariance of blurred samples of a Gaussian process, with its derivatives."""

import numpy as np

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


@kernel
def covariances(x: Array, y: Array, blur: Array, kernels: Array) -> Array:
    """K_ij = Σ A r² / L · exp(-d² / L), where L = r² + γ_i² + γ_j² and `blur` is γ².

    Stacked: K; ∂K_ij/∂x_i; ∂K_ij/∂y_i; ∂K/∂log γ; ∂K/∂log r with each A held.
    """
    count = x.size
    out = np.zeros((5, count, count))
    for i in range(count):
        value, along_x, along_y, by_blur, by_length = out[0, i], out[1, i], out[2, i], out[3, i], out[4, i]
        xi, yi, own = x[i], y[i], blur[i]
        for m in range(len(kernels)):
            squared_length = kernels[m, 1] ** 2
            height = kernels[m, 0] * squared_length
            for j in range(count):
                inverse = 1 / (squared_length + own + blur[j])
                exponent = ((xi - x[j]) ** 2 + (yi - y[j]) ** 2) * inverse
                term = height * inverse * _decay(exponent)
                widening = 2 * term * inverse * (exponent - 1)
                value[j] += term
                along_x[j] += term * inverse
                by_blur[j] += widening
                by_length[j] += 2 * term + squared_length * widening
        for j in range(count):
            along_y[j] = -2 * (yi - y[j]) * along_x[j]
            along_x[j] *= -2 * (xi - x[j])
            by_blur[j] *= own + blur[j]
    return out
