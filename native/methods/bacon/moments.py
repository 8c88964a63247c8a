"""The good set, and the update of its mean and covariance when few rows change side."""

import numpy as np

from native.compiler.jit import kernel
from native.numerics.arrays import Booleans, Floats
from native.numerics.mahalanobis import whiten_if_regular
from native.numerics.moments import move_to_mean


@kernel
def refit_complete(
    columns: Floats,
    weights: Floats,
    good: Booleans,
    moved: Booleans,
    total: float,
    lost_weight: float,
    location: Floats,
    scatter: Floats,
    whitener: Floats,
) -> tuple[float, bool]:
    """Update a fit of weight `total` by the rows that have `moved` into the good set or out of it.

    Returns the new weight, and False if the fit lost accuracy or rank and must be made afresh.
    """
    p = len(columns)
    room = np.zeros((3, p))
    sums, removed, deviations = room[0], room[1], room[2]
    earlier_total = total
    for j in range(p):
        for k in range(p):
            scatter[j, k] *= total - lost_weight
    for i in range(len(good)):
        if moved[i]:
            weight = weights[i] if good[i] else -weights[i]
            total += weight
            for j in range(p):
                deviations[j] = columns[j, i] - location[j]
                sums[j] += weight * deviations[j]
                removed[j] -= min(weight, 0.0) * deviations[j] * deviations[j]
                for k in range(j + 1):
                    scatter[j, k] += weight * deviations[j] * deviations[k]
    accurate = total - lost_weight > earlier_total / 2 and move_to_mean(sums, total, location, scatter)
    for j in range(p):
        accurate &= removed[j] < scatter[j, j]
        for k in range(p):
            scatter[j, k] /= total - lost_weight
    return total, accurate and whiten_if_regular(scatter, whitener)


@kernel
def mark_good(distances: Floats, cutoff: float, good: Booleans, moved: Booleans) -> tuple[int, int]:
    """Make the rows within the cutoff the good set. Returns its size and how many rows changed side."""
    size = changed = 0
    for i in range(len(distances)):
        within = distances[i] <= cutoff
        size += within
        moved[i] = within != good[i]
        changed += moved[i]
        good[i] = within
    return size, changed


@kernel
def all_columns_vary(columns: Floats, counted: Booleans) -> bool:
    """Whether every column has two different values in the `counted` rows. The first few usually show it."""
    for j in range(len(columns)):
        low, high, i = np.inf, -np.inf, 0
        while not low < high:
            if i == len(counted):
                return False
            if counted[i] and not np.isnan(columns[j, i]):
                low, high = min(low, columns[j, i]), max(high, columns[j, i])
            i += 1
    return True
