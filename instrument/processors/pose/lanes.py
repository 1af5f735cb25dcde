"""Sixteen float32 values as one operand in numba code.

A run of pixels is only a few vectors long, and a loop that the compiler vectorises by itself spends most of its time
on the remainder: plain numba takes 1.4 to 1.8 times as long for a frame. LLVM splits these operations to fit
whatever registers the processor has. Nothing checks bounds, so arrays need `WIDTH` spare values at their end.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

from ...core import FloatArray

WIDTH = 16
_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)


class _Lanes(types.Type):  # type: ignore[misc]
    pass


_LANES = _Lanes("muxcam_lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def whole_lanes(count: int) -> int:
    """Rounded up to a multiple of `WIDTH`."""
    return -(-count // WIDTH) * WIDTH


def padded(values: FloatArray) -> FloatArray:
    """A flat float32 copy with spare zeros at its end, which starts on a cache line."""
    spare = np.zeros(values.size + 2 * WIDTH, np.float32)
    flat = spare[-spare.ctypes.data // 4 % WIDTH :][: values.size + WIDTH]
    flat[: values.size].reshape(values.shape)[...] = values
    return flat


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), _VECTOR.as_pointer())


def _load(_: Any, array: Any, start: Any) -> Any:
    """array[start : start + WIDTH]"""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return (_LANES(array, types.intp), generate) if array.dtype == types.float32 else None


def _add_to(_: Any, array: Any, start: Any, lanes: Any) -> Any:
    """array[start : start + WIDTH] += lanes"""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments)
        builder.store(builder.fadd(builder.load(address, align=4), arguments[2]), address, align=4)

    return (types.void(array, types.intp, _LANES), generate) if array.dtype == types.float32 else None


def _spread(_: Any, value: Any) -> Any:
    """One number in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(ir.Undefined), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))

    return _LANES(types.float32), generate


def _define(operation: Callable[..., Any], build: Callable[[Any, Any, Any], Any]) -> None:
    def typed(_: Any, left: Any, right: Any) -> Any:
        return _LANES(_LANES, _LANES), lambda _, builder, __, arguments: build(builder, *arguments)

    apply = intrinsic(typed)

    def choose(left, right):  # type: ignore[no-untyped-def]  # numba wants the lambda's own signature
        return (lambda left, right: apply(left, right)) if left == right == _LANES else None

    overload(operation)(choose)


def lesser(left: Any, right: Any) -> Any:
    return np.minimum(left, right)


def greater(left: Any, right: Any) -> Any:
    return np.maximum(left, right)


load, add_to, spread = intrinsic(_load), intrinsic(_add_to), intrinsic(_spread)
_define(operator.add, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.fmul)
_define(lesser, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
_define(greater, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
