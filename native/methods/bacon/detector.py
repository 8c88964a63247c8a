"""BACON's arguments and result. The algorithm is in `loop.py`."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from native.compiler.threads import CELLS_FOR_THREADS
from native.errors import InputError
from native.methods.bacon.conventions import METHOD, VARIANTS, Plan, make_plan, read_weights
from native.methods.bacon.fits import FITTED, Fit, sort_by_gaps
from native.methods.bacon.loop import refine, run, run_fused
from native.methods.bacon.refusals import confirm_rank, failure
from native.numerics.sample import read_sample
from native.numerics.settings import require_between, require_choice, require_whole
from native.result import Detection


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
    else:
        start_factor = require_between("start_factor", start_factor, 1, math.inf)

    sample, weighted = read_sample(X, keep_gaps=True), weights is not None
    p, n = sample.columns.shape
    if rules.billor and (sample.has_gaps or n < len(sample.used)):
        raise InputError(
            'The variant "wbacon" takes no missing values.', 'Use the default variant or "modi".'
        )
    # The cutoff has a pole at a population of 3p + 1, and modi's population is the sum of its weights.
    sample.require_rows(p + 1 if variant == "modi" and weighted else 3 * p + 2, METHOD)
    row_weights, population = read_weights(weights, sample, rules)
    plan = make_plan(variant, version, alpha, start_factor, (p, n), population, weighted, sample.has_gaps)

    observed, gaps = sample.columns, None
    if sample.has_gaps:
        observed, row_weights, gaps = sort_by_gaps(observed, row_weights)
    location, scatter, distances, good = np.zeros(p), np.empty((p, p)), np.empty(n), np.empty(n, bool)
    arrays = observed, row_weights, good, location, scatter, np.empty((p, p)), distances
    outcome, rounds, size, cutoff = (run_fused if p * n < CELLS_FOR_THREADS else run)(arrays, gaps, plan)
    if outcome != FITTED:
        raise failure(outcome, sample, Fit(*arrays))
    outliers = ~good
    if gaps is not None:
        fit = Fit(*arrays)
        confirm_rank(sample, fit, gaps)
        if better_estimation and (outcome := refine(fit, gaps, Plan(*plan))) != FITTED:
            raise failure(outcome, sample, fit)
        distances[gaps.order], outliers[gaps.order] = distances.copy(), ~good

    return BaconResult(
        location=location,
        scatter=scatter,
        squared_distances=sample.per_input_row(distances),
        cutoff=cutoff,
        outliers=sample.per_input_row(outliers, False),
        scored=sample.used,
        rounds=rounds,
        settings={
            "weighted": weighted,
            "version": version,
            "alpha": alpha,
            "start_factor": start_factor,
            "better_estimation": bool(better_estimation),
            "variant": variant,
        },
        notes=() if 2 * size >= n else (_majority_note(n - size, n),),
    )


def _majority_note(flagged: int, n: int) -> str:
    return (
        f"More than half of the scored rows are flagged ({flagged} of {n}): the good set may be one cluster, "
        "or may have stalled near its start. Try a larger start_factor or a smaller alpha."
    )
