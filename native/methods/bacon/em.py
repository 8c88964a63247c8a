"""EM for the normal model, on rows sorted by their pattern of gaps.

`patterns` (g, p) marks the missing columns of each group of incomplete rows, and `bounds` (g + 1,) says where
the groups start. The rows before `bounds[0]` are complete.
"""

import numpy as np

from native.compiler.jit import kernel
from native.numerics.arrays import Booleans, Floats, Integers
from native.numerics.mahalanobis import whiten, whiten_if_regular
from native.numerics.moments import fill_moments


@kernel
def run_em(
    columns: Floats,
    weights: Floats,
    good: Booleans,
    patterns: Booleans,
    bounds: Integers,
    steps: int,
    carry_over: Floats,
    location: Floats,
    scatter: Floats,
    whitener: Floats,
) -> tuple[float, bool]:
    """Improve the fit to the good rows. Returns their weight, and whether the scatter kept full rank."""
    p, n = columns.shape
    complete_mean, partial_mean = location.copy(), location.copy()
    complete_products, partial_products, residual = np.empty((p, p)), np.empty((p, p)), np.empty((p, p))
    complete = fill_moments(columns, weights, good, np.int64(0), bounds[0], complete_mean, complete_products)  # type: ignore[arg-type]
    total = complete
    for _ in range(steps):
        if whiten(scatter, whitener) >= 0:
            return total, False
        fill_gaps(columns, weights, good, patterns, bounds, location, whitener, residual)
        partial = fill_moments(columns, weights, good, bounds[0], n, partial_mean, partial_products)
        total = complete + partial
        for j in range(p):
            offset = partial_mean[j] - complete_mean[j]
            location[j] = complete_mean[j] + offset * (partial / total)
            for k in range(j + 1):
                between = offset * (partial_mean[k] - complete_mean[k]) * (complete / total) * partial
                within = complete_products[j, k] + partial_products[j, k] + residual[j, k]
                scatter[j, k] = scatter[k, j] = (within + between - carry_over[j, k]) / total
    return total, whiten_if_regular(scatter, whitener)


@kernel
def fill_gaps(
    columns: Floats,
    weights: Floats,
    good: Booleans,
    patterns: Booleans,
    bounds: Integers,
    location: Floats,
    whitener: Floats,
    residual: Floats,
) -> None:
    """The E step: fill each gap with its conditional mean, and sum the good rows' conditional covariances.

    The distance of a row so filled equals the marginal distance of its observed cells.
    """
    p = len(columns)
    precision, swept = np.zeros((p, p)), np.empty((p, p))
    for m in range(p):
        for j in range(m + 1):
            for k in range(m + 1):
                precision[j, k] += whitener[m, j] * whitener[m, k]
    missing = np.empty(p, dtype=np.int64)
    residual[:] = 0.0
    for group in range(len(patterns)):
        first, size = np.uint64(bounds[group]), np.uint64(bounds[group + 1] - bounds[group])
        group_weight, count = 0.0, 0
        for i in range(size):
            group_weight += weights[first + np.uint64(i)] * good[first + np.uint64(i)]
        for j in range(p):
            if patterns[group, j]:
                missing[count] = j
                for k in range(p):
                    swept[count, k] = precision[j, k]
                count += 1
        sweep_missing(swept, missing, count)
        for u in range(count):
            j = missing[u]
            centre = location[j]
            for i in range(size):
                columns[j, first + np.uint64(i)] = centre
            for k in range(p):
                if patterns[group, k]:
                    residual[j, k] += group_weight * swept[u, k]
                    continue
                slope, centre = -swept[u, k], location[k]
                for i in range(size):
                    row = first + np.uint64(i)
                    columns[j, row] += slope * (columns[k, row] - centre)


@kernel
def sweep_missing(rows: Floats, missing: Integers, count: int) -> None:
    """Gauss-Jordan elimination on the rows of the precision matrix that belong to missing columns.

    It leaves their conditional covariance in the missing columns, and minus the slopes in the others.
    """
    for u in range(count):
        pivot = missing[u]
        inverse = 1.0 / rows[u, pivot]
        rows[u, pivot] = 1.0
        for k in range(rows.shape[1]):
            rows[u, k] *= inverse
        for other in range(count):
            if other != u:
                factor = rows[other, pivot]
                rows[other, pivot] = 0.0
                for k in range(rows.shape[1]):
                    rows[other, k] -= factor * rows[u, k]


@kernel
def fill_diagonal_start(
    columns: Floats, weights: Floats, good: Booleans, location: Floats, scatter: Floats
) -> None:
    """Each column's mean and variance over its observed values in the good rows."""
    scatter[:] = 0.0
    for j in range(len(columns)):
        count, total, mean, squares = 0, 0.0, 0.0, 0.0
        for i in range(len(weights)):
            if good[i] and not np.isnan(columns[j, i]):
                count += 1
                if weights[i] > 0:
                    # West's update, which gives equal values a variance of exactly zero.
                    deviation, share = columns[j, i] - mean, weights[i] / (total + weights[i])
                    mean += share * deviation
                    squares += total * share * deviation * deviation
                    total += weights[i]
        location[j] = mean
        if squares > 0:
            scatter[j, j] = squares / total * count / (count - 1)
