"""Mean, covariance, inverse and log determinant of subsets, for eight subsets side by side.

The order of operations is robustbase's, and must stay so: whether a subset counts as singular is decided
by rounding, and that decides how many random numbers are drawn.

A *fit* is a (p + 1, p) array, the covariance and then the mean. Eight fits are (p + 1, p, LANES).
The *terms* of a row are the products of its p values and a final 1, two at a time: a lower triangle, by rows.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from native.compiler.jit import bare_kernel, inline_kernel, kernel
from native.compiler.lanes import (
    LANES,
    TILE,
    aligned_zeros,
    at_most,
    from_cache_line,
    less,
    load,
    load_one,
    splat,
    store,
)
from native.compiler.threads import map_rows
from native.numerics.arrays import Floats, Integers

_CELLS_IN_CACHE = 2048


class Batch(NamedTuple):
    """Work space for eight fits."""

    sums: Floats  # (width, width), the cross products of one subset
    totals: Floats  # (terms, LANES), the sums of the terms of eight subsets
    centred: Floats  # (p, 2, LANES), flat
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


@inline_kernel
def term(j: int, k: int) -> int:
    """Where the product of values j and k stands among the terms, for k up to j."""
    return (j * (j + 1) >> 1) + k


@kernel
def new_batch(p: int) -> Batch:
    width = (p // LANES + 1) * LANES
    return Batch(
        aligned_zeros(width * width).reshape(width, width),
        aligned_zeros(term(p + 1, 0) * LANES).reshape(term(p + 1, 0), LANES),
        aligned_zeros(p * 2 * LANES),
        aligned_zeros((p + 1) * p * LANES).reshape(p + 1, p, LANES),
        aligned_zeros(p * p * LANES).reshape(p, p, LANES),
        aligned_zeros(p * LANES).reshape(p, LANES),
    )


@bare_kernel
def add_up(rows: Floats, subset: Integers, p: int, sums: Floats) -> None:
    """The cross products of `subset`, summed in list order."""
    width = rows.shape[1]
    for at in range(0, sums.size, LANES):
        store(sums, at, splat(0.0))
    chunk = max(_CELLS_IN_CACHE // width, 64)
    for begin in range(0, len(subset), chunk):
        for j in range(0, p + 1, 4):
            for k in range(0, j + 1, LANES):
                at = j * width + k
                first, second = load(sums, at), load(sums, at + width)
                third, fourth = load(sums, at + 2 * width), load(sums, at + 3 * width)
                for member in range(begin, min(begin + chunk, len(subset))):
                    row = subset[np.uint64(member)] * width
                    values = load(rows, row + k)
                    first += load_one(rows, row + j) * values
                    second += load_one(rows, row + j + 1) * values
                    third += load_one(rows, row + j + 2) * values
                    fourth += load_one(rows, row + j + 3) * values
                for part, total in enumerate((first, second, third, fourth)):
                    store(sums, at + part * width, total)


@bare_kernel
def put_in_lane(sums: Floats, p: int, totals: Floats, place: int) -> None:
    for j in range(p + 1):
        for k in range(j + 1):
            totals[term(j, k), place] = sums[j, k]


@bare_kernel
def finish_moments(totals: Floats, fits: Floats) -> None:
    """Means and covariances from the totals. The two triangles may differ in the last bit."""
    p = fits.shape[1]
    means = p * p * LANES
    count = load(totals, term(p, p) * LANES)
    for j in range(p):
        store(fits, means + j * LANES, load(totals, term(p, j) * LANES) / count)
    for j in range(p):
        total = count * load(fits, means + j * LANES)
        for k in range(p):
            products = load(totals, term(max(j, k), min(j, k)) * LANES)
            centred = products - total * load(fits, means + k * LANES)
            store(fits, (j * p + k) * LANES, centred / (count - splat(1.0)))


@bare_kernel
def invert(fits: Floats, inverses: Floats, pivots: Floats) -> None:
    """Gauss-Jordan elimination without row exchanges."""
    p = len(pivots)
    line, source = p * LANES, fits
    for k in range(p):
        pivot = load(source, k * line + k * LANES)
        store(pivots, k * LANES, pivot)
        for j in range(p):
            if j != k:
                store(inverses, k * line + j * LANES, load(source, k * line + j * LANES) / pivot)
        for i in range(p):
            if i != k:
                factor = load(source, i * line + k * LANES)
                for j in range(p):
                    if j != k:
                        at = i * line + j * LANES
                        store(inverses, at, load(source, at) - factor * load(inverses, k * line + j * LANES))
                store(inverses, i * line + k * LANES, (splat(0.0) - factor) / pivot)
        store(inverses, k * line + k * LANES, splat(1.0) / pivot)
        source = inverses


@bare_kernel
def find_pivots(fits: Floats, reduced: Floats, pivots: Floats) -> None:
    """The pivots of `invert`, at a third of its cost. `reduced` is scratch."""
    p = len(pivots)
    line, source = p * LANES, fits
    for k in range(p):
        pivot = load(source, k * line + k * LANES)
        store(pivots, k * LANES, pivot)
        for j in range(k + 1, p):
            quotient = load(source, k * line + j * LANES) / pivot
            for i in range(k + 1, p):
                at = i * line + j * LANES
                store(reduced, at, load(source, at) - load(source, i * line + k * LANES) * quotient)
        source = reduced


@bare_kernel
def regular_lanes(pivots: Floats) -> int:
    """One bit for each lane, set unless it is singular."""
    p = len(pivots)
    bound = 1e-12 if p <= 4 else 1e-14 if p <= 8 else 1e-16
    regular = 2**LANES - 1
    for k in range(p):
        pivot = load(pivots, k * LANES)
        regular &= at_most(splat(bound), pivot) & less(pivot, splat(np.inf))
    return int(regular)


@inline_kernel
def is_singular(pivots: Floats, place: int) -> bool:
    return not regular_lanes(pivots) >> place & 1


@bare_kernel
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
    fit = np.empty((fits.shape[0], fits.shape[1]))
    copy_lane(fits, place, fit)
    return fit


@bare_kernel
def copy_lane(fits: Floats, place: int, fit: Floats) -> None:
    for j in range(fit.shape[0]):
        for k in range(fit.shape[1]):
            fit[j, k] = fits[j, k, place]


@bare_kernel
def put_fit(fit: Floats, fits: Floats, place: int) -> None:
    for j in range(fit.shape[0]):
        for k in range(fit.shape[1]):
            fits[j, k, place] = fit[j, k]


@bare_kernel
def spread_fit(fit: Floats, batch: Batch) -> None:
    """Put this fit, and its inverse, in every lane."""
    for at in range(fit.size):
        store(batch.fits, at * LANES, load_one(fit, at))
    invert(batch.fits, batch.inverses, batch.pivots)


@bare_kernel
def refit(rows: Floats, subset: Integers, batch: Batch) -> float:
    """Put the fit of one subset, and its inverse, in every lane. Returns the objective."""
    p = len(batch.pivots)
    add_up(rows, subset, p, batch.sums)
    for j in range(p + 1):
        for k in range(j + 1):
            store(batch.totals, term(j, k) * LANES, splat(batch.sums[j, k]))
    finish_moments(batch.totals, batch.fits)
    invert(batch.fits, batch.inverses, batch.pivots)
    return log_determinant(batch.pivots, any_lane())


@inline_kernel
def any_lane() -> int:
    return int(np.int64(0))  # a literal 0 would compile the callees a second time


@kernel
def fit_subset(rows: Floats, subset: Integers, p: int) -> tuple[Floats, float]:
    """The fit and the objective of a single subset."""
    batch = new_batch(p)
    objective = refit(rows, subset, batch)
    return take_fit(batch.fits, any_lane()), objective
