"""BACON in the order of the paper: choose a clean start, then grow it until it stops changing."""

import math
from bisect import bisect_left
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from native.compiler.threads import CELLS_FOR_THREADS, map_ranges, map_rows
from native.errors import FailedFitError, InputError, SingularError
from native.methods.bacon.conventions import METHOD, VARIANTS, CutoffRule, read_weights, start_size
from native.methods.bacon.fits import Fit, FitWithGaps
from native.methods.bacon.start import fill_euclidean, fill_medians, fill_plain_medians, mark_closest
from native.numerics.sample import read_sample
from native.numerics.settings import require_between, require_choice, require_whole
from native.result import Detection

EM_STEPS_PER_ROUND = 5
EM_STEPS_AT_ENDS = 10
MOST_ROUNDS = 1000
# Rescaling rounds the weights, which must not decide whether they split evenly at the median.
_RESCALING_SLACK = 1e-15


@dataclass(frozen=True, kw_only=True, eq=False)
class BaconResult(Detection):
    """The fit to the final good set. The outliers are the scored rows outside it."""

    rounds: int  # how often the good set was fitted and every row measured against it


def bacon(
    X: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    version: int = 2,
    alpha: float | None = None,
    start_factor: float | None = None,
    better_estimation: bool = False,
    variant: str | None = None,
) -> BaconResult:
    """Flag the outliers of `X` (n, p) by BACON. Rows with some cells missing (NaN) are scored too.

    Args:
        weights: sampling weights (n,).
        version: 2 starts from the rows nearest the medians, 1 from those nearest the mean in
            Mahalanobis distance.
        alpha: upper tail of the chi-square cutoff; 0.01, or 0.05 (then divided by n) for "wbacon".
        start_factor: the start has this many rows per column; 3, or 4 for "wbacon".
        better_estimation: refine the final estimates by more EM steps. The flags stay as they are.
        variant: "modi" reproduces `modi::BEM`, and "wbacon" `wbacon::wBACON`.
    """
    require_choice("variant", variant, (None, "modi", "wbacon"))
    require_choice("better_estimation", better_estimation, (False, True))
    rules = VARIANTS[variant]
    version = require_whole("version", version, 1, 2)
    alpha = rules.alpha if alpha is None else require_between("alpha", alpha, 0, 1)
    if start_factor is None:
        start_factor = rules.start_factor
    start_factor = require_between("start_factor", start_factor, 1, math.inf)

    sample = read_sample(X, keep_gaps=True)
    p, n = sample.columns.shape
    if rules.billor and (sample.has_gaps or n < len(sample.used)):
        raise InputError(
            'The variant "wbacon" takes no missing values.', 'Use the default variant or "modi".'
        )
    # The cutoff has a pole at a population of 3p + 1, and modi's population is the sum of its weights.
    sample.require_rows(p + 1 if variant == "modi" and weights is not None else 3 * p + 2, METHOD)
    row_weights, population = read_weights(weights, sample, rules)
    tail = min(alpha, 1 - alpha) if variant == "modi" else alpha

    fit = (FitWithGaps if sample.has_gaps else Fit)(sample, row_weights, rules)
    _measure_for_start(fit, version, weights is not None)
    counted = n
    if rules.rescales_weights and population < n:
        # Rows of no weight tell the fit nothing, and a start made of them would stall.
        fit.distances[fit.weights == 0], counted = np.inf, int(population)
    size = _fit_start(fit, start_size(counted, p, start_factor, rules))
    rounds, size, cutoff = _iterate(fit, size, CutoffRule(tail, population, p, rules))
    fit.confirm_rank()
    if better_estimation and sample.has_gaps:
        if not fit.estimate(EM_STEPS_AT_ENDS):
            raise fit.failure()
        fit.measure()

    return BaconResult(
        location=fit.location,
        scatter=fit.scatter,
        squared_distances=sample.per_input_row(fit.in_input_order(fit.distances)),
        cutoff=cutoff,
        outliers=sample.per_input_row(fit.in_input_order(~fit.good), False),
        scored=sample.used,
        rounds=rounds,
        settings={
            "weighted": weights is not None,
            "version": version,
            "alpha": alpha,
            "start_factor": start_factor,
            "better_estimation": bool(better_estimation),
            "variant": variant,
        },
        notes=() if 2 * size >= n else (_majority_note(n - size, n),),
    )


def _measure_for_start(fit: Fit, version: int, weighted: bool) -> None:
    if version == 2:
        columns = fit.observed
        if weighted or fit.sample.has_gaps:
            slack = _RESCALING_SLACK if fit.rules.rescales_weights else 0.0
            fill_medians(columns, fit.weights, fit.rules.billor, slack, fit.location)
        elif columns.size < CELLS_FOR_THREADS:
            fill_plain_medians(columns, fit.location, 0, len(columns))
        else:
            map_ranges(partial(fill_plain_medians, columns, fit.location), len(columns), 1)
        if fit.sample.has_gaps and np.isnan(fit.location).any():
            fit.good[:] = True
            raise fit.failure()
        map_rows(partial(fill_euclidean, columns, fit.location, fit.distances), columns.shape)
        return
    fit.good[:] = True
    if not fit.estimate(EM_STEPS_AT_ENDS, afresh=True):
        error = fit.failure()
        if isinstance(error, SingularError):
            raise SingularError(
                error.cause, f"{error.remedy} If instead a few huge values swamp the rest, use version=2."
            )
        raise error
    fit.measure()


def _fit_start(fit: Fit, size: int) -> int:
    """Fit the closest `size` rows, or as many more as full rank takes. Returns their number."""
    p, n = fit.columns.shape

    def has_full_rank(size: int) -> bool:
        mark_closest(fit.distances, size, fit.good)
        return fit.estimate(EM_STEPS_PER_ROUND, afresh=True) and size > p

    if has_full_rank(size):
        return size
    if not fit.rules.grows_start:
        error = fit.failure()
        raise type(error)(
            f"{error.cause} This concerns the {size} rows of the start, which the default would grow.",
            error.remedy,
            column=error.column,
        )
    # Doubling first keeps remote outliers, which can swamp the test of rank, out of the trials.
    enough = size
    while enough == size or not has_full_rank(enough):
        if enough == n:
            raise fit.failure()
        size, enough = enough, min(2 * enough, n)
    size = bisect_left(range(enough), True, lo=size + 1, key=has_full_rank)
    has_full_rank(size)
    return size


def _iterate(fit: Fit, size: int, rule: CutoffRule) -> tuple[int, int, float]:
    """Returns the number of rounds, the size of the final good set and the last cutoff."""
    billor = fit.rules.billor
    for rounds in range(1, MOST_ROUNDS + 1):
        fit.measure()
        cutoff = rule.at(size if billor else fit.good_weight)
        size, changed = fit.select(math.nextafter(cutoff, 0) if billor else cutoff)
        if not changed:
            return rounds, size, cutoff
        if not fit.follow(changed, EM_STEPS_PER_ROUND):
            raise fit.failure()
    raise FailedFitError(
        f"{METHOD}'s good set was still changing after {MOST_ROUNDS} rounds.",
        "Try a smaller alpha, or leave out columns that are mostly missing.",
    )


def _majority_note(flagged: int, n: int) -> str:
    return (
        f"More than half of the scored rows are flagged ({flagged} of {n}): the good set may be one cluster, "
        "or may have stalled near its start. Try a larger start_factor or a smaller alpha."
    )
