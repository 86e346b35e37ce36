"""The tone curve's loops. numpy would take a dozen passes, and numba's own power does not vectorise."""

import numpy as np

from srcore.compiled import kernel
from srcore.geometry import Array

_ONE = np.float32(1)
_LOG2 = tuple(np.float32(2 / np.log(2) / (2 * n + 1)) for n in range(5))  # in odd powers of (m - 1) / (m + 1)
_EXP2 = tuple(np.cumprod([1, *np.log(2) / np.arange(1, 7)]).astype(np.float32))
_ROOT_HALF = np.float32(0.5**0.5).view(np.int32)
_MANTISSA = np.int32(23)  # bits


@kernel
def _power(base: float, exponent: float) -> float:
    """For a positive base. In float32 it is good to a few parts in ten million, if the result is in range."""
    if isinstance(base, np.float64):
        return base**exponent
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
def curve(values: Array, terms: Array, slope: bool) -> Array:
    """height · (u^exponent - 1) for u = 1 + value / unit, continued along its tangent under `toe`.

    `terms` holds unit, toe, exponent and height. With `slope`, u^(exponent - 1) instead. NaN stays.
    """
    out = np.empty_like(values)
    scale, least, degree, size = _ONE / terms[0], terms[1], terms[2], terms[3]
    for n in range(values.size):
        relative = _ONE + values[n] * scale
        curved = relative if relative > least else least
        steepness = _power(curved, degree - _ONE)
        value = steepness if slope else size * (steepness * (curved + degree * (relative - curved)) - _ONE)
        out[n] = value if relative == relative else relative
    return out
