"""Weighted medians, without sorting."""

import numpy as np

from native.compiler.fusion import borrowed
from native.compiler.jit import inline_kernel, kernel
from native.compiler.lanes import (
    LANES,
    Lanes,
    add_lanes,
    at_most,
    count_set,
    least,
    less,
    load_one,
    minimum,
    splat,
    store_chosen,
    where,
)
from native.compiler.passes import load_before
from native.numerics.arrays import Floats
from native.numerics.sums import add_accurately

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
    room = np.empty((2, len(weights) + LANES))
    for j in range(len(columns)):
        values = columns[j]
        lower, share = _quantile(values, weights, 0.5 - _NEAR_HALF, room)
        medians[j] = lower
        if share < 0.5 + _NEAR_HALF:
            excess = (_accurate_share(values, weights, lower) if fractions else share) - 0.5
            if excess <= slack:
                upper = _successor(values, weights, lower)
                if excess < -slack:
                    medians[j] = upper
                else:
                    medians[j] = (lower + upper) / 2 if midpoint else _average(values, weights, lower, upper)


@kernel
def _quantile(values: Floats, weights: Floats, share: float, room: Floats) -> tuple[float, float]:
    """The least value with more than `share` of the weight at or below it, and the share it has there."""
    kept, kept_weights = borrowed(room)[0], borrowed(room)[1]
    count, total = _keep(values, weights, len(values), np.nan, np.nan, kept, kept_weights)
    value, reached = _select(kept, kept_weights, count, share * total)
    return value, reached / total


@kernel
def _select(values: Floats, weights: Floats, count: int, target: float) -> tuple[float, float]:
    """Weighted quickselect, with a pivot in each lane, among the first `count` values, which it overwrites.

    Returns the least value with more than `target` at or below it, or else the greatest, and the weight there.
    """
    zero, none = splat(0.0), splat(np.nan)
    found, found_weight, greatest, passed, state = np.nan, 0.0, np.nan, 0.0, 1
    while count > 0:
        # Pivots from scattered places keep sorted or patterned columns from taking quadratic time.
        state = (state * 69069 + 12345) & 0xFFFFFFFF
        pivots, offset = zero, (state * count) >> 32
        for place in range(LANES):
            pivots = where(np.uint8(1 << place), load_one(values, (place * count + offset) // LANES), pivots)
        through = splat(passed) + _weigh(values, weights, count, pivots)
        over = less(splat(target), through)
        low, high = -least(where(over, none, zero - pivots)), least(where(over, pivots, none))
        if not np.isnan(high):
            found, found_weight = high, least(where(over, through, none))
        if not np.isnan(low):
            greatest, passed = low, -least(where(over, none, zero - through))
        count = _keep(values, weights, count, low, high, values, weights)[0]
    return (greatest, passed) if np.isnan(found) else (found, found_weight)


@kernel
def _weigh(values: Floats, weights: Floats, count: int, pivots: Lanes) -> Lanes:
    """The weight at or below each pivot. Two running sums hide the latency of each."""
    even = odd = splat(0.0)
    for i in range(0, count - 1, 2):
        even = where(at_most(load_one(values, i), pivots), even + load_one(weights, i), even)
        odd = where(at_most(load_one(values, i + 1), pivots), odd + load_one(weights, i + 1), odd)
    if count % 2:
        even = where(at_most(load_one(values, count - 1), pivots), even + load_one(weights, count - 1), even)
    return even + odd


@inline_kernel
def _keep(
    values: Floats, weights: Floats, count: int, low: float, high: float, kept: Floats, kept_weights: Floats
) -> tuple[int, float]:
    """Copy the values strictly between `low` and `high`, with their weights. A bound of NaN holds back none.

    Returns their number and their weight.
    """
    zero = within = splat(0.0)
    place = int(np.int64(0))  # a literal would compile the callees a second time
    for at in range(0, count, LANES):
        some, their_weights = load_before(values, at, count, np.nan), load_before(weights, at, count, np.nan)
        observed, under = at_most(some, some), at_most(some, splat(low))
        chosen = np.uint8(observed & ~(under | at_most(splat(high), some)))
        store_chosen(kept, place, some, chosen)
        store_chosen(kept_weights, place, their_weights, chosen)
        place += count_set(chosen)
        within += where(chosen, their_weights, zero)
    return place, add_lanes(within)


@kernel
def _accurate_share(values: Floats, weights: Floats, limit: float) -> float:
    below = below_error = total = total_error = 0.0
    for i in range(len(values)):
        below, below_error = add_accurately(below, below_error, weights[i] * (values[i] <= limit))
        total, total_error = add_accurately(total, total_error, weights[i] * (values[i] == values[i]))
    return (below + below_error) / (total + total_error)


@kernel
def _successor(values: Floats, weights: Floats, lower: float) -> float:
    """The next value of positive weight above `lower`."""
    n, upper = len(values), splat(np.inf)
    for at in range(0, n, LANES):
        some, their_weights = load_before(values, at, n, np.nan), load_before(weights, at, n, np.nan)
        counted = np.uint8(less(splat(lower), some) & less(splat(0.0), their_weights))
        upper = minimum(where(counted, some, splat(np.inf)), upper)
    return float(least(upper))


@kernel
def _average(values: Floats, weights: Floats, lower: float, upper: float) -> float:
    """The weighted average of `upper` and its predecessor in a stable sort, even if that weighs nothing."""
    lower_weight = upper_weight = 0.0
    for i in range(len(values)):
        value = values[i]
        if (value >= lower) & (value <= upper):
            if value == upper and upper_weight == 0 and weights[i] > 0:
                upper_weight = weights[i]
            elif value < upper or upper_weight == 0:
                lower, lower_weight = value, weights[i]
    return (lower_weight * lower + upper_weight * upper) / (lower_weight + upper_weight)
