"""The distance within which h rows lie, found by counting.

Each lane holds the distances to a fit of its own, or (`pooled`) all hold those to one fit.
`distances` is padded with infinity to whole tiles.
"""

import numpy as np

from native.compiler.jit import bare_kernel, inline_kernel
from native.compiler.lanes import (
    LANES,
    TILE,
    Lanes,
    absolute,
    add_lanes,
    if_less,
    lane,
    less,
    load,
    load_tile,
    maximum,
    minimum,
    splat,
)
from native.numerics.arrays import Floats

# Overflowed distances are capped, which keeps infinity free to mark padding.
FARTHEST = 1e300
_GUESSES = 14


@bare_kernel
def find_limits(distances: Floats, n: int, h: int, pooled: bool) -> tuple[Lanes, Lanes]:
    """A limit for each lane, and how many distances are at most that.

    Guesses by interpolation, which soon hits the gap after the h-th distance unless there is none. A count
    other than h means that it gave up.
    """
    wanted, one = splat(h), splat(1.0)
    low, high, too_few, enough = splat(-np.inf), splat(FARTHEST), splat(0.0), splat(n)
    limit = _first_guess(distances, pooled)
    for attempt in range(_GUESSES):
        count = _count(distances, limit, pooled)
        if attempt == _GUESSES - 1 or not less(splat(0.0), absolute(count - wanted)):
            break
        low, too_few = if_less(count, wanted, limit, low), if_less(count, wanted, count, too_few)
        high, enough = if_less(count, wanted, high, limit), if_less(count, wanted, enough, count)
        between = low + (high - low) * ((wanted - too_few + splat(0.5)) / (enough - too_few + one))
        # Until there are two bounds, the count is taken to grow as the root of the limit, then more slowly.
        ratio, beyond = (wanted + one) / (count + one), limit
        for _ in range(1 + attempt // 3):
            beyond = beyond * (ratio * ratio)
        guess = if_less(high - low, splat(FARTHEST / 2), between, beyond)
        limit = if_less(splat(0.0), absolute(count - wanted), minimum(guess, splat(FARTHEST)), limit)
    return limit, count


@inline_kernel
def _first_guess(distances: Floats, pooled: bool) -> Lanes:
    """Just past the middle of three middles of three, among rows spread over the table."""
    step = len(distances) // (9 * LANES) * LANES
    first = _middle(load(distances, 0), load(distances, 3 * step), load(distances, 6 * step))
    second = _middle(load(distances, step), load(distances, 4 * step), load(distances, 7 * step))
    third = _middle(load(distances, 2 * step), load(distances, 5 * step), load(distances, 8 * step))
    guess = minimum(_middle(first, second, third) * splat(1.01), splat(FARTHEST))
    return splat(lane(guess, 0)) if pooled else guess


@bare_kernel
def _middle(a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    return maximum(minimum(a, b), minimum(maximum(a, b), c))


@inline_kernel
def _count(distances: Floats, limit: Lanes, pooled: bool) -> Lanes:
    """How many values are at most `limit`."""
    one = splat(1.0)
    count0 = count1 = count2 = count3 = splat(0.0)
    for at in range(0, len(distances), TILE):
        values0, values1, values2, values3 = load_tile(distances, at)
        count0 = if_less(limit, values0, count0 + one, count0)
        count1 = if_less(limit, values1, count1 + one, count1)
        count2 = if_less(limit, values2, count2 + one, count2)
        count3 = if_less(limit, values3, count3 + one, count3)
    count = splat(len(distances) // LANES) - ((count0 + count1) + (count2 + count3))
    return splat(add_lanes(count)) if pooled else count
