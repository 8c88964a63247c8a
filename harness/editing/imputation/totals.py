"""Weighted totals before and after imputation, less those that would give away a record."""

import numpy as np

from harness.editing.disclosure import safe_sums
from harness.editing.imputation.consistency import linked_items
from harness.editing.imputation.donors import Imputation
from harness.editing.imputation.summary import ItemTotal
from harness.editing.survey import Survey
from native.methods.relations import redundant_columns
from native.numerics.arrays import Booleans, Floats


def item_totals(survey: Survey, result: Imputation, codes: Booleans, show_values: bool) -> list[ItemTotal]:
    """Codes for missing count as nothing."""
    weights = np.ones(len(survey)) if survey.weights is None else survey.weights
    after = survey.values.copy()
    after[result.rows] = result.values
    after[codes] = np.nan
    observed = ~np.isnan(survey.values) & ~codes
    sums = np.array([weights @ np.where(cells, after, 0.0) for cells in (observed, ~np.isnan(after))])
    shown = np.full(sums.shape, show_values)
    if not show_values:
        counted = weights > 0
        shown = _safe(survey, after[counted], observed[counted])
    totals = []
    for name, (old, new), (has_old, has_new) in zip(survey.names, sums.T.tolist(), shown.T, strict=True):
        share = (new - old) / new if has_old and has_new and new else None
        totals.append(ItemTotal(name, old if has_old else None, new if has_new else None, share))
    return totals


def _safe(survey: Survey, after: Floats, observed: Booleans) -> Booleans:
    """Whether each total (2, p), before and after, may be shown. A reader can combine those of linked items."""
    equations, p = (*survey.rules, *survey.habits), len(survey.names)
    after = np.nan_to_num(_without_rounding(survey, after))
    shown = np.empty((2, p), dtype=np.bool_)
    for items in linked_items((*equations, *survey.limits), p):
        known = [np.ones(len(after))] * any(rule.constant and items[rule.columns].any() for rule in equations)
        columns = after.T[items]
        safe = safe_sums([*known, *columns, *(columns * observed.T[items])])
        shown[::-1, items] = np.reshape(safe[len(known) :], (2, -1))
    return shown


def _without_rounding(survey: Survey, values: Floats) -> Floats:
    """Makes exact the rules that hold but for rounding, whose noise would hide no record."""
    sizes = np.abs(np.nan_to_num(values)).mean(axis=0)
    pivots = redundant_columns([*survey.rules, *survey.habits], sizes) if sizes.any() else {}
    if not any(rule.slack or rule.precision > 1e-13 for rule in pivots.values()):
        return values
    factors = np.array([rule.coefficients for rule in pivots.values()])
    misses = np.nan_to_num(values) @ factors.T - [rule.constant for rule in pivots.values()]
    misses *= np.array([rule.gaps(values) == 0 for rule in pivots.values()]).T
    exact = values.copy()
    exact[:, list(pivots)] -= np.linalg.solve(factors[:, list(pivots)], misses.T).T
    return exact
