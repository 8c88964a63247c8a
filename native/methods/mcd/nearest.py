"""The h rows nearest to a fit, with robustbase's rounding and its way of settling ties.

The lanes hold either eight fits and one row, or (`one_fit`) one fit and eight rows.
"""

import numpy as np

from native.compiler.jit import kernel
from native.compiler.lanes import (
    LANES,
    TILE,
    Lanes,
    aligned_zeros,
    if_less,
    lane,
    load,
    load_one,
    load_tile,
    splat,
    square_root,
    store,
)
from native.methods.mcd.moments import invert, new_batch
from native.numerics.arrays import Floats, Integers
from native.numerics.partition import narrow

# Overflowed distances are capped, which keeps infinity free to mark padding.
_FARTHEST = 1e300


@kernel
def nearest_rows(columns: Floats, n: int, fit: Floats, h: int) -> Integers:
    """The h rows nearest to one regular fit, ascending."""
    p = len(columns)
    batch = new_batch(p)
    for j in range(p + 1):
        for k in range(p):
            store(batch.fits, (j * p + k) * LANES, splat(fit[j, k]))
    invert(batch.fits, batch.inverses, batch.pivots)
    subsets = np.empty((1, h + 1), dtype=np.int64)
    select_nearest(columns, n, batch.fits, batch.inverses, aligned_zeros(columns.shape[1]), subsets)
    return subsets[0, :h]


@kernel
def select_nearest(
    columns: Floats, n: int, fits: Floats, inverses: Floats, distances: Floats, subsets: Integers
) -> None:
    """Fill `subsets` (1 or LANES, h + 1) with each fit's nearest rows. The last entry is scratch."""
    stride, h = len(subsets), subsets.shape[1] - 1
    one_fit = stride == 1
    _fill_distances(columns, n, fits, inverses, one_fit, distances)
    for at in range(n * stride, len(distances)):
        distances[at] = np.inf
    ranked = np.empty((2, LANES))
    _find_rank(distances, -(-n * stride // LANES), h, one_fit, ranked)
    for place in range(stride):
        limit, count = ranked[0, place], 0
        if ranked[1, place] > h:
            _settle_tie(distances, n, stride, place, h)
            limit = 0.0
        for i in range(n):
            subsets[place, np.uint64(count)] = i
            count += distances[np.uint64(i * stride + place)] <= limit


@kernel
def _fill_distances(
    columns: Floats, n: int, fits: Floats, inverses: Floats, one_fit: bool, distances: Floats
) -> None:
    p, length = columns.shape
    centred = aligned_zeros(p * TILE)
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
            capped = if_less(total * total, splat(np.inf), total, splat(_FARTHEST))
            store(distances, block * TILE + part * LANES, capped)


@kernel
def _find_rank(distances: Floats, vectors: int, h: int, pooled: bool, ranked: Floats) -> None:
    """Put each lane's h-th smallest value in `ranked[0]`, and the count of values up to it in `ranked[1]`.

    Bisects by counting. Both bounds move on to values that occur, so a tie ends the search too.
    """
    _, _, low = _tally(distances, vectors, splat(-np.inf), pooled)
    reached, high, _ = _tally(distances, vectors, splat(_FARTHEST), pooled)
    wanted = splat(h)
    while True:
        is_open = False
        for place in range(LANES):
            is_open |= lane(low, place) < lane(high, place)
        if not is_open:
            break
        middle = if_less(splat(0.0), low, square_root(low) * square_root(high), (low + high) * splat(0.5))
        middle = if_less(middle, low, low, if_less(middle, high, middle, low))
        count, below, above = _tally(distances, vectors, middle, pooled)
        low = if_less(count, wanted, above, if_less(wanted, count, low, below))
        high = if_less(count, wanted, high, below)
        reached = if_less(count, wanted, reached, count)
    store(ranked, 0, high)
    store(ranked, LANES, reached)


@kernel
def _tally(distances: Floats, vectors: int, limit: Lanes, pooled: bool) -> tuple[Lanes, Lanes, Lanes]:
    """How many values are at most `limit`, the largest of them, and the smallest of the others."""
    count, below, above = splat(0.0), splat(-np.inf), splat(np.inf)
    for i in range(vectors):
        values = load(distances, i * LANES)
        count += if_less(limit, values, splat(0.0), splat(1.0))
        inside, outside = (
            if_less(limit, values, splat(-np.inf), values),
            if_less(limit, values, values, splat(np.inf)),
        )
        below = if_less(below, inside, inside, below)
        above = if_less(outside, above, outside, above)
    if not pooled:
        return count, below, above
    total, largest, smallest = 0.0, -np.inf, np.inf
    for place in range(LANES):
        total += lane(count, place)
        largest, smallest = max(largest, lane(below, place)), min(smallest, lane(above, place))
    return splat(total), splat(largest), splat(smallest)


@kernel
def _settle_tie(distances: Floats, n: int, stride: int, place: int, h: int) -> None:
    """Replace one fit's distances by 0 for the h rows that Hoare's FIND puts first, and by 1 elsewhere."""
    values, order = np.empty(n), np.empty(n, dtype=np.int64)
    for i in range(n):
        values[i], order[i] = distances[i * stride + place], i
    first, last, target = 0, n - 1, h - 1
    while first < last:
        first, last = narrow(values, order, first, last, target, values[target])
    for i in range(n):
        distances[order[i] * stride + place] = i >= h
