"""Turns a caller's table into the clean array that kernels take, and names its parts in messages."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from native.compiler.jit import kernel
from native.compiler.threads import CELLS_FOR_THREADS, map_rows
from native.errors import InputError, NonFiniteError, TiedColumnError, TooFewRowsError
from native.numerics.arrays import Booleans, Floats
from native.numerics.labels import cell_error, column_name, row_name

# Sums of squares of larger values overflow.
LARGEST_VALUE = 1e150


@dataclass(slots=True)  # freezing it would add a thirtieth to a small fit
class Sample:
    """The usable rows of a table."""

    columns: Floats  # (p, usable rows), C order, a private copy
    used: Booleans  # (n,), which input rows are in `columns`
    has_gaps: bool  # whether `columns` holds NaN
    source: Any  # the caller's object, kept for its labels

    def column_name(self, column: int) -> str:
        return column_name(self.source, column)

    def column_names(self, columns: Sequence[int] | NDArray[np.intp]) -> str:
        return ", ".join(self.column_name(int(column)) for column in columns)

    def row_name(self, input_row: int) -> str:
        return row_name(self.source, input_row)

    def per_input_row[T: np.generic](self, values: NDArray[T], fill: float = np.nan) -> NDArray[T]:
        """Spread one value per usable row over the input's rows."""
        if len(values) == len(self.used):
            return values
        spread = np.full(len(self.used), fill, dtype=values.dtype)
        spread[self.used] = values
        return spread

    def require_rows(self, least: int, method: str) -> None:
        p, usable = self.columns.shape
        if usable < least:
            left_out = len(self.used) - usable
            reason = f" ({left_out} more have missing values)" if left_out else ""
            width = "1 column" if p == 1 else f"{p} columns"
            raise TooFewRowsError(
                f"{method} needs at least {least} rows for {width}, but has {usable}{reason}.",
                "Add rows or use fewer columns.",
            )

    def require_spreads(self, spreads: Floats) -> None:
        """Refuse columns whose standard deviations, or the like, would underflow when squared."""
        if spreads.min() < 1 / LARGEST_VALUE:
            raise self.tiny_spread_error(int(spreads.argmin()))

    def tiny_spread_error(self, column: int) -> NonFiniteError:
        return NonFiniteError(
            f"The spread of {self.column_name(column)} is too small to square.",
            "Express it in smaller units.",
            column=column,
        )

    def tied_column_error(self, column: int, method: str) -> TiedColumnError:
        """The error to raise for a column whose scale came out as zero."""
        values = self.columns[column]
        counts = np.unique(values[~np.isnan(values)], return_counts=True)[1]
        refusal = f"{method} cannot use {self.column_name(column)}"
        if len(counts) == 1:
            return TiedColumnError(f"{refusal}: it is constant.", "Leave the column out.", column=column)
        return TiedColumnError(
            f"{refusal}: {counts.max()} of its {counts.sum()} values ({counts.max() / counts.sum():.0%}) "
            "are equal, so its robust scale is zero.",
            "Leave the column out, or treat that value as missing.",
            column=column,
        )


def read_sample(X: ArrayLike, *, keep_gaps: bool = False) -> Sample:
    """Check a 2-D table once. Rows with a missing cell are left out; with `keep_gaps`, only empty rows."""
    values = as_floats(X)
    if values.ndim != 2 or values.shape[1] == 0:
        raise InputError(
            f"The data must be a table with one row per record and at least one column, but have shape "
            f"{values.shape}.",
            "For a single variable use x.reshape(-1, 1).",
        )
    columns, used = _transposed(values), np.empty(len(values), bool)
    huge, gaps = _mark_usable(columns, keep_gaps, used)
    sample = Sample(columns, used, gaps > 0, X)
    if huge:
        raise huge_value_error(X, np.abs(values) > LARGEST_VALUE)
    if not gaps:
        return sample
    if gaps >= len(used) and len(empty := np.flatnonzero(np.isnan(columns).all(axis=1))):
        raise TooFewRowsError(
            f"There are no values in {sample.column_names(empty)}.",
            "Leave such columns out.",
            column=sole(empty),
        )
    if not (left_out := len(used) - np.count_nonzero(used)):
        return sample
    return Sample(columns.compress(used, axis=1), used, keep_gaps and bool(gaps > left_out * len(columns)), X)


def _transposed(values: Floats) -> Floats:
    if values.size < CELLS_FOR_THREADS:
        return values.T.copy()
    columns = np.empty(values.shape[::-1])
    map_rows(lambda first, end: np.copyto(columns[:, first:end], values[first:end].T), columns.shape)
    return columns


def as_floats(X: Any) -> Floats:
    """Any array-like as float64, with NaN for whatever it marks as missing. May share memory with `X`."""
    if type(X) is np.ndarray and X.dtype == np.float64:
        return X
    if isinstance(X, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(X), np.nan, as_floats(np.asarray(X.data)))
    is_pandas = hasattr(X, "iloc")
    if is_pandas and X.ndim == 2:
        for column, dtype in enumerate(X.dtypes):
            if dtype.kind not in "biuf":
                raise InputError(
                    f"Column {str(X.columns[column])!r} holds {dtype} values, not numbers.",
                    "Convert it or leave it out.",
                    column=column,
                )
    # numpy's own message would quote the value.
    with suppress(TypeError, ValueError, OverflowError):
        if np.asarray(X).dtype.kind not in "cmM":
            values = X.to_numpy(np.float64, na_value=np.nan) if is_pandas else X
            return np.asarray(values, dtype=np.float64)
    raise InputError(
        "The data must be real numbers in rows of equal length.",
        "Convert or leave out any text, dates and complex numbers, and fill short rows with NaN.",
    )


def huge_value_error(source: Any, huge: Booleans) -> NonFiniteError:
    cause = f"The value in {{}} is beyond ±{LARGEST_VALUE:g}."
    return cell_error(NonFiniteError, source, huge, cause, "Correct it, or set it to missing (NaN).")


def sole(columns: NDArray[np.intp]) -> int | None:
    """The `column` of an error about these columns."""
    return int(columns[0]) if len(columns) == 1 else None


@kernel
def _mark_usable(columns: Floats, keep_gaps: bool, used: Booleans) -> tuple[int, int]:
    """Mark the rows to use. Returns how many cells are too large, and how many are missing."""
    p, n = columns.shape
    huge = gaps = 0
    for j in range(p):
        for i in range(n):
            huge += abs(columns[j, i]) > LARGEST_VALUE
            gaps += np.isnan(columns[j, i])
    for i in range(n):
        used[i] = not (gaps and keep_gaps)
    for j in range(p if gaps else 0):
        for i in range(n):
            seen = not np.isnan(columns[j, i])
            used[i] = used[i] | seen if keep_gaps else used[i] & seen
    return huge, gaps
