"""Medians and spreads within consecutive groups of rows, quickest for a table that lies column by column."""

import numpy as np
from numpy.typing import NDArray

from native.compiler.jit import kernel
from native.numerics.arrays import Booleans, Floats, Integers
from native.numerics.selection import gather, median_of, new_room


def group_medians(values: Floats, bounds: Integers) -> tuple[Floats, Integers]:
    """The medians and the counts (groups, p) of the finite cells of `values` (n, p).

    Group g has the rows from bounds[g] up to bounds[g + 1]. An empty column has the median NaN.
    """
    medians, _, counts = _describe(values, bounds, deviations=False)
    return medians, counts


def group_deviations(values: Floats, bounds: Integers) -> tuple[Floats, Floats, Integers]:
    """The medians, the median distances from them, and the counts."""
    return _describe(values, bounds, deviations=True)


def finite_median(column: Floats) -> float:
    """Give the median of the finite cells, or NaN if there is none."""
    return float(group_medians(column[:, None], np.array([0, len(column)]))[0][0, 0])


def column_counts(cells: Booleans) -> Integers:
    """`cells.sum(axis=0)`, in a tenth of the time for a long table that lies column by column."""
    return np.array([np.count_nonzero(column) for column in cells.T], dtype=np.int64)


def take_rows[T: np.generic](values: NDArray[T], rows: Integers) -> NDArray[T]:
    """`values[rows]` of a table that lies column by column, and likewise laid out."""
    return values.T.take(rows, axis=1).T


def _describe(values: Floats, bounds: Integers, *, deviations: bool) -> tuple[Floats, Floats, Integers]:
    shape = len(bounds) - 1, values.shape[1]
    medians, spreads, counts = np.full(shape, np.nan), np.full(shape, np.nan), np.empty(shape, dtype=np.int64)
    _fill(
        np.require(values.T, np.float64, ["C", "W"]), np.array(bounds), deviations, medians, spreads, counts
    )
    return medians, spreads, counts


@kernel
def _fill(
    columns: Floats, bounds: Integers, deviations: bool, medians: Floats, spreads: Floats, counts: Integers
) -> None:
    longest = int(np.int64(0))  # a literal would compile the callee a second time
    for group in range(len(bounds) - 1):
        longest = max(longest, bounds[group + 1] - bounds[group])
    room = new_room(longest)
    for j in range(len(columns)):
        for group in range(len(bounds) - 1):
            cells = columns[j, bounds[group] : bounds[group + 1]]
            count = gather(room, cells, 0.0, cells)
            counts[group, j] = count
            if count:
                medians[group, j] = median_of(room, count, np.nan)
            if count and deviations:
                spreads[group, j] = median_of(room, count, medians[group, j])
