"""Eight doubles as one value in compiled code.

Each lane does plain IEEE arithmetic in the order written, so it gives the bits that scalar code would.
LLVM maps the type onto whatever vector registers the CPU has. Positions count the entries of a
C-contiguous float64 array as if it were flat, and are not checked.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from native.arrays import Floats
from native.jit import kernel

type Lanes = Any

LANES = 8
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_intrinsic: Callable[[Any], Callable[..., Any]] = extending.intrinsic


class _LanesType(types.Type):  # type: ignore[misc]
    pass


_LANES = _LanesType("Lanes")
extending.register_model(_LanesType)(
    lambda manager, kind: extending.models.PrimitiveModel(manager, kind, _VECTOR)
)


@kernel
def aligned(block: Floats) -> Floats:
    """All but LANES entries of `block`, from a cache line on, so that no load of eight straddles two."""
    skip = -(np.int64(block.ctypes.data) // 8) % LANES
    return block[skip : skip + len(block) - LANES]


@kernel
def aligned_zeros(size: int) -> Floats:
    return aligned(np.zeros(size + LANES))


@_intrinsic
def load(_: Any, array: Any, position: Any) -> Any:
    """The eight entries from `position` on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature, values)
        return builder.load(builder.bitcast(address, _VECTOR.as_pointer()), align=8)

    return (_LANES(array, types.int64), emit) if _is_flat(array) else None


@_intrinsic
def store(_: Any, array: Any, position: Any, lanes: Any) -> Any:
    """Overwrite the eight entries from `position` on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature, values)
        builder.store(values[2], builder.bitcast(address, _VECTOR.as_pointer()), align=8)

    return (types.void(array, types.int64, _LANES), emit) if _is_flat(array) else None


@_intrinsic
def load_one(_: Any, array: Any, position: Any) -> Any:
    """The entry at `position` in every lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _repeat(builder, builder.load(_address(context, builder, signature, values)))

    return (_LANES(array, types.int64), emit) if _is_flat(array) else None


@_intrinsic
def every(_: Any, value: Any) -> Any:
    """A number in every lane."""
    return _LANES(types.float64), lambda context, builder, signature, values: _repeat(builder, values[0])


@_intrinsic
def lane(_: Any, lanes: Any, place: Any) -> Any:
    """The number in one lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.extract_element(*values)

    return types.float64(_LANES, types.int64), emit


@_intrinsic
def if_less(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """`then if left < right else otherwise`, lane by lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *values[:2]), *values[2:])

    return _LANES(_LANES, _LANES, _LANES, _LANES), emit


@_intrinsic
def root(_: Any, lanes: Any) -> Any:
    """Square roots."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.sqrt.v8f64"), values)

    return _LANES(_LANES), emit


def _is_flat(array: Any) -> bool:
    return isinstance(array, types.Array) and array.layout == "C" and array.dtype == types.float64


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.gep(context.make_array(signature.args[0])(context, builder, values[0]).data, [values[1]])


def _repeat(builder: Any, value: Any) -> Any:
    first = builder.insert_element(_VECTOR(ir.Undefined), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)([0] * LANES))


def _define_operator(function: Any, instruction: str) -> None:
    extending.type_callable(function)(
        lambda context: lambda left, right: _LANES if left == right == _LANES else None
    )
    extending.lower_builtin(function, _LanesType, _LanesType)(
        lambda context, builder, signature, values: getattr(builder, instruction)(*values)
    )


_define_operator(operator.add, "fadd")
_define_operator(operator.iadd, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")
