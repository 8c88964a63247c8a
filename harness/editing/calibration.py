"""Cutoffs that hold one level for every method, at a class's own numbers of rows and columns."""

from functools import lru_cache

import numpy as np
from scipy.special import chdtri, fdtri

import native
from harness.detectors import Calibration
from native.numerics.arrays import Floats
from native.numerics.moments import kept_moments

LEVEL = 0.999  # per row; the level at which the constants were fitted
REFIT_LEVEL = 0.99  # with the paper's 0.975, classes of 30 rows get nearly three times the false alarms


@lru_cache(maxsize=4096)
def calibrated_cutoffs(calibration: Calibration, level: float, n: int, p: int) -> Floats:
    """The cutoff (p + 1,) of a detector's own squared distance, for each number of observed items."""
    # A row with gaps gets the wider of the laws of the whole fit and of a fit to its own items.
    laws = ([law_quantile(calibration, level, n, fitted, k) for fitted in (k, p)] for k in range(1, p + 1))
    return _after_none(np.array(list(map(max, laws))))


def law_quantile(calibration: Calibration, level: float, n: int, p: int, observed: int) -> float:
    (scale, degrees), items = calibration.law(n, p), calibration.items or observed
    return scale * items * float(fdtri(items, degrees, level))


@lru_cache(maxsize=4096)
def predictive_cutoffs(level: float, n: int, p: int) -> Floats:
    """The same for a new normal row, measured by the mean and covariance of `n` others."""
    items = np.arange(1, p + 1)
    return _after_none((n * n - 1) * items / (n * (n - items)) * fdtri(items, n - items, level))


def own_cutoffs(cutoff: float, level: float, p: int) -> Floats:
    """The same from the cutoff of a detector without calibration."""
    quantiles = chdtri(np.arange(1, p + 1), 1 - level)
    return _after_none(cutoff * quantiles / quantiles[-1])


def refitted(values: Floats, distances: Floats, calibration: Calibration) -> tuple[Floats, Floats, int]:
    """Cerioli's (2010) step: the mean and covariance of the rows that the detector finds sound, and their count.

    In a small class, a highly robust fit holds the level only with a cutoff that hides most errors.
    """
    n, p = values.shape
    kept = distances <= calibrated_cutoffs(calibration, REFIT_LEVEL, n, p)[p]
    if kept.sum() <= p + 1:
        raise native.FailedFitError("Too few rows are sound.", "Add rows.")
    location, scatter = kept_moments(np.ascontiguousarray(values.T), kept)
    return location, scatter * native.consistency_factor(p, REFIT_LEVEL), int(kept.sum())


def _after_none(cutoffs: Floats) -> Floats:
    """A row without items has the distance 0, and any cutoff will do."""
    return np.append(1.0, cutoffs)
