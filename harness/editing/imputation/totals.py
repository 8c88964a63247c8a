"""Weighted totals before and after imputation, less those that would give away a record."""

import numpy as np

from harness.editing.disclosure import safe_totals
from harness.editing.imputation.donors import Imputation
from harness.editing.imputation.summary import ItemTotal
from harness.editing.survey import Survey
from native.numerics.arrays import Booleans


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
        shown = safe_totals(survey, after, observed)
    totals = []
    for name, (old, new), (has_old, has_new) in zip(survey.names, sums.T.tolist(), shown.T, strict=True):
        share = (new - old) / new if has_old and has_new and new else None
        totals.append(ItemTotal(name, old if has_old else None, new if has_new else None, share))
    return totals
