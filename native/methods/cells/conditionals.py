"""A cell's normal distribution given the other cells that its row keeps, and the choice of those cells.

`kept` (p, n) marks the cells. `centred` (p, n) holds their deviations from the location, and 0 elsewhere.
"""

import numpy as np

from native.compiler.jit import kernel
from native.methods.bacon.em import sweep_missing
from native.numerics.arrays import Booleans, Floats, Integers

_SLOT_BITS = 10
_HASH = 0x9E3779B97F4A7C15  # Knuth's multiplier: 2**64 over the golden ratio


@kernel
def conditionals(centred: Floats, kept: Booleans, precision: Floats, j: int) -> Floats:
    """(3, n): column j's conditional means, as deviations, their variances, and the logarithms of those."""
    p, n = centred.shape
    patterns = np.ones(n, dtype=np.uint64)  # a bit for each other cell that is out, after a leading 1
    for k in range(p):
        if k != j:
            is_kept = kept[k]
            for i in range(n):
                patterns[i] = patterns[i] << np.uint64(1) | np.uint64(not is_kept[i])
    # Rows share few patterns, so each slot remembers the regression of the last one that was hashed to it.
    remembered, regressions = np.zeros(2**_SLOT_BITS, dtype=np.uint64), np.empty((2**_SLOT_BITS, p + 2))
    found, swept, out = np.empty((3, n)), np.empty((p, p)), np.empty(p, dtype=np.int64)
    for i in range(n):
        slot = patterns[i] * np.uint64(_HASH) >> np.uint64(64 - _SLOT_BITS)
        if remembered[slot] != patterns[i] or p > 64:
            remembered[slot] = patterns[i]
            _regress(kept, i, precision, j, swept, out, regressions[slot])
        mean = 0.0
        for k in range(p):
            mean += regressions[slot, k] * centred[k, i]
        found[0, i], found[1, i], found[2, i] = mean, regressions[slot, p], regressions[slot, p + 1]
    return found


@kernel
def _regress(
    kept: Booleans, row: int, precision: Floats, j: int, swept: Floats, out: Integers, regression: Floats
) -> None:
    """Cell j on the row's other kept cells: p slopes, the residual variance and its logarithm."""
    p, count, place = len(precision), 0, 0
    for k in range(p):
        if k == j or not kept[k, row]:
            place = count if k == j else place
            out[count] = k
            for m in range(p):
                swept[count, m] = precision[k, m]
            count += 1
    sweep_missing(swept, out, count)
    for k in range(p):
        regression[k] = -swept[place, k] if k != j and kept[k, row] else 0.0
    regression[p], regression[p + 1] = swept[place, j], np.log(swept[place, j])


@kernel
def choose_cells(
    deviations: Floats,
    centred: Floats,
    kept: Booleans,
    precision: Floats,
    price: float,
    costs: Floats,
    j: int,
) -> int:
    """Keep the cells of column j whose deviance, put in `costs`, is at most `price`. Returns how many."""
    found = conditionals(centred, kept, precision, j)
    for i in range(len(costs)):
        costs[i] = (deviations[j, i] - found[0, i]) ** 2 / found[1, i] + found[2, i]
    return keep_up_to(deviations, centred, kept, price, costs, j)


@kernel
def keep_up_to(
    deviations: Floats, centred: Floats, kept: Booleans, price: float, costs: Floats, j: int
) -> int:
    count = 0
    for i in range(len(costs)):
        keep = costs[i] <= price
        kept[j, i], centred[j, i] = keep, deviations[j, i] if keep else 0.0
        count += keep
    return count
