"""Regression imputation: each gap is predicted from all the other cells of its row.

The regressions are linear in the amounts, with a variance that grows with the row's size, as under the ratio
estimator. Large rows, which carry the totals, are thus fitted best, and zeros and signs need no transform.
One matrix of weighted moments, fitted by EM, holds the regressions for every pattern of gaps. What they leave
unexplained of the donors' totals is then shared out by size, as by the generalised regression estimator
(Särndal, Swensson and Wretman 1992, chapter 6).
"""

from dataclasses import dataclass

import numpy as np

from native.compiler.jit import kernel
from native.methods.relations import thinned
from native.numerics.arrays import Booleans, Floats, Integers
from native.numerics.sweep import take_away

_FITTED_ROWS = 3_000  # for the moments. The totals come from all donors
_FITTING_ROUNDS, _TOTALLING_ROUNDS = 16, 3
_LEAST_VARIANCE = 1e-4  # of a column with a mean of 1, so that the ridge keeps a constant one regular
_CONSTANT_SIZE = 0.01  # of an average cell, so that a row of zeros has a size
_CLASS_NOISE = 2.0  # the squared standard errors by which a class may differ by chance
_MOST_SHARE, _DAMPING_ROUNDS = 0.03, 10
_FLOOR = 0.1  # of the ratio estimate, or of the mean if that is less
_FULL_CLASS = 5  # donors. A class with fewer counts in proportion


@dataclass(frozen=True, kw_only=True, eq=False)
class Roles:
    """Arrays are (n,)."""

    donors: Booleans  # the rows to learn from, which may have gaps themselves
    classes: Integers  # numbered from 0
    weights: Floats  # sampling weights


def predict_gaps(values: Floats, roles: Roles, amounts: Booleans) -> Floats:
    """`values` (n, p) with their gaps filled, but for those of a column that no donor has.

    The `amounts` (p,) are the columns that tell a row's size. Without any, all rows are of one size.
    """
    predicted, donors, classes = values.copy(order="C"), roles.donors & (roles.weights > 0), roles.classes
    known = ~np.isnan(values[donors]).all(axis=0)
    if not known.any():
        return predicted
    units = np.nanmean(np.abs(values[donors][:, known]), axis=0)
    gauge = np.append(amounts[known] & (units > 0), _CONSTANT_SIZE)
    units[units == 0] = 1.0
    table = np.column_stack([predicted[:, known] / units, np.ones(len(values))])

    sizes = _sizes(table, gauge)
    # A donor is damped for being large in what the recipients have. Damping it for what they lack would bias that.
    missing = np.isnan(table)
    answered = 1 - missing[missing.any(axis=1)].sum(axis=0) / max(1, missing.any(axis=1).sum())
    damping = _damping(roles.weights * _sizes(table, gauge * answered) * donors)
    weights = roles.weights * damping

    sample = np.union1d(thinned(np.flatnonzero(donors), _FITTED_ROWS), _first_donors(table, donors))
    model = _fit(table[sample], gauge, weights[sample], damping[sample])
    gaps = _Gaps(table, gauge)
    completed = gaps.filled(model, np.zeros_like(classes))[0]
    for _ in range(_TOTALLING_ROUNDS):
        totals = _Totals(completed[donors], gauge, classes[donors], weights[donors], classes.max() + 1)
        completed = gaps.filled(_Model(model.precision, totals), classes)[0]

    # A straight line may pass below zero at the small end, which an item without losses never does.
    rows, columns = np.nonzero(missing)
    floors = _FLOOR * totals.ratios()[classes[rows], columns] * sizes[rows].clip(max=1)
    floors[np.count_nonzero(table[donors] < 0, axis=0)[columns] > 0] = -np.inf
    originals = np.flatnonzero(known)[columns]
    predicted[rows, originals] = np.maximum(completed[rows, columns], floors) * units[columns]
    return predicted


def _damping(sizes: Floats) -> Floats:
    """Factors that hold each donor to a small share of all donors' weighted `sizes` (n,).

    A giant's ratios are its own, and it may be a small record in the wrong unit.
    """
    share, most = max(_MOST_SHARE, _FULL_CLASS / np.count_nonzero(sizes)), np.inf
    for _ in range(_DAMPING_ROUNDS):
        most = share * sizes.clip(max=most).sum()
    return np.asarray(most / sizes.clip(min=most))


def _first_donors(table: Floats, donors: Booleans) -> Integers:
    """For each column a donor that has it, so that a sample misses no rare one."""
    return np.asarray((donors[:, None] & ~np.isnan(table)).argmax(axis=0))


class _Totals:
    """Weighted sums over complete rows: a row for each class, and a last one for all classes."""

    def __init__(self, rows: Floats, gauge: Floats, classes: Integers, weights: Floats, count: int) -> None:
        def summed(*columns: Floats) -> Floats:
            sums = np.array([np.bincount(classes, column, count) for column in columns]).T
            return np.vstack([sums, sums.sum(axis=0)])

        weighted = rows.T * weights
        self.sums = summed(*weighted)
        self.sizes = summed(*np.abs(weighted)) * gauge
        self.variances, self.donors = summed(weights**2 * _sizes(rows, gauge), np.ones(len(rows))).T
        self._gauge = gauge

    def ratios(self) -> Floats:
        """Each item's total over the total size. A class without donors has the ratios of all classes."""
        sums, sizes = (np.where(self.donors[:, None] > 0, part, part[-1]) for part in (self.sums, self.sizes))
        return np.asarray(sums * self._gauge.sum() / sizes.sum(axis=1, keepdims=True))


@dataclass(frozen=True, eq=False)
class _Model:
    precision: Floats  # the inverse of the moments (p, p) of rows of size 1
    totals: _Totals


def _sizes(rows: Floats, gauge: Floats) -> Floats:
    """The mean size of each row's observed amounts."""
    return np.asarray(np.nan_to_num(np.abs(rows)) @ gauge / (~np.isnan(rows) @ gauge))


def _fit(rows: Floats, gauge: Floats, weights: Floats, damping: Floats) -> _Model:
    """Fits by EM, starting from the ratio estimator. A ridge draws a short, wide table back towards it."""
    (n, p), one_class = rows.shape, np.zeros(len(rows), dtype=np.int64)
    gaps, sizes = _Gaps(rows, gauge), _sizes(rows, gauge)[:, None]
    by_ratio = sizes * np.nansum(rows, axis=0) / (sizes * ~np.isnan(rows)).sum(axis=0)
    variances = np.nanmean((rows - by_ratio) ** 2 / sizes, axis=0) + _LEAST_VARIANCE
    ridge = np.diag(variances * p * p / n)
    completed = np.where(np.isnan(rows), by_ratio, rows)
    unseen = np.diag(variances * np.isnan(rows).sum(axis=0))
    for _ in range(_FITTING_ROUNDS if len(gaps.rows) else 1):
        moments = (completed.T * (damping / _sizes(completed, gauge)) @ completed + unseen + ridge) / n
        model = _Model(np.linalg.inv(moments), _Totals(completed, gauge, one_class, weights, 1))
        completed, unseen = gaps.filled(model, one_class)
    return model


class _Gaps:
    """The gaps of a table as a list of cells, row by row, in which rows with the same gaps are neighbours."""

    def __init__(self, table: Floats, gauge: Floats) -> None:
        missing = np.isnan(table)
        self.rows = np.flatnonzero(missing.any(axis=1))
        patterns = missing[self.rows] @ np.sqrt(np.pi + np.arange(len(gauge)))
        self.rows = self.rows[np.argsort(patterns, kind="stable")]
        # One layout, so that the kernel is compiled once.
        self._places, self._columns = map(np.ascontiguousarray, np.nonzero(missing[self.rows]))
        self._starts = np.searchsorted(self._places, np.arange(len(self.rows) + 1))
        self._table, self._observed = table, ~missing[self.rows]
        self._without_losses = np.asarray(~(table < 0).any(axis=0))
        self._known = np.nan_to_num(table[self.rows])
        self._sizes = np.abs(self._known) @ gauge

    def filled(self, model: _Model, classes: Integers) -> tuple[Floats, Floats]:
        """The completed table, and the sum (p, p) of the covariances of its rows' gaps."""
        places, columns, totals = self._places, self._columns, model.totals
        row_classes = classes[self.rows]
        own = row_classes[places]
        # Each row's regression is applied to the row, to the totals of its class, and to those of all classes.
        totals_pulls = totals.sums @ model.precision
        pulls = [
            (self._known @ model.precision)[places, columns],
            totals_pulls[own, columns],
            totals_pulls[-1, columns],
        ]
        solved, variances, unseen = _solve(model.precision, columns, self._starts, np.array(pulls))
        regressed, class_residuals, residuals = -solved[0], solved[1], solved[2]

        class_sizes = np.einsum("ij,ij->i", totals.sizes[row_classes], self._observed)[places]
        overall = _quotients(residuals, (self._observed @ totals.sizes[-1])[places])
        differences = class_residuals - overall * class_sizes
        noise = _CLASS_NOISE * variances * totals.variances[own]
        trust = _quotients((differences**2 - noise).clip(0), differences**2)
        trust *= (totals.donors[own] / _FULL_CLASS).clip(max=1)
        expected = regressed + overall * self._sizes[places]
        # A class's excess is shared by size. A shortfall is shared in proportion, so that nothing turns negative.
        short = (differences < 0) & self._without_losses[columns]
        by_value = _quotients(expected, totals.sums[own, columns] - differences)
        shares = np.where(short, by_value, _quotients(self._sizes[places], class_sizes))

        completed = self._table.copy()
        completed[self.rows[places], columns] = expected + trust * differences * shares
        return completed, unseen


def _quotients(tops: Floats, bottoms: Floats) -> Floats:
    return np.asarray(np.divide(tops, bottoms, out=np.zeros(len(tops)), where=bottoms > 0))


@kernel
def _solve(
    precision: Floats, columns: Integers, starts: Integers, pulls: Floats
) -> tuple[Floats, Floats, Floats]:
    """Multiplies each row's part of `pulls` (k, cells) by the covariance of its gaps given its other cells.

    Row i has the gaps columns[starts[i]:starts[i + 1]]. Also returns each gap's variance, and the summed covariances.
    """
    solved, variances, unseen = np.zeros(pulls.shape), np.empty(len(columns)), np.zeros(precision.shape)
    last, covariance = columns[:0], np.empty((0, 0))
    for i in range(len(starts) - 1):
        first, gaps = starts[i], columns[starts[i] : starts[i + 1]]
        if not np.array_equal(gaps, last):
            last, covariance = gaps, _inverse_block(precision, gaps)
        for a in range(len(gaps)):
            variances[first + a] = covariance[a, a]
            for b in range(len(gaps)):
                unseen[gaps[a], gaps[b]] += covariance[a, b]
                for k in range(len(pulls)):
                    solved[k, first + a] += covariance[a, b] * pulls[k, first + b]
    return solved, variances, unseen


@kernel
def _inverse_block(matrix: Floats, kept: Integers) -> Floats:
    size = len(kept)
    swept, row, taken = np.empty((size + 1, size)), np.empty(size), np.empty(size, dtype=np.bool_)
    for a in range(size):
        for b in range(size):
            swept[a, b] = matrix[kept[a], kept[b]]
    for a in range(size):
        take_away(a, row, taken, swept)
    return -swept[:size]
