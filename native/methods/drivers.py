"""Which items make a row's Mahalanobis distance large."""

import numpy as np

from native.compiler.jit import kernel
from native.numerics.arrays import Floats, Integers


def driving_items(rows: Floats, location: Floats, scatter: Floats, cutoff: float) -> Integers:
    """For each of `rows` (m, p), the items without which it would lie within the cutoff.

    Items are taken away one by one, each time the one that shortens the distance most. An entry of
    the result (m, p) is 0 for an item that stays and ±k for the k-th taken, positive if it is higher
    than the items that stay predict. Missing cells play no part.
    """
    spreads = np.sqrt(scatter.diagonal())
    correlation = scatter / spreads / spreads[:, None]
    ranks = np.zeros(rows.shape, dtype=np.int64)
    standardised = np.ascontiguousarray((rows - location) / spreads)
    precision = np.asarray(np.linalg.inv(correlation), dtype=np.float64)
    _fill_ranks(standardised, correlation, precision, cutoff, ranks)
    return ranks


@kernel
def _fill_ranks(rows: Floats, correlation: Floats, precision: Floats, cutoff: float, ranks: Integers) -> None:
    p = len(precision)
    pull = np.empty(p)
    for i in range(len(rows)):
        row, inverse, observed = rows[i].copy(), precision.copy(), p
        for j in range(p):
            if np.isnan(row[j]):
                _take_away(j, row, inverse)
                observed -= 1
        for rank in range(1, observed + 2):
            distance, most, strongest = 0.0, -1.0, 0
            for j in range(p):
                pull[j] = 0.0
                for k in range(p):
                    pull[j] += inverse[j, k] * row[k]
                distance += pull[j] * row[j]
                if inverse[j, j] > 0 and pull[j] ** 2 / inverse[j, j] > most:
                    most, strongest = pull[j] ** 2 / inverse[j, j], j
            if most < 0 or (rank > 1 and distance * p <= cutoff * observed):
                break
            ranks[i, strongest] = rank
            _take_away(strongest, row, inverse)
        for j in range(p):
            predicted = 0.0
            for k in range(p):
                predicted += correlation[j, k] * pull[k]
            if rows[i, j] < predicted:
                ranks[i, j] = -ranks[i, j]


@kernel
def _take_away(item: int, row: Floats, inverse: Floats) -> None:
    """Turn `inverse` into the inverse scatter of the other items."""
    for j in range(len(row)):
        if j != item:
            factor = inverse[j, item] / inverse[item, item]
            for k in range(len(row)):
                inverse[j, k] -= factor * inverse[item, k]
    for j in range(len(row)):
        inverse[item, j] = inverse[j, item] = 0.0
    row[item] = 0.0
