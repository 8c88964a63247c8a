"""Eight floats as one value inside kernels.

numba vectorises only simple loops, which sorting networks and filters are not. These operations emit
LLVM's portable vector instructions, which it maps onto whatever registers the processor has.
Positions count elements from the start of a C-ordered array, and are not checked.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core.cgutils import get_or_insert_function, global_constant, make_bytearray
from numba.core.registry import cpu_target
from numba.extending import intrinsic, models, register_model

from native.arrays import Floats
from native.jit import kernel

type Lanes = Any  # exists only in compiled code

LANES = 8
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_INDEX = ir.IntType(32)


class _LanesType(types.Type):  # type: ignore[misc]
    """numba's name for the vector."""


_lanes = _LanesType("Lanes")
# A mask has one bit per lane.
_mask = types.uint8
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _operation(signature: Any) -> Callable[[Callable[..., Any]], Any]:
    """Turn `emit(builder, *operands)` into a function for kernels. Arrays arrive as pointers."""

    def define(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, _: Any, operands: Any) -> Any:
            operands = [
                context.make_array(kind)(context, builder, operand).data if kind == _array else operand
                for kind, operand in zip(signature.args, operands, strict=True)
            ]
            value = emit(builder, *operands)
            return context.get_dummy_value() if signature.return_type == types.void else value

        typed = signature, generate
        # numba reads the number of operands from the parameters.
        typers = (
            lambda _, a: typed,
            lambda _, a, b: typed,
            lambda _, a, b, c: typed,
            lambda _, a, b, c, d: typed,
        )
        return intrinsic(typers[len(signature.args) - 1])

    return define


def _call(builder: Any, name: str, returns: Any, *operands: Any) -> Any:
    kind = ir.FunctionType(returns, [operand.type for operand in operands])
    return builder.call(get_or_insert_function(builder.module, kind, name), operands)


def _address(builder: Any, array: Any, position: Any) -> Any:
    return builder.bitcast(builder.gep(array, [position]), _VECTOR.as_pointer())


def _spread(builder: Any, number: Any) -> Any:
    first = builder.insert_element(_VECTOR(ir.Undefined), number, _INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, LANES)(None))


def _bits(builder: Any, mask: Any) -> Any:
    return builder.bitcast(mask, ir.VectorType(ir.IntType(1), LANES))


def _comparison(operator: str) -> Any:
    return _operation(_mask(_lanes, _lanes))(
        lambda builder, a, b: builder.bitcast(builder.fcmp_ordered(operator, a, b), ir.IntType(LANES))
    )


_array = types.float64[::1]
_unary = _operation(_lanes(_lanes))
_binary = _operation(_lanes(_lanes, _lanes))

add = _binary(lambda builder, a, b: builder.fadd(a, b))
subtract = _binary(lambda builder, a, b: builder.fsub(a, b))
multiply = _binary(lambda builder, a, b: builder.fmul(a, b))
divide = _binary(lambda builder, a, b: builder.fdiv(a, b))
# Both give their second operand if either is NaN.
minimum = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
maximum = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
absolute = _unary(lambda builder, a: _call(builder, "llvm.fabs.v8f64", _VECTOR, a))
square_root = _unary(lambda builder, a: _call(builder, "llvm.sqrt.v8f64", _VECTOR, a))
splat = _operation(_lanes(types.float64))(_spread)
less = _comparison("<")
at_most = _comparison("<=")


@_operation(_lanes(_lanes, _lanes, _lanes))
def multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return _call(builder, "llvm.fmuladd.v8f64", _VECTOR, a, b, c)


@_operation(_lanes(_mask, _lanes, _lanes))
def where(builder: Any, mask: Any, a: Any, b: Any) -> Any:
    return builder.select(_bits(builder, mask), a, b)


@_operation(types.int64(_mask))
def count_set(builder: Any, mask: Any) -> Any:
    return builder.ctpop(builder.zext(mask, ir.IntType(64)))


@_operation(types.float64(_lanes))
def least(builder: Any, a: Any) -> Any:
    return _call(builder, "llvm.vector.reduce.fmin.v8f64", ir.DoubleType(), a)


@_operation(_lanes(_array, types.int64))
def load(builder: Any, array: Any, position: Any) -> Any:
    return builder.load(_address(builder, array, position), align=8)


@_operation(_lanes(_array, types.int64))
def load_one(builder: Any, array: Any, position: Any) -> Any:
    """One element, in every lane."""
    return _spread(builder, builder.load(builder.gep(array, [position])))


@_operation(types.void(_array, types.int64, _lanes))
def store(builder: Any, array: Any, position: Any, a: Any) -> None:
    builder.store(a, _address(builder, array, position), align=8)


@_operation(types.void(_array, types.int64, _lanes, _mask))
def store_chosen(builder: Any, array: Any, position: Any, a: Any, mask: Any) -> None:
    """Store the lanes that `mask` picks, side by side. A whole vector's room may be overwritten."""
    features = cpu_target.target_context.codegen().magic_tuple()[2]
    if "+avx512f" in features and binding.llvm_version_info[0] >= 20:
        packed = _call(
            builder, "llvm.experimental.vector.compress.v8f64", _VECTOR, a, _bits(builder, mask), a
        )
    else:
        packed = _pack_by_table(builder, a, mask)
    builder.store(packed, _address(builder, array, position), align=8)


def _pack_by_table(builder: Any, a: Any, mask: Any) -> Any:
    """Move the chosen lanes to the front. Without AVX-512, this is several times faster than LLVM's way."""
    orders = bytes(
        lane for bits in range(2**LANES) for lane in sorted(range(LANES), key=lambda at: ~bits >> at & 1)
    )
    table = global_constant(builder.module, "lane_orders", make_bytearray(orders))
    row = builder.bitcast(table, ir.VectorType(ir.IntType(8), LANES).as_pointer())
    order = builder.load(builder.gep(row, [builder.zext(mask, _INDEX)]), align=1)
    order = builder.zext(order, ir.VectorType(ir.IntType(64), LANES))
    packed = a
    for lane in map(_INDEX, range(LANES)):
        chosen = builder.extract_element(a, builder.extract_element(order, lane))
        packed = builder.insert_element(packed, chosen, lane)
    return packed


@kernel
def aligned(size: int) -> Floats:
    """An empty array that starts on a cache line, so that no vector straddles two."""
    room = np.empty(size + LANES)
    start = -(np.int64(room.ctypes.data) // 8) % LANES
    return room[start : start + size]
