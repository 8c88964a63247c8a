"""Where the default and the two references part, and what follows for weights, start and cutoff."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from native.compiler.fusion import fusable
from native.errors import SettingError
from native.numerics.arrays import Floats
from native.numerics.sample import Sample
from native.numerics.sums import accurate_sum
from native.numerics.weights import checked_weights

METHOD = "BACON"
# Rescaling rounds the weights, which must not decide whether they split evenly at the median.
_RESCALING_SLACK = 1e-15


@dataclass(frozen=True, slots=True, kw_only=True)
class Conventions:
    alpha: float
    start_factor: float
    billor: bool = False  # the rules of Billor et al., not those of Béguin and Hulliger
    rescales_weights: bool = False
    grows_start: bool = True
    carries_over: bool = False  # modi's EM subtracts the last covariance of a fully observed good set


VARIANTS: dict[str | None, Conventions] = {
    None: Conventions(alpha=0.01, start_factor=3.0, rescales_weights=True),
    "modi": Conventions(alpha=0.01, start_factor=3.0, grows_start=False, carries_over=True),
    "wbacon": Conventions(alpha=0.05, start_factor=4.0, billor=True),
}


def read_weights(weights: ArrayLike | None, sample: Sample, rules: Conventions) -> tuple[Floats, float]:
    """One weight per usable row, and the population size N."""
    p, n = sample.columns.shape
    if weights is None:
        ones = np.empty(n)
        ones.fill(1.0)  # np.ones would take a tenth of the time of a small fit
        return ones, n
    values = checked_weights(weights, sample.source, len(sample.used))
    if n < len(values):
        values = values[sample.used]
    least = 3 * p + 2 if rules.rescales_weights else p + 1
    if (positive := int(np.count_nonzero(values > 0))) < least:
        raise SettingError(
            f"weights must be positive in at least {least} usable rows, not in {positive}.",
            "Add rows or use fewer columns.",
        )
    if rules.billor:
        return values, n
    total = accurate_sum(values)
    if rules.rescales_weights:
        values /= total / positive
        return values, positive
    if total <= 3 * p + 1:
        raise SettingError(
            f"This variant takes the sum of the weights as the population size, which must exceed {3 * p + 1}.",
            "Scale the weights up, or use the default variant.",
        )
    return values, total


class Plan(NamedTuple):
    """What the settings and the size of the table decide, before any value is looked at."""

    billor: bool
    grows_start: bool
    carries_over: bool
    from_medians: bool  # version 2
    plain_medians: bool  # whether there are neither weights nor gaps
    midpoint: bool  # with `slack`, see `fill_medians`
    slack: float
    skips_weightless: bool  # whether rows of no weight are kept out of the start
    start_size: int
    quantile: float  # these three make the cutoff
    correction: float
    half: float


@lru_cache(maxsize=1024)
def make_plan(
    variant: str | None,
    version: int,
    alpha: float,
    start_factor: float,
    shape: tuple[int, int],
    population: float,
    weighted: bool,
    has_gaps: bool,
) -> tuple[Any, ...]:
    """The fields of a `Plan`. A kernel takes a plain tuple four times as fast as a named one."""
    (p, n), rules = shape, VARIANTS[variant]
    counted = int(population) if rules.rescales_weights else n
    tail = min(alpha, 1 - alpha) if variant == "modi" else alpha / population if rules.billor else alpha
    half = (population + p + 1) / 2
    plan = Plan(
        billor=rules.billor,
        grows_start=rules.grows_start,
        carries_over=rules.carries_over,
        from_medians=version == 2,
        plain_medians=not (weighted or has_gaps),
        midpoint=rules.billor or not weighted,
        slack=_RESCALING_SLACK if rules.rescales_weights else 0.0,
        skips_weightless=counted < n,
        start_size=_start_size(counted, p, start_factor, rules),
        quantile=float(special.chdtri(p, tail)),
        correction=1 + (p + 1) / (population - p) + 2 / (population - 1 - 3 * p),
        half=half if rules.billor else float(math.floor(half)),
    )
    return tuple(plan)


def _start_size(n: int, p: int, start_factor: float, rules: Conventions) -> int:
    if rules.billor:
        return int(min(start_factor * p, n / 2))
    if start_factor * p > n:
        raise SettingError(
            f"start_factor={start_factor:g} asks for a start of {start_factor * p:g} rows, but there are "
            f"only {n}.",
            "Lower it.",
        )
    return int(start_factor * p)


@fusable
def cutoff_at(plan: Plan, good_size: float) -> float:
    """The chi-square quantile, widened for a small population and for a small good set."""
    shortfall = max(0.0, (plan.half - good_size) / (plan.half + good_size))
    return plan.quantile * (plan.correction + shortfall) ** 2
