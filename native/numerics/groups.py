"""Medians and spreads within consecutive groups of rows."""

import numpy as np

from native.compiler.jit import kernel
from native.numerics.arrays import Floats, Integers


def group_medians(values: Floats, bounds: Integers) -> tuple[Floats, Integers]:
    """The medians and the counts (groups, p) of `values` (n, p), NaN aside.

    Group g has the rows from bounds[g] up to bounds[g + 1]. An empty column has the median NaN.
    """
    shape = len(bounds) - 1, values.shape[1]
    medians, counts = np.empty(shape), np.empty(shape, dtype=np.int64)
    _fill_medians(np.ascontiguousarray(values), np.ascontiguousarray(bounds), medians, counts)
    return medians, counts


def group_deviations(values: Floats, bounds: Integers) -> tuple[Floats, Floats, Integers]:
    """The medians, the median distances from them, and the counts, for groups that cover all rows."""
    medians, counts = group_medians(values, bounds)
    distances = np.abs(values - np.repeat(medians, np.diff(bounds), axis=0))
    return medians, group_medians(distances, bounds)[0], counts


@kernel
def _fill_medians(values: Floats, bounds: Integers, medians: Floats, counts: Integers) -> None:
    present = np.empty(len(values))
    for group in range(len(bounds) - 1):
        for j in range(values.shape[1]):
            count = 0
            for i in range(bounds[group], bounds[group + 1]):
                present[count] = values[i, j]
                count += not np.isnan(values[i, j])
            counts[group, j] = count
            medians[group, j] = np.median(present[:count]) if count else np.nan
