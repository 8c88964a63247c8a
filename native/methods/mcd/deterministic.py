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
from native.numerics.sums import add_accurately

_ROWS_FOR_TAU = 1000
_ROWS_FOR_THREADS = 5000
_MOST_STEPS = 200
# The mean of min(x², (3 MAD)²) for a standard normal x.
_TAU_CONSISTENCY = 0.9247153921761315
# The shares of a tied column that robustbase tries in turn.
_COVERAGES = (0.5, 0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95, 0.9875)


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

    norms = _norms(z)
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
    return np.array(
        [scale or _scale_past_ties(row) for scale, row in zip(_scales(centred), centred, strict=True)]
    )


def _scale_past_ties(centred: Floats) -> float:
    """Widen an interval about the median until it passes the ties, and compare it with the normal law's."""
    for coverage in _COVERAGES:
        if half_width := np.quantile(np.abs(centred), coverage):
            return float(half_width / ndtri((1 + coverage) / 2))
    return 1.0


@kernel
def _norms(z: Floats) -> Floats:
    """Summed accurately, so that rows with the same values in another order tie, as they do in R."""
    p, n = z.shape
    totals, errors = np.zeros(n), np.zeros(n)
    for j in range(p):
        for i in range(n):
            totals[i], errors[i] = add_accurately(totals[i], errors[i], z[j, i] * z[j, i])
    for i in range(n):
        totals[i] = np.sqrt(totals[i] + errors[i])
    return totals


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
