"""Bayes' rule for one record: each way in which it could have come about, and how probable that is.

The logarithms of a correct record's absolute values follow a multivariate t law. An explanation names the true
values. Its odds are its prior, times the density of those values, times what the edit rules say of them.
"""

import math
from typing import NamedTuple

import numpy as np

from native.compiler.jit import bare_kernel, inline_kernel
from native.methods.cell_model import REACH
from native.numerics.arrays import Booleans, Floats, Integers
from native.numerics.sweep import fill_pulls, start_row, strongest_cell, take_away

FACTORS = (10.0, 0.1, 100.0, 0.01, 1000.0, 0.001, -1.0)  # by which a slip multiplies a value
SWAP, UNNAMED = len(FACTORS), len(FACTORS) + 1  # the further kinds of error; a factor's kind is its position
_SHIFTS = tuple(math.log(abs(factor)) for factor in FACTORS)

_DEGREES = 8.0  # of the t law
_ODD_WIDTH = 3.0  # how much further than usual a correct but odd cell, or size, strays
_FACTOR_SCALE = 2.0  # of the Cauchy law for the logarithm of any other factor: half lie between 1/7 and 7
_SIGN_TOO = 0.02  # the chance that such an error also changes the sign
_FAR_APART = math.log(100)
_FURTHER_CELL = 0.5  # the chance that one more cell is wrong in a record with several
_ROUNDING = 0.02  # of a value, by which it may miss a rule once its slip is undone
_NOISE = 1e-12  # of a change, lost in floating point
_STILL_BROKEN = 1e-7  # a rule that stays broken needs a second error, of just that size
_CARRIED = 0.001  # the chance that a wrong part went into its total, so that the rule holds
_SWAP_GAIN = 4.0  # in squared distance; without this floor, 100 items would give each record 1,000 swaps
_NEGLIGIBLE = math.log(1e-6)  # beside the likeliest explanation so far


class Priors(NamedTuple):
    """The chance of each thing in a record. One that strikes a cell is shared among the record's cells."""

    cell: Floats  # by kind of error
    record: Floats  # likewise, for an error in all of its amounts
    part: float  # multiplies those where the error spares some amounts
    several: float  # unrelated errors in several cells
    false_zero: float
    odd_cell: float  # correct, but far from what the other cells predict
    odd_size: float  # correct, but far larger or smaller throughout than its class


class Rules(NamedTuple):
    """Linear edit rules: equations, and limits that a record must not exceed."""

    factors: Floats  # (r, p)
    is_limit: Booleans
    slacks: Floats
    misses: Floats  # (r, n), of the reported values; NaN where a term is missing
    broken: Booleans  # (r, n)


class Model(NamedTuple):
    """The p items come first among the m columns. The others are taken as correct."""

    values: Floats  # (p, n), as reported
    logs: Floats  # (m, n), NaN for a zero, a gap, or a cell that has no part in the density
    classes: Integers  # (n,)
    centres: Floats  # (classes, m)
    precision: Floats  # (m, m)
    scales: Booleans  # (p,), the items that an error in the whole record strikes
    signs: Floats  # (2, p, 3), the chance of a negative, zero or positive value, without and with a past
    has_past: Booleans  # (p, n), the cell was not zero in the last period
    proneness: Floats  # (classes,), multiplies the prior of every error
    rules: Rules
    priors: Priors


class Work(NamedTuple):
    """The explanations of one record, and room to find them. The first is that the record is correct."""

    chances: Floats  # (most,), log odds until all are found
    kinds: Integers  # (most,)
    spans: Integers  # (most, 2), the range of items outside which the reported values are true
    truths: Floats  # (most, p), the true values within that range
    found: Integers  # (1,), how many there are
    best: Floats  # (1,), the greatest log odds so far
    row: Floats  # (m,), this and the next three are as in `native.numerics.sweep`
    pulls: Floats
    taken: Booleans
    swept: Floats


def new_work(model: Model) -> Work:
    p, m = len(model.values), len(model.logs)
    most = (p + 3) * (UNNAMED + 1) + p * p // 2 + 3
    return Work(
        chances=np.empty(most),
        kinds=np.empty(most, dtype=np.int64),
        spans=np.empty((most, 2), dtype=np.int64),
        truths=np.empty((most, p)),
        found=np.zeros(1, dtype=np.int64),
        best=np.zeros(1),
        row=np.empty(m),
        pulls=np.empty(m),
        taken=np.ones(m, dtype=np.bool_),
        swept=np.empty((m + 1, m)),
    )


class _Fit(NamedTuple):
    """How the record fits as it was reported."""

    record: int
    distance: float  # squared
    power: float  # of the t density
    cells: int  # of the items, those that enter the density
    broken: int  # the first rule that it breaks, or -1


@bare_kernel
def explain(model: Model, i: int, work: Work) -> int:
    """Fill `work` with the explanations of record `i` and their probabilities. Returns their number."""
    p, centre = len(model.values), model.centres[model.classes[i]]
    gaps = start_row(model.logs, i, centre, model.precision, work.row, work.taken, work.swept)
    cells, broken = 0, -1
    for j in range(p):
        cells += not work.taken[j]
    for r in range(len(model.rules.factors) - 1, -1, -1):
        if model.rules.broken[r, i]:
            broken = r
    distance = fill_pulls(work.swept, work.row, work.pulls)
    fit = _Fit(i, distance, (_DEGREES + len(centre) - gaps) / 2, max(1, cells), broken)

    work.found[0], work.best[0] = 0, -np.inf
    _begin(model, i, work, UNNAMED, 0, 0)
    pull, stiffness = _along_size(model, work, -np.inf, np.inf)
    _add(model, i, work, _if_correct(model, fit, work, pull, stiffness))
    for j in range(p):
        if not np.isnan(model.values[j, i]):
            _wrong_cell(model, fit, work, j)
            _slips_in_cell(model, fit, work, j)
    _common_factor(model, fit, work, -np.inf, np.inf, 1.0)
    _wrong_part(model, fit, work)
    _swaps(model, fit, work)
    _several_cells(model, fit, work)

    count, total = work.found[0], 0.0
    for h in range(count):
        work.chances[h] = math.exp(work.chances[h] - work.best[0])
        total += work.chances[h]
    for h in range(count):
        work.chances[h] /= total
    return int(count)


@bare_kernel
def _if_correct(model: Model, fit: _Fit, work: Work, pull: float, stiffness: float) -> float:
    """Real items have heavier tails than the t law, in one cell at a time or in the record's size."""
    odds = 0.0
    for j in range(len(model.values)):
        if not work.taken[j]:
            odd = _log(model.priors.odd_cell / fit.cells) + _widened(fit, work.pulls[j], work.swept[j, j])
            odds = np.logaddexp(odds, odd)
    if stiffness > 0:
        odds = np.logaddexp(odds, _log(model.priors.odd_size) + _widened(fit, pull, stiffness))
    return odds - math.log(model.proneness[model.classes[fit.record]])


@inline_kernel
def _wrong_cell(model: Model, fit: _Fit, work: Work, j: int) -> None:
    """An error of any size. The true value is what a broken equation asks for, or else the predicted one."""
    i, reported = fit.record, model.values[j, fit.record]
    centre, taken = model.centres[model.classes[i], j], work.taken[j]
    expected = centre + (-work.pulls[j] if taken else work.row[j] - work.pulls[j] / work.swept[j, j])
    prior = model.priors.false_zero if reported == 0 else model.priors.cell[UNNAMED]
    odds, true = _log(prior / fit.cells), _solved(model, i, j)
    if not np.isnan(true):
        odds += math.log(2 * _ROUNDING)
        if reported != 0:
            shift = math.log(abs(reported / true)) if true != 0 else 0.0
            odds += _factor_density(shift)
            if not taken:
                odds += _shifted(fit, work.pulls[j], work.swept[j, j], shift)
    elif not taken or reported == 0:
        sign = -1.0 if _sign_chance(model, i, j, -1.0) > _sign_chance(model, i, j, 1.0) else 1.0
        true = sign * math.exp(expected)
        if not taken:
            odds += _any_shift(fit, work.pulls[j], work.swept[j, j])
    else:
        return
    if true * reported < 0:
        odds += math.log(_SIGN_TOO)
    _begin(model, i, work, UNNAMED, j, j + 1)[j] = true
    _add(model, i, work, odds)


@inline_kernel
def _slips_in_cell(model: Model, fit: _Fit, work: Work, j: int) -> None:
    i, reported = fit.record, model.values[j, fit.record]
    if reported == 0 or (work.taken[j] and fit.broken < 0):
        return
    odds_of_sign = _sign_chance(model, i, j, -reported) / _sign_chance(model, i, j, reported)
    for kind, factor in enumerate(FACTORS):
        odds = _log(model.priors.cell[kind] / fit.cells)
        if not work.taken[j]:
            odds += _shifted(fit, work.pulls[j], work.swept[j, j], _SHIFTS[kind])
        if (odds + math.log(odds_of_sign) if factor < 0 else odds) > work.best[0] + _NEGLIGIBLE:
            _begin(model, i, work, kind, j, j + 1)[j] = _undone(reported, factor)
            _add(model, i, work, odds)


@bare_kernel
def _wrong_part(model: Model, fit: _Fit, work: Work) -> None:
    """One factor in several amounts. Where they lie far apart, it struck the higher ones or the lower ones."""
    lowest, highest = np.inf, -np.inf
    for j in range(len(model.values)):
        if model.scales[j] and not work.taken[j]:
            lowest, highest = min(lowest, work.row[j]), max(highest, work.row[j])
    if highest - lowest > _FAR_APART:
        _common_factor(model, fit, work, (lowest + highest) / 2, np.inf, model.priors.part)
        _common_factor(model, fit, work, -np.inf, (lowest + highest) / 2, model.priors.part)


@bare_kernel
def _common_factor(model: Model, fit: _Fit, work: Work, low: float, high: float, share: float) -> None:
    """One factor in the amounts whose logs lie between `low` and `high` from their centres."""
    pull, stiffness = _along_size(model, work, low, high)
    if stiffness == 0:
        return
    for kind in range(UNNAMED + 1):
        prior = share * model.priors.record[kind]
        if prior == 0:
            continue
        if kind == UNNAMED:
            factor = math.exp(pull / stiffness)
            odds = math.log(prior) + _any_shift(fit, pull, stiffness)
        else:
            factor = FACTORS[kind]
            odds = math.log(prior) + _shifted(fit, pull, stiffness, math.log(factor))
        if odds > work.best[0] + _NEGLIGIBLE:
            truth = _begin(model, fit.record, work, kind, 0, len(model.values))
            for j in range(len(truth)):
                # A total that has no part in the density follows the whole record only.
                if model.scales[j] and (share == 1 or _is_between(model, work, j, low, high)):
                    truth[j] = _undone(truth[j], factor)
            _add(model, fit.record, work, odds)


@bare_kernel
def _swaps(model: Model, fit: _Fit, work: Work) -> None:
    """Of the many pairs, only those are tried whose exchange improves the fit or mends a broken rule."""
    i, values, swept = fit.record, model.values, work.swept
    prior = _log(model.priors.cell[SWAP] / max(1, fit.cells * (fit.cells - 1) // 2))
    miss = model.rules.misses[fit.broken, i] if fit.broken >= 0 else np.nan
    centre = model.centres[model.classes[i]]
    for j in range(len(values)):
        for k in range(j):
            first, second = values[j, i], values[k, i]
            if first == second:
                continue
            mends = False
            if fit.broken >= 0:
                factors = model.rules.factors[fit.broken]
                mends = abs(miss + (factors[j] - factors[k]) * (second - first)) < _ROUNDING * abs(miss)
            if not (work.taken[j] or work.taken[k]):
                shift = work.row[j] + centre[j] - work.row[k] - centre[k]
                pull, stiffness = work.pulls[j] - work.pulls[k], swept[j, j] + swept[k, k] - 2 * swept[j, k]
                if not (mends or shift * (shift * stiffness - 2 * pull) < -_SWAP_GAIN):
                    continue
                odds = _shifted(fit, pull, stiffness, shift)
            elif mends:
                seen, other = (k, first) if work.taken[j] else (j, second)
                odds = 0.0
                if not work.taken[seen] and other != 0:
                    shift = math.log(abs(values[seen, i] / other))
                    odds = _shifted(fit, work.pulls[seen], swept[seen, seen], shift)
            else:
                continue
            if prior + odds > work.best[0] + _NEGLIGIBLE:
                truth = _begin(model, i, work, SWAP, k, j + 1)
                truth[j], truth[k] = second, first
                _add(model, i, work, prior + odds)


@bare_kernel
def _several_cells(model: Model, fit: _Fit, work: Work) -> None:
    """Sets aside the least likely cell until the others agree. This uses up the swept matrix."""
    i, p = fit.record, len(model.values)
    odds, wrong, rest = _log(model.priors.several / _FURTHER_CELL**2), 0, fit
    while True:
        cell, gain = strongest_cell(work.swept, work.pulls, work.taken[:p])
        if not gain > REACH**2:
            break
        wrong += 1
        odds += math.log(_FURTHER_CELL * wrong / (fit.cells - wrong + 1))
        odds += _any_shift(rest, work.pulls[cell], work.swept[cell, cell])
        take_away(cell, work.row, work.taken, work.swept)
        rest = _Fit(i, fill_pulls(work.swept, work.row, work.pulls), rest.power - 0.5, fit.cells, fit.broken)
    if wrong > 1:
        truth = _begin(model, i, work, UNNAMED, 0, p)
        for j in range(p):
            if work.taken[j] and not np.isnan(model.logs[j, i]):
                truth[j] = math.copysign(
                    math.exp(model.centres[model.classes[i], j] - work.pulls[j]), truth[j]
                )
        _add(model, i, work, odds)


@inline_kernel
def _begin(model: Model, i: int, work: Work, kind: int, first: int, end: int) -> Floats:
    """The true values of a new explanation, which may change the items from `first` up to `end`."""
    h = work.found[0]
    work.kinds[h], work.spans[h, 0], work.spans[h, 1] = kind, first, end
    truth: Floats = work.truths[h]
    for j in range(first, end):
        truth[j] = model.values[j, i]
    return truth


@bare_kernel
def _add(model: Model, i: int, work: Work, odds: float) -> None:
    """Keeps the explanation that was begun, with what its signs and the rules add to its log odds."""
    h = work.found[0]
    first, end, truth = work.spans[h, 0], work.spans[h, 1], work.truths[h]
    for j in range(first, end):
        reported = model.values[j, i]
        if not np.isnan(reported) and np.sign(truth[j]) != np.sign(reported):
            odds += math.log(_sign_chance(model, i, j, truth[j]) / _sign_chance(model, i, j, reported))
    if len(model.rules.factors):
        odds += _by_rules(model.rules, i, model.values[:, i], truth, first, end)
    work.chances[h], work.found[0] = odds, h + 1
    work.best[0] = max(work.best[0], odds)


@bare_kernel
def _by_rules(rules: Rules, i: int, reported: Floats, truth: Floats, first: int, end: int) -> float:
    """The log odds against true values that break rules."""
    odds = 0.0
    for r in range(len(rules.factors)):
        miss, room, is_broken = rules.misses[r, i], 0.0, rules.broken[r, i]
        if np.isnan(miss):
            continue
        for j in range(first, end):
            factor, change = rules.factors[r, j], truth[j] - reported[j]
            if factor != 0 and change != 0:
                miss += factor * change
                room += abs(factor) * (_ROUNDING * min(abs(truth[j]), abs(change)) + _NOISE * abs(change))
        if room > 0:
            # A miss that was just too large for rounding is not mended by becoming just small enough.
            room = min(room + rules.slacks[r], abs(rules.misses[r, i]) / 5 if is_broken else np.inf)
            is_broken = (miss if rules.is_limit[r] else abs(miss)) > room
        if is_broken:
            odds += math.log(_STILL_BROKEN if rules.broken[r, i] or rules.is_limit[r] else _CARRIED)
    return odds


@bare_kernel
def _solved(model: Model, i: int, j: int) -> float:
    """The value of cell `j` that mends the first broken equation in which it stands, or NaN."""
    rules, value = model.rules, np.nan
    for r in range(len(rules.factors) - 1, -1, -1):
        if rules.broken[r, i] and rules.factors[r, j] != 0 and not rules.is_limit[r]:
            value = model.values[j, i] - rules.misses[r, i] / rules.factors[r, j]
    return value


@bare_kernel
def _sign_chance(model: Model, i: int, j: int, value: float) -> float:
    return float(model.signs[int(model.has_past[j, i]), j, 1 + int(value > 0) - int(value < 0)])


@bare_kernel
def _along_size(model: Model, work: Work, low: float, high: float) -> tuple[float, float]:
    """The pull and the stiffness for a shift of some amounts at once; zeros unless there are several."""
    pull, stiffness, amounts = 0.0, 0.0, 0
    for j in range(len(model.values)):
        if _is_between(model, work, j, low, high):
            pull, amounts = pull + work.pulls[j], amounts + 1
            for k in range(len(model.values)):
                if _is_between(model, work, k, low, high):
                    stiffness += work.swept[j, k]
    return (pull, stiffness) if amounts > 1 else (0.0, 0.0)


@bare_kernel
def _is_between(model: Model, work: Work, j: int, low: float, high: float) -> bool:
    return bool(model.scales[j] & (not work.taken[j]) & (low < work.row[j]) & (work.row[j] < high))


# Taking t from the logarithms along some direction adds t² × stiffness - 2t × pull to the squared distance.
# The next functions give the logarithm of a density over that of the reported values.


@bare_kernel
def _at_distance(fit: _Fit, distance: float) -> float:
    return fit.power * math.log((_DEGREES + fit.distance) / (_DEGREES + distance))


@bare_kernel
def _shifted(fit: _Fit, pull: float, stiffness: float, shift: float) -> float:
    return _at_distance(fit, fit.distance + shift * (shift * stiffness - 2 * pull))


@bare_kernel
def _any_shift(fit: _Fit, pull: float, stiffness: float) -> float:
    """The density is averaged over all factors, by Laplace's method."""
    least = fit.distance - pull**2 / stiffness
    width = math.sqrt(math.pi * (_DEGREES + least) / (stiffness * fit.power))
    return _at_distance(fit, least) + math.log(width) + _factor_density(pull / stiffness)


@bare_kernel
def _factor_density(shift: float) -> float:
    """The log density of a factor that is no slip, on the scale of its logarithm."""
    return -math.log(math.pi * _FACTOR_SCALE * (1 + (shift / _FACTOR_SCALE) ** 2))


@bare_kernel
def _widened(fit: _Fit, pull: float, stiffness: float) -> float:
    """The density is that of a law which is wider in this direction."""
    return _at_distance(fit, fit.distance - pull**2 / stiffness * (1 - _ODD_WIDTH**-2)) - math.log(_ODD_WIDTH)


@bare_kernel
def _undone(value: float, factor: float) -> float:
    """Divides by the factor, in such a way that 1,234,000 and 1.234 both give exactly 1,234."""
    return value * np.rint(1 / factor) if factor in (0.1, 0.01, 0.001) else value / factor


@bare_kernel
def _log(chance: float) -> float:
    return math.log(chance) if chance > 0 else -np.inf
