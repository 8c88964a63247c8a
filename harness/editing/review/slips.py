"""The slips that people make in a form: of unit, of sign and of column."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from harness.editing.review.norms import Forecast
from native.numerics.arrays import Booleans, Floats, Integers

THOUSAND = 1e3
# What a value can have been multiplied by. The names keep to ASCII, so a CSV file gains no byte-order mark.
FACTORS = {-1.0: "wrong sign"} | {
    factor**side: f"{factor:,.0f} times too {size}"
    for factor in (10.0, 100.0, THOUSAND, 1e6)
    for side, size in ((1, "large"), (-1, "small"))
}
_COMMON = (-1.0, THOUSAND, 1 / THOUSAND)
_RARE_COST = 4.0  # of the other factors, in squared standard deviations
_FITTING = 3.0  # standard deviations from its expected value, within which a corrected cell must lie
_LEAST_GAIN = 9.0  # in squared standard deviations
_DISTINCT = 5.0  # standard deviations that a factor of 10 must span, or any large value would seem to have it
_ROUNDING = 0.02  # of a factor, after the value was rounded or a rule allowed for that


def corrected(values: Floats, forecast: Forecast, departures: Floats, wrong: Booleans) -> Floats:
    """`values` (k, p), in which each `wrong` cell has a slip undone, or else is as expected."""
    mended, squares = np.copy(values), departures**2
    for column in np.flatnonzero(wrong.any(axis=0)).tolist():
        rows = np.flatnonzero(wrong[:, column])
        measure = partial(forecast.departures_in, column, rows)
        mended[rows, column] = _best_values(values[rows, column], forecast.expected[rows, column], measure)
    return _unswapped(values, mended, forecast, squares, wrong)


def _best_values(values: Floats, expected: Floats, departures: Callable[[Floats], Floats]) -> Floats:
    """For some wrong cells of one column."""
    squares = departures(values) ** 2
    best = np.where(np.isnan(expected), np.abs(values), expected)
    costs = np.full(values.shape, np.inf)
    is_sharp = np.abs(departures(10 * best) - departures(best)) > _DISTINCT
    for factor in FACTORS:
        candidate = undone(values, factor)
        left = departures(candidate) ** 2
        # A departure of zero says nothing, as for a negative amount.
        is_stray = (squares == 0) & (values < 0) & (factor < 0)
        fits = (left > 0) & (left < _FITTING**2) & (is_stray | (squares - left > _LEAST_GAIN))
        if factor not in _COMMON:
            fits &= is_sharp | (factor in (1e6, 1e-6))
            left += _RARE_COST
        better = fits & (left < costs)
        best[better], costs[better] = candidate[better], left[better]
    return best


def undone(values: Floats, factor: float) -> Floats:
    """By a whole number either way, so that 1,234,000 gives exactly 1,234."""
    return values / factor if abs(factor) >= 1 else values * round(1 / factor)


def _unswapped(
    values: Floats, mended: Floats, forecast: Forecast, squares: Floats, wrong: Booleans
) -> Floats:
    """Where the worst cell and another would each fit in the other's place, they change places."""
    worst = np.where(wrong, squares, -1.0).argmax(axis=1)
    moving = values[np.arange(len(values)), worst]
    other, most = np.full(len(values), -1), np.full(len(values), _FITTING)
    for column, own in enumerate(squares.T):
        rows = np.flatnonzero((own > most) & (worst != column))
        gone_there = forecast.departures_in(column, rows, moving[rows]) ** 2
        gains = own[rows] - gone_there
        better = (gone_there > 0) & (gone_there < _FITTING**2) & (gains > most[rows])
        other[rows[better]], most[rows[better]] = column, gains[better]
    for column, own in enumerate(squares.T):
        rows = np.flatnonzero((worst == column) & wrong[:, column] & (other >= 0))
        come_here = forecast.departures_in(column, rows, values[rows, other[rows]]) ** 2
        rows = rows[(come_here > 0) & (come_here < _FITTING**2) & (own[rows] > come_here)]
        mended[rows, column], mended[rows, other[rows]] = values[rows, other[rows]], moving[rows]
    return mended


def factors_between(reported: Floats, expected: Floats, tolerance: float = _ROUNDING) -> Integers:
    """For each cell, the position in FACTORS of what makes `reported` of `expected`, or -1."""
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = reported / expected
    found = np.full(ratios.shape, -1)
    for number, factor in enumerate(FACTORS):
        found[np.abs(ratios / factor - 1) <= tolerance] = number
    return found


def has_common_slip(reported: Floats, expected: Floats) -> Booleans:
    found = [(undone(reported, factor) == expected) for factor in _COMMON]
    return np.asarray(np.any(found, axis=0) & (reported != 0))


def name_slips(
    reported: Floats, expected: Floats, columns: Integers, names: Sequence[str], by_rule: Booleans
) -> list[str]:
    """What leads from `expected` to `reported` (k, p) in each row's cell among `columns`; "" if nothing plain.

    A value that a rule gives (k, p) is as good as exact, and may show a factor through rounding.
    """
    rows = np.arange(len(reported))
    factors = np.where(
        by_rule, factors_between(reported, expected), factors_between(reported, expected, 1e-12)
    )
    own = factors[rows, columns]
    alike = (factors == own[:, None]).sum(axis=1)
    partners = (reported == expected[rows, columns, None]) & (expected == reported[rows, columns, None])
    partners &= reported != expected
    titles = list(FACTORS.values())
    return [
        f"swapped with {names[partner]}"
        if is_swap
        else f"{titles[factor]}{f' in {count} items' * (count > 1)}" * (factor >= 0)
        for factor, count, is_swap, partner in zip(
            own.tolist(),
            alike.tolist(),
            partners.any(axis=1).tolist(),
            partners.argmax(axis=1).tolist(),
            strict=True,
        )
    ]
