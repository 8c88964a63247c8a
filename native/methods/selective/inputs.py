"""Reads tables of which every row keeps its place, whatever is missing in it."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from native.compiler.jit import kernel
from native.errors import InputError, TooFewRowsError
from native.numerics.arrays import Floats
from native.numerics.sample import LARGEST_VALUE, as_floats, huge_value_error
from native.numerics.weights import require_same_index


def read_table(source: ArrayLike, name: str) -> Floats:
    """A read-only (n, p) array in C order, which may share memory with `source`. A vector is one column."""
    values = np.asarray(as_floats(source), order="C").view()
    values.setflags(write=False)  # so that kernels are compiled for one kind of array
    if values.ndim not in (1, 2):
        raise InputError(
            f"{name} has shape {values.shape}.", "Pass a vector, or a table with a row per record."
        )
    if not values.size:
        raise TooFewRowsError(f"{name} is empty.", "Pass at least one row and one column.")
    if _has_huge(values.reshape(-1)):
        raise huge_value_error(source, np.abs(values) > LARGEST_VALUE)
    return values.reshape(len(values), -1)


def read_alongside(source: ArrayLike, name: str, data: Any, n: int) -> Floats:
    """A second table, about the same n records as `data`."""
    values = read_table(source, name)
    if len(values) != n:
        raise InputError(
            f"{name} has {len(values)} rows, and the data have {n}.",
            "Give both for the same records, in one order.",
        )
    require_same_index(data, source, name)
    return values


@kernel
def _has_huge(values: Floats) -> bool:
    count = 0
    for i in range(len(values)):
        count += abs(values[i]) > LARGEST_VALUE
    return count > 0
