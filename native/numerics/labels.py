"""Names the columns and rows of a caller's table in errors and notes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from native.errors import InputError
from native.numerics.arrays import Booleans, Floats


class _Labelled(np.ndarray[tuple[int, ...], np.dtype[np.float64]]):
    # Slices and copies fall back on these, since their rows and columns may be others.
    columns: Sequence[object] | None = None
    rows: Sequence[object] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return labelled, (np.asarray(self), self.columns, self.rows)


def labelled(
    values: Floats, columns: Sequence[object] | None = None, rows: Sequence[object] | None = None
) -> Floats:
    """A view of `values`, (n, p) or (n,), whose columns and rows go by these names in errors and notes."""
    view = values.view(_Labelled)
    view.columns, view.rows = columns, rows
    return view


def labelled_like(values: Floats, source: object) -> Floats:
    """`values` under any names that `labelled` gave to `source`."""
    return labelled(values, source.columns, source.rows) if isinstance(source, _Labelled) else values


def column_name(source: Any, column: int) -> str:
    labels = getattr(source, "columns", None)
    return f"column index {column}" if labels is None else f"column {str(labels[column])!r}"


def row_name(source: Any, row: int) -> str:
    if hasattr(source, "iloc"):
        return f"{source.index.name or 'row'} {source.index[row]}"
    labels = source.rows if isinstance(source, _Labelled) else None
    return f"row index {row}" if labels is None else f"row {labels[row]}"


def cell_error[E: InputError](kind: type[E], source: Any, faulty: Booleans, cause: str, remedy: str) -> E:
    """The error for the first `faulty` cell of `source`. Its name takes the place of {} in `cause`."""
    match np.argwhere(np.atleast_1d(faulty))[0].tolist():
        case [row]:
            return kind(cause.format(row_name(source, row)), remedy, row=row)
        case [row, column]:
            name = f"{row_name(source, row)}, {column_name(source, column)}"
            return kind(cause.format(name), remedy, column=column, row=row)
        case place:
            return kind(cause.format(f"index {', '.join(map(str, place))}"), remedy)
