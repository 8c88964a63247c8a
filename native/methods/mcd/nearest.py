"""The h rows nearest to a fit, with robustbase's rounding and its way of settling ties.

The lanes hold either eight fits and one row, or (`one_fit`) one fit and eight rows.
"""

import numpy as np

from native.compiler.jit import bare_kernel, kernel
from native.compiler.lanes import (
    LANES,
    TILE,
    Lanes,
    aligned,
    if_less,
    lane,
    load,
    load_one,
    load_tile,
    splat,
    store,
)
from native.methods.mcd.limits import FARTHEST, find_limits
from native.methods.mcd.moments import Batch, new_batch, spread_fit
from native.methods.mcd.ties import settle_tie
from native.numerics.arrays import Floats, Integers


@kernel
def nearest_rows(columns: Floats, n: int, fit: Floats, h: int) -> Integers:
    """The h rows nearest to one regular fit, ascending."""
    batch, subset = new_batch(len(columns)), np.empty(h + 1, dtype=np.int64)
    spread_fit(fit, batch)
    list_nearest(columns, n, batch, aligned(columns.shape[1]), subset)
    return subset[:h]


@bare_kernel
def list_nearest(columns: Floats, n: int, batch: Batch, distances: Floats, subset: Integers) -> None:
    """Fill `subset` with the rows nearest to the fit that is in every lane. Its last entry is scratch."""
    one_fit = n > 0  # a literal would compile the callee a second time
    limits, _ = measure_nearest(columns, n, len(subset) - 1, batch, one_fit, distances)
    limit, count = lane(limits, 0), 0
    for i in range(n):
        subset[np.uint64(count)] = i
        count += distances[i] <= limit


@bare_kernel
def measure_nearest(
    columns: Floats, n: int, h: int, batch: Batch, one_fit: bool, distances: Floats
) -> tuple[Lanes, bool]:
    """Fill `distances`, so that each fit's nearest rows are those up to its limit.

    Returns the limits, and whether there was a tie to settle.
    """
    stride, any_tie = 1 if one_fit else LANES, False
    _fill_distances(columns, n, batch, one_fit, distances)
    for at in range(n * stride, len(distances)):
        distances[at] = np.inf
    limits, counts = find_limits(distances, n, h, one_fit)
    for place in range(stride):
        if lane(counts, place) > h:
            settle_tie(distances, n, stride, place, h)
            any_tie = True
    return if_less(splat(h), counts, splat(0.0), limits), any_tie


@bare_kernel
def _fill_distances(columns: Floats, n: int, batch: Batch, one_fit: bool, distances: Floats) -> None:
    (p, length), fits, inverses, centred = columns.shape, batch.fits, batch.inverses, batch.centred
    for block, row in enumerate(range(0, n, TILE if one_fit else 4)):
        for j in range(p):
            mean, at = load(fits, (p * p + j) * LANES), j * length + row
            for part in range(4):
                values = load(columns, at + part * LANES) if one_fit else load_one(columns, at + part)
                store(centred, j * TILE + part * LANES, values - mean)
        sum0 = sum1 = sum2 = sum3 = splat(0.0)
        for j in range(p):
            left0, left1, left2, left3 = load_tile(centred, j * TILE)
            for k in range(p):
                right0, right1, right2, right3 = load_tile(centred, k * TILE)
                weight = load(inverses, (j * p + k) * LANES)
                sum0 += left0 * right0 * weight
                sum1 += left1 * right1 * weight
                sum2 += left2 * right2 * weight
                sum3 += left3 * right3 * weight
        for part, total in enumerate((sum0, sum1, sum2, sum3)):
            capped = if_less(total * total, splat(np.inf), total, splat(FARTHEST))
            store(distances, block * TILE + part * LANES, capped)
