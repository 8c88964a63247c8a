"""Ranks with weights and ties."""

import numpy as np

from native.compiler.jit import kernel
from native.numerics.arrays import Floats, Integers


@kernel
def fill_midranks(values: Floats, order: Integers, weights: Floats, ranks: Floats) -> float:
    """Each value's rank: the weight below it, and half the weight tied with it. Returns the total weight.

    `order` sorts the values. With weights of 1, the usual average rank is a half more.
    """
    below, tied, first = 0.0, 0.0, 0
    for place in range(len(order)):
        row = np.uint64(order[place])
        tied += weights[row]
        if place + 1 == len(order) or values[np.uint64(order[place + 1])] != values[row]:
            ranks[row] = below + tied / 2
            while first < place:
                ranks[order[first]] = ranks[row]
                first += 1
            below, tied, first = below + tied, 0.0, place + 1
    return below
