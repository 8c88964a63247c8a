"""Checks of sampling weights, and of other arrays that must follow a table row by row."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from native.compiler.jit import kernel
from native.errors import InputError, SettingError
from native.numerics.arrays import Floats
from native.numerics.labels import row_name
from native.numerics.sample import LARGEST_VALUE, as_floats


def checked_weights(weights: ArrayLike, source: Any, n: int) -> Floats:
    """A private copy of the weights of the n rows of `source`."""
    try:
        values = np.array(as_floats(weights))
    except InputError:
        raise SettingError("weights must be real numbers.", "Give one for each row.") from None
    if values.shape != (n,):
        raise SettingError(
            f"weights must be one number for each of the {n} rows, not shape {values.shape}.",
            "Take the weights from the same rows as the data.",
        )
    require_same_index(source, weights, "weights")
    if (row := _first_unusable(values)) >= 0:
        fault = "negative" if values[row] < 0 else "missing" if np.isnan(values[row]) else "too large"
        raise SettingError(
            f"weights must be numbers from 0 to {LARGEST_VALUE:g}, but that of {row_name(source, row)} is {fault}.",
            "Correct it, or leave the row out.",
            row=row,
        )
    return values


def require_same_index(source: Any, other: Any, name: str) -> None:
    """Rows are paired by position, which a pandas user who sees two indexes would not expect."""
    if hasattr(source, "iloc") and hasattr(other, "iloc") and not source.index.equals(other.index):
        raise InputError(
            f"The index of {name} is not that of the data.",
            "Align the two with reindex, or pass plain arrays to pair the rows by position.",
        )


@kernel
def _first_unusable(weights: Floats) -> int:
    for row in range(len(weights)):
        if not 0 <= weights[row] <= LARGEST_VALUE:
            return row
    return -1
