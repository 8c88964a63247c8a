"""Exact linear relations among columns, such as a total and its parts, found although some rows break them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from native.compiler.jit import kernel
from native.numerics.arrays import Booleans, Floats, Integers
from native.rstream import seeded_stream, uniforms

IDENTITY_SHARE = 0.75  # of the distinct rows; a relation that is broken more often is a habit, not a rule
_SEARCHED_ROWS = 2000
_TRIALS = 150
_PROBES = 32
_SPARE_ROWS = 5  # distinct rows that must obey a relation, beyond those that could define it
_DOUBLE, _FITTED, _SINGLE = 1e-14, 1e-9, 1e-6  # relative errors of exact, fitted and 32-bit terms


@dataclass(frozen=True, eq=False)
class Relation:
    """coefficients @ row = constant, within `slack` plus `precision` times the size of the terms."""

    coefficients: Floats  # (p,)
    constant: float = 0.0
    slack: float = 0.0
    precision: float = _DOUBLE

    @property
    def columns(self) -> Integers:
        return np.flatnonzero(self.coefficients)

    def gaps(self, values: Floats) -> Floats:
        """By how much each row misses the relation: 0 if it obeys, NaN if one of the terms is missing."""
        terms = values[:, self.columns] * self.coefficients[self.columns]
        gaps = terms.sum(axis=1) - self.constant
        return np.where(np.abs(gaps) <= self.slack + self.precision * np.abs(terms).sum(axis=1), 0.0, gaps)

    def broken(self, values: Floats) -> Booleans:
        return np.abs(self.gaps(values)) > 0


def with_tolerance(relation: Relation, values: Floats) -> Relation:
    """Allow for terms that were rounded one by one, if over a tenth of the rows need that."""
    sample = _thinned(values)
    loose = _loosened(relation, _last_digits(sample), typical_deviations(sample))
    needed = (relation.gaps(values) == 0).sum() < 0.9 * (loose.gaps(values) == 0).sum()
    return loose if needed else relation


def find_relations(values: Floats, *, identities: bool = True) -> list[Relation]:
    """Independent relations among the columns of `values` (n, p), which may hold NaN.

    An identity holds in three quarters of the distinct rows. With `identities` false it is enough that
    over half of all rows obey, which is what makes a robust fit collapse.
    """
    search = _Search(_thinned(values), identities)
    order = np.argsort(np.isnan(search.values).sum(axis=0), kind="stable").tolist()
    waiting = [column for column in order if search.spreads[column] > 0]
    free: list[int] = []
    relations = []
    while waiting:
        column = waiting.pop(0)
        relation = search.explain(column, free)
        if relation is not None:
            relations.append(with_tolerance(search.completed(relation, column, free, waiting), values))
        elif len(search.complete_rows([*free, column])) > len(free) + _SPARE_ROWS:
            free.append(column)
    return relations


def redundant_columns(relations: Sequence[Relation], spreads: Floats) -> dict[int, Relation]:
    """A column to leave out for each independent relation: its largest term, which is usually the total."""
    chosen: dict[int, Relation] = {}
    reduced: dict[int, Floats] = {}
    for relation in relations:
        row = relation.coefficients * spreads
        size = np.abs(row).max()
        for column, earlier in reduced.items():
            row = row - row[column] / earlier[column] * earlier
        column = int(np.abs(row).argmax())
        if abs(row[column]) > _SINGLE * size:
            chosen[column], reduced[column] = relation, row
    return chosen


def typical_deviations(values: Floats) -> Floats:
    """Each column's median distance from its median, ties aside; 0 for a constant or empty column."""
    found = np.zeros(values.shape[1])
    for j, column in enumerate(values.T):
        ordered = np.sort(column[~np.isnan(column)])
        if len(ordered) and ordered[0] < ordered[-1]:
            deviations = np.sort(np.abs(ordered - ordered[len(ordered) // 2]))
            found[j] = deviations[(np.count_nonzero(deviations == 0) + len(deviations)) // 2]
    return found


class _Search:
    """Fits a column exactly through a few rows at a time, and keeps the fit that most other rows obey."""

    def __init__(self, values: Floats, identities: bool) -> None:
        self.values, self.identities = values, identities
        self.spreads, self.digits = typical_deviations(values), _last_digits(values)

    def complete_rows(self, columns: list[int]) -> Floats:
        rows: Floats = self.values[~np.isnan(self.values[:, columns]).any(axis=1)]
        return rows

    def explain(self, column: int, others: list[int]) -> Relation | None:
        rows = self.complete_rows([*others, column])
        if not others or len(rows) < len(others) + _SPARE_ROWS:
            return None
        spreads = np.append(self.spreads[others], 1.0)
        design, response = np.column_stack([rows[:, others], np.ones(len(rows))]), rows[:, column]
        scaled = np.column_stack([design / spreads, response])
        fitted = _exact_fits(np.ascontiguousarray(scaled), _draws()) / spreads
        sums = np.clip(fitted.round(), -1, 1)
        sums[:, -1] = 0.0
        fits = np.concatenate([sums, fitted])

        # Where the column has its usual value, often zero, nearly any fit would pass.
        probes = _thinned(np.flatnonzero(response != np.sort(response)[len(rows) // 2]), _PROBES)
        slack = np.abs(fits[:, :-1]) @ self.digits[others] + self.digits[column]
        slack = np.minimum(slack, self.spreads[column] / 10)[:, None]
        slack = slack + _SINGLE * (np.abs(fits) @ np.abs(design[probes].T))
        hits = (np.abs(fits @ design[probes].T - response[probes]) <= slack).sum(axis=1)
        hits[len(sums) :] -= len(others) // 2 + 1  # a fit passes through its own rows
        found = []
        for start in (0, len(sums)):
            promising = start + np.argsort(-hits[start : start + len(sums)], kind="stable")
            promising = promising[3 * hits[promising] > len(probes)]
            for fit in list(dict.fromkeys(map(tuple, fits[promising].tolist())))[:5]:
                coefficients = np.zeros(self.values.shape[1])
                coefficients[others], coefficients[column] = np.negative(fit[:-1]), 1.0
                relation = Relation(coefficients, fit[-1])
                found.append(self._polished(relation, column, rows) if start else relation)
        return max(filter(self._holds, found), key=self._merit, default=None)

    def completed(self, relation: Relation, column: int, free: list[int], later: list[int]) -> Relation:
        """Add the parts that are mostly zero: without them, a total still adds up in most rows."""
        for extra in later * 2:
            if not self._loose(relation).broken(self.values).any():
                break
            others = sorted({*free, *relation.columns.tolist(), extra} - {column})
            wider = self.explain(column, others)
            if wider is not None:
                rows = self.complete_rows([*others, column])
                if self._merit(wider, rows) > self._merit(relation, rows):
                    relation = wider
        return relation

    def _polished(self, relation: Relation, column: int, rows: Floats) -> Relation:
        """Refit to the rows that obey, without the terms that are mere rounding."""
        for _ in range(3):
            slack = np.abs(relation.coefficients) @ self.digits + _SINGLE * self.spreads[column]
            obeying = rows[replace(relation, slack=slack, precision=_SINGLE).gaps(rows) == 0]
            others = np.flatnonzero(np.abs(relation.coefficients) * self.spreads > 5 * slack)
            others = others[others != column]
            design = np.column_stack([obeying[:, others] / self.spreads[others], np.ones(len(obeying))])
            fit = np.linalg.lstsq(design, obeying[:, column])[0]
            coefficients = np.zeros(len(self.spreads))
            coefficients[others], coefficients[column] = -fit[:-1] / self.spreads[others], 1.0
            constant = float(fit[-1]) if abs(fit[-1]) > slack else 0.0
            relation = Relation(coefficients, constant, _FITTED * self.spreads[column], _FITTED)
        return relation

    def _loose(self, relation: Relation) -> Relation:
        return _loosened(relation, self.digits, self.spreads)

    def _merit(self, relation: Relation, rows: Floats | None = None) -> int:
        """The rows that obey, less those that a free coefficient could have been bent to."""
        obeying = (self._loose(relation).gaps(self.values if rows is None else rows) == 0).sum()
        return int(obeying) - (relation.precision > _DOUBLE) * (len(relation.columns) + 1)

    def _holds(self, relation: Relation) -> bool:
        columns, loose = relation.columns, self._loose(relation)
        rows = self.complete_rows(columns.tolist())
        obeys = loose.gaps(rows) == 0
        if len(columns) < 2 or 2 * obeys.sum() <= len(rows):
            return False
        distinct = obeys[np.unique(rows[:, columns], axis=0, return_index=True)[1]]
        enough = distinct.sum() >= len(columns) + _SPARE_ROWS
        return bool(enough and (distinct.mean() >= IDENTITY_SHARE or not self.identities))


def _loosened(relation: Relation, digits: Floats, spreads: Floats) -> Relation:
    """With room for half a last digit in each term, unless the terms are so coarse that much would pass."""
    sizes = np.abs(relation.coefficients)
    slack = float(sizes @ digits) * (0.5 if relation.precision == _DOUBLE else 0.75)
    fine = 10 * slack < np.median((sizes * spreads)[relation.columns])
    return replace(relation, slack=max(relation.slack, slack * fine), precision=_SINGLE)


def _last_digits(values: Floats) -> Floats:
    """The power of ten to which each column was rounded, or 0."""
    steps = 10.0 ** np.arange(6, -10, -1)
    counts = np.clip(np.nan_to_num(_thinned(values, 100)), -1e150, 1e150) / steps[:, None, None]
    whole = (np.abs(counts - counts.round()) <= _DOUBLE * np.abs(counts)).all(axis=1)
    return np.where(whole.any(axis=0) & counts.any(axis=(0, 1)), steps[whole.argmax(axis=0)], 0.0)


def _thinned[T: (Floats, Integers)](rows: T, most: int = _SEARCHED_ROWS) -> T:
    """A spread of rows. Steps by the golden ratio keep in time with no pattern in the file."""
    if len(rows) <= most:
        return rows
    return rows[np.unique((np.arange(most) * 0.6180339887498949 % 1 * len(rows)).astype(np.int64))]


@cache
def _draws() -> Floats:
    return uniforms(seeded_stream(1), 10_007)


@kernel
def _exact_fits(rows: Floats, draws: Floats) -> Floats:
    """Coefficients that give the last column of `rows` from the others, exactly on random rows.

    Each trial draws rows until they have full rank, by Gauss-Jordan elimination.
    """
    m, k = rows.shape[0], rows.shape[1] - 1
    fits, basis, row = np.zeros((_TRIALS, k)), np.empty((k, k + 1)), np.empty(k + 1)
    pivots, drawn = np.empty(k, dtype=np.int64), 0
    for trial in range(_TRIALS):
        rank = 0
        for _ in range(30 * k):
            source, size = rows[int(draws[drawn % len(draws)] * m)], 0.0
            drawn += 1
            for j in range(k + 1):
                row[j] = source[j]
            for b in range(rank):
                factor = row[pivots[b]]
                for j in range(k + 1):
                    row[j] -= factor * basis[b, j]
            pivot = 0
            for j in range(k):
                size = max(size, abs(source[j]))
                if abs(row[j]) > abs(row[pivot]):
                    pivot = j
            if not abs(row[pivot]) > 1e-11 * size:
                continue
            for j in range(k + 1):
                basis[rank, j] = row[j] / row[pivot]
            for b in range(rank):
                factor = basis[b, pivot]
                for j in range(k + 1):
                    basis[b, j] -= factor * basis[rank, j]
            pivots[rank] = pivot
            rank += 1
            if rank == k:
                break
        for b in range(rank):
            fits[trial, pivots[b]] = basis[b, k]
    return fits
