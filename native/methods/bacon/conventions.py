"""Where the default and the two references part, and what follows for weights, start and cutoff."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from native.errors import SettingError
from native.numerics.arrays import Floats
from native.numerics.sample import Sample
from native.numerics.sums import accurate_sum
from native.numerics.weights import checked_weights

METHOD = "BACON"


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
        return np.ones(n), n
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


def start_size(n: int, p: int, start_factor: float, rules: Conventions) -> int:
    if rules.billor:
        return int(min(start_factor * p, n / 2))
    if start_factor * p > n:
        raise SettingError(
            f"start_factor={start_factor:g} asks for a start of {start_factor * p:g} rows, but there are "
            f"only {n}.",
            "Lower it.",
        )
    return int(start_factor * p)


class CutoffRule:
    """The chi-square quantile, widened for a small population and for a small good set."""

    def __init__(self, alpha: float, population: float, p: int, rules: Conventions) -> None:
        self.quantile = float(special.chdtri(p, alpha / population if rules.billor else alpha))
        self.correction = 1 + (p + 1) / (population - p) + 2 / (population - 1 - 3 * p)
        half = (population + p + 1) / 2
        self.half = half if rules.billor else math.floor(half)

    def at(self, good_size: float) -> float:
        shortfall = max(0.0, (self.half - good_size) / (self.half + good_size))
        return self.quantile * (self.correction + shortfall) ** 2
