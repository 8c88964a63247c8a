"""A table of every row's terms, which turns both halves of a concentration step into matrix products.

A distance is a weighted sum of a row's terms, and a subset's totals are the sums of its rows' terms.
The totals come out with robustbase's rounding. The distances do not, so they serve only to pick the rows
where rounding cannot change the choice.
"""

import numpy as np

from native.compiler.jit import bare_kernel, inline_kernel, kernel
from native.compiler.lanes import (
    LANES,
    Lanes,
    absolute,
    aligned_zeros,
    if_less,
    less,
    load,
    load_one,
    maximum,
    multiply_add,
    splat,
    store,
)
from native.methods.mcd.limits import find_limits
from native.methods.mcd.moments import term
from native.numerics.arrays import Floats

# Running sums side by side: enough to hide their latency, and few enough for the registers of AVX2.
STRIP = 7
# A larger table would be read more slowly than its terms are computed.
_MOST_CELLS = 2**20
_ROUNDING = 2.0**-53
_LARGEST = 1e60  # of a size and of an inverse's entry, so that no distance comes near overflow


@kernel
def tabulate_terms(rows: Floats, p: int) -> Floats:
    """Each row's terms and then its size, which bounds them. Empty if the table or a size is too large.

    STRIP rows of zeros follow, since strips and vectors overrun the last row.
    """
    width = term(p + 1, 0) + 1
    n = len(rows)
    if n * width > _MOST_CELLS:
        return np.empty((0, width))
    table = aligned_zeros((n + STRIP) * width)
    for i in range(n):
        size = 0.0
        for j in range(p + 1):
            value = load_one(rows, i * rows.shape[1] + j)
            for k in range(0, j + 1, LANES):
                store(table, i * width + term(j, k), value * load(rows, i * rows.shape[1] + k))
            size += abs(rows[i, j])
        table[i * width + width - 1] = size * size
        if size * size > _LARGEST:
            return table[:0].reshape(0, width)
    return table.reshape(n + STRIP, width)


@bare_kernel
def mark_clearly_nearest(
    table: Floats, h: int, fits: Floats, inverses: Floats, weights: Floats, marks: Floats
) -> int:
    """Mark each fit's h nearest rows with 1 and the others with 0.

    Returns one bit for each lane, set unless rounding may decide or the table is empty.
    `weights` (terms, LANES) is scratch, and `marks` has room for n rows of lanes in whole tiles.
    """
    n, width, p = len(table) - STRIP, table.shape[1], len(inverses)
    if not len(table):
        return 0
    largest, mean_size = _fill_weights(fits, inverses, weights), splat(0.0)
    for j in range(p):
        mean_size += absolute(load(fits, (p * p + j) * LANES))
    _weigh_terms(table, weights, marks)
    for at in range(n * LANES, len(marks), LANES):
        store(marks, at, splat(np.inf))
    limit, count = find_limits(marks, n, h, n < 0)
    is_clear = less(absolute(count - splat(h)), splat(1.0)) & less(largest, splat(_LARGEST))

    # Either way of summing rounds under (p + 3)² times, and its parts come to no more than
    # largest (sum |row| + sum |mean|)², which is at most 2 largest (size + mean_size²).
    per_size = splat(4 * (p + 3) * (p + 3) * _ROUNDING) * largest
    of_mean = per_size * mean_size * mean_size
    for i in range(n):
        distance = load(marks, i * LANES)
        error = multiply_add(per_size, load_one(table, i * width + width - 1), of_mean)
        is_clear &= less(error, absolute(distance - limit))
        store(marks, i * LANES, if_less(limit, distance, splat(0.0), splat(1.0)))
    return int(np.int64(is_clear))


@bare_kernel
def add_marked(table: Floats, marks: Floats, totals: Floats) -> None:
    """The totals of the marked rows. A product with 0 or 1 is exact, so they are the sums in row order."""
    n, width = len(table) - STRIP, table.shape[1]
    _multiply(table, (width - 1, 1), (n, width), marks, splat(0.0), totals)


@bare_kernel
def _weigh_terms(table: Floats, weights: Floats, distances: Floats) -> None:
    n, width = len(table) - STRIP, table.shape[1]
    constant = width - 2
    _multiply(table, (n, width), (constant, 1), weights, load(weights, constant * LANES), distances)


@inline_kernel
def _fill_weights(fits: Floats, inverses: Floats, weights: Floats) -> Lanes:
    """Multiply out (row - mean)' inverse (row - mean). Returns the inverse's largest entry."""
    p = len(inverses)
    constant = largest = splat(0.0)
    for j in range(p):
        linear = splat(0.0)
        for k in range(p):
            entry = load(inverses, (j * p + k) * LANES)
            both = entry + load(inverses, (k * p + j) * LANES)
            linear = multiply_add(both, load(fits, (p * p + k) * LANES), linear)
            largest = maximum(largest, absolute(entry))
            store(weights, term(max(j, k), min(j, k)) * LANES, both)
        store(weights, term(j, j) * LANES, load(inverses, (j * p + j) * LANES))
        store(weights, term(p, j) * LANES, splat(0.0) - linear)
        constant = multiply_add(linear, load(fits, (p * p + j) * LANES), constant)
    store(weights, term(p, p) * LANES, constant * splat(0.5))
    return largest


@inline_kernel
def _multiply(
    table: Floats,
    kept: tuple[int, int],
    summed: tuple[int, int],
    vectors: Floats,
    start: Lanes,
    products: Floats,
) -> None:
    """`start` plus the table times `vectors`, along the axis `summed`. An axis is a length and a stride."""
    (length, stride), (count, step) = kept, summed
    for first in range(0, length, STRIP):
        sum0 = sum1 = sum2 = sum3 = sum4 = sum5 = sum6 = start
        for k in range(count):
            vector, at = load(vectors, k * LANES), first * stride + k * step
            sum0 = multiply_add(load_one(table, at), vector, sum0)
            sum1 = multiply_add(load_one(table, at + stride), vector, sum1)
            sum2 = multiply_add(load_one(table, at + 2 * stride), vector, sum2)
            sum3 = multiply_add(load_one(table, at + 3 * stride), vector, sum3)
            sum4 = multiply_add(load_one(table, at + 4 * stride), vector, sum4)
            sum5 = multiply_add(load_one(table, at + 5 * stride), vector, sum5)
            sum6 = multiply_add(load_one(table, at + 6 * stride), vector, sum6)
        last = length - 1
        # Last first: the sums past the end land on the last product, and are overwritten.
        store(products, min(first + 6, last) * LANES, sum6)
        store(products, min(first + 5, last) * LANES, sum5)
        store(products, min(first + 4, last) * LANES, sum4)
        store(products, min(first + 3, last) * LANES, sum3)
        store(products, min(first + 2, last) * LANES, sum2)
        store(products, min(first + 1, last) * LANES, sum1)
        store(products, first * LANES, sum0)
