"""Which cells of a flagged record are wrong, and what they should hold."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri

from harness.editing.review.mending import mended
from harness.editing.review.norms import Forecast, Norms
from harness.editing.review.slips import THOUSAND, corrected, name_slips, undone
from harness.editing.survey import Survey
from native.methods.cell_model import REACH
from native.numerics.arrays import Booleans, Floats, Integers

_FAR = 6.0  # standard deviations, past which a cell is wrong although no note names it
_UNIT_GAIN = 12.0  # in squared distance, for a whole record to be in the wrong unit
_UNIT_TAIL = 1e-4

# Puts better knowledge in the place of the model's forecast for these rows of the survey.
type Refine = Callable[[Integers, Forecast], Forecast]


@dataclass(frozen=True, kw_only=True, eq=False)
class Suspects:
    """Arrays are (k,) or (k, p), one entry for each flagged record."""

    rows: Integers
    expected: Floats  # the record with its wrong cells corrected
    totals: Floats  # (p,), weighted, of the sizes of all values once those are corrected
    columns: Integers  # the wrong cell that moves its total most; -1 if none can be told
    slips: list[str]


def find_suspects(
    survey: Survey,
    flagged: Booleans,
    pointed: Booleans,
    norms: Norms | None = None,
    refine: Refine = lambda rows, forecast: forecast,
) -> Suspects:
    """The suspects of the `flagged` rows (n,), whose notes name the `pointed` cells (n, p), if any."""
    norms = norms or Norms(survey)
    rows = survey.row_order[flagged[survey.row_order]]
    reported = survey.values[rows]

    def forecast_for(places: Integers, values: Floats) -> Forecast:
        return refine(rows[places], norms.forecast(rows[places], values))

    obeying = mended((*survey.rules, *survey.limits), reported, norms.amounts, forecast_for)
    by_rule = _differ(obeying, reported)
    forecast = forecast_for(np.arange(len(rows)), obeying)
    wrong = _wrong_cells(obeying, forecast, pointed[rows], by_rule, norms.amounts)
    expected = _in_the_usual_unit(norms, rows, obeying, corrected(obeying, forecast, wrong))

    weights = np.ones(len(survey)) if survey.weights is None else survey.weights
    sizes = np.abs(survey.values)
    sizes[rows] = np.abs(expected)
    sizes[np.isnan(sizes)] = 0.0
    totals = weights @ sizes
    # An item that should be zero throughout has only its errors to be measured by.
    totals = np.where(totals > 0, totals, weights[rows] @ np.nan_to_num(np.abs(reported)))
    totals[totals == 0] = 1.0
    errors = np.nan_to_num(np.abs(reported - expected)) / totals
    columns = np.where(errors.any(axis=1), errors.argmax(axis=1), -1)
    return Suspects(
        rows=rows,
        expected=expected,
        totals=totals,
        columns=columns,
        slips=name_slips(reported, expected, columns, survey.names, by_rule),
    )


def _differ(first: Floats, second: Floats) -> Booleans:
    return np.asarray(np.abs(first - second) > 0)


def _wrong_cells(
    values: Floats, forecast: Forecast, pointed: Booleans, by_rule: Booleans, amounts: Booleans
) -> Booleans:
    """The wild cells. A record that has none, and that no rule accounts for, has its least likely cell."""
    departures = np.abs(forecast.departures(values))
    is_mended = by_rule.any(axis=1, keepdims=True)
    wild = departures > np.where(pointed & ~is_mended, REACH, _FAR)
    wrong = (wild | ((values < 0) & amounts) | (pointed & (values == 0))) & ~by_rule
    departures[~pointed & (pointed & (departures > 0)).any(axis=1, keepdims=True)] = 0.0
    rows = np.flatnonzero(~(wrong | by_rule).any(axis=1) & departures.any(axis=1))
    wrong[rows, departures[rows].argmax(axis=1)] = True
    return np.asarray(wrong)


def _in_the_usual_unit(norms: Norms, rows: Integers, given: Floats, expected: Floats) -> Floats:
    """A record filled in thousands throughout agrees with itself, and only its size gives it away."""
    counts, changed = ((expected > 0) & norms.amounts).sum(axis=1), _differ(expected, given)
    # Where several cells are off, the record as given is a simpler start than its corrections.
    starts = (expected.copy(), counts > 1), (given, changed.sum(axis=1) > 1)
    for start, is_tried in starts:
        misfits = norms.misfits(rows, start)
        places = np.flatnonzero(is_tried & (misfits > _UNIT_GAIN))
        limits = np.minimum(misfits[places] - _UNIT_GAIN, chdtri(counts[places], _UNIT_TAIL))
        for factor in (THOUSAND, 1 / THOUSAND):
            rescaled = undone(start[places], factor)
            # A cell that seemed off may be in the same unit after all, or be the only one in the right unit.
            for plain in (undone(given[places], factor), given[places]):
                is_near = (np.abs(plain) < 10 * np.abs(rescaled)) & (np.abs(rescaled) < 10 * np.abs(plain))
                rescaled = np.where(is_near & (plain * rescaled > 0), plain, rescaled)
            rescaled = np.where(norms.sized, rescaled, start[places])
            fits = norms.misfits(rows[places], rescaled) < limits
            expected[places[fits]] = rescaled[fits]
    return expected
