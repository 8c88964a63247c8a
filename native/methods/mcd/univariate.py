"""The exact MCD of one column: the h consecutive sorted values with the least variance."""

import numpy as np

from native.compiler.jit import kernel
from native.numerics.arrays import Floats

_TIED_SHARE = 1e-10
# Settling a tie as robustbase does takes h additions a window. Past this many, the middle window wins.
_MOST_ADDITIONS = 2_000_000_000


def tightest_window(values: Floats, h: int) -> Floats:
    ordered = np.sort(values)
    spreads = _window_spreads(ordered, h)
    tied = np.flatnonzero(spreads <= spreads.min() + _TIED_SHARE * abs(spreads.min()))
    if len(tied) > 1 and spreads.min() > 0 and h * int(tied[-1]) <= _MOST_ADDITIONS:
        rounded = _rounded_spreads(ordered[: tied[-1] + h], h)[tied]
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


def _rounded_spreads(ordered: Floats, h: int) -> Floats:
    """Each window's spread with the rounding error that it has in robustbase, where that settles ties.

    A spread is Σx² − (Σx)² / h. The error is that of one running total over all terms that ever enter or leave.
    """
    squares, of_sums = ordered * ordered, _sums_from_the_left(ordered, h) ** 2 / h
    changes = np.column_stack([-squares[:-h], squares[h:], -of_sums[1:], of_sums[:-1]])
    ledger = np.concatenate([squares[:h], -of_sums[:1], changes.ravel()])
    return np.cumsum(ledger)[h :: changes.shape[1]]


@kernel
def _sums_from_the_left(values: Floats, h: int) -> Floats:
    """The sum of every h consecutive values. All windows advance together, which vectorises."""
    sums = np.zeros(len(values) - h + 1)
    for offset in range(h):
        shifted = values[offset:]
        for i in range(len(sums)):
            sums[i] += shifted[i]
    return sums
