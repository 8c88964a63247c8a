"""BACON in the order of the paper: choose a clean start, then grow it until it stops changing.

Each stage returns an outcome. Unless that is FITTED, `fit` is left as it was when the stage failed.
"""

from typing import Any

import numpy as np

from native.compiler.fusion import borrowed, fusable
from native.compiler.jit import kernel
from native.methods.bacon.conventions import Plan, cutoff_at
from native.methods.bacon.fits import FITTED, SINGULAR, Fit, Gaps, estimate, measure
from native.methods.bacon.moments import mark_good, refit_complete
from native.methods.bacon.start import measure_from_medians, put_weightless_last
from native.numerics.selection import mark_closest

EM_STEPS_PER_ROUND = 5
EM_STEPS_AT_ENDS = 10
MOST_ROUNDS = 1000
# Besides the outcomes of `estimate`: all rows are singular together, a start that may not grow is, no end.
SINGULAR_TABLE, SINGULAR_START, UNSETTLED = range(3, 6)
# When at most this share of the rows change side, updating the sums beats forming them again.
_FEW_ROWS = 0.1


def run(arrays: tuple[Any, ...], gaps: Gaps | None, settings: tuple[Any, ...]) -> tuple[int, int, int, float]:
    """Run BACON's rounds. `arrays` and `settings` are the fields of a `Fit` and of a `Plan`.

    Returns the outcome, the number of rounds, the size of the final good set and the last cutoff.
    """
    fit, plan = Fit(*borrowed(arrays)), Plan(*settings)
    lent = borrowed(gaps)
    outcome = _measure_for_start(fit, lent, plan)
    if outcome != FITTED:
        return outcome, 0, 0, np.nan
    outcome, size, weight = _fit_start(fit, lent, plan)
    if outcome != FITTED:
        return outcome, 0, size, np.nan
    return _iterate(fit, lent, plan, size, weight)


run_fused = kernel(run)


@fusable
def _measure_for_start(fit: Fit, gaps: Gaps | None, plan: Plan) -> int:
    fit.good.fill(True)
    if plan.from_medians:
        if not measure_from_medians(fit.observed, fit.weights, plan, fit.location, fit.distances):
            return SINGULAR
    else:
        outcome = estimate(fit, gaps, plan, EM_STEPS_AT_ENDS, True)[0]
        if outcome != FITTED:
            return SINGULAR_TABLE if outcome == SINGULAR else outcome
        measure(fit, gaps)
    if plan.skips_weightless:
        put_weightless_last(fit.weights, fit.distances)
    return FITTED


@fusable
def _fit_start(fit: Fit, gaps: Gaps | None, plan: Plan) -> tuple[int, int, float]:
    """Fit the closest rows, as many as planned or as full rank takes. Returns their number and weight too."""
    p, n = fit.observed.shape
    size, too_few, enough = plan.start_size, plan.start_size - 1, 0
    while True:
        mark_closest(fit.distances, size, fit.good)
        outcome, weight = estimate(fit, gaps, plan, EM_STEPS_PER_ROUND, True)
        if outcome == FITTED and size <= p:
            outcome = SINGULAR
        if outcome == FITTED and size > too_few + 1:
            enough = size
        elif outcome != SINGULAR:
            return outcome, size, weight
        elif not plan.grows_start:
            return SINGULAR_START, size, weight
        elif size == n:
            return SINGULAR, size, weight
        else:
            too_few = size
        # Doubling first, and bisecting then, keeps remote outliers out of the trials: they can swamp the rank.
        size = (too_few + 1 + enough) // 2 if enough > too_few else min(2 * size, n)


@fusable
def _iterate(
    fit: Fit, gaps: Gaps | None, plan: Plan, size: int, weight: float
) -> tuple[int, int, int, float]:
    observed, weights, good, location, scatter, whitener, distances = fit
    moved, lost_weight = np.empty(len(good), np.bool_), 1.0 if plan.billor else 0.0
    for rounds in range(1, MOST_ROUNDS + 1):
        measure(fit, gaps)
        cutoff = cutoff_at(plan, size if plan.billor else weight)
        size, changed = mark_good(
            distances, np.nextafter(cutoff, 0.0) if plan.billor else cutoff, good, moved
        )
        if not changed:
            return FITTED, rounds, size, cutoff
        updated = False
        if gaps is None and changed <= _FEW_ROWS * len(good):
            weight, updated = refit_complete(
                observed, weights, good, moved, weight, lost_weight, location, scatter, whitener
            )
        if not updated:
            outcome, weight = estimate(fit, gaps, plan, EM_STEPS_PER_ROUND, False)
            if outcome != FITTED:
                return outcome, rounds, size, cutoff
    return UNSETTLED, MOST_ROUNDS, size, np.nan


def refine(fit: Fit, gaps: Gaps, plan: Plan) -> int:
    """More EM steps on the final good set."""
    outcome = estimate(fit, gaps, plan, EM_STEPS_AT_ENDS, False)[0]
    if outcome == FITTED:
        measure(fit, gaps)
    return outcome
