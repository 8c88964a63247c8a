"""Lets messages about a bare array use its owner's names, without the cost of a data frame."""

from collections.abc import Sequence

import numpy as np

from native.numerics.arrays import Floats


class _Labelled(np.ndarray[tuple[int, ...], np.dtype[np.float64]]):
    # Slices and copies fall back on these, since their rows and columns may be others.
    columns: Sequence[object] | None = None
    rows: Sequence[object] | None = None


def labelled(
    values: Floats, columns: Sequence[object] | None = None, rows: Sequence[object] | None = None
) -> Floats:
    """A view of `values` whose columns and rows go by these names in errors and notes."""
    view = values.view(_Labelled)
    view.columns, view.rows = columns, rows
    return view
