"""Each row's Mahalanobis distance on its observed items, and the items that make it large."""

import numpy as np
from numpy.typing import NDArray

from native.compiler.jit import kernel
from native.numerics.arrays import Floats
from native.numerics.mahalanobis import whiten_if_regular
from native.numerics.sweep import (
    BLOCK,
    block_pulls,
    fill_pulls,
    new_work,
    start_row,
    strongest_cell,
    take_away,
)

type Ranks = NDArray[np.int16]


def score_rows(
    rows: Floats, location: Floats, scatter: Floats, cutoffs: Floats
) -> tuple[Floats, Floats, Ranks] | None:
    """The squared distances (n,) of `rows` (n, p), their cutoffs, and their driving items (n, p).

    `cutoffs` (p + 1,) holds the cutoff for each number of observed items. From a row beyond its own, items
    are taken away one by one, each time the one that shortens the distance most, until the rest lies within.
    The k-th taken is marked ±k, positive if it is higher than the items that stay predict.
    None is returned if `scatter` is singular.
    """
    distances, limits = np.zeros(len(rows)), np.empty(len(rows))
    ranks = np.zeros(rows.shape, dtype=np.int16)
    model = np.array(location), np.array(scatter, order="C"), np.array(cutoffs)
    regular = _fill_scores(np.ascontiguousarray(rows.T), *model, distances, limits, ranks)
    return (distances, limits, ranks) if regular else None


@kernel
def _fill_scores(
    columns: Floats,
    location: Floats,
    scatter: Floats,
    cutoffs: Floats,
    distances: Floats,
    limits: Floats,
    ranks: Ranks,
) -> bool:
    p = len(scatter)
    whitener, precision = np.empty((p, p)), np.zeros((p, p))
    if not whiten_if_regular(scatter, whitener):
        return False
    for m in range(p):
        for j in range(m + 1):
            for k in range(m + 1):
                precision[j, k] += whitener[m, j] * whitener[m, k]
    row, pulls, taken, swept = new_work(precision)
    for first in range(0, len(distances), BLOCK):
        centred, many = block_pulls(precision, columns, first, location)
        own = distances[first:]
        for j in range(p):
            for i in range(many.shape[1]):
                own[i] += many[j, i] * centred[j, i]
    for i in range(len(distances)):
        limits[i] = cutoffs[p]
        if distances[i] <= cutoffs[p]:  # and so it has no gap
            continue
        gaps = start_row(columns, i, location, precision, row, taken, swept)
        distance = fill_pulls(swept, row, pulls)
        distances[i], limits[i] = distance, cutoffs[p - gaps]
        gone = gaps
        while gone < p and distance > cutoffs[p - gone]:
            cell, _ = strongest_cell(swept, pulls, taken)
            if cell < 0:
                break
            take_away(cell, row, taken, swept)
            gone += 1
            ranks[i, cell] = gone - gaps
            distance = fill_pulls(swept, row, pulls)
        if gone > gaps:
            for j in range(p):
                if columns[j, i] - location[j] < -pulls[j]:
                    ranks[i, j] = -ranks[i, j]
    return True
