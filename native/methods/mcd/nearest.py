"""The h rows nearest to a fit, with robustbase's rounding and its way of settling ties."""

import numpy as np

from native.compiler.jit import bare_kernel, kernel
from native.compiler.lanes import (
    LANES,
    aligned,
    if_less,
    lane,
    load,
    load_one,
    splat,
    store,
)
from native.methods.mcd.limits import FARTHEST, find_limits
from native.methods.mcd.moments import any_lane, new_batch, spread_fit
from native.methods.mcd.ties import settle_tie
from native.numerics.arrays import Floats, Integers


@kernel
def nearest_rows(columns: Floats, n: int, fit: Floats, h: int) -> Integers:
    """The h rows nearest to one regular fit, ascending."""
    batch, subset = new_batch(len(columns)), np.empty(h + 1, dtype=np.int64)
    spread_fit(fit, batch)
    distances = aligned(columns.shape[1])
    list_nearest(columns, n, batch.fits, batch.inverses, any_lane(), batch.centred, distances, subset)
    return subset[:h]


@bare_kernel
def list_nearest(
    columns: Floats,
    n: int,
    fits: Floats,
    inverses: Floats,
    place: int,
    centred: Floats,
    distances: Floats,
    subset: Integers,
) -> bool:
    """Fill `subset` with the rows nearest to the fit in one lane. Returns whether there may have been a tie.

    Its last entry is scratch, as are `centred` and `distances`.
    """
    h, pooled = len(subset) - 1, n > 0  # a literal would compile the callee a second time
    _fill_distances(columns, fits, inverses, place, centred, distances)
    for i in range(n, len(distances)):
        distances[i] = np.inf
    limits, counts = find_limits(distances, n, h, pooled)
    limit, is_tied, count = lane(limits, 0), bool(lane(counts, 0) != h), 0
    if is_tied:
        settle_tie(distances, n, h)
        limit = 0.0
    for i in range(n):
        subset[np.uint64(count)] = i
        count += distances[i] <= limit
    return is_tied


@bare_kernel
def _fill_distances(
    columns: Floats, fits: Floats, inverses: Floats, place: int, centred: Floats, distances: Floats
) -> None:
    """Measure two vectors of rows at a time. More would not fit the registers of AVX2."""
    p, length = columns.shape
    for row in range(0, length, 2 * LANES):
        for j in range(p):
            mean, at = load_one(fits, (p * p + j) * LANES + place), j * length + row
            store(centred, 2 * j * LANES, load(columns, at) - mean)
            store(centred, (2 * j + 1) * LANES, load(columns, at + LANES) - mean)
        first = second = splat(0.0)
        for j in range(p):
            left, next_left = load(centred, 2 * j * LANES), load(centred, (2 * j + 1) * LANES)
            for k in range(p):
                weight = load_one(inverses, (j * p + k) * LANES + place)
                first += left * load(centred, 2 * k * LANES) * weight
                second += next_left * load(centred, (2 * k + 1) * LANES) * weight
        store(distances, row, if_less(first * first, splat(np.inf), first, splat(FARTHEST)))
        store(distances, row + LANES, if_less(second * second, splat(np.inf), second, splat(FARTHEST)))
