"""Which cells of a flagged record are wrong, and what they should hold."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri, poch

from harness.editing.review.mending import mended
from harness.editing.review.norms import Forecast, Norms
from harness.editing.review.slips import THOUSAND, corrected, has_common_slip, name_slips, undone
from harness.editing.survey import Survey
from native.methods.cell_model import REACH
from native.numerics.arrays import Booleans, Floats, Integers
from native.numerics.groups import take_rows

_FAR = 6.0  # standard deviations, past which a cell is wrong although no note names it
_UNIT_GAIN = 12.0  # in squared distance, for a whole record to be in the wrong unit
_UNIT_TAIL = 1e-4
_TELLING = 0.0005  # of a total: a suspected error this large is listed although its record is not flagged
_DEGREES = 20  # of Student's law for sound cells, whose tails are heavier than the normal's
_ERROR_DENSITY = 0.005 / (2 * np.log(THOUSAND))  # one cell in 200 is wrong, by any factor up to a thousand

# Puts better knowledge in the place of the model's forecast for these rows of the survey.
type Refine = Callable[[Integers, Forecast], Forecast]


@dataclass(frozen=True, kw_only=True, eq=False)
class Suspects:
    """Arrays are (k,) or (k, p): the flagged records, and the few others that could move a total."""

    rows: Integers
    is_flagged: Booleans
    expected: Floats  # the record with its wrong cells corrected
    errors: Floats  # reported less expected, times the chance that the record is wrong; 0 for a gap
    totals: Floats  # (p,), weighted, of the sizes of all values less those errors
    columns: Integers  # the wrong cell that moves its total most; -1 if none can be told
    slips: list[str]


def find_suspects(
    survey: Survey,
    flagged: Booleans,
    pointed: Booleans,
    norms: Norms | None = None,
    refine: Refine = lambda rows, forecast: forecast,
    others: Booleans | bool = True,
) -> Suspects:
    """The suspects of the `flagged` rows (n,), whose notes name the `pointed` cells (n, p), if any.

    Those of the `others` (n,) that could move a total join them.
    """
    norms = norms or Norms(survey)
    weights = np.ones(len(survey)) if survey.weights is None else survey.weights
    examined = flagged | (_is_large(survey.values, weights, flagged) & others)
    rows = survey.row_order[examined[survey.row_order]]
    reported, is_flagged = take_rows(survey.values, rows), flagged[rows]

    def forecast_for(places: Integers, values: Floats) -> Forecast:
        return refine(rows[places], norms.forecast(rows[places], values))

    obeying = mended((*survey.rules, *survey.limits), reported, norms.amounts, forecast_for)
    by_rule = _differ(obeying, reported)
    forecast = forecast_for(np.arange(len(rows)), obeying)
    departures = np.abs(forecast.departures(obeying))
    wrong = _wrong_cells(obeying, departures, take_rows(pointed, rows), by_rule, norms.amounts)
    expected = corrected(obeying, forecast, departures, wrong)
    by_cell = expected[is_flagged]
    expected[is_flagged] = usual = _in_the_usual_unit(norms, rows[is_flagged], obeying[is_flagged], by_cell)
    is_sure = by_rule[is_flagged] | _differ(usual, by_cell) | has_common_slip(reported[is_flagged], usual)
    chances = _chances(obeying, forecast.expected, departures, wrong)
    chances[np.flatnonzero(is_flagged)[is_sure.any(axis=1)]] = 1.0
    errors = reported - expected
    np.copyto(errors, 0.0, where=np.isnan(errors))
    errors *= chances[:, None]

    unexamined = weights * ~examined
    totals = np.array([unexamined @ _sizes(column) for column in survey.values.T])
    totals += weights[rows] @ _sizes(reported - errors)
    # An item that should be zero throughout has only its errors to be measured by.
    totals = np.where(totals > 0, totals, weights[rows] @ np.abs(errors))
    totals[totals == 0] = 1.0
    shares = np.abs(errors) / totals
    kept = is_flagged | (weights[rows] * shares.max(axis=1) > _TELLING)
    columns = np.where(shares[kept].any(axis=1), shares[kept].argmax(axis=1), -1)
    return Suspects(
        rows=rows[kept],
        is_flagged=is_flagged[kept],
        expected=expected[kept],
        errors=errors[kept],
        totals=totals,
        columns=columns,
        slips=name_slips(reported[kept], expected[kept], columns, survey.names, by_rule[kept]),
    )


def _sizes(values: Floats) -> Floats:
    """0 for a gap."""
    sizes = np.abs(values)
    return np.fmax(sizes, 0.0, out=sizes)


def _is_large(values: Floats, weights: Floats, flagged: Booleans) -> Booleans:
    """The records whose shares in the unflagged records' totals add up to a telling one."""
    shares, unflagged = np.zeros(len(values)), weights * ~flagged
    for sizes in map(_sizes, values.T):
        shares += sizes / ((unflagged @ sizes) or np.inf)
    return weights * shares > _TELLING


def _chances(values: Floats, expected: Floats, departures: Floats, wrong: Booleans) -> Floats:
    """That each record (k,) is in error, and not merely unusual: Bayes' rule, on the log of its worst cell."""
    cells = wrong.T.nonzero()[::-1]
    departures = departures[cells]
    with np.errstate(divide="ignore", invalid="ignore"):
        slopes = departures / np.abs(np.log(values[cells] / expected[cells]))
    # A zero or a change of sign has no logarithm. A cell without any departure is wrong on other grounds.
    slopes = np.where(np.isfinite(slopes) & (slopes > 0), slopes, departures > 0)
    peak = poch(_DEGREES / 2, 0.5) / np.sqrt(np.pi * _DEGREES)
    if_sound = slopes * peak * (1 + departures**2 / _DEGREES) ** (-(_DEGREES + 1) / 2)
    chances = np.zeros(len(values))
    np.maximum.at(chances, cells[0], _ERROR_DENSITY / (_ERROR_DENSITY + if_sound))
    return chances


def _differ(first: Floats, second: Floats) -> Booleans:
    return (first < second) | (first > second)


def _wrong_cells(
    values: Floats, departures: Floats, pointed: Booleans, by_rule: Booleans, amounts: Booleans
) -> Booleans:
    """The wild cells. A record that has none, and that no rule accounts for, has its least likely cell."""
    is_mended = by_rule.any(axis=1, keepdims=True)
    wild = (departures > _FAR) | ((departures > REACH) & pointed & ~is_mended)
    wrong = (wild | ((values < 0) & amounts) | (pointed & (values == 0))) & ~by_rule
    departures = departures * (pointed | ~(pointed & (departures > 0)).any(axis=1, keepdims=True))
    rows = np.flatnonzero(~(wrong | by_rule).any(axis=1) & departures.any(axis=1))
    wrong[rows, departures.argmax(axis=1)[rows]] = True
    return np.asarray(wrong)


def _in_the_usual_unit(norms: Norms, rows: Integers, given: Floats, expected: Floats) -> Floats:
    """A record filled in thousands throughout agrees with itself, and only its size gives it away."""
    counts, changed = ((expected > 0) & norms.amounts).sum(axis=1), _differ(expected, given)
    # Where several cells are off, the record as given is a simpler start than its corrections.
    starts = (expected, counts > 1), (given, changed.sum(axis=1) > 1)
    expected = expected.copy()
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
