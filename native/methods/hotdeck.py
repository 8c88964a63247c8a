"""The arithmetic of ratio hot deck imputation: nearest donors, deduction and prorating."""

from collections.abc import Sequence

import numpy as np

from native.errors import InputError
from native.methods.relations import Relation
from native.numerics.arrays import Booleans, Floats, Integers
from native.numerics.settings import require_whole

_MOST_SWEEPS = 500
_SETTLED = 1e-15


def nearest_donors(donors: Floats, recipients: Floats, *, count: int = 1) -> Integers:
    """Positions (m, count) in `donors` (n,) of the values nearest to each of `recipients` (m,).

    The nearest comes first, and of equally near donors the earlier. With few donors there are n columns.
    """
    count = min(require_whole("count", count, 1), len(donors))
    if not (count and np.isfinite(donors).all() and np.isfinite(recipients).all()):
        raise InputError(
            "Matching needs at least one donor, and finite values throughout.",
            "Add donors, or leave gaps out.",
        )
    sides = []
    for sign in (1, -1):
        order = np.argsort(sign * donors, kind="stable")
        first = np.searchsorted(sign * donors[order], sign * recipients, "left" if sign == 1 else "right")
        sides.append(np.append(order, np.full(count, -1))[first[:, None] + np.arange(count)])
    candidates = np.hstack(sides)
    gaps = np.where(candidates < 0, np.inf, np.abs(donors[candidates] - recipients[:, None]))
    return np.take_along_axis(candidates, np.lexsort((candidates, gaps))[:, :count], axis=1)


def deduce(values: Floats, rules: Sequence[Relation], signed: Booleans) -> tuple[Floats, Integers]:
    """Fill the gaps of `values` (m, p) that the rules determine. Only `signed` (p,) columns may go negative.

    Also returns, for each cell, the rule that no value of it can satisfy, or -1.
    """
    filled, obstacles = values.copy(), np.full(values.shape, -1)
    changed = True
    while changed:
        changed = False
        for number, rule in enumerate(rules):
            open_cells = np.isnan(filled) & (rule.coefficients != 0)
            needed = _remainder(np.nan_to_num(filled), rule)
            raising = (open_cells & ((rule.coefficients > 0) | signed)).any(axis=1)
            lowering = (open_cells & ((rule.coefficients < 0) | signed)).any(axis=1)
            impossible = ((needed > 0) & ~raising) | ((needed < 0) & ~lowering)
            inherited = np.where(open_cells, obstacles, -1).max(axis=1)
            cause = np.where(impossible, number, inherited)
            stuck = open_cells & (obstacles < 0) & (cause >= 0)[:, None]
            obstacles = np.where(stuck, cause[:, None], obstacles)
            # Parts that cannot be negative and must add up to nothing are all zero.
            settled = (open_cells.sum(axis=1) == 1) | ((needed == 0) & (raising != lowering))
            rows, columns = np.nonzero(open_cells & (settled & (cause < 0))[:, None])
            filled[rows, columns] = needed[rows] / rule.coefficients[columns] + 0.0
            changed |= bool(len(rows) or stuck.any())
    return filled, obstacles


def prorate(values: Floats, movable: Booleans, rules: Sequence[Relation]) -> Floats:
    """Scale the `movable` cells of `values` (m, p) until the rules hold, as far as scaling can do that.

    Terms on one side of a rule are multiplied by a common factor, and those on the other side divided
    by it. Rules that share a column take turns until none moves.
    """
    values, active = values.copy(), np.arange(len(values))
    for _ in range(_MOST_SWEEPS):
        rows, free, moved = values[active], movable[active], np.zeros(len(active), dtype=np.bool_)
        for rule in rules:
            terms = np.where(free, np.nan_to_num(rows) * rule.coefficients, 0.0)
            up, down = terms.clip(min=0).sum(axis=1), -terms.clip(max=0).sum(axis=1)
            needed = rule.constant - np.where(free, 0.0, np.nan_to_num(rows)) @ rule.coefficients
            # The positive root of up × factor − down / factor = needed, without cancellation.
            larger = (np.abs(needed) + np.hypot(needed, 2 * np.sqrt(up) * np.sqrt(down))) / 2
            with np.errstate(divide="ignore", invalid="ignore"):
                factor = np.where(needed >= 0, larger / up, down / larger)
            factor = np.where((factor > 0) & (factor < np.inf), factor, 1.0)[:, None]
            rows = np.where(terms > 0, rows * factor, np.where(terms < 0, rows / factor, rows))
            moved |= np.abs(factor[:, 0] - 1) > _SETTLED
        values[active] = rows
        if not len(active := active[moved]):
            break
    return values


def _remainder(values: Floats, rule: Relation) -> Floats:
    """What the open terms must add up to, without the noise of binary fractions."""
    needed = rule.constant - values @ rule.coefficients
    size = np.abs(values) @ np.abs(rule.coefficients) + abs(rule.constant)
    steps = 10.0 ** np.clip(13 - np.floor(np.log10(np.where(size > 0, size, 1.0))), 0, 300)
    rounded: Floats = np.round(needed * steps) / steps
    return np.where(np.abs(needed - rounded) <= 1e-15 * size, rounded, needed)
