"""One model for all classes. It examines every cell, and scores the rows that no class's own fit can."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtri, ndtri, stdtr

from harness.editing.calibration import predictive_cutoffs
from harness.editing.scales import Amount, Scaled
from native.methods.cell_model import LEAST_VALUES, CellModel, fit_cells
from native.methods.drivers import Ranks, score_rows
from native.methods.relations import thinned, typical_deviations
from native.numerics.arrays import Booleans, Floats, Integers
from native.numerics.groups import column_counts, group_medians, take_rows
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
_FENCE_SHARE = 0.5  # of the level's false alarms, since most of them are the distances' too


class WholeFile:
    """Rows are measured from their class's centre, under a scatter that the classes share."""

    def __init__(self, scaled: Scaled, bounds: Integers, classless: int, ruled: Booleans) -> None:
        """The classes lie between `bounds`, and the first `classless` rows belong to none.

        The `ruled` items (p,) are predicted, but predict nothing: on logs, a total says little of a small part.
        """
        self._scaled, self._bounds, self._sizes = scaled, bounds, np.diff(bounds)
        self.columns = np.flatnonzero(column_counts(~np.isnan(scaled.values)) >= LEAST_VALUES)
        values = scaled.values if len(self.columns) == len(ruled) else scaled.values[:, self.columns]
        self._ruled, self._residuals = ruled[self.columns], values
        # Each of these has an entry for each class. A model comes with the classes that it judges.
        self._centres = np.zeros((len(self._sizes), len(self.columns)), order="F")
        self._widening = np.ones((len(self._sizes), 1))
        self._models: list[tuple[Booleans, CellModel]] = []
        if len(self.columns):
            self._fit(values, classless)

    def _fit(self, values: Floats, classless: int) -> None:
        tied = np.array([_tied_spread(self._scaled, column) for column in self.columns.tolist()])
        overall = fit_cells(values, tied)
        self._models = [(np.ones(len(self._sizes), dtype=np.bool_), overall)]
        if len(self._sizes) == 1:
            return
        shifts, counts, distinct = _class_shifts(values, self._bounds, overall)
        widening = np.sqrt(1 + 2 / counts.clip(1))
        centred = (counts >= _CENTRED_ROWS) & (self._bounds[:-1] >= classless)
        residuals = self._less(values, np.where(centred[:, None], shifts, np.nan))
        enough = (column_counts(~np.isnan(residuals)) >= np.maximum(LEAST_VALUES, overall.counts / 2)).all()
        if enough:
            rows = np.flatnonzero(self._by_row(centred))
            within = fit_cells(residuals if centred.all() else take_rows(residuals, rows), tied)
        if enough and _volume(within) * self._by_row(widening)[rows].mean() < _volume(overall):
            self._models = [(~centred, overall), (centred, within)]
        else:
            # The classes are much alike, and a centre from a few rows would only add noise.
            centred &= distinct
        self._centres[centred], self._widening[centred, 0] = shifts[centred], widening[centred]
        self._residuals = self._less(values, self._centres)

    def _by_row[T: np.generic](self, by_class: NDArray[T]) -> NDArray[T]:
        return np.repeat(by_class.T, self._sizes, axis=-1).T

    def _less(self, values: Floats, by_class: Floats) -> Floats:
        by_row = self._by_row(by_class)
        return np.subtract(values, by_row, out=by_row)

    def _classes(self, rows: Integers) -> Integers:
        return np.searchsorted(self._bounds, rows, side="right") - 1

    @cached_property
    def _variety(self) -> Floats:
        """Each class's part in the spreads (classes, columns)."""
        return self._cells()[2]

    def _cells(self) -> tuple[Floats, Floats, Floats]:
        """Each cell's expected residual and spread (n, columns), which are too large to keep, and the variety."""
        expected, spreads = self._predicted(self._by_row(np.arange(len(self._sizes))), self._residuals)
        variety = np.ones(self._centres.shape, order="F")
        for place in range(len(self.columns) if len(variety) > 1 else 0):
            misses = np.abs(self._residuals[:, place] - expected[:, place]) / spreads[:, place]
            typical, counts = group_medians(misses[:, None], self._bounds)
            variety[:, [place]] = np.where(counts >= _SPREAD_ROWS, np.fmax(1.0, MAD_FACTOR * typical), 1.0)
            spreads[:, place] *= self._by_row(variety[:, place])
        return expected, spreads, variety

    def _predicted(self, classes: Integers, residuals: Floats) -> tuple[Floats, Floats]:
        """The expected values and spreads of `residuals` (k, columns), whose rows are of these `classes`."""
        *others, (_, main) = self._models
        expected, spreads = self._predicted_by(main, residuals)
        for own, model in others:
            rows = np.flatnonzero(own[classes])
            expected[rows], spreads[rows] = self._predicted_by(model, take_rows(residuals, rows))
        spreads *= self._widening[classes]
        return expected, spreads

    def _predicted_by(self, model: CellModel, residuals: Floats) -> tuple[Floats, Floats]:
        cells = model.examine(residuals, hidden=self._ruled)
        spreads = cells.spreads
        # A balance may follow the others closely, but along a curve.
        for place in np.flatnonzero(np.isin(self.columns, self._scaled.balances)).tolist():
            spreads[:, place] = np.maximum(spreads[:, place], np.sqrt(model.scatter[place, place]))
        spreads *= model.counts / (model.counts - _predictors(model))
        return cells.expected, spreads

    def predict(self, rows: Integers, values: Floats) -> tuple[Floats, Floats]:
        """Each cell's expected value and spread (k, p), were these `values` those of the `rows` (k,).

        Both are NaN in a column with too few values.
        """
        expected, spreads = np.full_like(values, np.nan), np.full_like(values, np.nan)
        if self._models:
            classes = self._classes(rows)
            centres = take_rows(self._centres, classes)
            centred, spread = self._predicted(classes, values[:, self.columns] - centres)
            centred += centres
            spread *= take_rows(self._variety, classes)
            expected[:, self.columns], spreads[:, self.columns] = centred, spread
        return expected, spreads

    def misfits(self, rows: Integers, values: Floats) -> Floats:
        """The squared distances (k,) that the `rows` would have with these `values` (k, p)."""
        distances, classes = np.zeros(len(rows)), self._classes(rows)
        for own, model in self._models:
            places = np.flatnonzero(own[classes])
            residuals = values[np.ix_(places, self.columns)] - self._centres[classes[places]]
            residuals[:, self._ruled] = np.nan
            cells = model.examine(residuals, np.inf)
            terms = (residuals - model.location) * (residuals - cells.expected) / cells.spreads**2
            distances[places] = np.nansum(terms, axis=1) / self._widening[classes[places], 0] ** 2
        return distances

    def fence(self, level: float) -> Floats:
        """(n, p): over 1 for a cell too far from what the row's other sound cells predict, else 0.

        It is negative if the cell is too low.
        """
        values = self._scaled.values
        fence = np.zeros(values.shape, order="F")
        if not self._models:
            return fence
        expected, spreads, self._variety = self._cells()
        model = self._models[-1][1]
        degrees = model.counts - _predictors(model) + _PRIOR_DEGREES
        present = (~np.isnan(self._residuals)).sum(axis=1, dtype=np.int16)
        reaches = ndtri(_FENCE_SHARE * (1 - level) / 2 / np.arange(len(self.columns) + 1).clip(1))
        for place, column in enumerate(self.columns.tolist()):
            amount = self._scaled.amounts.get(column)
            centre = expected[:, place] + self._by_row(self._centres[:, place])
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
            excess = (ndtri(chances.clip(1e-300, 0.5)) / reaches[present[rows]]) ** 2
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
        completed, gappy = np.copy(self._scaled.values), np.asarray(np.isnan(self._residuals).any(axis=1))
        for own, model in self._models:
            rows = np.flatnonzero(gappy & self._by_row(own))
            cells = np.ix_(rows, self.columns)
            drawn = model.completed(self._residuals[rows]) + self._centres[self._classes(rows)]
            completed[cells] = np.where(np.isnan(completed[cells]), drawn, completed[cells])
        return completed

    def scores(self, rows: Integers, items: Booleans, level: float) -> tuple[Floats, Floats, Ranks]:
        """Squared distances, cutoffs and driving items of these `rows` (k,), on these `items` (p,)."""
        distances, cutoffs = np.zeros(len(rows)), np.ones(len(rows))
        ranks, classes = np.zeros((len(rows), len(items)), dtype=np.int16), self._classes(rows)
        places = np.flatnonzero(items[self.columns])
        for own, model in self._models if len(places) else ():
            judged = np.flatnonzero(own[classes])
            widening = self._widening * np.sqrt(np.mean(self._variety**2, axis=1, keepdims=True))
            residuals = (self._residuals[rows[judged]] - model.location)[:, places] / widening[
                classes[judged]
            ]
            behind = round(float(np.median(model.counts[places])))
            limits = predictive_cutoffs(level, max(behind, 2 * len(places)) + _PRIOR_DEGREES, len(places))
            if found := score_rows(
                residuals, np.zeros(len(places)), model.scatter[np.ix_(places, places)], limits
            ):
                distances[judged], cutoffs[judged], ranks[np.ix_(judged, self.columns[places])] = found
            else:
                distances[judged] = np.nan
        return distances, cutoffs, ranks


def _class_shifts(values: Floats, bounds: Integers, overall: CellModel) -> tuple[Floats, Integers, Booleans]:
    """Each class's centre less the file's, the rows behind it, and whether it is clearly not zero.

    Centres are medians along uncorrelated axes. Those of the items would not keep to the items' relations.
    """
    gaps = np.isnan(values)
    rows = np.flatnonzero(gaps.any(axis=1))
    filled = np.copy(values)
    filled[rows] = np.where(gaps[rows], overall.examine(values[rows]).expected, values[rows])
    filled[gaps.all(axis=1)] = np.nan
    scales = np.sqrt(overall.scatter.diagonal())
    variances, axes = np.linalg.eigh(overall.scatter / np.outer(scales, scales))
    whitener = axes / np.sqrt(variances) @ axes.T / scales[:, None]
    filled -= overall.location
    medians, counts = group_medians((whitener.T @ filled.T).T, bounds)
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
