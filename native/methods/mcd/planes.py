"""The hyperplane of a singular fit, in standardised units."""

import numpy as np

from native.compiler.jit import kernel
from native.errors import FailedFitError
from native.numerics.arrays import Floats

ON_PLANE = 1e-7
# A subset can be singular while this thick. Anything thicker was made singular by rounding alone,
# as happens when it holds a gross outlier.
NEAR_PLANE = 1e-5


def swamped_error() -> FailedFitError:
    return FailedFitError(
        "MCD found no subset whose covariance can be inverted: some rows lie so far out that rounding hides "
        "the others.",
        "Set codes such as 999999999 to missing (NaN), lower alpha, or raise starts.",
    )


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
    """How far each row may lie from the plane of a singular fit.

    The rounding error is added: beside a huge mean, ordinary rows would all seem to be one point.
    """
    p = len(columns)
    normal, gaps, rounding = plane_normal(fit), np.zeros(n), 0.0
    for j in range(p):
        weight, mean = normal[j], fit[p, j]
        rounding += 1e-16 * abs(weight * mean)
        for i in range(n):
            gaps[i] += weight * (columns[j, i] - mean)
    for i in range(n):
        gaps[i] = abs(gaps[i]) + rounding
    return gaps


@kernel
def count_on_plane(columns: Floats, n: int, fit: Floats, tolerance: float) -> int:
    gaps, count = plane_gaps(columns, n, fit), 0
    for i in range(n):
        count += gaps[i] < tolerance
    return count
