"""Locations and scales that take one step from the median and the MAD, without sorting.

The values lie in a room of `native.numerics.selection`.
"""

import numpy as np

from native.compiler.jit import kernel
from native.compiler.lanes import (
    LANES,
    add_lanes,
    at_most,
    less,
    load,
    maximum,
    minimum,
    splat,
    where,
)
from native.numerics.arrays import Floats
from native.numerics.selection import gather, median_of, new_room

_LEAST_UNIT = 1e-300  # a smaller one may have no reciprocal
_BALANCED = 1e-15
# The mean of min(x², (3 MAD)²) for a standard normal x.
_TAU_CONSISTENCY = 0.9247153921761315


@kernel
def biweight_location(room: Floats, n: int, reach: float) -> tuple[float, float]:
    """The mean under Tukey's biweight, which ends `reach` median distances from the median, and that distance."""
    middle = median_of(room, n, np.nan)
    unit = median_of(room, n, middle)
    if unit < _LEAST_UNIT:
        return middle, unit
    zero = total = weighted = splat(0.0)
    inverse = splat(1 / (reach * unit))
    for at in range(0, n, LANES):
        offset = (load(room, at) - splat(middle)) * inverse
        root = maximum(splat(1.0) - offset * offset, zero)
        total += root * root
        weighted += where(less(zero, root), root * root * offset, zero)
    pull, weight = add_lanes(weighted), add_lanes(total)
    # Whole numbers can balance exactly. A rounding error must then not move the mean off their middle value.
    return middle + reach * unit * pull / weight if abs(pull) > _BALANCED * weight else middle, unit


@kernel
def capped_scale(room: Floats, n: int, centre: float, unit: float, cap: float, consistency: float) -> float:
    """The root mean square about `centre`, in which no square counts for more than `cap` squared units."""
    if unit < _LEAST_UNIT:
        return unit
    zero = total = splat(0.0)
    inverse = splat(1 / unit)
    for at in range(0, n, LANES):
        offset = (load(room, at) - splat(centre)) * inverse
        total += where(at_most(offset, offset), minimum(offset * offset, splat(cap)), zero)
    return float(unit * np.sqrt(add_lanes(total) / n / consistency))


@kernel
def tau(room: Floats, n: int) -> tuple[float, float]:
    """The location and the tau scale of Maronna and Zamar (2002), consistent for normal data."""
    location, unit = biweight_location(room, n, 4.5)
    return location, capped_scale(room, n, location, unit, 9.0, _TAU_CONSISTENCY)


@kernel
def tau_estimates(rows: Floats) -> tuple[Floats, Floats]:
    """`tau` for each row."""
    room, locations, scales = new_room(rows.shape[1]), np.empty(len(rows)), np.empty(len(rows))
    for j in range(len(rows)):
        locations[j], scales[j] = tau(room, gather(room, rows[j], 0.0, rows[j]))
    return locations, scales


@kernel
def fill_tau_covariances(z: Floats, covariances: Floats, j: int) -> None:
    """Gnanadesikan and Kettenring's covariances between row j of `z` and each earlier row."""
    room = new_room(z.shape[1])
    for k in range(j):
        of_sum = tau(room, gather(room, z[j], 1.0, z[k]))[1]
        of_difference = tau(room, gather(room, z[j], -1.0, z[k]))[1]
        covariances[j, k] = covariances[k, j] = (of_sum**2 - of_difference**2) / 4
