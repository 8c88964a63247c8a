"""The decorators that compile hot loops.

Kernels are serial and release the GIL; parallelism comes from `native.threads`.
"""

from collections.abc import Callable
from typing import Any, cast

import numba


def _compiler(**options: Any) -> Any:
    return numba.njit(cache=True, nogil=True, error_model="numpy", **options)


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile with IEEE arithmetic, in the order written."""
    return cast(F, _compiler()(function))


def fast_kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile so that sums may be reordered and fused. NaN and infinity keep their meaning."""
    return cast(F, _compiler(fastmath={"reassoc", "contract", "nsz"})(function))


def inline_kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile into each caller, under the caller's arithmetic."""
    return cast(F, _compiler(inline="always")(function))
