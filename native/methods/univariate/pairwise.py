"""An order statistic of the n (n - 1) / 2 differences of a sorted sample, in O(n log n) time and O(n) memory.

The differences form a table with sorted rows and columns (Johnson and Mizoguchi 1978). Row j keeps a range
of candidates, and one bound cuts all the ranges at once. The number of differences up to a bound is nearly
a smooth function of it, so the secant method finds close bounds in a few cuts.
"""

import numpy as np

from native.compiler.jit import kernel
from native.compiler.lanes import LANES, count_set, less, load, load_one, splat, store
from native.numerics.arrays import Floats, Integers
from native.numerics.selection import new_room, ranked

_GOLDEN = 0.6180339887498949
_SECANT_STEPS = 8
_STRETCHES = 8


@kernel
def kth_difference(ordered: Floats, k: int) -> float:
    """The k-th smallest ordered[j] - ordered[i] over i < j, counted from 1."""
    guess = (ordered[3 * len(ordered) // 4] - ordered[len(ordered) // 4]) / 3  # right for Qn of normal data
    return kth_difference_from(ordered, k, guess, 0.0, int(np.int64(0)))


@kernel
def kth_difference_from(
    ordered: Floats, k: int, bound: float, earlier_bound: float, earlier_count: int
) -> float:
    """The same, from a guess `bound` and a rough second point of the secant. They affect only the speed."""
    n = len(ordered)
    room = max(n // 4, 96)
    y = np.empty(n + LANES)
    for i in range(n):
        y[i] = ordered[i]
    store(y, n, splat(np.inf))
    # Row j's candidates are i from first[j] up to, but not including, last[j]. Smaller i, larger difference.
    ranges = np.empty((3, n), dtype=np.int64)
    first, last, spare = ranges[0], ranges[1], ranges[2]
    for j in range(n):
        first[j], last[j] = 0, j
    below, up_to = 0, n * (n - 1) // 2  # how many differences lie below, and up to the end of, the candidates

    low, high = 0.0, np.inf
    for _ in range(_SECANT_STEPS):
        if up_to - below <= room or not low < bound < high:
            break
        count = _cut(y, bound, spare)
        if k <= count:
            first, spare, up_to, high = spare, first, count, bound
        else:
            last, spare, below, low = spare, last, count, bound
        # Aiming a little past k brings in the end that is farther from it.
        aim = k + room / 4 if up_to - k > k - below else k - room / 4
        slope = (bound - earlier_bound) / float(count - earlier_count)
        earlier_bound, earlier_count, bound = bound, count, bound + slope * (aim - count)

    # Ties and clusters defeat the secant. A cut on both sides of a candidate always makes progress.
    step = 0.0
    while up_to - below > room:
        step += _GOLDEN
        pivot = _candidate(y, first, last, int((step - int(step)) * (up_to - below)))
        count = _cut(y, pivot, spare)
        if k > count:
            last, spare, below = spare, last, count
            continue
        count = _cut(y, np.nextafter(pivot, -np.inf), first) if pivot > 0 else 0
        if k > count:
            return pivot
        up_to = count

    pool, filled = new_room(room), 0
    for j in range(n):
        store(pool, filled, load_one(y, j) - load(y, first[j]))
        for i in range(first[j] + LANES, last[j], LANES):
            store(pool, filled + i - first[j], load_one(y, j) - load(y, i))
        filled += last[j] - first[j]
    return ranked(pool[0], filled, k - below - 1, np.nan, -np.inf, np.inf, pool[1], pool[2])[0]


@kernel
def _cut(y: Floats, bound: float, starts: Integers) -> int:
    """Count the differences up to `bound`, which is not negative, and note where they begin in each row.

    A row's search goes on from the previous row's, so several stretches of rows take turns to hide the wait.
    """
    n = len(starts)
    length, beyond = -(-n // _STRETCHES), 0
    for offset in range(length):
        j = offset
        while j < n:
            i = starts[np.uint64(j - 1)] if offset else 0
            while True:
                larger = count_set(less(splat(bound), load_one(y, j) - load(y, i)))
                if larger < LANES:
                    break
                i += LANES
            starts[np.uint64(j)] = i + larger
            beyond += i + larger
            j += length
    return n * (n - 1) // 2 - beyond


@kernel
def _candidate(y: Floats, first: Integers, last: Integers, place: int) -> float:
    j = 0
    while place >= last[j] - first[j]:
        place -= last[j] - first[j]
        j += 1
    return float(y[j] - y[first[j] + place])
