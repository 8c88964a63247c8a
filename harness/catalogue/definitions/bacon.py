"""BACON, as `modi::BEM` and `wbacon::wBACON` compute it. Rows at equal distance start in row order."""

from collections.abc import Iterator

import numpy as np
import scipy

from harness.catalogue.definitions import steps
from harness.catalogue.pair import NoAnswerError
from harness.catalogue.recheck import mahalanobis
from native.numerics.arrays import Booleans, Floats, Integers
from rbridge.outcome import Answer

type Fit = tuple[Floats, Floats]  # location and scatter

_MOST_ROUNDS = 1000
_POLE = "the cutoff's correction needs a population of more than 3p + 1"


def bem(
    x: Floats,
    weights: Floats | None = None,
    *,
    version: int = 2,
    alpha: float = 0.01,
    start_factor: float = 3,
    better_estimation: bool = False,
) -> Answer:
    steps.require(not np.isinf(x).any(), "a value is infinite")
    used = np.asarray(~np.isnan(x).all(axis=1))
    rows = _Rows(x[used], None if weights is None else weights[used], lost_weight=0)
    (n, p), population = rows.x.shape, rows.weights.sum()
    steps.require(population > 3 * p + 1, _POLE)
    steps.require(start_factor * p <= n, "the start would need more rows than there are")
    good = np.isin(np.arange(n), rows.start_order(version)[: int(start_factor * p)])
    fit, quantile = rows.fit(good), scipy.stats.chi2.isf(min(alpha, 1 - alpha), p)
    for rounds in range(1, _MOST_ROUNDS + 1):
        size = rows.weights[good].sum()
        cutoff = quantile * _widening(population, p, (population + p + 1) // 2, size)
        good, before = rows.distances(fit) <= cutoff, good
        if (good == before).all():
            fit = rows.fit(good, fit, em_steps=10) if better_estimation else fit
            return rows.answer(fit, good, cutoff, rounds, used)
        fit = rows.fit(good, fit)
    raise NoAnswerError("the good rows never settle")


def wbacon(
    x: Floats,
    weights: Floats | None = None,
    *,
    version: int = 2,
    alpha: float = 0.05,
    start_factor: float = 4,
) -> Answer:
    used = steps.complete(x)
    steps.require(used.all(), "a value is missing")
    n, p = x.shape
    steps.require(n > 3 * p + 1, _POLE)
    rows = _Rows(x, weights, lost_weight=1)
    order = rows.start_order(version)
    for size in range(max(int(min(start_factor * p, n / 2)), p + 1), n + 1):
        good = np.isin(np.arange(n), order[:size])
        if steps.is_regular(rows.fit(good)[1]):
            break
    for rounds in range(1, _MOST_ROUNDS + 1):
        fit = rows.fit(good)
        cutoff = scipy.stats.chi2.isf(alpha / n, p) * _widening(n, p, (n + p + 1) / 2, good.sum())
        good, before = rows.distances(fit) < cutoff, good
        if (good == before).all():
            return rows.answer(fit, good, cutoff, rounds, used)
    raise NoAnswerError("the good rows never settle")


def _widening(population: float, p: int, half: float, size: float) -> float:
    for_few_rows = 1 + (p + 1) / (population - p) + 2 / (population - 1 - 3 * p)
    return (for_few_rows + max(0, (half - size) / (half + size))) ** 2


class _Rows:
    """The weighted rows, centred. Moments are divided by the weight less `lost_weight`."""

    def __init__(self, x: Floats, weights: Floats | None, lost_weight: int) -> None:
        self.gaps = np.isnan(x)
        steps.require(len(x) and not self.gaps.all(axis=0).any(), "a column is empty")
        self.given, self.origin = x, steps.middle_values(x)
        self.x = x - self.origin
        self.weights = np.ones(len(x)) if weights is None else weights
        self.lost_weight = lost_weight
        # BEM subtracts the scatter of the last good set without gaps from its later EM sums.
        self.carried = np.zeros((x.shape[1], x.shape[1]))

    def start_order(self, version: int) -> Integers:
        if version == 1:
            start = self.distances(self.fit(np.ones(len(self.x), dtype=np.bool_), em_steps=10))
        else:
            squares = (self.given - [self._median(column) for column in self.given.T]) ** 2
            start = sum(np.nan_to_num(squares).T) * (self.x.shape[1] / (~self.gaps).sum(axis=1))
        return np.lexsort([*self.gaps.T[::-1], start])

    def _median(self, column: Floats) -> float:
        order = np.argsort(column, kind="stable")[: np.count_nonzero(~np.isnan(column))]
        values, weights = column[order], self.weights[order]
        totals = np.cumsum(weights)
        above = int(np.argmax(totals > totals[-1] / 2))
        if not above or totals[above - 1] != totals[-1] / 2:
            return float(values[above])
        middle = slice(above - 1, above + 1)
        return float(np.average(values[middle], weights=None if self.lost_weight else weights[middle]))

    def fit(self, good: Booleans, start: Fit | None = None, em_steps: int = 5) -> Fit:
        weights, gaps = self.weights[good], self.gaps[good]
        steps.require(weights.sum() > self.lost_weight, "the good rows have too little weight")
        if not gaps.any():
            location, products = steps.mean_and_products(self.x[good], weights)
            self.carried = products / (weights.sum() - self.lost_weight)
            return location, self.carried
        if gaps.any(axis=1).all():
            self.carried = np.zeros_like(self.carried)
        fit = start or self._diagonal_start(good)
        for _ in range(em_steps):
            fit = self._em_step(good, *fit)
        return fit

    def _diagonal_start(self, good: Booleans) -> Fit:
        seen, values = ~self.gaps[good], np.nan_to_num(self.x[good])
        counts, weights = seen.sum(axis=0), seen * self.weights[good, None]
        steps.require((counts > 1).all(), "a column has fewer than two values among the good rows")
        means = np.average(values, axis=0, weights=weights)
        variances = np.average((values - means) ** 2, axis=0, weights=weights)
        return means, np.diag(variances * counts / (counts - 1))

    def _em_step(self, good: Booleans, location: Floats, scatter: Floats) -> Fit:
        steps.require_regular(scatter)
        filled, unexplained = self.x.copy(), np.zeros_like(scatter)
        for rows, seen in self._patterns(good):
            slopes = np.linalg.solve(scatter[seen][:, seen], scatter[seen][:, ~seen])
            filled[np.ix_(rows, ~seen)] = location[~seen] + (self.x[rows][:, seen] - location[seen]) @ slopes
            residual = scatter[~seen][:, ~seen] - scatter[~seen][:, seen] @ slopes
            unexplained[np.ix_(~seen, ~seen)] += self.weights[rows].sum() * residual
        location, products = steps.mean_and_products(filled[good], self.weights[good])
        return location, (products + unexplained - self.carried) / self.weights[good].sum()

    def _patterns(self, among: Booleans) -> Iterator[tuple[Booleans, Booleans]]:
        """For each pattern of gaps, its rows and the columns that they have."""
        for gaps in np.unique(self.gaps[among], axis=0):
            yield among & (self.gaps == gaps).all(axis=1), ~gaps

    def distances(self, fit: Fit) -> Floats:
        location, scatter = fit
        steps.require_regular(scatter)
        found = np.empty(len(self.x))
        for rows, seen in self._patterns(np.ones(len(self.x), dtype=np.bool_)):
            marginal = mahalanobis(self.x[rows][:, seen], location[seen], scatter[seen][:, seen])
            found[rows] = marginal / seen.mean()
        return found

    def answer(self, fit: Fit, good: Booleans, cutoff: float, rounds: int, used: Booleans) -> Answer:
        return {
            "rounds": np.array([float(rounds)]),
            "location": fit[0] + self.origin,
            "scatter": fit[1],
            "squared_distances": steps.per_row(self.distances(fit), used),
            "cutoff": np.array([cutoff]),
            "outliers": steps.per_row(~good, used),
        }
