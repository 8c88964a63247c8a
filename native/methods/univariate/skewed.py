"""Boxplots whose fences allow for skewness, with or without sampling weights."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import exp, inf
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from native.compiler.jit import kernel
from native.errors import SettingError, TiedColumnError
from native.methods.univariate.boxplot import interpolate
from native.methods.univariate.medcouple import sorted_medcouple
from native.methods.univariate.variable import read_variable
from native.numerics.arrays import Floats
from native.numerics.fences import CUTOFF, judge_by_fences
from native.numerics.sample import Sample
from native.numerics.settings import require_between, require_choice
from native.numerics.sums import accurate_sum, add_accurately
from native.numerics.weights import checked_weights
from native.result import Scores

type Rule = Literal["kimber", "walker", "adjusted", "tukey"]
type Quartiles = tuple[float, float, float]

_METHOD = "A boxplot"
_USUAL_K = 1.5
_A, _B = -4.0, 3.0  # Hubert and Vandervieren's exponents


@dataclass(frozen=True, kw_only=True, eq=False)
class SkewedBoxplotResult(Scores):
    """A value's distance is its share of the way from the box to the fence, so that `cutoff` is 1."""

    quartiles: Quartiles  # with the median in the middle
    medcouple: float | None  # under the adjusted rule
    fences: tuple[float, float]
    whiskers: tuple[float, float]  # the last values within the fences


def adjusted_boxplot(
    x: ArrayLike,
    *,
    k: float = _USUAL_K,
    a: float = _A,
    b: float = _B,
    variant: Literal["robustbase"] | None = None,
) -> SkewedBoxplotResult:
    """The boxplot of Hubert and Vandervieren (2008), on Tukey's hinges.

    Args:
        x: (n,) values. Missing ones are left unscored.
        k: the fences lie k exp(a |MC|) and k exp(b |MC|) interquartile ranges outside the box.
        a: the exponent on the short side.
        b: the exponent on the side of the long tail.
        variant: "robustbase" takes the medcouple MC as `adjboxStats` does.
    """
    require_choice("variant", variant, (None, "robustbase"))
    k = require_between("k", k, 0.0, 1e100)
    a, b = require_between("a", a, -100, 100), require_between("b", b, -100, 100)
    sample = read_variable(x, _METHOD, 2)
    ordered = np.sort(sample.columns[0])
    box = _checked(sample, _quartiles(ordered, True))
    medcouple = sorted_medcouple(ordered, variant == "robustbase")
    fences = _adjusted_fences(box, medcouple, k, a, b)
    return _judged(sample, ordered, box, fences, medcouple, {"k": k, "a": a, "b": b, "variant": variant})


def skewed_boxplot(
    x: ArrayLike,
    *,
    rule: Rule = "kimber",
    weights: ArrayLike | None = None,
    k: float = _USUAL_K,
    variant: Literal["univOutl"] | None = None,
) -> SkewedBoxplotResult:
    """Flag values outside fences that rest on type 7 quartiles, weighted or not.

    Args:
        x: (n,) values. Missing ones are left unscored.
        rule: the fences of Kimber (1990), of Walker and others (2018), of `adjusted_boxplot`, or Tukey's.
        weights: sampling weights (n,): how many units each value stands for. The medcouple ignores them.
        k: how many interquartile ranges the fences lie outside a symmetric box.
        variant: "univOutl" reproduces `boxB`, which heeds `k` under Tukey's rule only, and whose adjusted
            rule takes robustbase's medcouple and, without weights, Tukey's hinges.
    """
    require_choice("rule", rule, ("kimber", "walker", "adjusted", "tukey"))
    require_choice("variant", variant, (None, "univOutl"))
    k, as_r = require_between("k", k, 0.0, 1e100), variant == "univOutl"
    notes = []
    if as_r and rule != "tukey" and k != _USUAL_K:
        k = _USUAL_K
        notes.append(f"k is {k}, as in boxB, which heeds another value under Tukey's rule only.")
    sample = read_variable(x, _METHOD, 2)
    values = sample.columns[0]
    if weights is None:
        ordered = np.sort(values)
        box = _quartiles(ordered, as_r and rule == "adjusted")
    else:
        order = np.argsort(values)
        ordered, counts = values[order], checked_weights(weights, x, len(sample.used))[sample.used][order]
        population = accurate_sum(counts)
        notes += _check_population(population, int(np.count_nonzero(counts)))
        box = _weighted_quartiles(ordered, counts, population)
    lower, median, upper = _checked(sample, box)

    medcouple = None
    match rule:
        case "tukey":
            fences = lower - k * (upper - lower), upper + k * (upper - lower)
        case "kimber":
            fences = lower - 2 * k * (median - lower), upper + 2 * k * (upper - median)
        case "walker":
            fences = _walker_fences(box, k)
        case "adjusted":
            medcouple = sorted_medcouple(ordered, as_r)
            fences = _adjusted_fences(box, medcouple, k, _A, _B)
    settings = {"rule": rule, "weighted": weights is not None, "k": k, "variant": variant}
    return _judged(sample, ordered, box, fences, medcouple, settings, *notes)


def _check_population(population: float, units: int) -> list[str]:
    remedy = "Give weights that add up to the size of the population."
    if population <= 1:
        raise SettingError("The weights are read as counts of units, but add up to 1 or less.", remedy)
    if population < units:
        return [
            f"The weights are read as counts, but their mean is under 1, which raises the quartiles. {remedy}"
        ]
    return []


def _checked(sample: Sample, box: Quartiles) -> Quartiles:
    if box[0] == box[2]:
        raise TiedColumnError(
            f"{_METHOD} cannot use {sample.column_name(0)}: its quartiles are equal, so every other value "
            "would be flagged.",
            "Treat the tied value, which is often 0, as missing (NaN).",
            column=0,
        )
    return box


def _adjusted_fences(box: Quartiles, medcouple: float, k: float, a: float, b: float) -> tuple[float, float]:
    lower, _, upper = box
    short, long = (k * exp(exponent * abs(medcouple)) * (upper - lower) for exponent in (a, b))
    return (lower - short, upper + long) if medcouple >= 0 else (lower - long, upper + short)


def _walker_fences(box: Quartiles, k: float) -> tuple[float, float]:
    lower, median, upper = box
    spread, left, right = upper - lower, median - lower, upper - median
    return (
        lower - k * (spread * left / right) if right else -inf,
        upper + k * (spread * right / left) if left else inf,
    )


def _judged(
    sample: Sample,
    ordered: Floats,
    box: Quartiles,
    fences: tuple[float, float],
    medcouple: float | None,
    settings: Mapping[str, object],
    *notes: str,
) -> SkewedBoxplotResult:
    distances, outliers = np.empty(len(ordered)), np.empty(len(ordered), dtype=np.bool_)
    judge_by_fences(sample.columns[0], (box[0], box[2]), fences, distances, outliers)
    if fences[0] == box[0] or fences[1] == box[2]:
        notes += ("The median equals a quartile, so every value beyond it is flagged. Treat it as missing.",)
    if fences[0] == -inf or fences[1] == inf:
        notes += ("The other fence is infinite, so nothing is flagged on that side.",)
    if fences[0] < 0 < ordered[0]:
        notes += (
            "The lower fence is negative, so no positive value can be flagged as too small. "
            "A logarithm or robust_power would show such values.",
        )
    return SkewedBoxplotResult(
        squared_distances=sample.per_input_row(distances),
        cutoff=CUTOFF,
        outliers=sample.per_input_row(outliers, False),
        scored=sample.used,
        settings=settings,
        notes=notes,
        quartiles=box,
        medcouple=medcouple,
        fences=fences,
        whiskers=_whiskers(ordered, fences),
    )


@kernel
def _whiskers(ordered: Floats, fences: tuple[float, float]) -> tuple[float, float]:
    first, end = np.searchsorted(ordered, fences[0]), np.searchsorted(ordered, fences[1], side="right")
    return ordered[first], ordered[end - 1]


@kernel
def _quartiles(y: Floats, hinges: bool) -> Quartiles:
    last = len(y) - 1
    depth = (last // 2) / 2 if hinges else last / 4
    return interpolate(y, depth), interpolate(y, last / 2), interpolate(y, last - depth)


@kernel
def _weighted_quartiles(y: Floats, counts: Floats, population: float) -> Quartiles:
    """Type 7 quartiles of the population in which each value occurs as often as its count says."""
    reached = np.empty(len(y))
    running = error = 0.0
    for i in range(len(y)):
        running, error = add_accurately(running, error, counts[i])
        reached[i] = running + error
    found = np.empty(3)
    for quarter in range(3):
        place = 1 + (population - 1) * ((quarter + 1) / 4)
        unit = np.floor(place)
        units = np.minimum(np.array([unit, unit + 1]), reached[-1])
        found[quarter] = interpolate(y[np.searchsorted(reached, units)], place - unit)
    return found[0], found[1], found[2]
