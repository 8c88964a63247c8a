"""A normal model for a whole table, which gaps, gross errors and collinear columns cannot make fail.

It is fitted by EM. In each round a cell that lies far from what the row's other cells predict counts as
missing, and a row that is remote without such a cell is left out.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri

from native.compiler.jit import kernel
from native.numerics.arrays import Booleans, Floats, Integers
from native.numerics.groups import column_counts, group_deviations
from native.numerics.medians import MAD_FACTOR
from native.numerics.sweep import (
    BLOCK,
    block_pulls,
    fill_pulls,
    new_work,
    start_row,
    strongest_cell,
    take_away,
)
from native.rstream.deviates import normals
from native.rstream.twister import seeded_stream

LEAST_VALUES = 5  # in each column
REACH = 3.5  # standard deviations from its expected value, past which a cell is wild
_REMOTE_TAIL = 1e-4
_ROUNDS = 8
_FITTED_VALUES = 3_000  # of each column: more would not move the fit
_TIED_SPREAD = 0.25  # on logs; the start for a column that is over half one value, and so has no MAD
_CLIP = 2.5
_LEAST_EIGENVALUE = 0.02
_PAIR_PRIOR = 5  # rows' worth of belief that two columns are unrelated


@dataclass(frozen=True, kw_only=True, eq=False)
class Cells:
    """Each cell of a table (n, p), missing or not, as the row's other sound cells predict it."""

    expected: Floats
    spreads: Floats  # the standard deviation of the cell about `expected`
    wild: Booleans


@dataclass(frozen=True, kw_only=True, eq=False)
class CellModel:
    location: Floats  # (p,)
    scatter: Floats  # (p, p), always regular
    counts: Integers  # (p,), the values behind each column
    rows: int

    def examine(self, values: Floats, reach: float = REACH, hidden: Booleans | None = None) -> Cells:
        """The `hidden` columns (p,) count as missing."""
        location = self.location if hidden is None else np.where(hidden, np.nan, self.location)
        return self._examined(values, location, reach, np.full(len(location) + 1, -np.inf))[0]

    def completed(self, values: Floats) -> Floats:
        """`values` with their gaps drawn from the model, given the row's sound cells. The draws are fixed."""
        rows = np.flatnonzero(np.isnan(values).any(axis=1))
        known, p = values[rows], values.shape[1]
        noise = normals(seeded_stream(1), known.size).reshape(-1, p) @ np.linalg.cholesky(self.scatter).T
        sound = np.where(self.examine(known).wild, np.nan, known)
        # The noise, less what its observed cells say of it, has the covariance of the gaps given those cells.
        drawn = self.examine(sound - noise, np.inf).expected + noise
        completed = values.copy()
        completed[rows] = np.where(np.isnan(known), drawn, known)
        return completed

    def _examined(
        self, values: Floats, origins: Floats, reach: float, remote: Floats
    ) -> tuple[Cells, Booleans, Floats]:
        """Also the rows within `remote` (p + 1,), and the sum of the covariances of their taken cells."""
        scales = np.sqrt(self.scatter.diagonal())
        products = np.outer(scales, scales)
        precision = np.ascontiguousarray(np.linalg.inv(self.scatter / products) / products)
        columns = np.require(values.T, np.float64, ["C", "W"])
        expected, spreads, wild = (
            np.empty_like(columns),
            np.empty_like(columns),
            np.zeros(columns.shape, np.bool_),
        )
        distances = _examine_plain_rows(columns, origins, precision, reach**2, expected, spreads)
        kept, unseen = distances <= remote[-1], np.zeros(precision.shape)
        others = np.flatnonzero(np.isnan(distances))
        _examine(columns, others, origins, precision, reach**2, remote, expected, spreads, wild, kept, unseen)
        expected += self.location[:, None]
        return Cells(expected=expected.T, spreads=spreads.T, wild=wild.T), kept, unseen


def fit_cells(values: Floats) -> CellModel:
    """Fit `values` (n, p), which has NaN for gaps and at least LEAST_VALUES values in each column."""
    values = np.asfortranarray(_thinned(values))
    n, p = values.shape
    [medians], [deviations], [counts] = group_deviations(values, np.array([0, n]))
    scales = np.where(deviations > 0, MAD_FACTOR * deviations, _TIED_SPREAD)
    start = _correlations((values - medians) / scales) * np.outer(scales, scales)
    model = CellModel(location=medians, scatter=start, counts=counts, rows=n)

    # A few rows' worth of unrelated columns keep the scatter regular; a wide, short table needs more.
    prior = max(1.0, p * p / n)
    reach = REACH * (1 + 3 / n)
    remote = np.append(np.inf, chdtri(np.arange(1, p + 1), _REMOTE_TAIL) * (1 + 3 * p / n))
    for _ in range(_ROUNDS):
        cells, kept, unseen = model._examined(values, model.location, reach, remote)
        if 2 * kept.sum() < n:
            break
        filled = np.where(np.isnan(values) | cells.wild, cells.expected, values)[kept]
        location = filled.mean(axis=0)
        filled -= location
        scatter = (filled.T @ filled + unseen + prior * np.diag(scales**2)) / (len(filled) - 1 + prior)
        model = CellModel(location=location, scatter=scatter, counts=counts, rows=n)
    return model


def _thinned(values: Floats) -> Floats:
    """Rows spread over the table, enough for each column, however rare. Empty rows are left out."""
    present = ~np.isnan(values)
    shares = _FITTED_VALUES / column_counts(present)
    # Steps by the golden ratio keep in time with no pattern in the file.
    places = np.arange(len(values)) * 0.6180339887498949
    places -= np.floor(places)
    rows = np.flatnonzero(places < shares.max())
    return np.compress((present[rows] & (places[rows, None] < shares)).any(axis=1), values[rows], axis=0)


def _correlations(scores: Floats) -> Floats:
    """Of the clipped scores, pair by pair, and then made positive definite."""
    present = (~np.isnan(scores)).astype(np.float64)
    clipped = np.nan_to_num(scores).clip(-_CLIP, _CLIP)
    squares = (clipped**2).T @ present + _PAIR_PRIOR
    correlations = clipped.T @ clipped / np.sqrt(squares * squares.T)
    np.fill_diagonal(correlations, 1.0)
    eigenvalues, axes = np.linalg.eigh(correlations)
    return np.asarray(axes * np.maximum(eigenvalues, _LEAST_EIGENVALUE) @ axes.T)


@kernel
def _examine_plain_rows(
    columns: Floats,
    origins: Floats,
    precision: Floats,
    squared_reach: float,
    expected: Floats,
    spreads: Floats,
) -> Floats:
    """`_examine` for the many rows without a gap or a wild cell. Returns their distances, and NaN for the rest."""
    p, n = columns.shape
    row, _, taken, swept = new_work(precision)
    only_row = int(np.int64(0))  # a literal would compile the callee a second time
    start_row(np.zeros((p, 1)), only_row, origins, precision, row, taken, swept)
    distances = np.zeros(n)
    for first in range(0, n, BLOCK):
        rows, pulls = block_pulls(swept, columns, first, origins)
        for j in range(p):
            variance = -swept[j, j] if taken[j] else 1.0 / swept[j, j]
            weight, limit = (1.0, np.inf) if taken[j] else (variance, squared_reach * swept[j, j])
            own_expected, own_distances = expected[j, first:], distances[first:]
            spreads[j, first : first + BLOCK] = np.sqrt(variance)
            for i in range(pulls.shape[1]):
                own_expected[i] = rows[j, i] - pulls[j, i] * weight
                own_distances[i] += pulls[j, i] * rows[j, i] if pulls[j, i] ** 2 <= limit else np.nan
    return distances


@kernel
def _examine(
    columns: Floats,
    rows: Integers,
    origins: Floats,
    precision: Floats,
    squared_reach: float,
    remote: Floats,
    expected: Floats,
    spreads: Floats,
    wild: Booleans,
    kept: Booleans,
    unseen: Floats,
) -> None:
    p = len(precision)
    row, pulls, taken, swept = new_work(precision)
    for i in rows:
        gone = start_row(columns, i, origins, precision, row, taken, swept)
        while True:
            distance = fill_pulls(swept, row, pulls)
            cell, gain = strongest_cell(swept, pulls, taken)
            if not gain > squared_reach:
                break
            take_away(cell, row, taken, swept)
            wild[cell, i] = True
            gone += 1
        for j in range(p):
            variance = -swept[j, j] if taken[j] else 1.0 / swept[j, j]
            expected[j, i] = -pulls[j] if taken[j] else row[j] - pulls[j] * variance
            spreads[j, i] = np.sqrt(variance)
        if distance <= remote[p - gone]:
            kept[i] = True
            for j in range(p):
                if taken[j]:
                    for k in range(p):
                        unseen[j, k] -= swept[j, k] * taken[k]
