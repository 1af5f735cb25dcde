"""Sixteen float32 values as one operand in numba code.

A run of pixels is only a few vectors long, and a loop that the compiler vectorises by itself spends most of its time
on the remainder. LLVM splits these operations to fit whatever registers the processor has. Nothing checks bounds, so
arrays need `WIDTH` spare values at their end.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

from ...arrays import FloatArray

WIDTH = 16
_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)


class _Lanes(types.Type):  # type: ignore[misc]
    pass


_LANES = _Lanes("muxcam_lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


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


def _define(operation: Callable[..., Any], instruction: str) -> None:
    def typed(_: Any, left: Any, right: Any) -> Any:
        return _LANES(_LANES, _LANES), lambda _, builder, __, arguments: getattr(builder, instruction)(*arguments)

    apply = intrinsic(typed)

    def choose(left, right):  # type: ignore[no-untyped-def]  # numba wants the lambda's own signature
        return (lambda left, right: apply(left, right)) if left == right == _LANES else None

    overload(operation)(choose)


load, add_to = intrinsic(_load), intrinsic(_add_to)
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
