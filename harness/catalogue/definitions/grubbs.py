"""Grubbs' test, with Bonferroni's bound for its p-value."""

import numpy as np
import scipy

from harness.catalogue.definitions import steps
from native.numerics.arrays import Floats
from rbridge.outcome import Answer


def grubbs(x: Floats, *, repeat: bool, alpha: float = 0.05, side: str = "both") -> Answer:
    used = steps.complete(x)
    steps.require(used.sum() >= 3, "there are fewer than three values")
    steps.require(np.ptp(x[used]) > 0, "all values are equal")
    centred = left = x[used] - steps.middle_values(x)
    tails = 2 if side == "both" else 1
    statistics, p_values, rejected = [], [], []
    while len(left) >= 3 and np.ptp(left) > 0:
        n, below, above = len(left), left.mean() - left.min(), left.max() - left.mean()
        is_low = below > above if side == "both" else side == "low"
        suspect = left.argmin() if is_low else left.argmax()
        others = np.delete(left, suspect)
        spread = (others - others[0]).std(ddof=1) * np.sqrt(n / (n - 1))
        t = abs(left[suspect] - others.mean()) / spread
        statistics.append((below if is_low else above) / left.std(ddof=1))
        p_values.append(min(1.0, tails * n * scipy.stats.t.sf(t, n - 2)))
        if p_values[-1] < alpha:
            rejected.append(left[suspect])
        if p_values[-1] >= alpha or not repeat:
            break
        left = others
    t = scipy.stats.t.isf(alpha / (tails * n), n - 2)
    return {
        "statistics": np.array(statistics),
        "p_values": np.array(p_values),
        "cutoff": np.array([(n - 1) ** 2 / n * t**2 / (n - 2 + t**2)]),
        "outliers": steps.per_row(np.isin(centred, rejected), used),
    }
