"""The likeliest way to make a record obey a rule that it breaks."""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations

import numpy as np

from harness.editing.review.norms import Forecast
from harness.editing.review.slips import factors_between
from native.methods.relations import Relation
from native.numerics.arrays import Booleans, Floats, Integers

# Costs are in squared standard deviations.
_BROKEN_RULE, _NEGATIVE_AMOUNT = 1e4, 1e5
_EXACT_SLIP = -25.0  # a slip that accounts for the whole miss is no coincidence
_WHOLE_CELL = 4.0  # times the root of the cell's relative change: a small miss goes to a large term
_MOST_SWAPPED_TERMS = 12


def breaks(rules: Sequence[Relation], values: Floats, amounts: Booleans) -> Booleans:
    """(k, rules)"""
    found = [rule.broken(values) | rule.out_of_reach(values, amounts) for rule in rules]
    return np.array(found, dtype=np.bool_).reshape(len(rules), len(values)).T


def mended(
    rules: Sequence[Relation],
    values: Floats,
    amounts: Booleans,
    forecast_for: Callable[[Integers, Floats], Forecast],
) -> Floats:
    """`values` (k, p), with one cell changed, or two swapped, for each rule that is still broken in its turn."""
    values = np.copy(values)
    for rule in rules:
        rows = np.flatnonzero(breaks([rule], values, amounts))
        if not len(rows):
            continue
        own = values[rows]
        forecast = forecast_for(rows, own)
        linked = [other for other in rules if other.coefficients[rule.columns].any()]
        least = np.full(len(rows), np.inf)
        for candidate, costs in _candidates(rule, own, forecast.expected):
            costs += (forecast.departures(candidate) ** 2).sum(axis=1)
            costs += _BROKEN_RULE * breaks(linked, candidate, amounts).sum(axis=1)
            costs += _NEGATIVE_AMOUNT * ((candidate < 0) & amounts).sum(axis=1)
            better = costs < least
            values[rows[better]], least[better] = candidate[better], costs[better]
    return values


def _candidates(rule: Relation, values: Floats, expected: Floats) -> Iterator[tuple[Floats, Floats]]:
    """Changed values (k, p), and what each change costs in itself; NaN where it cannot be made."""
    misses = np.nan_to_num(values) @ rule.coefficients - rule.constant
    # With a term missing, an equation only limits the others.
    is_limit = (rule.sense != "=") | np.isnan(values[:, rule.columns]).any(axis=1)
    for j in rule.columns.tolist():
        reported, factor = values[:, j], rule.coefficients[j]
        edge = reported - misses / factor
        is_within = (expected[:, j] - edge) * factor * np.where(misses < 0, -1, 1) < 0
        candidate = values.copy()
        candidate[:, j] = new = np.where(is_limit & is_within, expected[:, j], edge)
        sizes = np.maximum(np.abs(new), np.abs(reported)).clip(min=np.finfo(np.float64).tiny)
        is_slip = ~is_limit & (factors_between(reported, new) >= 0)
        yield candidate, np.where(is_slip, _EXACT_SLIP, _WHOLE_CELL * np.sqrt(np.abs(new - reported) / sizes))
        # The value that the rule asks for may stand in another column.
        nearest = np.nan_to_num(np.abs(values - edge[:, None]), nan=np.inf).argmin(axis=1)
        yield from _swap(rule, values, j, nearest)
    if len(rule.columns) <= _MOST_SWAPPED_TERMS:
        for first, second in combinations(rule.columns.tolist(), 2):
            yield from _swap(rule, values, first, second)


def _swap(
    rule: Relation, values: Floats, first: int, second: int | Integers
) -> Iterator[tuple[Floats, Floats]]:
    """The candidate in which two columns change places, if that makes an equation hold in any row."""
    rows, candidate = np.arange(len(values)), values.copy()
    candidate[:, first], candidate[rows, second] = values[rows, second], values[:, first]
    if rule.sense == "=" and (mends := rule.gaps(candidate) == 0).any():
        yield candidate, np.where(mends, _EXACT_SLIP, np.nan)
