"""Weighted means and covariances of chosen rows."""

import numpy as np

from native.arrays import Booleans, Floats
from native.jit import fast_kernel, kernel
from native.mahalanobis import ROW_BLOCK
from native.threads import CELLS_FOR_THREADS, map_rows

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
        if total == 0 or move_to_mean(sums, total, mean, products):
            break
    return total


@kernel
def move_to_mean(sums: Floats, total: float, mean: Floats, products: Floats) -> bool:
    """Turn sums about a guess into sums about the mean. Returns whether that kept their accuracy."""
    accurate = True
    for j in range(len(mean)):
        shift = sums[j] / total
        mean[j] += shift
        for k in range(j + 1):
            products[k, j] = products[j, k] = products[j, k] - shift * sums[k]
        accurate &= shift * sums[j] <= _FARTHEST_CENTRE**2 * products[j, j]
    return accurate


def weighted_moments(
    columns: Floats, weights: Floats, good: Booleans, lost_weight: float, location: Floats, scatter: Floats
) -> float:
    """Mean and covariance of the good rows, whose weight less `lost_weight` is the divisor.

    `location` comes in as a guess. Returns the weight.
    """
    if columns.size < CELLS_FOR_THREADS:
        return _in_one_block(columns, weights, good, lost_weight, location, scatter)
    guess, total = location.copy(), 0.0

    def of_block(first: int, end: int) -> tuple[float, Floats, Floats]:
        mean, products = guess.copy(), np.empty_like(scatter)
        return fill_moments(columns, weights, good, first, end, mean, products), mean, products

    scatter[:] = 0.0
    for block in map_rows(of_block, columns.shape):
        total = _merge(total, location, scatter, *block)
    _divide(scatter, total - lost_weight)
    return total


@kernel
def _in_one_block(
    columns: Floats, weights: Floats, good: Booleans, lost_weight: float, location: Floats, scatter: Floats
) -> float:
    first = int(np.int64(0))  # a literal 0 would compile the callee a second time
    total = fill_moments(columns, weights, good, first, len(weights), location, scatter)
    _divide(scatter, total - lost_weight)
    return total


@kernel
def _divide(products: Floats, divisor: float) -> None:
    for j in range(len(products)):
        for k in range(len(products)):
            products[j, k] /= divisor


@kernel
def _merge(
    total: float,
    mean: Floats,
    products: Floats,
    other_total: float,
    other_mean: Floats,
    other_products: Floats,
) -> float:
    """Take the sums of other rows into `mean` and `products` (Chan, Golub and LeVeque). Returns the weight."""
    if other_total == 0:
        return total
    merged = total + other_total
    for j in range(len(mean)):
        offset = (other_mean[j] - mean[j]) * (total / merged)
        for k in range(j + 1):
            between = offset * (other_mean[k] - mean[k]) * other_total
            products[j, k] = products[k, j] = products[j, k] + other_products[j, k] + between
    for j in range(len(mean)):
        mean[j] = mean[j] + (other_mean[j] - mean[j]) * (other_total / merged) if total else other_mean[j]
    return merged


def kept_moments(columns: Floats, kept: Booleans) -> tuple[Floats, Floats]:
    """Mean and unbiased covariance of the `kept` rows. A column constant among them gets exact zeros."""
    p, n = columns.shape
    location, scatter = columns[:, kept.argmax()].copy(), np.empty((p, p))
    weighted_moments(columns, np.ones(n), kept, 1.0, location, scatter)
    return location, scatter
