"""Mean, covariance, inverse and log determinant of subsets, for eight subsets side by side.

The order of operations is robustbase's, and must stay so: whether a subset counts as singular is decided
by rounding, and that decides how many random numbers are drawn.

A *fit* is a (p + 1, p) array, the covariance and then the mean. Eight fits are (p + 1, p, LANES).
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from native.compiler.jit import kernel
from native.compiler.lanes import LANES, TILE, aligned_zeros, from_cache_line, load, load_one, splat, store
from native.compiler.threads import map_rows
from native.numerics.arrays import Floats, Integers


class Batch(NamedTuple):
    """Work space for eight fits."""

    sums: Floats  # (width, width), the cross products of one subset
    totals: Floats  # (p + 1, p + 1, LANES), lower triangles of those, the last row being sums and count
    fits: Floats  # (p + 1, p, LANES)
    inverses: Floats  # (p, p, LANES)
    pivots: Floats  # (p, LANES)


def lay_out(values: Floats, centres: Floats, scales: Floats) -> tuple[Floats, Floats]:
    """The standardised points of `values` (p, n) in both layouts that the kernels read, padded with zeros.

    `rows` is (n, width) with ones in column p; `columns` is (p, n rounded up to TILE).
    """
    p, n = values.shape
    width, length = (p // LANES + 1) * LANES, -(-n // TILE) * TILE
    # Allocated by numpy, which asks for huge pages; page faults would cost more than filling the arrays.
    rows = from_cache_line(np.zeros(n * width + LANES)).reshape(n, width)
    columns = from_cache_line(np.zeros(p * length + LANES)).reshape(p, length)
    map_rows(partial(_standardise, values, centres, scales, rows, columns), values.shape)
    return rows, columns


@kernel
def _standardise(
    values: Floats, centres: Floats, scales: Floats, rows: Floats, columns: Floats, first: int, end: int
) -> None:
    p = len(values)
    for j in range(p):
        source, target, centre, scale = values[j, first:end], columns[j, first:end], centres[j], scales[j]
        for i in range(len(source)):
            target[i] = (source[i] - centre) / scale
    for i in range(np.uint64(first), np.uint64(end)):
        for j in range(p):
            rows[i, j] = columns[j, i]
        rows[i, p] = 1.0


@kernel
def new_batch(p: int) -> Batch:
    width = (p // LANES + 1) * LANES
    return Batch(
        aligned_zeros(width * width).reshape(width, width),
        aligned_zeros((p + 1) * (p + 1) * LANES).reshape(p + 1, p + 1, LANES),
        aligned_zeros((p + 1) * p * LANES).reshape(p + 1, p, LANES),
        aligned_zeros(p * p * LANES).reshape(p, p, LANES),
        aligned_zeros(p * LANES).reshape(p, LANES),
    )


@kernel
def add_up(rows: Floats, subset: Integers, sums: Floats, totals: Floats, place: int) -> None:
    """Put the cross products of `subset`, summed in list order, in one lane of `totals`."""
    width, size = rows.shape[1], len(totals)
    for j in range(0, size, 4):
        for k in range(0, j + 1, LANES):
            first = second = third = fourth = splat(0.0)
            for member in range(len(subset)):
                row = subset[member] * width
                values = load(rows, row + k)
                first += load_one(rows, row + j) * values
                second += load_one(rows, row + j + 1) * values
                third += load_one(rows, row + j + 2) * values
                fourth += load_one(rows, row + j + 3) * values
            store(sums, j * width + k, first)
            store(sums, (j + 1) * width + k, second)
            store(sums, (j + 2) * width + k, third)
            store(sums, (j + 3) * width + k, fourth)
    for j in range(size):
        for k in range(j + 1):
            totals[j, k, np.uint64(place)] = sums[j, k]


@kernel
def finish_moments(totals: Floats, fits: Floats) -> None:
    """Means and covariances from the totals. The two triangles may differ in the last bit."""
    p = len(totals) - 1
    means = p * p * LANES
    count = load(totals, (p * (p + 1) + p) * LANES)
    for j in range(p):
        store(fits, means + j * LANES, load(totals, (p * (p + 1) + j) * LANES) / count)
    for j in range(p):
        total = count * load(fits, means + j * LANES)
        for k in range(p):
            products = load(totals, (max(j, k) * (p + 1) + min(j, k)) * LANES)
            centred = products - total * load(fits, means + k * LANES)
            store(fits, (j * p + k) * LANES, centred / (count - splat(1.0)))


@kernel
def invert(fits: Floats, inverses: Floats, pivots: Floats) -> None:
    """Gauss-Jordan elimination without row exchanges."""
    p = len(pivots)
    line = p * LANES
    for at in range(p * p):
        store(inverses, at * LANES, load(fits, at * LANES))
    for k in range(p):
        pivot = load(inverses, k * line + k * LANES)
        store(pivots, k * LANES, pivot)
        for j in range(p):
            store(inverses, k * line + j * LANES, load(inverses, k * line + j * LANES) / pivot)
        for i in range(p):
            if i != k:
                factor = load(inverses, i * line + k * LANES)
                for j in range(p):
                    at = i * line + j * LANES
                    store(inverses, at, load(inverses, at) - factor * load(inverses, k * line + j * LANES))
                store(inverses, i * line + k * LANES, (splat(0.0) - factor) / pivot)
        store(inverses, k * line + k * LANES, splat(1.0) / pivot)


@kernel
def is_singular(pivots: Floats, place: int) -> bool:
    p = len(pivots)
    bound = 1e-12 if p <= 4 else 1e-14 if p <= 8 else 1e-16
    sound = 0
    for k in range(p):
        sound += bound <= pivots[k, place] < np.inf
    return sound < p


@kernel
def log_determinant(pivots: Floats, place: int) -> float:
    """The objective of one lane: minus infinity if it is singular."""
    if is_singular(pivots, place):
        return -np.inf
    total = 0.0
    for k in range(len(pivots)):
        total += np.log(pivots[k, place])
    return total


@kernel
def take_fit(fits: Floats, place: int) -> Floats:
    p = fits.shape[1]
    fit = np.empty((p + 1, p))
    for j in range(p + 1):
        for k in range(p):
            fit[j, k] = fits[j, k, place]
    return fit


@kernel
def fit_subset(rows: Floats, subset: Integers, p: int) -> tuple[Floats, float]:
    """The fit and the objective of a single subset."""
    batch = new_batch(p)
    place = int(np.int64(0))  # a literal 0 would compile the callees a second time
    add_up(rows, subset, batch.sums, batch.totals, place)
    finish_moments(batch.totals, batch.fits)
    invert(batch.fits, batch.inverses, batch.pivots)
    return take_fit(batch.fits, place), log_determinant(batch.pivots, place)
