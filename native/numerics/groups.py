"""Medians and spreads within consecutive groups of rows."""

import numpy as np

from native.compiler.jit import kernel
from native.numerics.arrays import Floats, Integers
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


def _describe(values: Floats, bounds: Integers, *, deviations: bool) -> tuple[Floats, Floats, Integers]:
    shape = len(bounds) - 1, values.shape[1]
    medians, spreads, counts = np.full(shape, np.nan), np.full(shape, np.nan), np.empty(shape, dtype=np.int64)
    _fill(np.require(values, np.float64, ["C", "W"]), np.array(bounds), deviations, medians, spreads, counts)
    return medians, spreads, counts


@kernel
def _fill(
    values: Floats, bounds: Integers, deviations: bool, medians: Floats, spreads: Floats, counts: Integers
) -> None:
    longest = 0
    for group in range(len(bounds) - 1):
        longest = max(longest, bounds[group + 1] - bounds[group])
    room, column, zeros = new_room(longest), np.empty(longest), np.zeros(longest)
    for group in range(len(bounds) - 1):
        first, size = bounds[group], bounds[group + 1] - bounds[group]
        for j in range(values.shape[1]):
            for i in range(size):
                column[i] = values[first + i, j]
            count = gather(room, column[:size], 0.0, zeros)
            counts[group, j] = count
            if count:
                medians[group, j] = median_of(room, count, np.nan)
            if count and deviations:
                spreads[group, j] = median_of(room, count, medians[group, j])
