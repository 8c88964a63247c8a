"""The good set, and its weighted mean and covariance."""

import numpy as np

from native.arrays import Booleans, Floats
from native.jit import fast_kernel, kernel
from native.mahalanobis import ROW_BLOCK, SINGULAR_SHARE, whiten

# Sums are taken again about the mean if it lies more standard deviations than this from their centre.
_FARTHEST_CENTRE = 4.0
_CENTRING_ATTEMPTS = 4
_VECTOR = 32


@fast_kernel
def fill_moments(
    columns: Floats, weights: Floats, good: Booleans, first: int, last: int, mean: Floats, products: Floats
) -> float:
    """Mean and centred cross-product sums of the good rows from `first` to `last`. Returns their weight.

    `mean` comes in as a guess; a close one makes a single pass enough.
    """
    p = len(columns)
    centred, weighted, masked = np.empty((p, ROW_BLOCK)), np.empty(ROW_BLOCK), np.empty(ROW_BLOCK)
    sums = np.empty(p)
    total = 0.0
    for _ in range(_CENTRING_ATTEMPTS):
        sums[:] = 0.0
        products[:] = 0.0
        total = 0.0
        for start in range(first, last, ROW_BLOCK):
            size = min(ROW_BLOCK, last - start)
            block_weights, block_good = weights[start:last], good[start:last]
            block_total = 0.0
            for i in range(size):
                masked[i] = block_weights[i] * block_good[i]
                block_total += masked[i]
            if block_total == 0:
                continue
            total += block_total
            # Zeros up to a whole number of vectors spare each product its scalar remainder.
            padded = -(-size // _VECTOR) * _VECTOR
            for j in range(p):
                column, centre, column_sum = columns[j, start:last], mean[j], 0.0
                for i in range(size):
                    deviation = column[i] - centre
                    centred[j, i], weighted[i] = deviation, masked[i] * deviation
                    column_sum += masked[i] * deviation
                for i in range(size, padded):
                    centred[j, i] = weighted[i] = 0.0
                sums[j] += column_sum
                for k in range(j + 1):
                    product = 0.0
                    for i in range(padded):
                        product += weighted[i] * centred[k, i]
                    products[j, k] += product
        if total == 0 or _move_to_mean(sums, total, mean, products):
            break
    return total


@kernel
def _move_to_mean(sums: Floats, total: float, mean: Floats, products: Floats) -> bool:
    """Turn sums about a guess into sums about the mean. Returns whether that kept their accuracy."""
    accurate = True
    for j in range(len(mean)):
        shift = sums[j] / total
        mean[j] += shift
        for k in range(j + 1):
            products[k, j] = products[j, k] = products[j, k] - shift * sums[k]
        accurate &= shift * sums[j] <= _FARTHEST_CENTRE**2 * products[j, j]
    return accurate


@kernel
def fit_complete(
    columns: Floats,
    weights: Floats,
    good: Booleans,
    lost_weight: float,
    location: Floats,
    scatter: Floats,
    whitener: Floats,
) -> tuple[float, bool]:
    """Fit good rows without gaps. Returns their weight, and whether the scatter has full rank."""
    total = fill_moments(columns, weights, good, np.int64(0), len(weights), location, scatter)  # type: ignore[arg-type]
    for j in range(len(scatter)):
        for k in range(len(scatter)):
            scatter[j, k] /= total - lost_weight
    return total, total > lost_weight and whiten_if_regular(scatter, whitener)


@kernel
def refit_complete(
    columns: Floats,
    weights: Floats,
    good: Booleans,
    was_good: Booleans,
    total: float,
    lost_weight: float,
    location: Floats,
    scatter: Floats,
    whitener: Floats,
) -> tuple[float, bool]:
    """Update the fit to `was_good`, of weight `total`, by the rows that changed side.

    Returns the new weight, and False if the fit lost accuracy or rank and must be made afresh.
    """
    p = len(columns)
    sums, removed, deviations = np.zeros(p), np.zeros(p), np.empty(p)
    earlier_total = total
    for j in range(p):
        for k in range(p):
            scatter[j, k] *= total - lost_weight
    for i in range(len(good)):
        if good[i] != was_good[i]:
            weight = weights[i] if good[i] else -weights[i]
            total += weight
            for j in range(p):
                deviations[j] = columns[j, i] - location[j]
                sums[j] += weight * deviations[j]
                removed[j] -= min(weight, 0.0) * deviations[j] * deviations[j]
                for k in range(j + 1):
                    scatter[j, k] += weight * deviations[j] * deviations[k]
    accurate = total - lost_weight > earlier_total / 2 and _move_to_mean(sums, total, location, scatter)
    for j in range(p):
        accurate &= removed[j] < scatter[j, j]
        for k in range(p):
            scatter[j, k] /= total - lost_weight
    return total, accurate and whiten_if_regular(scatter, whitener)


@kernel
def whiten_if_regular(scatter: Floats, whitener: Floats) -> bool:
    """Fill `whitener`, unless some column is a linear function of the others.

    Each column is held against all the others: rounding can hide a relation from the Cholesky pivots when
    its last column has a small part in it.
    """
    if whiten(scatter, whitener) >= 0:
        return False
    for j in range(len(scatter)):
        precision = 0.0
        for m in range(j, len(scatter)):
            precision += whitener[m, j] * whitener[m, j]
        if not precision * scatter[j, j] * SINGULAR_SHARE < 1:
            return False
    return True


@kernel
def mark_good(distances: Floats, cutoff: float, was_good: Booleans, good: Booleans) -> tuple[int, int]:
    """Make the rows within the cutoff the good set. Returns its size and how many rows changed side."""
    size = changed = 0
    for i in range(len(distances)):
        within = distances[i] <= cutoff
        size += within
        changed += within != was_good[i]
        good[i] = within
    return size, changed
