"""The start of BACON: weighted medians, distances from them and the closest rows, all without sorting."""

import numpy as np

from native.compiler.jit import inline_kernel, kernel
from native.compiler.lanes import LANES, add_lanes, at_most, less, load, splat, where
from native.numerics.arrays import Booleans, Floats
from native.numerics.mahalanobis import ROW_BLOCK
from native.numerics.selection import plain_median
from native.numerics.sums import add_accurately

# From this many values on, a pilot sample brackets the quantile, so that one pass discards most of them.
_PILOT_FROM = 4096
_PILOT_SIZE = 512
_PILOT_MARGIN = 0.06
# Shares of weight this close to one half are recomputed with accurate sums.
_NEAR_HALF = 1e-10
# Whole weights up to this size sum exactly, in any order.
_LARGEST_EXACT_WEIGHT = 1e6


@kernel
def fill_medians(columns: Floats, weights: Floats, midpoint: bool, slack: float, medians: Floats) -> None:
    """Weighted medians of the observed values.

    Where the weight splits evenly, to within `slack`, the two neighbours are averaged: by weight, or
    plainly with `midpoint`.
    """
    fractions = 0
    for i in range(len(weights)):
        fractions += (weights[i] != np.floor(weights[i])) | (weights[i] > _LARGEST_EXACT_WEIGHT)
    for j in range(len(columns)):
        lower, share, near, near_weights = _quantile(columns[j], weights, 0.5 - _NEAR_HALF)
        medians[j] = lower
        if share < 0.5 + _NEAR_HALF:
            excess = (_accurate_share(columns[j], weights, lower) if fractions else share) - 0.5
            if excess <= slack:
                upper, average = _neighbours(near, near_weights, lower)
                medians[j] = upper if excess < -slack else (lower + upper) / 2 if midpoint else average


@kernel
def fill_plain_medians(columns: Floats, medians: Floats, first: int, end: int) -> None:
    for j in range(first, end):
        medians[j] = plain_median(columns[j])


@kernel
def fill_euclidean(columns: Floats, centre: Floats, distances: Floats, first: int, end: int) -> None:
    """Squared Euclidean distances over the observed cells, times p over their number.

    The sums are accurate to the last bit, as R's are, so that rounded data tie in the same rows.
    """
    p = len(columns)
    errors, observed = np.empty(ROW_BLOCK), np.empty(ROW_BLOCK)
    for start in range(first, end, ROW_BLOCK):
        sums = distances[start : min(start + ROW_BLOCK, end)]
        for i in range(len(sums)):
            sums[i] = errors[i] = observed[i] = 0.0
        for j in range(p):
            column, middle = columns[j, start : start + ROW_BLOCK], centre[j]
            for i in range(len(sums)):
                square = (column[i] - middle) * (column[i] - middle)
                seen = square == square
                sums[i], errors[i] = add_accurately(sums[i], errors[i], square if seen else 0.0)
                observed[i] += 1.0 if seen else 0.0
        for i in range(len(sums)):
            sums[i] = (sums[i] + errors[i]) * p / observed[i]


@kernel
def mark_closest(distances: Floats, size: int, good: Booleans) -> None:
    """Mark the `size` smallest distances, the earlier rows on ties."""
    n = len(distances)
    limit, share, _, _ = _quantile(distances, np.ones(n), (size - 0.5) / n)
    for i in range(n):
        good[i] = distances[i] <= limit
    surplus, row = round(share * n) - size, n - 1
    while surplus > 0 and row >= 0:
        if distances[row] == limit:
            good[row] = False
            surplus -= 1
        row -= 1


@kernel
def _quantile(values: Floats, weights: Floats, share: float) -> tuple[float, float, Floats, Floats]:
    """The least value with more than `share` of the weight at or below it, and the share it has there.

    Also returns the values around it, in row order, and their weights.
    """
    low, high = -np.inf, np.inf
    if len(values) >= _PILOT_FROM:
        low = _pilot_quantile(values, weights, share - _PILOT_MARGIN) if share > _PILOT_MARGIN else low
        high = _pilot_quantile(values, weights, share + _PILOT_MARGIN)
    below, through, total = _weigh(values, weights, len(values), low, high)
    target = share * total
    if not below <= target < through - 2 * _NEAR_HALF * total:
        low, high, below = -np.inf, np.inf, 0.0
    count = 0
    for i in range(len(values)):
        count += (values[i] >= low) & (values[i] <= high)
    kept = np.empty((4, count + 1))
    _keep(values, weights, len(values), low, high, kept[0], kept[1])
    for i in range(count):
        kept[2, i], kept[3, i] = kept[0, i], kept[1, i]
    value, reached = _select(kept[2], kept[3], count, target - below)
    return value, (below + reached) / total, kept[0][:count], kept[1][:count]


@kernel
def _pilot_quantile(values: Floats, weights: Floats, share: float) -> float:
    pilot = np.empty((2, _PILOT_SIZE))
    count, total = 0, 0.0
    for draw in range(_PILOT_SIZE):
        row = draw * len(values) // _PILOT_SIZE
        if not np.isnan(values[row]):
            pilot[0, count], pilot[1, count] = values[row], weights[row]
            total += weights[row]
            count += 1
    return _select(pilot[0], pilot[1], count, share * total)[0]


@kernel
def _select(values: Floats, weights: Floats, count: int, target: float) -> tuple[float, float]:
    """Weighted quickselect among the first `count` values, which it overwrites."""
    passed, pivot, state = 0.0, np.nan, 1
    while count > 0:
        # A pivot from a scattered place keeps sorted or patterned columns from taking quadratic time.
        state = (state * 69069 + 12345) & 0xFFFFFFFF
        a, b, c = values[(state * count) >> 32], values[count // 2], values[count // 4]
        pivot = max(min(a, b), min(max(a, b), c))
        below, through, _ = _weigh(values, weights, count, pivot, pivot)
        if passed + below > target:
            count = _keep(values, weights, count, -np.inf, np.nextafter(pivot, -np.inf), values, weights)
            continue
        passed += through
        if passed > target or pivot == np.inf:
            break
        count = _keep(values, weights, count, np.nextafter(pivot, np.inf), np.inf, values, weights)
    return pivot, passed


@kernel
def _weigh(
    values: Floats, weights: Floats, count: int, low: float, high: float
) -> tuple[float, float, float]:
    """The weight below `low`, the weight up to `high`, and that of all observed values."""
    zero = belows = throughs = totals = splat(0.0)
    whole = count // LANES * LANES
    for at in range(0, whole, LANES):
        some, their_weights = load(values, at), load(weights, at)
        belows += where(less(some, splat(low)), their_weights, zero)
        throughs += where(at_most(some, splat(high)), their_weights, zero)
        totals += where(at_most(some, some), their_weights, zero)
    below, through, total = add_lanes(belows), add_lanes(throughs), add_lanes(totals)
    for i in range(whole, count):
        value, weight = values[i], weights[i]
        below += weight if value < low else 0.0
        through += weight if value <= high else 0.0
        total += weight if value == value else 0.0
    return below, through, total


@inline_kernel
def _keep(
    values: Floats, weights: Floats, count: int, low: float, high: float, kept: Floats, kept_weights: Floats
) -> int:
    """Copy the values from `low` to `high` with their weights, free of branches. Returns how many."""
    place = np.uint64(0)
    for i in range(count):
        value = values[i]
        kept[place], kept_weights[place] = value, weights[i]
        place += np.uint64((value >= low) & (value <= high))
    return int(np.int64(place))


@kernel
def _accurate_share(values: Floats, weights: Floats, limit: float) -> float:
    below = below_error = total = total_error = 0.0
    for i in range(len(values)):
        below, below_error = add_accurately(below, below_error, weights[i] * (values[i] <= limit))
        total, total_error = add_accurately(total, total_error, weights[i] * (values[i] == values[i]))
    return (below + below_error) / (total + total_error)


@kernel
def _neighbours(values: Floats, weights: Floats, lower: float) -> tuple[float, float]:
    """The next value of positive weight above `lower`, and its weighted average with its predecessor.

    The predecessor is that of a stable sort, even if it weighs nothing.
    """
    upper, upper_row = np.inf, 0
    for i in range(len(values)):
        candidate = values[i] if (values[i] > lower) & (weights[i] > 0) else np.inf
        if candidate < upper:
            upper, upper_row = candidate, i
    lower_weight, upper_weight = 0.0, weights[upper_row]
    for i in range(len(values)):
        value = values[i]
        if (value >= lower) & ((value < upper) | ((value == upper) & (i < upper_row))):
            lower, lower_weight = value, weights[i]
    return upper, (lower_weight * lower + upper_weight * upper) / (lower_weight + upper_weight)
