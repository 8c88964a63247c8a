"""Which of several equally distant rows are taken: those that Hoare's FIND puts first, as in robustbase."""

import numpy as np

from native.compiler.jit import bare_kernel, kernel
from native.compiler.lanes import LANES, at_most, count_set, load, splat, store_chosen
from native.numerics.arrays import Floats, Integers

_PLACES = np.arange(float(LANES))


@kernel
def settle_tie(distances: Floats, n: int, h: int) -> None:
    """Replace the distances by 0 for the h rows that are taken, and by 1 elsewhere."""
    keys, order = np.empty(n + LANES), np.empty(n, dtype=np.int64)
    for i in range(n):
        order[i], keys[i] = i, distances[i]
    _find(keys, order, h - 1, np.empty(n + 2 * LANES), np.empty(n + 2 * LANES))
    for i in range(n):
        distances[np.uint64(order[i])] = i >= h


@bare_kernel
def _find(keys: Floats, order: Integers, target: int, large: Floats, small: Floats) -> None:
    """Rearrange `keys` and `order` as FIND does when each pivot is the key then at `target`.

    Its two scans would branch at random. So the places where they stop are listed first, and then paired off.
    """
    first, last = 0, len(order) - 1
    while first < last:
        pivot, larges, smalls = splat(keys[target]), 0, 1
        for at in range(first, last + 1, LANES):
            some, places = load(keys, at), splat(at) + load(_PLACES, 0)
            inside = at_most(places, splat(last))
            is_large, is_small = at_most(pivot, some) & inside, at_most(some, pivot) & inside
            store_chosen(large, larges, places, is_large)
            store_chosen(small, smalls, places, is_small)
            larges, smalls = larges + count_set(is_large), smalls + count_set(is_small)
        large[larges], small[0] = last + 1, first - 1
        left, right = first - 1, last + 1
        for pair in range(smalls):
            up, down = int(large[pair]), int(small[np.uint64(smalls - 1 - pair)])
            if up >= down:
                break
            left, right = up, down
            a, b = np.uint64(left), np.uint64(right)
            keys[a], keys[b], order[a], order[b] = keys[b], keys[a], order[b], order[a]
        # The scans stop at the pair swapped last, if not before. Where they meet, both step on.
        up, down = min(up, right), max(down, left)
        up, down = up + (up == down), down - (up == down)
        first, last = up if down < target else first, down if target < up else last
