"""Weighted rank correlations between every two columns, over the rows that have both."""

import numpy as np

from native.compiler.jit import kernel
from native.numerics.arrays import Booleans, Floats, Integers
from native.numerics.elementwise import total
from native.numerics.ranks import fill_midranks


def rank_correlations(
    columns: Floats, observed: Booleans, weights: Floats, overlap: int, as_modi: bool
) -> tuple[Floats, Floats]:
    """Spearman's correlations, transformed to estimate Pearson's, and how many rows each rests on."""
    # numpy sorts many times faster without NaN.
    order = np.where(observed, columns, np.inf).argsort()
    products, squares, totals, counts = _rank_sums(columns, order, observed, weights / weights.max())
    with np.errstate(all="ignore"):
        if as_modi:
            # modi adds 1/2 to each rank, and takes the ranks' variance to be that of a uniform variable.
            population = totals * weights.max()
            spearman = 12 * products / totals**3 + 6 / population + 3 / population**2
        else:
            spearman = products / np.sqrt(squares * squares.T)
    spearman[np.isnan(spearman)] = 0.0
    if not observed.all():
        spearman[counts < overlap] = 0.0
        np.fill_diagonal(spearman, 1.0)
    return 2 * np.sin(np.pi / 6 * spearman.clip(-1, 1)), counts


@kernel
def _rank_sums(
    columns: Floats, order: Integers, observed: Booleans, weights: Floats
) -> tuple[Floats, Floats, Floats, Floats]:
    """For each pair: the weighted sums of products and of squares of centred ranks, the weight and the rows."""
    p, n = columns.shape
    products, squares, totals, counts = np.empty((p, p)), np.empty((p, p)), np.empty((p, p)), np.empty((p, p))
    own_ranks, complete = np.empty((p, n)), np.empty(p, dtype=np.bool_)
    shared, ranks, terms = np.empty(n), np.empty((2, n)), np.empty((3, n))
    for j in range(p):
        for k in range(j, -1, -1):
            count = 0
            for i in range(n):
                both = observed[j, i] & observed[k, i]
                shared[i] = weights[i] * both
                count += both
            weight = total(shared)
            if k == j:
                complete[j] = count == n
                fill_midranks(columns[j], order[j], shared, own_ranks[j])
            # A column's own ranks serve unless the other column's gaps take rows away.
            left, right = own_ranks[j], own_ranks[k]
            if k < j and not complete[k]:
                left = ranks[0]
                fill_midranks(columns[j], order[j], shared, left)
            if k < j and not complete[j]:
                right = ranks[1]
                fill_midranks(columns[k], order[k], shared, right)
            for i in range(n):
                a, b = left[i] - weight / 2, right[i] - weight / 2
                terms[0, i], terms[1, i], terms[2, i] = (
                    shared[i] * a * b,
                    shared[i] * a * a,
                    shared[i] * b * b,
                )
            products[j, k] = products[k, j] = total(terms[0])
            squares[j, k], squares[k, j] = total(terms[1]), total(terms[2])
            totals[j, k] = totals[k, j] = weight
            counts[j, k] = counts[k, j] = count
    return products, squares, totals, counts
