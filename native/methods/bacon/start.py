"""The distances by which version 2 chooses its start."""

from functools import partial

import numpy as np

from native.compiler.fusion import fusable, fused_as
from native.compiler.jit import kernel
from native.compiler.lanes import LANES, at_most, load_one, splat, where
from native.compiler.passes import load_before, store_before
from native.compiler.threads import map_columns, map_rows
from native.methods.bacon.conventions import Plan
from native.numerics.arrays import Floats
from native.numerics.quantiles import fill_medians
from native.numerics.selection import median, new_room
from native.numerics.sums import add_accurately


def _in_one_block(columns: Floats, weights: Floats, plan: Plan, medians: Floats, distances: Floats) -> bool:
    _fill_medians(columns, weights, plan, medians)
    first = int(np.int64(0))  # a literal 0 would compile the callee a second time
    _fill_euclidean(columns, medians, distances, first, len(distances))
    return _all_known(medians)


@fused_as(_in_one_block)
def measure_from_medians(
    columns: Floats, weights: Floats, plan: Plan, medians: Floats, distances: Floats
) -> bool:
    """Fill the weighted medians and the distances from them. Returns whether every column has a median."""

    def of_column(j: int) -> None:
        _fill_medians(columns[j : j + 1], weights, plan, medians[j:])

    map_columns(of_column, columns.shape)
    map_rows(partial(_fill_euclidean, columns, medians, distances), columns.shape)
    return _all_known(medians)


@fusable
def _fill_medians(columns: Floats, weights: Floats, plan: Plan, medians: Floats) -> None:
    if plan.plain_medians:
        _fill_plain_medians(columns, medians)
    else:
        fill_medians(columns, weights, plan.midpoint, plan.slack, medians)


@kernel
def _fill_plain_medians(columns: Floats, medians: Floats) -> None:
    p, n = columns.shape
    room = new_room(n)
    for j in range(p):
        medians[j] = median(columns[j], n, np.nan, -np.inf, np.inf, room[1], room[2])


@kernel
def _all_known(values: Floats) -> bool:
    gaps = 0
    for j in range(len(values)):
        gaps += np.isnan(values[j])
    return not gaps


@kernel
def _fill_euclidean(columns: Floats, centre: Floats, distances: Floats, first: int, end: int) -> None:
    """Squared Euclidean distances over the observed cells, times p over their number.

    The sums are accurate to the last bit, as R's are, so that rounded data tie in the same rows.
    """
    p, n = columns.shape
    for at in range(first, end, LANES):
        zero = sums = errors = observed = splat(0.0)
        for j in range(p):
            deviation = load_before(columns, j * n + at, j * n + end, 0.0) - load_one(centre, j)
            seen = at_most(deviation, deviation)
            sums, errors = add_accurately(sums, errors, where(seen, deviation * deviation, zero))
            observed += where(seen, splat(1.0), zero)
        store_before(distances, at, end, (sums + errors) * splat(p) / observed)


@kernel
def put_weightless_last(weights: Floats, distances: Floats) -> None:
    """Give the rows of no weight an infinite distance.

    Rows of no weight tell the fit nothing, and a start made of them would stall.
    """
    for i in range(len(weights)):
        if weights[i] == 0:
            distances[i] = np.inf
