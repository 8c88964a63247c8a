"""The decorators that compile hot loops, and the cache that keeps them on disk.

Kernels are serial and release the GIL; parallelism comes from `native.compiler.threads`.
"""

import hashlib
import inspect
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba
from numba.core import caching
from numba.core.runtime import rtsys


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile with IEEE arithmetic, in the order written."""
    # Left unset, fastmath would be inherited from whichever caller is compiled first.
    return _compile(function, fastmath=False)


def fast_kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile so that sums may be reordered and fused. NaN and infinity keep their meaning.

    Only for kernels that Python alone calls. A callee is optimised again inside each caller, and which copy
    runs depends on what was compiled or loaded before: reordered sums would differ from process to process.
    """
    return _compile(function, fastmath={"reassoc", "contract", "nsz"})


def inline_kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile into each caller, under the caller's arithmetic."""
    return _compile(function, inline="always")


def _compile[F: Callable[..., Any]](function: F, **options: Any) -> F:
    compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
    compiled._cache = _Cache(function)
    return cast(F, compiled)


@cache
def _source_digest(module: str) -> bytes:
    """Covers the module and all that it imports, at any remove, by `from native.x import y`."""
    source = Path(inspect.getfile(sys.modules[module])).read_bytes()
    imported = re.findall(rb"^from (native\.[\w.]+) import", source, re.MULTILINE)
    digests = [_source_digest(name.decode()) for name in imported if name.decode() in sys.modules]
    return hashlib.sha256(b"".join([source, *digests])).digest()


class _ReadOnlyLocator(caching.InTreeCacheLocator):  # type: ignore[misc]
    """Where nothing is writable, use what was compiled at installation and keep the rest in memory."""

    def ensure_cache_path(self) -> None:
        pass


class _Storage(caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (*caching.CompileResultCacheImpl._locator_classes, _ReadOnlyLocator)


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    """numba's own cache watches a kernel's file only, though callees and constants are compiled into it."""

    _impl_class = _Storage

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = caching.IndexDataCacheFile(
            self.cache_path, self._impl.filename_base, _source_digest(function.__module__)
        )

    def load_overload(self, signature: Any, context: Any) -> Any:
        # numba would first import its whole compiler, which takes longer than loading any detector.
        rtsys.initialize(context)
        with suppress(OSError):
            return self._load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        # A full or read-only disk costs the next process a compilation, not this one its result.
        with suppress(OSError):
            super().save_overload(signature, compiled)
