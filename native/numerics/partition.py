"""The step of Hoare's FIND. Callers choose the pivots, on which the order of tied keys depends."""

import numpy as np

from native.compiler.jit import inline_kernel
from native.numerics.arrays import Floats, Integers


@inline_kernel
def narrow(keys: Floats, rows: Integers, first: int, last: int, place: int, pivot: float) -> tuple[int, int]:
    """Split the keys from `first` to `last` at `pivot`, moving `rows` along. Returns the part with `place`."""
    up, down = first, last
    while up <= down:
        while keys[np.uint64(up)] < pivot:
            up += 1
        while keys[np.uint64(down)] > pivot:
            down -= 1
        if up <= down:
            left, right = np.uint64(up), np.uint64(down)
            keys[left], keys[right] = keys[right], keys[left]
            rows[left], rows[right] = rows[right], rows[left]
            up, down = up + 1, down - 1
    return up if down < place else first, down if place < up else last
