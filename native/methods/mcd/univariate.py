"""The exact MCD of one column: the h consecutive sorted values with the least variance."""

import numpy as np

from native.compiler.jit import kernel
from native.numerics.arrays import Floats, Integers

_TIED_SHARE = 1e-10
# Settling a tie as robustbase does takes h additions a window. Past this many, the middle window wins.
_MOST_ADDITIONS = 2_000_000_000


def tightest_window(values: Floats, h: int) -> Floats:
    ordered = np.sort(values)
    spreads = _window_spreads(ordered, h)
    tied = np.flatnonzero(spreads <= spreads.min() + _TIED_SHARE * abs(spreads.min()))
    if len(tied) > 1 and spreads.min() > 0 and h * int(tied[-1]) <= _MOST_ADDITIONS:
        rounded = _updated_spreads(ordered, h, tied)
        tied = tied[~(rounded > rounded.min())]
    first = tied[(len(tied) - 1) // 2]
    return ordered[first : first + h]


def _window_spreads(ordered: Floats, h: int) -> Floats:
    """Each window's sum of squared deviations.

    All windows hold value h - 1. Summing outwards from it keeps outliers out of other windows' sums.
    """
    windows = len(ordered) - h + 1
    deviations = ordered - ordered[h - 1]

    def window_sums(terms: Floats) -> Floats:
        return np.cumsum(terms[h - 1 :: -1])[::-1][:windows] + np.cumsum(terms[h - 1 :])

    sums = window_sums(deviations)
    return window_sums(deviations * deviations) - sums * (sums / h)


@kernel
def _updated_spreads(ordered: Floats, h: int, tied: Integers) -> Floats:
    """The spreads of the `tied` windows with robustbase's rounding, which is what decides among them."""
    windows = tied[-1] + 1
    sums, spreads, spread = np.zeros(windows), np.empty(windows), 0.0
    for j in range(h):
        spread += ordered[j] * ordered[j]
        shifted = ordered[j:]
        for i in range(windows):
            sums[i] += shifted[i]
    spreads[0] = spread - sums[0] * sums[0] / h
    for i in range(1, windows):
        leaving, entering = ordered[i - 1], ordered[i + h - 1]
        spread = spreads[i - 1] - leaving * leaving + entering * entering
        spreads[i] = spread - sums[i] * sums[i] / h + sums[i - 1] * sums[i - 1] / h
    chosen = np.empty(len(tied))
    for i in range(len(tied)):
        chosen[i] = spreads[tied[i]]
    return chosen
