"""The decorators that compile hot loops.

Kernels are serial and release the GIL; parallelism comes from `native.compiler.threads`.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

import numba


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile with IEEE arithmetic, in the order written."""
    # Left unset, both options would be inherited from whichever caller is compiled first.
    return _compile(function, fastmath=False, _nrt=True)


def bare_kernel[F: Callable[..., Any]](function: F) -> F:
    """A `kernel` that does not count references to arrays, which on small ones costs more than arithmetic.

    It cannot create or return an array, and would never free one that a callee returned to it.
    """
    return _compile(function, fastmath=False, _nrt=False)


def fast_kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile so that sums may be reordered and fused. NaN and infinity keep their meaning.

    Only for kernels that Python alone calls. A callee is optimised again inside each caller, and which copy
    runs depends on what was compiled or loaded before: reordered sums would differ from process to process.
    """
    return _compile(function, fastmath={"reassoc", "contract", "nsz"}, _nrt=True)


def inline_kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile into each caller, under the caller's arithmetic."""
    return _compile(function, inline="always")


def _compile[F: Callable[..., Any]](function: F, **options: Any) -> F:
    compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
    # The cache builds on numba's internals. Should they change, each process compiles for itself.
    with suppress(Exception):
        from native.compiler.cache import KernelCache

        compiled._cache = KernelCache(function)
    return cast(F, compiled)
