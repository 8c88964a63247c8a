"""Weighted means and covariances of chosen rows."""

import numpy as np

from native.compiler.fusion import fused_as
from native.compiler.jit import kernel
from native.compiler.lanes import LANES, TILE, add_lanes, add_products, aligned, load, load_tile, splat, store
from native.compiler.passes import load_before
from native.compiler.threads import CELLS_FOR_THREADS, map_rows
from native.numerics.arrays import Booleans, Floats
from native.numerics.mahalanobis import ROW_BLOCK

# Sums are taken again about the mean if it lies more standard deviations than this from their centre.
_FARTHEST_CENTRE = 4.0
_CENTRING_ATTEMPTS = 4


@kernel
def fill_moments(
    columns: Floats, weights: Floats, good: Booleans, first: int, last: int, mean: Floats, products: Floats
) -> float:
    """Mean and centred cross-product sums of the good rows from `first` to `last`. Returns their weight.

    `mean` comes in as a guess; a close one makes a single pass enough.
    """
    p, n = columns.shape
    # Rows of the work space: each column's deviations, then these three.
    ones, masked, weighted = p, p + 1, p + 2
    room = aligned((p + 3) * ROW_BLOCK + p)
    work, sums = room[:-p], room[-p:]
    total = 0.0
    for _ in range(_CENTRING_ATTEMPTS):
        total = 0.0
        for j in range(p):
            sums[j] = 0.0
            for k in range(j + 1):
                products[j, k] = products[k, j] = 0.0
        for start in range(first, last, ROW_BLOCK):
            size = min(ROW_BLOCK, last - start)
            padded = -(-size // TILE) * TILE
            for at in range(0, padded, LANES):
                store(work, ones * ROW_BLOCK + at, splat(1.0))
                store(work, masked * ROW_BLOCK + at, splat(0.0))
            for i in range(size):
                row = np.uint64(start + i)
                work[np.uint64(masked * ROW_BLOCK + i)] = weights[row] * good[row]
            block_total = _dot(work, masked, ones, size)
            if block_total == 0:
                continue
            total += block_total
            for j in range(p):
                centre = mean[j]
                for at in range(0, padded, LANES):
                    deviation = load_before(columns, j * n + start + at, j * n + last, centre) - splat(centre)
                    store(work, j * ROW_BLOCK + at, deviation)
                    store(work, weighted * ROW_BLOCK + at, load(work, masked * ROW_BLOCK + at) * deviation)
                sums[j] += _dot(work, weighted, ones, size)
                for k in range(j + 1):
                    products[j, k] += _dot(work, weighted, k, size)
        if total == 0 or move_to_mean(sums, total, mean, products):
            break
    return total


@kernel
def _dot(work: Floats, left: int, right: int, size: int) -> float:
    """The inner product of two rows of the work space, which are padded with zeros to whole tiles."""
    sums = splat(0.0), splat(0.0), splat(0.0), splat(0.0)
    for at in range(0, size, TILE):
        sums = add_products(
            load_tile(work, left * ROW_BLOCK + at), load_tile(work, right * ROW_BLOCK + at), sums
        )
    return float(add_lanes((sums[0] + sums[1]) + (sums[2] + sums[3])))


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


@kernel
def _in_one_block(
    columns: Floats, weights: Floats, good: Booleans, lost_weight: float, location: Floats, scatter: Floats
) -> float:
    first = int(np.int64(0))  # a literal 0 would compile the callee a second time
    total = fill_moments(columns, weights, good, first, len(weights), location, scatter)
    _divide(scatter, total - lost_weight)
    return total


@fused_as(_in_one_block)
def weighted_moments(
    columns: Floats, weights: Floats, good: Booleans, lost_weight: float, location: Floats, scatter: Floats
) -> float:
    """Mean and covariance of the good rows, whose weight less `lost_weight` is the divisor.

    `location` comes in as a guess. Returns the weight.
    """
    columns, weights = np.ascontiguousarray(columns), np.ascontiguousarray(weights)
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
