"""The exact median of many values, by filtering them through ever narrower brackets."""

import numpy as np

from native.compiler.jit import kernel
from native.compiler.lanes import (
    LANES,
    absolute,
    aligned,
    at_most,
    count_set,
    least,
    less,
    load,
    minimum,
    splat,
    store,
    store_chosen,
    where,
)
from native.numerics.arrays import Floats

FEW = 4 * LANES  # candidates that are ranked directly
MARGIN = 1.1  # half the width of a bracket, in roots of the number of candidates: 2.2 standard errors
_PILOT_SIZE = 512
_PILOT_REACH = 0.25  # in MADs of the pilot: 3 standard errors of its median, on normal data


@kernel
def plain_median(column: Floats) -> float:
    """The median of values without NaN."""
    room = new_room(len(column))
    for i in range(len(column)):
        room[0, i] = column[i]
    store(room, len(column), splat(np.nan))
    return median_of(room, len(column), np.nan)


@kernel
def new_room(n: int) -> Floats:
    """Room for n values, at the front of row 0, and for the scratch work of their median. It can be reused."""
    width = (n + FEW + LANES) // LANES * LANES
    return aligned(4 * width).reshape(4, width)


@kernel
def gather(room: Floats, a: Floats, factor: float, b: Floats) -> int:
    """Put the finite values of a + factor b in the room. Returns how many there are."""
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


@kernel
def median_of(room: Floats, n: int, centre: float) -> float:
    """The median of the values, or of their distances from `centre` unless that is NaN. A pilot brackets it."""
    values, spare, other, pilot = room[0], room[1], room[2], room[3]
    low, high = -np.inf, np.inf
    if n > 8 * _PILOT_SIZE:
        size = int(np.int64(_PILOT_SIZE))  # a literal would compile the callee a second time
        for i in range(size):
            value = values[np.uint64(i * n // _PILOT_SIZE)]
            pilot[i] = value if np.isnan(centre) else abs(value - centre)
        guess = median(pilot, size, np.nan, low, high, spare, other)
        reach = _PILOT_REACH * median(pilot, size, guess, 0.0, high, spare, other)
        low, high = guess - reach, guess + reach
    return median(values, n, centre, low, high, spare, other)


@kernel
def median(
    values: Floats, n: int, centre: float, low: float, high: float, spare: Floats, other: Floats
) -> float:
    """The median of n values, or of their distances from `centre` unless that is NaN. See `ranked`."""
    lower, upper = ranked(values, n, (n - 1) // 2, centre, low, high, spare, other)
    return lower if n % 2 else (lower + upper) / 2


@kernel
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

    `values` is padded with NaN to whole vectors, and both scratch arrays hold `count` + FEW values.
    The guess that the value lies from `low` to `high` affects only the speed.
    """
    floor, ceiling, successor = -np.inf, np.inf, np.inf
    source = values
    while True:
        below, inside, above = _filter(source, count, centre, low, high, spare)
        if rank < below:
            low, high = floor, np.nextafter(low, -np.inf)
            continue
        if rank >= below + inside:
            low, high = np.nextafter(high, np.inf), ceiling
            continue
        stalled = 4 * inside > 3 * count
        rank, count, floor, ceiling, successor = rank - below, inside, low, high, min(successor, above)
        if low == high:
            lower, upper = low, low
            break
        if count <= FEW:
            lower, upper = _rank_few(spare, count, rank)
            break
        source, spare, other, centre = spare, other, spare, np.nan
        step = (ceiling - floor) / count
        if stalled or not step < np.inf:
            # Ties or a long tail defeat interpolation; splitting at a value always makes progress.
            a, b, c = source[count // 4], source[count // 2], source[3 * count // 4]
            low = high = max(min(a, b), min(max(a, b), c))
        else:
            margin = MARGIN * np.sqrt(count)
            low = min(floor + step * max(rank - margin, 0.0), ceiling)
            high = min(floor + step * (rank + 1 + margin), ceiling)
    return lower, upper if rank + 1 < count else successor


@kernel
def _filter(
    source: Floats, count: int, centre: float, low: float, high: float, kept: Floats
) -> tuple[int, int, float]:
    """Copy the values from `low` to `high`. Returns how many lie below, how many within, and the next one."""
    below = inside = 0
    above = splat(np.inf)
    for at in range(0, count, LANES):
        value = load(source, at)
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


@kernel
def _rank_few(values: Floats, count: int, rank: int) -> tuple[float, float]:
    """The values of that rank and the next."""
    lower = upper = -np.inf
    for i in range(count):
        value, smaller = values[i], 0
        for at in range(0, FEW, LANES):
            smaller += count_set(less(load(values, at), splat(value)))
        lower = max(lower, value if smaller <= rank else -np.inf)
        upper = max(upper, value if smaller <= rank + 1 else -np.inf)
    return lower, upper
