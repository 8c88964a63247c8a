"""The fit to the good set, and every row's distance from it, for data without and with gaps.

`gaps` is None for a complete table, which is then compiled without EM.
"""

from typing import NamedTuple

import numpy as np

from native.compiler.fusion import fusable
from native.compiler.jit import kernel
from native.methods.bacon.conventions import Plan
from native.methods.bacon.em import fill_diagonal_start, fill_gaps, run_em
from native.numerics.arrays import Booleans, Floats, Integers
from native.numerics.mahalanobis import fill_distances, whiten_if_regular
from native.numerics.moments import weighted_moments
from native.numerics.patterns import group_by_gaps

FITTED, SINGULAR, TOO_LIGHT = range(3)


class Fit(NamedTuple):
    """The table, and the arrays that the rounds fill."""

    observed: Floats  # (p, n), NaN in the gaps
    weights: Floats  # (n,)
    good: Booleans  # (n,)
    location: Floats  # (p,)
    scatter: Floats  # (p, p)
    whitener: Floats  # (p, p)
    distances: Floats  # (n,)


class Gaps(NamedTuple):
    """What EM needs besides. The rows are then in the order of their patterns, the complete ones first."""

    order: Integers  # these three are those of `group_by_gaps`
    patterns: Booleans
    bounds: Integers
    filled: Floats  # (p, n), with conditional means in the gaps
    carry_over: Floats  # (p, p), see `Conventions.carries_over`


def sort_by_gaps(columns: Floats, weights: Floats) -> tuple[Floats, Floats, Gaps]:
    order, patterns, bounds = group_by_gaps(np.isnan(columns))
    observed, p = columns.take(order, axis=1), len(columns)
    filled = np.where(np.isnan(observed), 0.0, observed)
    return observed, weights[order], Gaps(order, patterns, bounds, filled, np.zeros((p, p)))


@fusable
def estimate(fit: Fit, gaps: Gaps | None, plan: Plan, em_steps: int, afresh: bool) -> tuple[int, float]:
    """Fit the good rows. Returns the outcome and their weight."""
    observed, weights, good, location, scatter, whitener, _ = fit
    columns = observed
    if gaps is not None:
        _, patterns, bounds, columns, carry_over = gaps
        if _any(good[bounds[0] :]):
            if afresh:
                fill_diagonal_start(observed, weights, good, location, scatter)
            if plan.carries_over and not _any(good[: bounds[0]]):
                carry_over.fill(0.0)
            weight, full_rank = run_em(
                columns, weights, good, patterns, bounds, em_steps, carry_over, location, scatter, whitener
            )
            return FITTED if full_rank else SINGULAR, weight
    lost_weight = 1.0 if plan.billor else 0.0  # the divisor is the weight less this
    weight = weighted_moments(columns, weights, good, lost_weight, location, scatter)
    if gaps is not None:  # noqa: SIM102 (numba drops the branch only if this test stands alone)
        if plan.carries_over:
            _copy(scatter, gaps.carry_over)
    if weight <= lost_weight:
        return TOO_LIGHT if weight > 0 else SINGULAR, weight
    return FITTED if whiten_if_regular(scatter, whitener) else SINGULAR, weight


@fusable
def measure(fit: Fit, gaps: Gaps | None) -> None:
    observed, weights, good, location, _, whitener, distances = fit
    if gaps is None:
        fill_distances(observed, location, whitener, distances)
    else:
        _, patterns, bounds, filled, _ = gaps
        fill_gaps(filled, weights, good, patterns, bounds, location, whitener, np.empty(whitener.shape))
        fill_distances(filled, location, whitener, distances)
        _inflate(distances, patterns, bounds)


@kernel
def _inflate(distances: Floats, patterns: Booleans, bounds: Integers) -> None:
    """Multiply each distance by p over the number of its row's observed cells."""
    p = patterns.shape[1]
    for group in range(len(patterns)):
        observed = p
        for j in range(p):
            observed -= patterns[group, j]
        for i in range(bounds[group], bounds[group + 1]):
            distances[np.uint64(i)] *= p / observed


@kernel
def _any(marks: Booleans) -> bool:
    count = 0
    for i in range(len(marks)):
        count += marks[i]
    return count > 0


@kernel
def _copy(source: Floats, target: Floats) -> None:
    # An assignment of slices would take numba seconds to compile.
    for j in range(len(source)):
        for k in range(len(source)):
            target[j, k] = source[j, k]
