"""MAD, Qn and FQn. Each is consistent for the standard deviation of normal data."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from native.compiler.jit import kernel
from native.errors import InputError, NonFiniteError, SettingError, TooFewRowsError
from native.methods.univariate.pairwise import kth_difference
from native.numerics.arrays import Floats
from native.numerics.labels import cell_error, column_name
from native.numerics.medians import MAD_FACTOR, median_deviation, sorted_median
from native.numerics.sample import LARGEST_VALUE, as_floats, huge_value_error
from native.numerics.selection import gather, median_of, new_room

MAD, QN, FQN = range(3)
_QN_FACTOR = 2.21914
# robustbase's finite-sample factors for n = 2 to 12.
_QN_SMALL = (
    0.399356,
    0.99365,
    0.51321,
    0.84401,
    0.6122,
    0.85877,
    0.66993,
    0.87344,
    0.72014,
    0.88906,
    0.75743,
)


def mad(x: ArrayLike, *, axis: int | None = 0, omit_missing: bool = False) -> Any:
    """1.4826 times the median distance from the median, as `stats::mad`.

    Returns a float for one sample, else an array without `axis`; None pools all values.
    A missing value is an error unless `omit_missing`. The scale of mostly tied values is 0.
    """
    return _along(x, axis, omit_missing, MAD)


def qn(x: ArrayLike, *, axis: int | None = 0, omit_missing: bool = False) -> Any:
    """Qn of Rousseeuw and Croux (1993), with the factors of `robustbase::Qn`. Arguments as for `mad`."""
    return _along(x, axis, omit_missing, QN)


def fqn(x: ArrayLike, *, axis: int | None = 0, omit_missing: bool = False) -> Any:
    """FQn of Smirnov and Shevlyakov (2014), as `robcor::FastQn`. Arguments as for `mad`."""
    return _along(x, axis, omit_missing, FQN)


def _along(x: ArrayLike, axis: int | None, omit_missing: bool, kind: int) -> Any:
    given = values = as_floats(x)
    if axis is None or not values.ndim:
        values, axis = values.reshape(-1), 0
    if not (isinstance(axis, (int, np.integer)) and -values.ndim <= axis < values.ndim):
        raise SettingError(
            f"axis {axis!r} does not exist in data of shape {values.shape}.",
            "Use 0 for one scale per column.",
        )
    if not values.shape[axis]:
        raise TooFewRowsError("The sample is empty.", "A scale needs at least one value.")
    samples = (values if values.ndim == 1 else np.moveaxis(values, axis, -1)).copy()
    if kind != MAD:
        samples.sort()
    if samples.ndim == 1:
        if not math.isnan(scale := _scale(samples, kind, bool(omit_missing))):
            return scale
    else:
        scales = _scales(samples.reshape(-1, samples.shape[-1]), kind, bool(omit_missing))
        if not np.isnan(scales).any():
            return scales.reshape(samples.shape[:-1])
    raise _unusable(x, given, axis if given.ndim == values.ndim else None, omit_missing)


def _unusable(source: ArrayLike, values: Floats, axis: int | None, omit_missing: bool) -> InputError:
    if (huge := np.abs(values) > LARGEST_VALUE).any():
        return huge_value_error(source, huge)
    missing = np.isnan(values)
    if not omit_missing:
        remedy = "Pass omit_missing=True to leave such values out."
        return cell_error(NonFiniteError, source, missing, "The value in {} is missing.", remedy)
    column = int(missing.all(axis=0).argmax()) if values.ndim == 2 and axis in (0, -2) else None
    name = "a sample" if column is None else column_name(source, column)
    return TooFewRowsError(
        f"There are only missing values in {name}.", "A scale needs at least one value.", column=column
    )


@kernel
def _scales(samples: Floats, kind: int, omit_missing: bool) -> Floats:
    scales = np.empty(len(samples))
    for row in range(len(samples)):
        scales[row] = _scale(samples[row], kind, omit_missing)
    return scales


@kernel
def _scale(y: Floats, kind: int, omit_missing: bool) -> float:
    """The scale of a sample, or NaN if it is unusable. Except for the MAD it must be sorted, with NaN last."""
    n = huge = 0
    for i in range(len(y)):
        n += not np.isnan(y[i])
        huge += abs(y[i]) > LARGEST_VALUE
    if huge or not n or (n < len(y) and not omit_missing):
        return np.nan
    if kind != MAD:
        return sorted_scale(y[:n], kind)
    room = new_room(len(y))
    gather(room, y, 0.0, y)
    return MAD_FACTOR * median_of(room, n, median_of(room, n, np.nan))


@kernel
def sorted_scale(y: Floats, kind: int) -> float:
    if kind == QN:
        return _qn(y)
    centre = sorted_median(y)
    scale = MAD_FACTOR * median_deviation(y, centre)
    return scale if kind == MAD or scale == 0 else _one_step(y, centre, scale)


@kernel
def _qn(y: Floats) -> float:
    n = len(y)
    if n == 1:
        return 0.0
    h = n // 2 + 1
    scale = _QN_FACTOR * kth_difference(y, h * (h - 1) // 2)
    if n <= 12:
        return scale * _QN_SMALL[n - 2]
    bias = 1.60188 + (-2.1284 - 5.172 / n) / n if n % 2 else 3.67561 + (1.9654 + (6.987 - 77 / n) / n) / n
    return scale / (1 + bias / n)


@kernel
def _one_step(y: Floats, centre: float, scale: float) -> float:
    """One Newton step from the MAD towards the M-estimate that mimics Qn."""
    total = weighted = 0.0
    for i in range(len(y)):
        # The cap keeps 0 × inf out of the sum; the weight is zero long before it.
        square = min(((y[i] - centre) / scale) ** 2, 1e4)
        weight = np.exp(-0.5 * square)
        total += weight
        weighted += square * weight
    return float(scale * (1 - (total - len(y) / np.sqrt(2.0)) / weighted))
