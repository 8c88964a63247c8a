"""The arithmetic of ratio hot deck imputation: nearest donors, deduction and prorating."""

from collections.abc import Sequence

import numpy as np

from native.compiler.jit import kernel
from native.errors import InputError
from native.methods.relations import Relation
from native.numerics.arrays import Booleans, Floats, Integers
from native.numerics.settings import require_whole

_TIE = 1e-13  # of the values compared: a smaller difference is the noise of a change of unit
_MOST_SWEEPS = 2_000
_SETTLED = 1e-15
_INSIDE = 1e-9  # how far within a strict inequality to aim, relative to its terms


def nearest_donors(
    donors: Floats, recipients: Floats, *, count: int = 1, classes: tuple[Integers, Integers] | None = None
) -> Integers:
    """Positions (m, count) in `donors` (n,) of the values nearest to each of `recipients` (m,).

    The nearest comes first, and of equally near donors the earlier. With few donors there are n columns.
    `classes` number those of the donors and of the recipients from 0; a class that runs out gives -1.
    """
    n = len(donors)
    count = min(require_whole("count", count, 1), n)
    if not (count and np.isfinite(donors).all() and np.isfinite(recipients).all()):
        raise InputError(
            "Matching needs at least one donor, and finite values throughout.",
            "Add donors, or leave gaps out.",
        )
    giving, taking = classes or (np.zeros(n, dtype=np.int64), np.zeros(len(recipients), dtype=np.int64))
    order = np.argsort(donors)
    ordered = donors[order]
    levels = np.append(0, np.cumsum(np.diff(ordered) > _TIE * np.abs(ordered[1:])))
    order = np.sort(levels * n + order) % n
    by_class = np.argsort(giving[order].astype(np.min_scalar_type(giving.max())), kind="stable")
    order, levels = order[by_class], levels[by_class]
    starts = np.flatnonzero(np.diff(levels, prepend=-1) | np.diff(giving[order], prepend=-1))
    bounds = np.searchsorted(giving[order[starts]], np.arange(taking.max(initial=0) + 2))
    found = np.full((len(recipients), count), -1)
    sizes, wanted = donors[order[starts]].astype(np.float64), recipients.astype(np.float64)
    _walk_outwards(order, np.append(starts, n), sizes, wanted, bounds[taking], bounds[taking + 1], found)
    return found


@kernel
def _walk_outwards(
    order: Integers,
    starts: Integers,
    sizes: Floats,
    wanted: Floats,
    firsts: Integers,
    ends: Integers,
    found: Integers,
) -> None:
    """Run r holds the donors order[starts[r]:starts[r + 1]], of size sizes[r]. Recipient i may use the runs
    from firsts[i] up to ends[i]."""
    count = found.shape[1]
    for i in range(len(wanted)):
        upper = firsts[i] + np.searchsorted(sizes[firsts[i] : ends[i]], wanted[i])
        lower, taken = upper - 1, 0
        while taken < count and (lower >= firsts[i] or upper < ends[i]):
            below = wanted[i] - sizes[lower] if lower >= firsts[i] else np.inf
            above = sizes[upper] - wanted[i] if upper < ends[i] else np.inf
            reach = min(below, above) + _TIE * (abs(wanted[i]) + min(below, above))
            left = left_end = right = right_end = 0
            if below <= reach:
                left, left_end = starts[lower], starts[lower + 1]
                lower -= 1
            if above <= reach:
                right, right_end = starts[upper], starts[upper + 1]
                upper += 1
            while taken < count and (left < left_end or right < right_end):
                if right == right_end or (left < left_end and order[left] < order[right]):
                    found[i, taken] = order[left]
                    left += 1
                else:
                    found[i, taken] = order[right]
                    right += 1
                taken += 1


def deduce(
    values: Floats, rules: Sequence[Relation], signed: Booleans, obstacles: Integers | None = None
) -> tuple[Floats, Integers]:
    """Fill the gaps of `values` (m, p) that the rules determine. Only `signed` (p,) columns may go negative.

    Also returns, for each cell, the rule that no value of it can satisfy, or -1. Gaps that have such a number
    in `obstacles` from the start stay open, and pass it on to the gaps that depend on them.
    """
    filled = values.copy()
    obstacles = np.full(values.shape, -1) if obstacles is None else obstacles.copy()
    changed = True
    while changed:
        changed = False
        for number, rule in enumerate(rules):
            columns = rule.columns
            rows = np.flatnonzero((np.isnan(filled[:, columns]) & (obstacles[:, columns] < 0)).any(axis=1))
            cells, factors = np.ix_(rows, columns), rule.coefficients[columns]
            known, stuck = filled[cells], obstacles[cells]
            gaps = np.isnan(known)
            needed = _remainder(np.where(gaps, 0.0, known), factors, rule.constant)
            raising = (gaps & ((factors > 0) | signed[columns])).any(axis=1)
            lowering = (gaps & ((factors < 0) | signed[columns])).any(axis=1)
            impossible = ((needed > 0) & ~raising) | ((needed < 0) & ~lowering)
            needed[impossible & (np.abs(needed) <= rule.slack)] = 0.0
            inherited = stuck.max(axis=1)
            cause = np.where(impossible & (needed != 0) & (inherited < 0), number, inherited)
            # Parts that cannot be negative and must add up to nothing are all zero.
            settled = (gaps.sum(axis=1) == 1) | ((needed == 0) & (raising != lowering))
            deduced = gaps & (settled & (cause < 0))[:, None]
            filled[cells] = np.where(deduced, needed[:, None] / factors + 0.0, known)
            obstacles[cells] = np.where(gaps & (stuck < 0), cause[:, None], stuck)
            changed |= bool((settled | (cause >= 0)).any())
    return filled, obstacles


def prorate(values: Floats, movable: Booleans, rules: Sequence[Relation]) -> Floats:
    """Scale the `movable` cells of `values` (m, p) until the rules hold, as far as scaling can do that.

    Terms on one side of a rule are multiplied by a common factor, and those on the other side divided
    by it. An inequality that holds moves nothing. Rules that share a column take turns until none moves.
    """
    values = np.array(values, dtype=np.float64, order="C")
    if rules:
        _prorate(
            values,
            np.ascontiguousarray(movable),
            np.array([rule.coefficients for rule in rules], dtype=np.float64),
            np.array([rule.constant for rule in rules], dtype=np.float64),
            np.array([rule.sense == "=" for rule in rules]),
            np.array([_INSIDE * (rule.sense == "<") for rule in rules]),
        )
    return values


@kernel
def _prorate(
    values: Floats,
    movable: Booleans,
    factors: Floats,
    constants: Floats,
    equations: Booleans,
    margins: Floats,
) -> None:
    for i in range(len(values)):
        for _ in range(_MOST_SWEEPS):
            moved = False
            for r in range(len(constants)):
                moved |= _meet_rule(values[i], movable[i], factors[r], constants[r], equations[r], margins[r])
            if not moved:
                break


@kernel
def _meet_rule(
    row: Floats, movable: Booleans, factors: Floats, constant: float, is_equation: bool, margin: float
) -> bool:
    """Returns whether the row moved. A rule with a missing term moves nothing."""
    up, down, needed = 0.0, 0.0, constant
    for j in range(len(row)):
        term = row[j] * factors[j] if factors[j] else 0.0
        if not movable[j] or np.isnan(term):
            needed -= term
        elif term > 0:
            up += term
        else:
            down -= term
    needed -= margin * abs(needed)
    if np.isnan(needed) or (up - down <= needed and not is_equation):
        return False
    # The positive root of up × factor − down / factor = needed, without cancellation.
    larger = (abs(needed) + np.hypot(needed, 2 * np.sqrt(up) * np.sqrt(down))) / 2
    smaller = up * (down / larger) if larger else 0.0
    new_up, new_down = (larger, smaller) if needed >= 0 else (smaller, larger)
    if (new_up and not up) or (new_down and not down):
        return False
    for j in range(len(row)):
        term = row[j] * factors[j]
        if movable[j] and term > 0:
            row[j] = term / up * new_up / factors[j]
        elif movable[j] and term < 0:
            row[j] = term / down * new_down / factors[j] + 0.0
    return bool(abs(new_up - up) + abs(new_down - down) > _SETTLED * (up + down))


def _remainder(values: Floats, factors: Floats, constant: float) -> Floats:
    """What the open terms must add up to, without the noise of binary fractions."""
    needed = constant - values @ factors
    size = np.abs(values) @ np.abs(factors) + abs(constant)
    steps = 10.0 ** np.clip(13 - np.floor(np.log10(np.where(size > 0, size, 1.0))), 0, 300)
    rounded: Floats = np.round(needed * steps) / steps
    return np.where(np.abs(needed - rounded) <= 1e-15 * size, rounded, needed)
