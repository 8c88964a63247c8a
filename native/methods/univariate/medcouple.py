"""The medcouple of Brys, Hubert and Struyf (2004), in O(n log n) time and O(n) memory.

A value u above the median and one v below it score (u - v) / (u + v), which rises with log u - log v.
So the median score is found among differences of sorted values, as Qn is.
"""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from native.compiler.jit import kernel
from native.methods.univariate.pairwise import kth_difference_from
from native.methods.univariate.variable import read_variable
from native.numerics.arrays import Floats
from native.numerics.medians import sorted_median
from native.numerics.settings import require_choice

_USUAL_REACH = 1.6  # at their central density, half of the logs' differences would lie in so long a stretch
_ROBUSTBASE_TIE = 1e-14  # of the median's size
_ROBUSTBASE_AVERAGES_UP_TO = 100


def medcouple(x: ArrayLike, *, variant: Literal["robustbase"] | None = None) -> float:
    """A robust measure of the skewness of `x` (n,), from -1 to 1. Missing values are passed over.

    The variant reproduces `robustbase::mc`: above 100 values it takes the lower of two middle scores,
    and it gives ±1 whenever the median is the least or the greatest value.
    """
    require_choice("variant", variant, (None, "robustbase"))
    ordered = read_variable(x, "The medcouple", 1).columns[0]
    ordered.sort()
    return sorted_medcouple(ordered, variant == "robustbase")


@kernel
def sorted_medcouple(y: Floats, as_robustbase: bool) -> float:
    n, median = len(y), sorted_median(y)
    if n < 3:
        return 0.0
    centred = y - median
    slack = _ROBUSTBASE_TIE * abs(median) if as_robustbase else 0.0
    below = -centred[: np.searchsorted(centred, -slack)][::-1]
    above = centred[np.searchsorted(centred, slack, side="right") :]
    averages = not as_robustbase or n <= _ROBUSTBASE_AVERAGES_UP_TO
    if as_robustbase and not (len(below) and len(above)):
        return 1.0 if len(above) else -1.0 if len(below) or not averages else 0.0

    # Values tied with the median score -1 with those below it and 1 with those above. Among themselves
    # they score one 0 each, and otherwise -1 as often as 1. Ranks count from the first score of two others.
    ties = n - len(below) - len(above)
    count = (len(below) + ties) * (len(above) + ties)
    rank = (count - 1) // 2 - len(below) * ties - ties * (ties - 1) // 2
    negatives = _count_negative(below, above) if ties else 0  # the zeros come after these
    zeros_passed = min(max(rank + 1 - negatives, 0), ties)
    lower, upper = _neighbouring_scores(below, above, rank - zeros_passed)
    lower = 0.0 if negatives <= rank < negatives + ties else lower
    upper = 0.0 if negatives <= rank + 1 < negatives + ties else upper
    return (lower + upper) / 2 if averages and count % 2 == 0 else lower


@kernel
def _count_negative(below: Floats, above: Floats) -> int:
    count = nearer = 0
    for distance in below:
        while nearer < len(above) and above[nearer] < distance:
            nearer += 1
        count += nearer
    return count


@kernel
def _neighbouring_scores(below: Floats, above: Floats, rank: int) -> tuple[float, float]:
    """The scores of this rank, counted from 0, and the next. Before the first is -1, and after the last 1."""
    count = len(below) * len(above)
    if rank < -1 or rank >= count:
        return (-1.0, -1.0) if rank < 0 else (1.0, 1.0)
    if rank == -1:
        return -1.0, _score(above[0], below[-1]) if count else 1.0

    # Lift one side until every difference across the sides exceeds every difference within one.
    logs = np.log(np.concatenate((below, above)))
    low, high = logs[: len(below)], logs[len(below) :]
    high += low[-1] - high[0] + max(low[-1] - low[0], high[-1] - high[0]) + 1
    within = len(logs) * (len(logs) - 1) // 2 - count
    guess = high[len(high) // 2] - low[len(low) // 2]
    difference = kth_difference_from(logs, within + rank + 1, guess, guess - _USUAL_REACH, within)

    # The scores are taken from the pairs on either side of that difference, free of the logs' rounding.
    score, next_score, up_to, j = -1.0, 1.0, 0, 0
    for i in range(len(high)):
        while j < len(low) and high[i] - low[j] > difference:
            j += 1
        up_to += len(low) - j
        if j < len(low):
            score = max(score, _score(above[i], below[j]))
        if j:
            next_score = min(next_score, _score(above[i], below[j - 1]))
    return score, score if up_to > rank + 1 else next_score


@kernel
def _score(above: float, below: float) -> float:
    return (above - below) / (above + below)
