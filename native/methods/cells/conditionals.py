"""A cell's normal distribution given the other cells that its row keeps, and the choice of those cells.

`kept` (p, n) marks the cells. `centred` (p, n) holds their deviations from the location, and 0 elsewhere.
"""

import numpy as np

from native.compiler.jit import kernel
from native.numerics.arrays import Booleans, Floats


@kernel
def fill_conditionals(
    centred: Floats, kept: Booleans, precision: Floats, means: Floats, variances: Floats, j: int
) -> None:
    """The conditional means, as deviations, and variances (n,) of column j."""
    p, n = centred.shape
    # First as if every row kept all its other cells, which most do.
    others_out = np.zeros(n, dtype=np.int64)
    for i in range(n):
        means[i], variances[i] = 0.0, 1 / precision[j, j]
    for k in range(p):
        if k != j:
            slope, source, is_kept = -precision[j, k] / precision[j, j], centred[k], kept[k]
            for i in range(n):
                means[i] += slope * source[i]
                others_out[i] += 1 - is_kept[i]
    rows, count = np.empty(n + 1, dtype=np.uint64), 0
    for i in range(n):
        rows[np.uint64(count)] = i
        count += others_out[i] > 0

    # The cells out, then j, have a block of the precision matrix. Eliminating the former leaves j's equation.
    out, system, right = np.empty(p, dtype=np.uint64), np.empty((p, p)), np.empty(p)
    for i in rows[:count]:
        last = 0
        for k in range(p):
            out[np.uint64(last)] = k
            last += (k != j) & (not kept[k, i])
        out[last] = j
        for a in range(last + 1):
            pull = precision[out[a], j] * centred[j, i]
            for k in range(p):
                pull -= precision[out[a], k] * centred[k, i]
            right[a] = pull
            for b in range(a + 1):
                system[a, b] = precision[out[a], out[b]]
        for pivot in range(last):
            for a in range(pivot + 1, last + 1):
                factor = system[a, pivot] / system[pivot, pivot]
                right[a] -= factor * right[pivot]
                for b in range(pivot + 1, a + 1):
                    system[a, b] -= factor * system[b, pivot]
        variances[i] = 1 / system[last, last]
        means[i] = right[last] * variances[i]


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
    n = len(costs)
    means, variances = np.empty(n), np.empty(n)
    fill_conditionals(centred, kept, precision, means, variances, j)
    usual_variance = 1 / precision[j, j]
    usual_log = np.log(usual_variance)
    for i in range(n):
        costs[i] = usual_log
        if variances[i] != usual_variance:
            costs[i] = np.log(variances[i])
    for i in range(n):
        costs[i] += (deviations[j, i] - means[i]) ** 2 / variances[i]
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
