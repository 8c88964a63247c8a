"""An order statistic of the n (n - 1) / 2 differences of a sorted sample, in O(n log n) time and O(n) memory.

The differences form a table with sorted rows and columns (Johnson and Mizoguchi 1978). Row j keeps a range
of candidates; two pivots from a sample of them cut all the ranges at once.
"""

import numpy as np

from native.compiler.jit import kernel
from native.numerics.arrays import Floats, Integers

_GOLDEN = 0.6180339887498949


@kernel
def kth_difference(y: Floats, k: int) -> float:
    """The k-th smallest y[j] - y[i] over i < j, counted from 1."""
    n = len(y)
    # Row j's candidates are i from first[j] up to, but not including, last[j]. Smaller i, larger difference.
    first, last = np.zeros(n, dtype=np.int64), np.arange(n)
    spare = np.empty(n, dtype=np.int64)
    below, up_to = 0, n * (n - 1) // 2  # how many differences lie below, and up to the end of, the candidates
    pool = np.empty(max(n, 600))
    stalled = False
    while up_to - below > len(pool):
        count = up_to - below
        sample = pool[: max(n // 8, 32)]
        _sample(y, first, last, count, sample)
        place = (k - below - 0.5) / count * len(sample)
        # With heavy ties two pivots can enclose everything; a single one always removes itself.
        margin = 0.0 if stalled else 0.7 * np.sqrt(len(sample))
        low = _select(sample, max(int(place - margin), 0))
        high = _select(sample, min(int(place + margin), len(sample) - 1))

        under_low = _cut(y, np.nextafter(low, -np.inf), spare)
        if k <= under_low:
            first, spare, up_to = spare, first, under_low
            continue
        last, spare, below = spare, last, under_low
        to_high = _cut(y, high, spare)
        if k > to_high:
            last, spare, below = spare, last, to_high
            continue
        if low == high:
            return low
        first, spare, up_to = spare, first, to_high
        stalled = 2 * (up_to - below) > count

    filled = 0
    for j in range(n):
        for i in range(first[j], last[j]):
            pool[filled] = y[j] - y[i]
            filled += 1
    return _select(pool[:filled], k - below - 1)


@kernel
def _cut(y: Floats, bound: float, starts: Integers) -> int:
    """Count the differences up to `bound`, and note in `starts` where they begin in each row."""
    if bound < 0:
        starts[:] = np.arange(len(y))
        return 0
    n, one = np.uint64(len(y)), np.uint64(1)
    i = j = np.uint64(0)
    # One of the two indices moves at each step. Which one is unpredictable, so there is no branch on it.
    while j < n:
        starts[j] = i
        within = np.uint64(y[j] - y[i] <= bound)
        j += within
        i += one - within
    return len(y) * (len(y) - 1) // 2 - int(starts.sum())


@kernel
def _sample(y: Floats, first: Integers, last: Integers, count: int, sample: Floats) -> None:
    """One candidate from each of equal stretches, at offsets that do not fall in step with the rows."""
    stretch, j, passed = count / len(sample), 0, 0
    for s in range(len(sample)):
        offset = s * _GOLDEN
        place = min(int((s + offset - int(offset)) * stretch), count - 1)
        while passed + last[j] - first[j] <= place:
            passed += last[j] - first[j]
            j += 1
        sample[s] = y[j] - y[first[j] + place - passed]


@kernel
def _select(values: Floats, rank: int) -> float:
    """The value of this rank, counted from 0. Reorders `values`."""
    step = 0.0
    while True:
        step += _GOLDEN
        pivot = values[int((step - int(step)) * len(values))]
        smaller = _move_to_front(values, pivot)
        if rank < smaller:
            values = values[:smaller]
            continue
        passed = smaller + _move_to_front(values[smaller:], np.nextafter(pivot, np.inf))
        if rank < passed:
            return float(pivot)
        values, rank = values[passed:], rank - passed


@kernel
def _move_to_front(values: Floats, bound: float) -> int:
    moved = np.uint64(0)
    for i in range(len(values)):
        value = values[i]
        values[i] = values[moved]
        values[moved] = value
        moved += np.uint64(value < bound)
    return int(np.int64(moved))
