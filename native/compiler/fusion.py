"""Lets one text of an algorithm run in Python for a large table, and as a single kernel for a small one.

In Python its passes over the rows are spread over threads. Compiled, it is spared the cost of Python's calls,
which is most of the time that a small table takes.
"""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.extending import intrinsic, overload


def fused_as[F: Callable[..., Any]](serial: Callable[..., Any]) -> Callable[[F], F]:
    """Python runs the decorated function. A kernel that calls it runs `serial`, with the same arguments."""

    def register(function: F) -> F:
        source = getattr(serial, "py_func", serial)
        options = {"error_model": "numpy", "fastmath": False}
        overload(function, jit_options=options, strict=False)(lambda *_: source)
        return function

    return register


def fusable[F: Callable[..., Any]](function: F) -> F:
    """Interpreted when Python calls it, and compiled when a kernel does."""
    register: Callable[[F], F] = fused_as(function)
    return register(function)


def _without_owners(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if isinstance(kind, types.Array):
        array = context.make_array(kind)(context, builder, value)
        array.meminfo = array.meminfo.type(None)
        return array._getvalue()
    for place, part in enumerate(kind if isinstance(kind, types.BaseTuple) else ()):
        member = _without_owners(context, builder, part, builder.extract_value(value, place))
        value = builder.insert_value(value, member, place)
    return value


_borrow = intrinsic(
    lambda _, kind: (
        kind(kind),
        lambda context, builder, called, operands: _without_owners(context, builder, kind, operands[0]),
    )
)


@fused_as(lambda argument: _borrow(argument))
def borrowed[T](argument: T) -> T:
    """An array, or a tuple with arrays, whose references kernels need not count: that took half their time.

    Only for an argument of the function that calls this, which its own caller keeps alive. It must not be
    returned.
    """
    return argument
