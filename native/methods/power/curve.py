"""One variable under a trial power: its transform, how normal that looks, and its likelihood.

Both families are expm1(a L) / a of a signed logarithm L. For Box-Cox, L = log y and a is the power.
For Yeo-Johnson, L = sign(y) log(1 + |y|), and a is the power less 2 where y is negative.
"""

from typing import Literal, NamedTuple

import numpy as np

from native.compiler.jit import kernel
from native.numerics.arrays import Floats, Integers
from native.numerics.elementwise import expm1, total
from native.numerics.medians import MAD_FACTOR, median_deviation, sorted_median

type Family = Literal["box-cox", "yeo-johnson"]

FAMILIES = ("box-cox", "yeo-johnson")
_NORMAL_MAD = 1.482602218505602  # 1 / qnorm(3/4)
_HUBER_BEND = 1.5
_HUBER_MEAN_SQUARE = 0.7784655  # of a normal variable clipped at the bend
_BISQUARE_REACH = 0.5
_KNOT_FACTOR = 1.5
_INSIDE_BOUND = 1e-5


class Curve(NamedTuple):
    """A variable's observed values, in rising order, with room to try powers on them."""

    values: Floats  # standardised
    logs: Floats
    signed: bool  # whether the family is Yeo-Johnson
    normal_scores: Floats
    subsample: Integers  # the rising positions on which Huber's estimates rest; empty for all
    transformed: Floats  # under the power tried last
    scratch: Floats


def standardisation(ordered: Floats, family: Family) -> tuple[float, float]:
    """What to subtract, and then divide by, so that the power does not depend on the unit."""
    median = sorted_median(ordered)
    return (0.0, median) if family == "box-cox" else (median, MAD_FACTOR * median_deviation(ordered, median))


def signed_logs(values: Floats, family: Family) -> Floats:
    return np.log(values) if family == "box-cox" else np.copysign(np.log1p(np.abs(values)), values)


def normal_scores(n: int) -> Floats:
    from scipy.special import ndtri  # slow to import

    lower = ndtri((np.arange(1, n // 2 + 1) - 1 / 3) / (n + 1 / 3))
    return np.concatenate([lower, np.zeros(n % 2), -lower[::-1]])


def new_curve(values: Floats, family: Family, scores: Floats, subsample: Integers | None = None) -> Curve:
    positions = np.empty(0, dtype=np.int64) if subsample is None else subsample
    logs = signed_logs(values, family)
    return Curve(values, logs, family == "yeo-johnson", scores, positions, *np.empty((2, len(values))))


@kernel
def raise_to(logs: Floats, power: float, signed: bool, out: Floats) -> None:
    """The transform of values given by their signed logarithms, in any order. NaN stays NaN."""
    lower_power = power - 2 if signed else power
    upper_inverse, lower_inverse = 1 / power, 1 / lower_power
    for i in range(len(logs)):
        log = logs[i]
        exponent, inverse = (lower_power, lower_inverse) if log < 0 else (power, upper_inverse)
        raised = expm1(exponent * log) * inverse
        out[i] = log if (exponent == 0) | (log != log) else raised


@kernel
def transform(curve: Curve, power: float, rectified: bool) -> None:
    """Fill `curve.transformed`. If `rectified`, the tail that the power would squeeze follows a tangent."""
    values, out, n = curve.values, curve.transformed, len(curve.values)
    raise_to(curve.logs, power, curve.signed, out)
    if not rectified or power == 1:
        return
    upper = power < 1
    quartile = n - (n + 3) // 4 if upper else (n + 3) // 4 - 1
    exponent = power - 2 if curve.signed and not upper else power
    height = _KNOT_FACTOR * out[quartile]
    if exponent * height > abs(exponent) * _INSIDE_BOUND - 1:
        log = np.log1p(exponent * height) / exponent if exponent else height
    else:  # the transform is bounded, and never gets so far
        height = (abs(exponent) * _INSIDE_BOUND - 1) / exponent
        log = np.log(abs(exponent) * _INSIDE_BOUND) / exponent
    knot = np.copysign(np.expm1(abs(log)), log) if curve.signed else np.exp(log)
    slope = np.exp((power - 1) * log)
    split = n  # numba's searchsorted would import scipy.linalg whenever this kernel is loaded
    for i in range(n):
        split -= values[i] >= knot
    tail, straightened = (values[split:], out[split:]) if upper else (values[:split], out[:split])
    for i in range(len(tail)):
        straightened[i] = height + (tail[i] - knot) * slope


@kernel
def huber_estimates(curve: Curve) -> tuple[float, float]:
    """One-step location and scale of the transformed values, from their median and MAD."""
    y = curve.transformed
    if len(curve.subsample):
        y = np.empty(len(curve.subsample))
        for i in range(len(y)):  # indexing by an array is slow to compile
            y[i] = curve.transformed[curve.subsample[i]]
    terms = curve.scratch[: len(y)]
    median = sorted_median(y)
    bend = _HUBER_BEND * _NORMAL_MAD * median_deviation(y, median)
    for i in range(len(y)):
        terms[i] = bend / max(abs(y[i] - median), bend)
    weight = total(terms)
    for i in range(len(y)):
        terms[i] = min(max(y[i] - median, -bend), bend)
    location = median + total(terms) / weight
    bend = _HUBER_BEND * _NORMAL_MAD * median_deviation(y, location)
    for i in range(len(y)):
        terms[i] = min(abs(y[i] - location), bend) ** 2
    return location, np.sqrt(total(terms) / len(y) / _HUBER_MEAN_SQUARE)


@kernel
def misfit(curve: Curve, power: float) -> float:
    """The mean bisquare loss between the rectified transform and normal quantiles."""
    transform(curve, power, bool(np.bool_(True)))  # a literal would compile the callee a second time
    location, scale = huber_estimates(curve)
    if not 0 < scale < np.inf:
        return np.inf
    y, scores, terms, inverse = curve.transformed, curve.normal_scores, curve.scratch, 1 / scale
    for i in range(len(y)):
        gap = min(abs((y[i] - location) * inverse - scores[i]) * (1 / _BISQUARE_REACH), 1.0)
        terms[i] = 1 - (1 - gap * gap) ** 3
    return _BISQUARE_REACH * total(terms) / len(y)


@kernel
def central_range(curve: Curve, power: float, rectified: bool, reach: float) -> tuple[int, int]:
    """The first and the end position of the values within `reach` Huber scales of Huber's location."""
    transform(curve, power, rectified)
    location, scale = huber_estimates(curve)
    y, first, end = curve.transformed, 0, len(curve.values)
    while first < end and not abs((y[first] - location) / scale) <= reach:
        first += 1
    while first < end and not abs((y[end - 1] - location) / scale) <= reach:
        end -= 1
    return first, end


@kernel
def log_likelihood(curve: Curve, power: float, first: int, end: int) -> float:
    """The normal profile log-likelihood of the values in a range, with the Jacobian and no constant."""
    logs, y = curve.logs[first:end], curve.scratch[first:end]
    raise_to(logs, power, curve.signed, y)
    mean = total(y) / len(y)
    for i in range(len(y)):
        y[i] = (y[i] - mean) ** 2
    variance = total(y) / len(y)
    if not 0 < variance < np.inf:
        return -np.inf
    return float(-len(y) / 2 * np.log(variance) + (power - 1) * total(logs))
