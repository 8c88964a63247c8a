"""Factors that make the MCD scatter unbiased for normal data.

Consistency: Croux & Haesbroeck (1999). Small samples: Pison, Van Aelst & Willems (2002).
The figures in both tables are robustbase's.
"""

import math
from typing import Literal

import numpy as np
from scipy import special

from native.errors import TooFewRowsError
from native.numerics.mahalanobis import chi2_quantile

type Stage = Literal["raw", "reweighted"]

# Coefficients of the fitted curves by stage and alpha: for p = 1, for p = 2, and for more columns.
_CURVES: dict[tuple[Stage, float], tuple[tuple[float, ...], ...]] = {
    ("raw", 0.5): (
        (0.262024211897096, 0.604756680630497),
        (0.673292623522027, 0.691365864961895),
        (1.42764571687802, 1.26263336932151, 1.06141115981725, 1.28907991440387),
    ),
    ("raw", 0.875): (
        (-0.351584646688712, 1.01646567502486),
        (0.446537815635445, 1.06690782995919),
        (0.455179464070565, 1.11192541278794, 0.294241208320834, 1.09649329149811),
    ),
    ("reweighted", 0.5): (
        (1.11098143415027, 1.5182890270453),
        (3.11101712909049, 1.91401056721863),
        (1.02842572724793, 1.67659883081926, 0.26800273450853, 1.35968562893582),
    ),
    ("reweighted", 0.875): (
        (-0.66046776772861, 0.88939595831888),
        (0.79473550581058, 1.10081930350091),
        (0.544482443573914, 1.25994483222292, 0.343791072183285, 1.25159004257133),
    ),
}

# Where the curves fit badly at alpha = 0.5, robustbase has simulated (raw, reweighted) factors by (p, n).
_SIMULATED = {
    (2, 4): (3.15342, 2.216302),
    (2, 5): (1.799889, 1.418526),
    (2, 6): (2.258497, 1.635601),
    (3, 6): (2.12777, 1.73511),
    (3, 7): (2.718898, 2.06681),
    (3, 8): (1.993509, 1.545905),
    (3, 9): (2.220433, 1.659655),
    (3, 10): (1.820585, 1.456835),
    (4, 8): (2.950549, 2.388892),
    (4, 9): (2.145387, 1.847626),
    (4, 10): (2.382224, 1.96998),
    (4, 11): (1.927077, 1.630723),
    (4, 12): (2.032489, 1.701272),
    (4, 13): (1.8371, 1.521008),
    (5, 10): (2.229573, 1.968153),
    (5, 11): (2.494447, 2.168931),
    (5, 12): (2.016117, 1.784373),
    (5, 13): (2.190061, 1.894409),
    (5, 14): (1.877996, 1.667912),
    (5, 15): (1.978964, 1.693007),
    (5, 16): (1.767284, 1.545176),
    (6, 12): (2.580264, 2.275891),
    (6, 13): (2.109121, 1.866587),
    (6, 14): (2.240741, 2.014249),
    (6, 15): (1.944719, 1.750567),
    (6, 16): (2.043397, 1.829363),
    (6, 17): (1.821808, 1.650019),
    (6, 18): (1.89725, 1.689043),
    (7, 14): (2.165233, 1.95771),
    (7, 15): (2.320281, 2.074066),
    (7, 16): (2.007836, 1.847385),
    (7, 17): (2.086471, 1.905408),
    (7, 18): (1.884052, 1.71393),
    (7, 19): (1.950563, 1.768425),
    (7, 20): (1.76926, 1.63908),
    (8, 16): (2.340443, 2.164121),
    (8, 17): (2.048262, 1.871024),
    (8, 18): (2.161097, 1.979485),
    (8, 19): (1.926082, 1.782417),
    (8, 20): (1.995422, 1.84489),
    (9, 18): (2.093386, 1.938822),
    (9, 19): (2.185793, 2.050409),
    (9, 20): (1.948989, 1.834863),
}


def consistency_factor(p: int, share: float) -> float:
    """Undoes the shrinkage from keeping only the central `share` of a normal distribution."""
    return share / float(special.gammainc(p / 2 + 1, chi2_quantile(share, p) / 2))


def small_sample_factor(stage: Stage, n: int, p: int, alpha: float) -> float:
    if alpha == 0.5 and (p, n) in _SIMULATED:
        return _SIMULATED[p, n][stage == "reweighted"]
    # The share of the scatter that remains is known at three values of alpha, and linear between them.
    known = {0.5: _curve(stage, 0.5, n, p), 0.875: _curve(stage, 0.875, n, p), 1.0: 1.0}
    shrinkage = float(np.interp(alpha, list(known), list(known.values())))
    if shrinkage <= 0:
        raise TooFewRowsError(
            f"MCD's small-sample correction is negative for {n} rows and {p} columns at alpha={alpha:g}.",
            "Add rows, use fewer columns, or pass correction=False.",
        )
    return 1 / shrinkage


def _curve(stage: Stage, alpha: float, n: int, p: int) -> float:
    coefficients = _CURVES[stage, alpha][min(p, 3) - 1]
    if p <= 2:
        a, b = coefficients
        return 1 - math.exp(a) / math.pow(n, b)
    a2, b2, a3, b3 = coefficients
    # The shortfalls at n = 2 p² and n = 3 p² fix a power law in n.
    at_two, at_three = a2 / math.pow(p, b2), a3 / math.pow(p, b3)
    return 1 - at_two * math.pow(2 * p * p / n, math.log(at_two / at_three) / math.log(1.5))
