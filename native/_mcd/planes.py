"""The hyperplane of a singular fit, in standardised units."""

import numpy as np

from native.arrays import Floats
from native.jit import kernel

ON_PLANE = 1e-7
# A subset can be singular while this thick. Anything thicker was made singular by rounding alone,
# as happens when it holds a gross outlier.
NEAR_PLANE = 1e-5


@kernel
def plane_normal(fit: Floats) -> Floats:
    """The unit direction in which a singular fit has no spread, by elimination with diagonal pivots."""
    p = fit.shape[1]
    reduced, order = fit.copy(), np.arange(p)
    rank = 0
    while rank < p - 1:
        for i in range(rank + 1, p):
            if reduced[order[i], order[i]] > reduced[order[rank], order[rank]]:
                order[rank], order[i] = order[i], order[rank]
        k = order[rank]
        noise = 1e-14 * (fit[k, k] + fit[p, k] * fit[p, k])
        if not reduced[k, k] > noise:
            break
        rank += 1
        for i in range(rank, p):
            row = np.uint64(order[i])
            factor = reduced[row, k] / reduced[k, k]
            for j in range(p):
                reduced[row, j] -= factor * reduced[np.uint64(k), j]
    normal, squares = np.zeros(p), 1.0
    normal[order[p - 1]] = 1.0
    for i in range(rank - 1, -1, -1):
        k, total = order[i], 0.0
        for j in range(p):
            total -= reduced[k, j] * normal[j]
        normal[k] = total / reduced[k, k]
        squares += normal[k] * normal[k]
    for j in range(p):
        normal[j] /= np.sqrt(squares)
    return normal


@kernel
def plane_gaps(columns: Floats, n: int, fit: Floats) -> Floats:
    """How far each row lies from the plane of a singular fit."""
    p = len(columns)
    normal, gaps = plane_normal(fit), np.zeros(n)
    for j in range(p):
        weight, mean = normal[j], fit[p, j]
        for i in range(n):
            gaps[i] += weight * (columns[j, i] - mean)
    for i in range(n):
        gaps[i] = abs(gaps[i])
    return gaps


@kernel
def count_on_plane(columns: Floats, n: int, fit: Floats, tolerance: float) -> int:
    gaps, count = plane_gaps(columns, n, fit), 0
    for i in range(n):
        count += gaps[i] < tolerance
    return count
