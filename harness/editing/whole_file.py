"""One model for all classes. It examines every cell, and scores the rows that no class's own fit can."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy.special import chdtri, ndtri, stdtr

from harness.editing.calibration import predictive_cutoffs
from harness.editing.scales import Amount, Scaled
from native.methods.cell_model import LEAST_VALUES, CellModel, fit_cells
from native.methods.drivers import score_rows
from native.methods.relations import thinned, typical_deviations
from native.numerics.arrays import Booleans, Floats, Integers
from native.numerics.groups import group_medians
from native.numerics.medians import MAD_FACTOR

LEAST_FACTOR = 5.0  # between an amount and its expected value, for the cell to be extreme
# Slips of unit are a common error, so a cell that is off by this much needs less evidence.
GROSS_FACTOR, _GROSS_ODDS = 50.0, 6.0
# Fewer values of an item than this cannot show that anything is improbable, so that factor alone decides.
_FEW_VALUES = 20
_CENTRED_ROWS = 3  # a smaller class has no centre that one error could not move
_SPREAD_ROWS = 10  # a class this large can show that it is more varied than the others
_DISTINCT_TAIL = 0.001
_PRIOR_DEGREES = 4
_CACHED_CELLS = 2**16  # a long file is examined in parts, whose temporary arrays stay in the cache
_FENCE_SHARE = 0.5  # of the level's false alarms, since most of them are the distances' too


class WholeFile:
    """Rows are measured from their class's centre, under a scatter that the classes share."""

    def __init__(self, scaled: Scaled, bounds: Integers, classless: int, ruled: Booleans) -> None:
        """The classes lie between `bounds`, and the first `classless` rows belong to none.

        The `ruled` items (p,) are predicted, but predict nothing: on logs, a total says little of a small part.
        """
        self._scaled, self._bounds = scaled, bounds
        self.columns = np.flatnonzero((~np.isnan(scaled.values)).sum(axis=0) >= LEAST_VALUES)
        everything = len(self.columns) == len(ruled)
        values = scaled.values if everything else scaled.values.take(self.columns, axis=1)
        self._ruled = ruled[self.columns]
        self._centres, self._widening = np.zeros(values.shape), np.ones((len(values), 1))
        self._models: list[tuple[Integers, CellModel]] = []
        self._residuals = values
        if len(self.columns):
            self._fit(values, classless)

    def _fit(self, values: Floats, classless: int) -> None:
        tied = np.array([_tied_spread(self._scaled, column) for column in self.columns.tolist()])
        overall = fit_cells(values, tied)
        self._models = [(np.arange(len(values)), overall)]
        if len(self._bounds) <= 2:
            return
        shifts, counts, distinct = _class_shifts(values, self._bounds, overall)
        sizes = np.diff(self._bounds)
        shifts, widening = np.repeat(shifts, sizes, axis=0), np.repeat(np.sqrt(1 + 2 / counts.clip(1)), sizes)
        centred = np.repeat(counts >= _CENTRED_ROWS, sizes) & (np.arange(len(values)) >= classless)
        residuals = values - shifts if centred.all() else (values - shifts)[centred]
        enough = ((~np.isnan(residuals)).sum(axis=0) >= np.maximum(LEAST_VALUES, overall.counts / 2)).all()
        within = fit_cells(residuals, tied) if enough else overall
        if enough and _volume(within) * widening[centred].mean() < _volume(overall):
            self._models = [(np.flatnonzero(~centred), overall), (np.flatnonzero(centred), within)]
        else:
            # The classes are much alike, and a centre from a few rows would only add noise.
            centred &= np.repeat(distinct, sizes)
        shifts[~centred] = 0
        self._centres, self._widening[centred, 0] = shifts, widening[centred]
        self._residuals = values - shifts

    @cached_property
    def _cells(self) -> tuple[Floats, Floats, Floats]:
        """Each cell's expected residual and spread (n, columns), and each class's part in the spread."""
        expected, spreads = np.empty((2, *self._residuals.shape))
        for own, model in self._models:
            for rows in np.array_split(own, 1 + len(own) * len(self.columns) // _CACHED_CELLS):
                expected[rows], spreads[rows] = self._predicted(model, self._residuals.take(rows, axis=0))
        spreads *= self._widening
        variety = np.ones((len(self._bounds) - 1, len(self.columns)))
        if len(variety) > 1:
            misses = self._residuals - expected
            misses /= spreads
            typical, counts = group_medians(np.abs(misses, out=misses), self._bounds)
            variety = np.where(counts >= _SPREAD_ROWS, np.fmax(1.0, MAD_FACTOR * typical), 1.0)
            spreads *= np.repeat(variety, np.diff(self._bounds), axis=0)
        return expected, spreads, variety

    def _variety(self, rows: Integers) -> Floats:
        return self._cells[2][np.searchsorted(self._bounds, rows, side="right") - 1]

    def _predicted(self, model: CellModel, residuals: Floats) -> tuple[Floats, Floats]:
        cells = model.examine(np.where(self._ruled, np.nan, residuals))
        # A balance may follow the others closely, but along a curve.
        least = np.sqrt(model.scatter.diagonal()) * np.isin(self.columns, self._scaled.balances)
        spreads = np.maximum(cells.spreads, least) * model.counts / (model.counts - _predictors(model))
        return cells.expected, spreads

    def predict(self, rows: Integers, values: Floats) -> tuple[Floats, Floats]:
        """Each cell's expected value and spread (k, p), were these `values` those of the `rows` (k,).

        Both are NaN in a column with too few values.
        """
        expected, spreads = np.full((2, *values.shape), np.nan)
        for model, places, residuals in self._by_model(rows, values):
            own, cells = rows[places], np.ix_(places, self.columns)
            centred, spread = self._predicted(model, residuals)
            expected[cells] = centred + self._centres[own]
            spreads[cells] = spread * self._widening[own] * self._variety(own)
        return expected, spreads

    def misfits(self, rows: Integers, values: Floats) -> Floats:
        """The squared distances (k,) that the `rows` would have with these `values` (k, p)."""
        distances = np.zeros(len(rows))
        for model, places, residuals in self._by_model(rows, values):
            residuals[:, self._ruled] = np.nan
            cells = model.examine(residuals, np.inf)
            terms = (residuals - model.location) * (residuals - cells.expected) / cells.spreads**2
            distances[places] = np.nansum(terms, axis=1) / self._widening[rows[places], 0] ** 2
        return distances

    def _by_model(self, rows: Integers, values: Floats) -> Iterator[tuple[CellModel, Integers, Floats]]:
        """Each model, the places among `rows` of those that it judges, and their residuals."""
        for own, model in self._models:
            judged = np.zeros(len(self._residuals), dtype=np.bool_)
            judged[own] = True
            places = np.flatnonzero(judged[rows])
            yield model, places, values[np.ix_(places, self.columns)] - self._centres[rows[places]]

    def fence(self, level: float) -> Floats:
        """(n, p): over 1 for a cell too far from what the row's other sound cells predict, else 0.

        It is negative if the cell is too low.
        """
        values = self._scaled.values
        fence = np.zeros(values.shape)
        if not self._models:
            return fence
        expected, spreads, _ = self._cells
        model = self._models[-1][1]
        degrees = model.counts - _predictors(model) + _PRIOR_DEGREES
        tails = _FENCE_SHARE * (1 - level) / 2 / np.maximum(1, (~np.isnan(self._residuals)).sum(axis=1))
        for place, column in enumerate(self.columns.tolist()):
            amount, centre = self._scaled.amounts.get(column), expected[:, place] + self._centres[:, place]
            departures = (values[:, column] - centre) / spreads[:, place]
            rows = np.flatnonzero(np.abs(departures) > 1.5)
            if amount is not None:
                rows = rows[_off_by(LEAST_FACTOR, amount, rows, centre[rows])]
            chances = stdtr(degrees[place], -np.abs(departures[rows]))
            if amount is not None:
                # No amount lies below zero, so one that is nearly zero is rarer than its distance says.
                with np.errstate(divide="ignore"):
                    floor = (amount.curve(np.zeros(1)) - centre[rows]) / spreads[rows, place]
                chances -= np.where(departures[rows] < 0, stdtr(degrees[place], floor), 0.0)
                chances[_off_by(GROSS_FACTOR, amount, rows, centre[rows])] /= _GROSS_ODDS
            excess = (ndtri(chances.clip(1e-300, 0.5)) / ndtri(tails[rows])) ** 2
            sides = (
                np.sign(departures[rows]) if amount is None or amount.sides is None else amount.sides[rows]
            )
            fence[rows, column] = np.where(excess > 1, sides * excess, 0.0)
            if amount is not None and not amount.is_departure and model.counts[place] < _FEW_VALUES:
                own = fence[:, column]
                own[:] = np.where(own == 0, _slips_of_unit(amount, centre), own)
        return fence

    def completed(self) -> Floats:
        """The items (n, p), with their gaps drawn from the model."""
        completed, gappy = self._scaled.values.copy(), np.asarray(np.isnan(self._residuals).any(axis=1))
        for own, model in self._models:
            rows = own[gappy[own]]
            cells = np.ix_(rows, self.columns)
            drawn = model.completed(self._residuals[rows]) + self._centres[rows]
            completed[cells] = np.where(np.isnan(completed[cells]), drawn, completed[cells])
        return completed

    def scores(self, wanted: Booleans, items: Booleans, level: float) -> tuple[Floats, Floats, Integers]:
        """Squared distances, cutoffs and driving items of the `wanted` rows (n,), on these `items` (p,)."""
        n, p = self._scaled.values.shape
        distances, cutoffs, ranks = np.zeros(n), np.ones(n), np.zeros((n, p), dtype=np.int64)
        places = np.flatnonzero(items[self.columns])
        for own, model in self._models if len(places) else ():
            rows = own[wanted[own]]
            widening = self._widening[rows] * np.sqrt(
                np.mean(self._variety(rows) ** 2, axis=1, keepdims=True)
            )
            residuals = (self._residuals[rows] - model.location)[:, places] / widening
            behind = round(float(np.median(model.counts[places])))
            limits = predictive_cutoffs(level, max(behind, 2 * len(places)) + _PRIOR_DEGREES, len(places))
            if found := score_rows(
                residuals, np.zeros(len(places)), model.scatter[np.ix_(places, places)], limits
            ):
                distances[rows], cutoffs[rows], ranks[np.ix_(rows, self.columns[places])] = found
            else:
                distances[rows] = np.nan
        return distances[wanted], cutoffs[wanted], ranks[wanted]


def _class_shifts(values: Floats, bounds: Integers, overall: CellModel) -> tuple[Floats, Integers, Booleans]:
    """Each class's centre less the file's, the rows behind it, and whether it is clearly not zero.

    Centres are medians along uncorrelated axes. Those of the items would not keep to the items' relations.
    """
    gaps = np.isnan(values)
    rows = np.flatnonzero(gaps.any(axis=1))
    filled = values.copy()
    filled[rows] = np.where(gaps[rows], overall.examine(values[rows]).expected, values[rows])
    filled[gaps.all(axis=1)] = np.nan
    scales = np.sqrt(overall.scatter.diagonal())
    variances, axes = np.linalg.eigh(overall.scatter / np.outer(scales, scales))
    whitener = axes / np.sqrt(variances) @ axes.T / scales[:, None]
    medians, counts = group_medians((filled - overall.location) @ whitener, bounds)
    distinct = counts[:, 0] * (medians**2).sum(axis=1) > np.pi / 2 * chdtri(len(scales), _DISTINCT_TAIL)
    return medians @ (axes * np.sqrt(variances) @ axes.T * scales), counts[:, 0], distinct


def _volume(model: CellModel) -> float:
    """The geometric mean of the model's spreads along its axes."""
    return float(np.exp(np.linalg.slogdet(model.scatter)[1] / 2 / len(model.scatter)))


def _predictors(model: CellModel) -> Floats:
    """How many degrees of freedom each column's prediction uses up. The prior limits them for a rare one."""
    return np.asarray(np.minimum(len(model.counts), model.counts / 4))


def _tied_spread(scaled: Scaled, column: int) -> float:
    """The spread to assume where over half of the values are equal."""
    if (amount := scaled.amounts.get(column)) is None:
        return float(typical_deviations(thinned(scaled.values[:, column])[:, None])[0] or 1.0)
    middle = np.median(thinned(amount.sizes[amount.sizes > 0]))
    return float(np.diff(amount.curve(middle * np.array([1.0, 1.3])))[0])


def _off_by(factor: float, amount: Amount, rows: Integers, expected: Floats) -> Booleans:
    sizes = amount.sizes[rows]
    too_large = amount.curve(sizes / factor) > expected
    return np.asarray(too_large | (amount.curve(sizes * factor) < expected) & (not amount.is_departure))


def _slips_of_unit(amount: Amount, expected: Floats) -> Floats:
    """The excess (n,) of cells that are far from both the item's median and their own expected value."""
    rows = np.flatnonzero(amount.sizes > 0)
    reach = np.log(amount.sizes[rows] / np.median(amount.sizes[rows])) / np.log(GROSS_FACTOR)
    far = (np.abs(reach) > 1) & _off_by(LEAST_FACTOR, amount, rows, expected[rows])
    excess = np.zeros(len(expected))
    excess[rows[far]] = (reach * np.abs(reach))[far]
    return excess
