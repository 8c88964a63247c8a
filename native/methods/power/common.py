"""One robust power for all the columns of a table, chosen from a grid.

A small class cannot support a power for each column, and a negative power would hide gross errors.
"""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from native.compiler.jit import kernel
from native.compiler.threads import map_columns
from native.errors import InputError, SettingError
from native.methods.power.curve import (
    FAMILIES,
    Curve,
    Family,
    central_range,
    log_likelihood,
    misfit,
    new_curve,
    normal_scores,
    raise_to,
    signed_logs,
    standardisation,
)
from native.numerics.arrays import Booleans, Floats
from native.numerics.medians import median_deviation, sorted_median
from native.numerics.sample import as_floats
from native.numerics.settings import require_choice

GRID = tuple(step / 20 for step in range(21))
# A longer column is represented by this many of its quantiles, which place a power far more finely than the grid.
MOST_VALUES = 4_096
_LEAST_VALUES = 3
_REACH = NormalDist().inv_cdf(0.995)
_STEPS = 2


@dataclass(frozen=True, kw_only=True, eq=False)
class CommonPower:
    family: Family
    power: float  # the grid's first, if no column is informative
    centres: Floats  # (p,), subtracted before the transform: 0 for Box-Cox, else the median
    scales: Floats  # (p,), then divided by: the median for Box-Cox, else the MAD; 1 where there is none
    informative: Booleans  # (p,), whether the column had enough different values to count
    log_likelihoods: Floats  # (p, grid), of each column's central values; 0 where not informative

    def transform(self, X: ArrayLike) -> Floats:
        """Transform (n, p) values. Box-Cox takes 0 to -1 / power (-inf at power 0), and negatives to NaN."""
        with np.errstate(divide="ignore", invalid="ignore"):
            logs = np.ascontiguousarray(signed_logs((as_floats(X) - self.centres) / self.scales, self.family))
        transformed = np.empty(logs.shape)
        raise_to(logs.reshape(-1), self.power, self.family == "yeo-johnson", transformed.reshape(-1))
        return transformed


def common_power(X: ArrayLike, *, family: Family = "box-cox", powers: ArrayLike = GRID) -> CommonPower:
    """The steps of `robust_power`, with the columns' losses and likelihoods summed over the grid `powers`.

    Cells of `X` (n, p) that are missing or infinite are passed over, and for Box-Cox those of 0 or less.
    """
    require_choice("family", family, FAMILIES)
    values, grid = as_floats(X), np.array(as_floats(powers))
    if values.ndim != 2:
        raise InputError(f"The data have shape {values.shape}.", "Pass a table of rows and columns.")
    if grid.ndim != 1 or not len(grid) or not np.isfinite(grid).all():
        raise SettingError("powers must be a list of one or more finite numbers.", "Correct that setting.")
    p = values.shape[1]
    centres, scales = np.zeros(p), np.ones(p)
    curves, weights = {}, {}
    for column, ordered in enumerate(
        map_columns(lambda j: _usable(values[:, j], family), values.shape[::-1])
    ):
        if not len(ordered):
            continue
        centres[column], scale = standardisation(ordered, family)
        scales[column] = scale or 1.0
        if len(ordered) >= _LEAST_VALUES and median_deviation(ordered, sorted_median(ordered)) > 0:
            count = min(len(ordered), MOST_VALUES)
            quantiles = ordered[(2 * np.arange(count) + 1) * len(ordered) // (2 * count)]
            curves[column] = new_curve((quantiles - centres[column]) / scale, family, normal_scores(count))
            weights[column] = len(ordered) / count

    losses, profiles = np.zeros(len(grid)), np.zeros((p, len(grid)))
    for column, curve in curves.items():
        losses += weights[column] * len(curve.values) * _misfits(curve, grid)
    power = float(grid[losses.argmin()])
    for step in range(_STEPS):
        for column, curve in curves.items():
            profiles[column] = weights[column] * _profile(curve, power, step == 0, grid)
        power = float(grid[profiles.sum(axis=0).argmax()])
    return CommonPower(
        family=family,
        power=power,
        centres=centres,
        scales=scales,
        informative=np.isin(np.arange(p), list(curves)),
        log_likelihoods=profiles,
    )


def _usable(column: Floats, family: Family) -> Floats:
    ordered = np.sort(column)
    floor = 0.0 if family == "box-cox" else -np.inf
    return ordered[np.searchsorted(ordered, floor, side="right") : np.searchsorted(ordered, np.inf)]


@kernel
def _misfits(curve: Curve, grid: Floats) -> Floats:
    return np.array([misfit(curve, power) for power in grid])


@kernel
def _profile(curve: Curve, power: float, rectified: bool, grid: Floats) -> Floats:
    """The log-likelihoods of the values that are central under `power`; zeros if those are all equal."""
    first, end = central_range(curve, power, rectified, _REACH)
    if end - first < 2 or curve.logs[first] == curve.logs[end - 1]:
        return np.zeros(len(grid))
    return np.array([log_likelihood(curve, trial, first, end) for trial in grid])
