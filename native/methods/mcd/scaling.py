"""The centres and scales by which the columns are standardised before the search."""

from functools import partial

import numpy as np

from native.compiler.jit import inline_kernel, kernel
from native.compiler.lanes import LANES, least, load, maximum, minimum, splat, store
from native.compiler.threads import CELLS_FOR_THREADS, map_ranges
from native.numerics.arrays import Booleans, Floats
from native.numerics.reach import require_within_reach
from native.numerics.sample import Sample
from native.numerics.selection import median_of, new_room

# Values this close, relative to their size, differ by rounding alone.
SAME_VALUE = 4 * float(np.finfo(np.float64).eps)
# A scale above this, and above this share of the largest deviation, is far from underflow and overflow.
_PLAIN_SHARE = 1e-100


def centres_and_scales(sample: Sample, h: int) -> tuple[Floats, Floats, Booleans | None]:
    """robustbase's centres (two order statistics averaged, for odd n too) and h-th smallest deviations.

    Columns with h equal values, if any, are marked as tied, and scaled by their largest deviation instead.
    """
    p = len(sample.columns)
    found = np.empty((3, p))
    size = p if sample.columns.size < CELLS_FOR_THREADS else 1
    is_plain = all(map_ranges(partial(_order_statistics, sample.columns, h, found), p, size))
    centres, scales, largest = found[0], found[1], found[2]
    if is_plain:
        return centres, scales, None
    noise = SAME_VALUE * np.abs(centres)
    tied = scales <= noise
    scales[tied] = np.where(largest > noise, largest, np.maximum(np.abs(centres), 1.0))[tied]
    sample.require_spreads(scales)
    require_within_reach(sample, centres, scales)
    return centres, scales, tied if tied.any() else None


@kernel
def _order_statistics(columns: Floats, h: int, found: Floats, first: int, end: int) -> bool:
    """Fill `found` with centres, scales and largest deviations. Returns whether they need no closer look.

    Copies of an extreme value move the wanted rank to the middle, where it is a median.
    """
    n = columns.shape[1]
    room, is_plain = new_room(max(n + 1, 2 * h - 1)), True
    for j in range(first, end):
        values = room[0]
        for i in range(n):
            values[i] = columns[j, i]
        lowest, highest = _extremes(values, n)
        centre = _median_with_copies(room, n, lowest, n + n % 2, np.nan)
        farthest = highest if highest - centre > centre - lowest else lowest
        scale, largest = _median_with_copies(room, n, farthest, 2 * h - 1, centre), abs(farthest - centre)
        found[0, j], found[1, j], found[2, j] = centre, scale, largest
        is_plain &= scale > max(SAME_VALUE * abs(centre), _PLAIN_SHARE * largest, _PLAIN_SHARE)
    return is_plain


@inline_kernel
def _extremes(values: Floats, n: int) -> tuple[float, float]:
    """Give the least and the greatest of n values. `values` has room for a further vector."""
    lowest = highest = splat(values[0])
    store(values, n, lowest)
    for at in range(0, n, LANES):
        lowest, highest = minimum(load(values, at), lowest), maximum(load(values, at), highest)
    return least(lowest), -least(splat(0.0) - highest)


@inline_kernel
def _median_with_copies(room: Floats, n: int, copied: float, count: int, centre: float) -> float:
    for at in range(n, count, LANES):
        store(room, at, splat(copied))
    return median_of(room, count, centre)
