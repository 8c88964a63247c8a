"""Boxplot rules: flag what lies more than k scales outside the quartiles."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from native.compiler.jit import kernel
from native.methods.univariate.scales import FQN, MAD, QN, sorted_scale
from native.methods.univariate.variable import read_variable
from native.numerics.arrays import Booleans, Floats
from native.numerics.medians import sorted_median
from native.numerics.sample import LARGEST_VALUE
from native.numerics.settings import require_between, require_choice
from native.result import Detection

_IQR = -1
_SCALES = {"iqr": _IQR, "mad": MAD, "fqn": FQN, "qn": QN}


@dataclass(frozen=True, kw_only=True, eq=False)
class BoxplotResult(Detection):
    """A value's distance is how many scales it lies outside the box, so that `cutoff` is k²."""

    quartiles: tuple[float, float]
    scale: float
    fences: tuple[float, float]
    whiskers: tuple[float, float]  # the fences, clipped to the sample's range


def boxplot(
    x: ArrayLike,
    *,
    scale: Literal["iqr", "mad", "fqn", "qn"] = "iqr",
    k: float | None = None,
    quartiles: Literal["hinges", "type7"] = "hinges",
) -> BoxplotResult:
    """Flag values outside [LQ - k S, UQ + k S].

    Args:
        x: (n,) values. Missing ones are left unscored.
        scale: S, the interquartile range (Tukey's rule) or a robust standard deviation.
        k: 1.5 for "iqr" and otherwise 2, which sets nearly the same fences on normal data.
        quartiles: Tukey's hinges as in R's `boxplot.stats`, or type 7 as in `quantile` and numpy.
    """
    require_choice("scale", scale, _SCALES)
    require_choice("quartiles", quartiles, ("hinges", "type7"))
    k = (1.5 if scale == "iqr" else 2.0) if k is None else require_between("k", k, 0.0, 1e100, closed=True)
    sample = read_variable(x, "A boxplot", 2)
    values = sample.columns[0]
    ordered = values.copy()
    ordered.sort()
    lower, median, upper, spread = _box(ordered, _SCALES[scale], quartiles == "hinges")
    if not spread > 0:
        raise sample.tied_column_error(0, "A boxplot")
    if spread < 1 / LARGEST_VALUE:
        raise sample.tiny_spread_error(0)
    distances, outliers = np.empty(len(values)), np.empty(len(values), dtype=np.bool_)
    fences = _flag(values, lower, upper, spread, k, distances, outliers)
    return BoxplotResult(
        location=np.array([median]),
        scatter=np.array([[spread * spread]]),
        squared_distances=sample.per_input_row(distances),
        cutoff=k * k,
        outliers=sample.per_input_row(outliers, False),
        scored=sample.used,
        settings={"scale": scale, "k": k, "quartiles": quartiles},
        quartiles=(lower, upper),
        scale=spread,
        fences=fences,
        whiskers=(max(fences[0], ordered.item(0)), min(fences[1], ordered.item(-1))),
    )


@kernel
def _box(y: Floats, scale: int, hinges: bool) -> tuple[float, float, float, float]:
    n = len(y)
    depth = ((n + 3) // 2) / 2 - 1 if hinges else (n - 1) / 4
    lower, upper = interpolate(y, depth), interpolate(y, n - 1 - depth)
    return lower, sorted_median(y), upper, upper - lower if scale == _IQR else sorted_scale(y, scale)


@kernel
def interpolate(y: Floats, place: float) -> float:
    whole = int(place)
    part = place - whole
    if part == 0 or y[whole] == y[whole + 1]:
        return float(y[whole])
    return float((1 - part) * y[whole] + part * y[whole + 1])


@kernel
def _flag(
    values: Floats, lower: float, upper: float, spread: float, k: float, distances: Floats, outliers: Booleans
) -> tuple[float, float]:
    low, high = lower - k * spread, upper + k * spread
    cutoff = k * k
    just_above = np.nextafter(cutoff, np.inf)
    for i in range(len(values)):
        outliers[i] = (values[i] < low) | (values[i] > high)
        distance = (max(max(lower - values[i], values[i] - upper), 0.0) / spread) ** 2
        # The fences decide. For a value on one, rounding could put the distance on the other side.
        distances[i] = max(distance, just_above) if outliers[i] else min(distance, cutoff)
    return low, high
