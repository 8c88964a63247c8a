"""The median and other order statistics, exactly, by filtering the values through ever narrower brackets."""

import numpy as np

from native.compiler.jit import bare_kernel, kernel
from native.compiler.lanes import (
    LANES,
    absolute,
    aligned,
    at_most,
    count_set,
    if_less,
    least,
    less,
    load,
    load_one,
    minimum,
    splat,
    store,
    store_chosen,
    where,
)
from native.compiler.passes import load_before
from native.numerics.arrays import Booleans, Floats

FEW = 4 * LANES  # candidates that are ranked directly
MARGIN = 1.1  # half the width of a bracket, in roots of the number of candidates: 2.2 standard errors
_CURVATURE = 0.06  # and at least this share of them, since their density is not even
_PILOT_SIZE = 2 * LANES
_PILOT_MARGIN = 3  # likewise, in ranks of the pilot sample


@kernel
def plain_median(column: Floats) -> float:
    """The median of values without NaN."""
    room = new_room(len(column))
    for i in range(len(column)):
        room[0, i] = column[i]
    return median_of(room, len(column), np.nan)


@kernel
def new_room(n: int) -> Floats:
    """Room for n values, at the front of row 0, and for the scratch work of their median. It can be reused."""
    width = (n + FEW + LANES) // LANES * LANES
    return aligned(3 * width).reshape(3, width)


@kernel
def gather(room: Floats, a: Floats, factor: float, b: Floats) -> int:
    """Put the finite values of a + factor b in the room, and a vector of NaN after them. Returns their number."""
    whole, count = len(a) // LANES * LANES, 0
    for at in range(0, whole, LANES):
        some = load(a, at) + splat(factor) * load(b, at)
        finite = less(absolute(some), splat(np.inf))
        store_chosen(room, count, some, finite)
        count += count_set(finite)
    for i in range(whole, len(a)):
        room[0, count] = a[i] + factor * b[i]
        count += np.isfinite(room[0, count])
    store(room, count, splat(np.nan))
    return count


@bare_kernel
def median_of(room: Floats, n: int, centre: float) -> float:
    """The median of the values in the room, or of their distances from `centre` unless that is NaN."""
    return median(room[0], n, centre, -np.inf, np.inf, room[1], room[2])


@kernel
def mark_closest(distances: Floats, size: int, good: Booleans) -> None:
    """Mark the `size` smallest distances, the earlier rows on ties."""
    n, room = len(distances), new_room(len(distances))
    limit = ranked(distances, n, size - 1, np.nan, -np.inf, np.inf, room[1], room[2])[0]
    surplus, row = -size, n - 1
    for i in range(n):
        good[i] = distances[i] <= limit
        surplus += good[i]
    while surplus > 0:
        if distances[row] == limit:
            good[row] = False
            surplus -= 1
        row -= 1


@bare_kernel
def median(
    values: Floats, n: int, centre: float, low: float, high: float, spare: Floats, other: Floats
) -> float:
    """The median of n values, or of their distances from `centre` unless that is NaN. See `ranked`."""
    lower, upper = ranked(values, n, (n - 1) // 2, centre, low, high, spare, other)
    return lower if n % 2 else (lower + upper) / 2


@bare_kernel
def ranked(
    values: Floats,
    count: int,
    rank: int,
    centre: float,
    low: float,
    high: float,
    spare: Floats,
    other: Floats,
) -> tuple[float, float]:
    """The value of that rank, from 0, and the next; or their distances from `centre` unless that is NaN.

    Both scratch arrays hold `count` + FEW values. The guess that the value lies from `low` to `high` affects
    only the speed, and may be infinite. NaN ranks last.
    """
    floor, ceiling, successor = -np.inf, np.inf, np.inf
    source, stalled = values, False
    while True:
        if count > FEW and (stalled or not high - low < np.inf):
            # Ties or a long tail defeat interpolation; a bracket of one value always makes progress.
            low, high = _bracket_by_pilot(source, count, rank, centre, 0 if stalled else _PILOT_MARGIN, spare)
        below, inside, above = _filter(source, count, centre, low, high, spare)
        while not below <= rank < below + inside:
            if rank < below:
                low, high = floor, np.nextafter(low, -np.inf)
            elif high < ceiling:
                low, high = np.nextafter(high, np.inf), ceiling
            else:
                return np.nan, np.nan
            below, inside, above = _filter(source, count, centre, low, high, spare)
        stalled = 4 * inside > 3 * count
        rank, count, floor, ceiling, successor = rank - below, inside, low, high, min(successor, above)
        if low == high:
            lower, upper = low, low
            break
        if count <= FEW:
            lower, upper = _rank_few(spare, count, rank, rank + 1)
            break
        source, spare, other, centre = spare, other, spare, np.nan
        step = (ceiling - floor) / count
        if step < np.inf:
            margin = max(MARGIN * np.sqrt(count), _CURVATURE * count)
            low = min(floor + step * max(rank - margin, 0.0), ceiling)
            high = min(floor + step * (rank + 1 + margin), ceiling)
    return lower, upper if rank + 1 < count else successor


@bare_kernel
def _bracket_by_pilot(
    source: Floats, count: int, rank: int, centre: float, margin: int, pilot: Floats
) -> tuple[float, float]:
    """Two of a few evenly spaced values, `margin` ranks to either side of where the wanted one should lie."""
    for i in range(_PILOT_SIZE):
        value = source[np.uint64((2 * i + 1) * count) // np.uint64(2 * _PILOT_SIZE)]
        pilot[i] = value if np.isnan(centre) else abs(value - centre)
    place = int(_PILOT_SIZE * (rank + 0.5) / count)
    return _rank_few(pilot, int(np.int64(_PILOT_SIZE)), place - margin, place + margin)


@bare_kernel
def _filter(
    source: Floats, count: int, centre: float, low: float, high: float, kept: Floats
) -> tuple[int, int, float]:
    """Copy the values from `low` to `high`. Returns how many lie below, how many within, and the next one."""
    below = inside = 0
    above = splat(np.inf)
    for at in range(0, count, LANES):
        value = load_before(source, at, count, np.nan)
        if not np.isnan(centre):
            value = absolute(value - splat(centre))
        under, not_over = less(value, splat(low)), at_most(value, splat(high))
        within = np.uint8(under ^ not_over)
        store_chosen(kept, inside, value, within)
        below += count_set(under)
        inside += count_set(within)
        above = minimum(where(not_over, splat(np.inf), value), above)
    for at in range(0, FEW, LANES):
        store(kept, inside + at, splat(np.nan))
    return below, inside, least(above)


@bare_kernel
def _rank_few(values: Floats, count: int, first: int, second: int) -> tuple[float, float]:
    """The values of two ranks, among FEW places of which those past `count` hold NaN."""
    lower = upper = splat(np.inf)  # both negated, as there is only `least`
    zero, one = splat(0.0), splat(1.0)
    for at in range(0, count, 2 * LANES):
        left, right = load(values, at), load(values, at + LANES)
        left_ranks = right_ranks = zero
        for i in range(count):
            value = load_one(values, i)
            left_ranks += if_less(value, left, one, zero)
            right_ranks += if_less(value, right, one, zero)
        for some, ranks in (left, left_ranks), (right, right_ranks):
            lower = minimum(if_less(ranks, splat(first + 1), splat(-0.0) - some, lower), lower)
            upper = minimum(if_less(ranks, splat(second + 1), splat(-0.0) - some, upper), upper)
    return -least(lower), -least(upper)
