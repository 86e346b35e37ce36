"""The tone curve's loops. numpy would take a dozen passes, and numba's own power does not vectorise."""

import numpy as np

from srcore.compiled import inlined, kernel
from srcore.geometry import Array

_ONE = np.float32(1)
_LOG2 = tuple(np.float32(2 / np.log(2) / (2 * n + 1)) for n in range(5))  # in odd powers of (m - 1) / (m + 1)
_EXP2 = tuple(np.cumprod([1, *np.log(2) / np.arange(1, 7)]).astype(np.float32))
_ROOT_HALF = np.float32(0.5**0.5).view(np.int32)
_MANTISSA = np.int32(23)  # bits


@inlined
def _power(base: float, exponent: float) -> float:
    """To a few parts in ten million, for a positive base and a result that float32 can hold."""
    bits = np.float32(base).view(np.int32)
    octaves = np.int32(np.int32(bits - _ROOT_HALF) >> _MANTISSA)
    rest = np.int32(bits - (octaves << _MANTISSA)).view(np.float32)
    s = (rest - _ONE) / (rest + _ONE)
    q = s * s
    log = np.float32(octaves) + s * (_LOG2[0] + q * (_LOG2[1] + q * (_LOG2[2] + q * (_LOG2[3] + q * _LOG2[4]))))
    whole = np.rint(exponent * log)
    t = exponent * log - whole
    high = _EXP2[3] + t * (_EXP2[4] + t * (_EXP2[5] + t * _EXP2[6]))
    scale = np.int32((np.int32(whole) + 127) << _MANTISSA).view(np.float32)
    return scale * (_ONE + t * (_EXP2[1] + t * (_EXP2[2] + t * high)))


@kernel
def curve(values: Array, unit: float, toe: float, exponent: float, height: float, slope: bool) -> Array:
    """height · (u^exponent - 1) for u = 1 + value / unit, continued along its tangent under `toe`.

    With `slope`, u^(exponent - 1) instead. NaN stays.
    """
    out = np.empty_like(values)
    scale, least, degree, size = np.float32(1 / unit), np.float32(toe), np.float32(exponent), np.float32(height)
    for n in range(values.size):
        relative = _ONE + values[n] * scale
        curved = relative if relative > least else least
        steepness = _power(curved, degree - _ONE)
        value = steepness if slope else size * (steepness * (curved + degree * (relative - curved)) - _ONE)
        out[n] = value if relative == relative else relative
    return out
