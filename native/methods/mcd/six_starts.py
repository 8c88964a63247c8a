"""The six robust starts of Hubert, Rousseeuw & Verdonck (2012), and concentration steps from them.

The deterministic MCD and MRCD share both. Points are the columns of a (p, n) array.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from scipy.special import ndtri

from native.compiler.jit import kernel
from native.compiler.threads import map_blocks
from native.methods.univariate.scales import QN, sorted_scale
from native.numerics.arrays import Booleans, Floats, Integers
from native.numerics.mahalanobis import fill_some_distances, whiten
from native.numerics.moments import fill_moments, kept_moments
from native.numerics.projection import project
from native.numerics.ranks import fill_midranks
from native.numerics.selection import gather, mark_closest, median_of, new_room
from native.numerics.sums import add_accurately

type Scales = Callable[[Floats], Floats]  # a robust scale for each row

_ROWS_FOR_THREADS = 5000
_MOST_STEPS = 200
# The shares of a tied column that robustbase tries in turn.
_COVERAGES = (0.5, 0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95, 0.9875)


def qn_scales(rows: Floats) -> Floats:
    return _sorted_qn(np.sort(rows))


def standardise(columns: Floats, scales: Scales) -> Floats:
    centred = columns - row_medians(columns)[:, None]
    return centred / _positive_scales(centred, scales)[:, None]


def starting_subsets(z: Floats, h: int, scales: Scales) -> list[Booleans]:
    """The h rows that each start takes from standardised points."""
    axes = np.linalg.eigh(_start_matrices(z, scales))[1][:, :, ::-1].copy()
    return map_starts(partial(_first_subset, z, h, scales), list(axes), z.shape[1])


def map_starts[Start, Result](
    work: Callable[[Start], Result], starts: Sequence[Start], n: int
) -> list[Result]:
    return map_blocks(work, starts) if n >= _ROWS_FOR_THREADS else list(map(work, starts))


def rank_scores(z: Floats) -> Floats:
    """Each row's ranks from 1, with ties averaged."""
    return _average_ranks(z, z.argsort())


def correlations(scores: Floats) -> Floats:
    covariance = kept_moments(scores, np.ones(scores.shape[1], dtype=np.bool_))[1]
    spreads = np.sqrt(covariance.diagonal())
    spreads[spreads == 0] = 1.0  # a constant score is correlated with nothing
    found: Floats = covariance / spreads / spreads[:, None]
    return found


def _start_matrices(z: Floats, scales: Scales) -> Floats:
    p, n = z.shape
    ranks = rank_scores(z)
    # Ranks are whole or half numbers, and mostly the same ones in every column.
    doubled = (2 * ranks).astype(np.int64)
    occurring = np.flatnonzero(np.bincount(doubled.reshape(-1)))
    normal_scores = np.empty(2 * n + 1)
    normal_scores[occurring] = ndtri((occurring / 2 - 1 / 3) / (n + 1 / 3))

    norms = _norms(z)
    signs = z / np.where(norms > np.finfo(np.float64).eps, norms, 1.0)
    central = np.empty(n, dtype=np.bool_)
    mark_closest(norms, (n + 1) // 2, central)

    def pairwise_with_earlier(j: int) -> None:
        squares = scales(np.concatenate((z[j] + z[:j], z[j] - z[:j]))) ** 2
        pairwise[j, :j] = pairwise[:j, j] = (squares[:j] - squares[j:]) / 4

    pairwise = np.eye(p)
    map_starts(pairwise_with_earlier, range(p - 1, 0, -1), n)
    return np.array(
        [
            correlations(np.tanh(z)),
            correlations(ranks),
            correlations(normal_scores.take(doubled)),
            np.einsum("in,jn->ij", signs, signs),
            kept_moments(z, central)[1],
            pairwise,
        ]
    )


def _first_subset(z: Floats, h: int, scales: Scales, axes: Floats) -> Booleans:
    """Keep a matrix's axes, measure the spread along them robustly, and take the nearest rows."""
    along = project(axes, z)
    return _nearest_when_whitened(along, _positive_scales(along, scales), axes, h)


@kernel
def _nearest_when_whitened(along: Floats, spreads: Floats, axes: Floats, h: int) -> Booleans:
    """Mark the h points nearest to the centre.

    The centre is the median of the whitened points, turned back to the original axes.
    """
    p, n = along.shape
    for k in range(p):
        spread = spreads[k]
        for i in range(n):
            along[k, i] /= spread
    centre = project(axes, row_medians(project(axes.T.copy(), along)).reshape(p, 1))
    distances, nearest = np.zeros(n), np.empty(n, dtype=np.bool_)
    for k in range(p):
        middle = centre[k, 0]
        for i in range(n):
            distances[i] += (along[k, i] - middle) ** 2
    mark_closest(distances, h, nearest)
    return nearest


@kernel
def concentrate(z: Floats, start: Booleans, ridge: float, factor: float) -> tuple[float, Booleans]:
    """Refit the nearest rows until they repeat. Returns their log determinant, -inf if singular, and them.

    The scatter is `ridge` I + `factor` times their covariance. Unlike Fast-MCD's steps, these settle a
    tie by row number, as R does here.
    """
    p, n = z.shape
    first = int(np.int64(0))  # a literal 0 would compile the callees a second time
    h = int(np.count_nonzero(start))
    location, scatter, whitener = np.empty(p), np.empty((p, p)), np.empty((p, p))
    kept, following, ones, distances = start.copy(), start.copy(), np.ones(n), np.empty(n)
    for step in range(_MOST_STEPS + 1):
        member = kept.argmax()
        for j in range(p):
            location[j] = z[j, member]  # so that a column constant in the subset has no variance at all
        fill_moments(z, ones, kept, first, n, location, scatter)
        for j in range(p):
            for k in range(p):
                scatter[j, k] = scatter[j, k] / (h - 1) * factor + ridge * (j == k)
        if whiten(scatter, whitener) >= 0:
            return -np.inf, kept
        fill_some_distances(z, location, whitener, distances, first, n)
        mark_closest(distances, h, following)
        changed = 0
        for i in range(n):
            changed += following[i] != kept[i]
        if step == _MOST_STEPS or not changed:
            break
        kept, following = following, kept
    objective = 0.0
    for j in range(p):
        objective -= 2 * np.log(whitener[j, j])
    return objective, kept


def _positive_scales(rows: Floats, scales: Scales) -> Floats:
    found = scales(rows)
    if not found.all():
        for j in np.flatnonzero(found == 0):
            found[j] = _scale_past_ties(rows[j] - np.median(rows[j]))
    return found


def _scale_past_ties(centred: Floats) -> float:
    """Widen an interval about the median until it passes the ties, and compare it with the normal law's."""
    for coverage in _COVERAGES:
        if half_width := np.quantile(np.abs(centred), coverage):
            return float(half_width / ndtri((1 + coverage) / 2))
    return 1.0


@kernel
def row_medians(rows: Floats) -> Floats:
    room, medians = new_room(rows.shape[1]), np.empty(len(rows))
    for j in range(len(rows)):
        medians[j] = median_of(room, gather(room, rows[j], 0.0, rows[j]), np.nan)
    return medians


@kernel
def _sorted_qn(ordered: Floats) -> Floats:
    scales = np.empty(len(ordered))
    for j in range(len(ordered)):
        scales[j] = sorted_scale(ordered[j], np.int64(QN))  # type: ignore[arg-type]
    return scales


@kernel
def _average_ranks(z: Floats, order: Integers) -> Floats:
    ranks, ones = np.empty(z.shape), np.ones(z.shape[1])
    for j in range(len(z)):
        fill_midranks(z[j], order[j], ones, ranks[j])
        for i in range(len(ones)):
            ranks[j, i] += 0.5
    return ranks


@kernel
def _norms(z: Floats) -> Floats:
    """Give each point's length, summed accurately as in R, so that the same values in another order tie."""
    sums, errors = np.zeros(z.shape[1]), np.zeros(z.shape[1])
    for j in range(len(z)):
        for i in range(len(sums)):
            sums[i], errors[i] = add_accurately(sums[i], errors[i], z[j, i] * z[j, i])
    for i in range(len(sums)):
        sums[i] = np.sqrt(sums[i] + errors[i])
    return sums
