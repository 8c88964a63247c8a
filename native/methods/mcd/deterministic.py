"""The deterministic search of Hubert, Rousseeuw & Verdonck (2012): six robust starts, no random numbers."""

from collections.abc import Iterator

import numpy as np
from scipy.special import ndtri

from native.compiler.jit import fast_kernel, kernel
from native.compiler.threads import map_blocks
from native.methods.mcd.moments import fit_subset
from native.methods.mcd.search import Optimum, Points
from native.methods.univariate.scales import QN, sorted_scale
from native.numerics.arrays import Booleans, Floats, Integers
from native.numerics.eigen import principal_axes
from native.numerics.mahalanobis import fill_distances, whiten
from native.numerics.medians import median_deviation, medians_and_deviations, sorted_median
from native.numerics.moments import kept_moments

_ROWS_FOR_TAU = 1000
_ROWS_FOR_THREADS = 5000
_MOST_STEPS = 200
# The mean of min(x², (3 MAD)²) for a standard normal x.
_TAU_CONSISTENCY = 0.9247153921761315
_FALLBACK_LEVELS = np.array([*range(10, 20), 19.75]) / 20


def deterministic_mcd(columns: Floats, points: Points, h: int) -> Optimum:
    """`columns` (p, n) are the original values of `points`."""
    centred = columns - _medians(columns)[:, None]
    z = centred / _positive_scales(centred)[:, None]

    def from_start(matrix: Floats) -> tuple[float, Booleans]:
        return _concentrate(z, _first_subset(z, matrix, h), h)

    starts = list(_start_matrices(z))
    found = map_blocks(from_start, starts) if z.shape[1] >= _ROWS_FOR_THREADS else map(from_start, starts)
    lowest, kept = min(found, key=lambda result: result[0])
    best = np.flatnonzero(kept)
    fit, objective = fit_subset(points.rows, best, len(z))
    return Optimum(objective if lowest > -np.inf else lowest, fit, best)


def _start_matrices(z: Floats) -> Iterator[Floats]:
    p, n = z.shape
    ranks = np.array([_average_ranks(column, column.argsort()) for column in z])
    for scores in (np.tanh(z), ranks, ndtri((ranks - 1 / 3) / (n + 1 / 3))):
        covariance = kept_moments(scores, np.ones(n, dtype=np.bool_))[1]
        spreads = np.sqrt(covariance.diagonal())
        yield covariance / spreads / spreads[:, None]

    # Summed in extended precision, as in R, so that rows with the same values in another order tie.
    norms = np.sqrt((z * z).sum(axis=0, dtype=np.longdouble).astype(np.float64))
    signs = z / np.where(norms > np.finfo(np.float64).eps, norms, 1.0)
    yield np.einsum("in,jn->ij", signs, signs)
    yield kept_moments(z, _nearest(norms, (n + 1) // 2))[1]

    # Gnanadesikan and Kettenring's pairwise covariances.
    pairwise = np.eye(p)
    for j in range(1, p):
        pairwise[j, :j] = pairwise[:j, j] = (_scales(z[j] + z[:j]) ** 2 - _scales(z[j] - z[:j]) ** 2) / 4
    yield pairwise


def _first_subset(z: Floats, matrix: Floats, h: int) -> Booleans:
    """Keep the matrix's axes, measure the spread along them robustly, and take the nearest rows."""
    axes = principal_axes(matrix)[1]
    along = np.einsum("jk,jn->kn", axes, z)
    along /= _positive_scales(along - _medians(along)[:, None])[:, None]
    centre = axes.T @ _medians(np.einsum("jk,kn->jn", axes, along))
    return _nearest(((along - centre[:, None]) ** 2).sum(axis=0), h)


def _concentrate(z: Floats, kept: Booleans, h: int) -> tuple[float, Booleans]:
    """Unlike Fast-MCD's steps, these settle a tie by row number, as robustbase does here."""
    whitener, distances = np.empty((len(z), len(z))), np.empty(z.shape[1])
    for step in range(_MOST_STEPS + 1):
        location, scatter = kept_moments(z, kept)
        if whiten(scatter, whitener) >= 0:
            return -np.inf, kept
        fill_distances(z, location, whitener, distances)
        following = _nearest(distances, h)
        if step == _MOST_STEPS or (following == kept).all():
            break
        kept = following
    return -2 * float(np.log(whitener.diagonal()).sum()), kept


def _nearest(distances: Floats, h: int) -> Booleans:
    limit = np.partition(distances, h - 1)[h - 1]
    kept: Booleans = distances <= limit
    if surplus := np.count_nonzero(kept) - h:
        kept[np.flatnonzero(distances == limit)[-surplus:]] = False
    return kept


def _medians(rows: Floats) -> Floats:
    return medians_and_deviations(np.sort(rows))[0]


def _scales(rows: Floats) -> Floats:
    few = rows.shape[1] < _ROWS_FOR_TAU
    return np.array([sorted_scale(row, QN) if few else _tau(row) for row in np.sort(rows)])


def _positive_scales(centred: Floats) -> Floats:
    """Where ties make the scale zero, the lowest quantile of the deviations that is not stands in."""
    scales = _scales(centred)
    for row in np.flatnonzero(scales == 0):
        candidates = np.quantile(np.abs(centred[row]), _FALLBACK_LEVELS) / ndtri((1 + _FALLBACK_LEVELS) / 2)
        scales[row] = next(iter(candidates[candidates > 0]), 1.0)
    return scales


@fast_kernel
def _tau(y: Floats) -> float:
    """The tau scale of Yohai and Zamar, of sorted values."""
    median = sorted_median(y)
    unit = median_deviation(y, median)
    if unit == 0:
        return 0.0
    total = weighted = 0.0
    for i in range(len(y)):
        weight = max(0.0, 1 - ((y[i] - median) / (4.5 * unit)) ** 2) ** 2
        total += weight
        weighted += weight * (y[i] - median)
    centre, clipped = median + weighted / total, 0.0
    for i in range(len(y)):
        clipped += min(((y[i] - centre) / unit) ** 2, 9.0)
    return float(unit * np.sqrt(clipped / len(y) / _TAU_CONSISTENCY))


@kernel
def _average_ranks(values: Floats, order: Integers) -> Floats:
    ranks, first = np.empty(len(values)), 0
    for end in range(1, len(values) + 1):
        if end == len(values) or values[order[end]] != values[order[first]]:
            for place in range(first, end):
                ranks[order[place]] = (first + 1 + end) / 2
            first = end
    return ranks
