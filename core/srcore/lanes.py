"""Sixteen float32 values that a kernel handles as one, for loops that the compiler cannot vectorise by itself.

They add and multiply, with each other and with numbers. LLVM splits them to suit any processor.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.extending import models, overload, register_model

from srcore.geometry import Array, Shape

LANES = 16
intrinsic: Any = extending.intrinsic  # It drops each function's first argument, which its annotations do not say.
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _LanesType(types.Type):
    pass


_LANES = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def aligned_zeros(shape: Shape) -> Array:
    """(height, width, LANES), so that no pixel's lanes straddle two cache lines."""
    flat = np.zeros((shape[0] * shape[1] + 1) * LANES, np.float32)
    return flat[-flat.ctypes.data // flat.itemsize % LANES :][: flat.size - LANES].reshape(*shape, LANES)


def _address(context: Any, builder: Any, kind: Any, flat: Any, at: Any) -> Any:
    start = context.make_array(kind)(context, builder, flat).data
    return builder.bitcast(builder.gep(start, [at]), _VECTOR.as_pointer())


@intrinsic
def load(_: Any, flat: Any, at: Any) -> Any:
    """load(flat, at): from a contiguous float32 array, whose bounds are not checked."""

    def code(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, flat, *values), align=4)

    return (_LANES(flat, types.intp), code) if flat.dtype == types.float32 and flat.is_c_contig else None


@intrinsic
def store(_: Any, flat: Any, at: Any, lanes: Any) -> Any:
    """store(flat, at, lanes): likewise."""

    def code(context: Any, builder: Any, _: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, flat, *values[:2]), align=4)

    return (types.void(flat, types.intp, lanes), code) if flat.dtype == types.float32 and flat.is_c_contig else None


@intrinsic
def filled(_: Any, value: Any) -> Any:
    """filled(value): a number in every lane. Lanes stay as they are."""

    def code(_: Any, builder: Any, __: Any, values: Any) -> Any:
        if value == _LANES:
            return values[0]
        first = builder.insert_element(_VECTOR(None), values[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    return _LANES(_LANES if value == _LANES else types.float32), code


def _define(operation: Callable[[Any, Any], Any], instruction: str) -> None:
    @intrinsic
    def combined(_: Any, first: Any, second: Any) -> Any:
        def code(_: Any, builder: Any, __: Any, values: Any) -> Any:
            return getattr(builder, instruction)(*values, flags=["contract"])

        return _LANES(first, second), code

    @overload(operation)
    def _(first, second):  # type: ignore[no-untyped-def]
        return (lambda first, second: combined(filled(first), filled(second))) if _LANES in (first, second) else None


_define(operator.add, "fadd")
_define(operator.mul, "fmul")
