"""The kernels that turn bases into each row's penalty, the reciprocal of its weight.

A basis multiplies the penalties of its directions, and a row keeps its worst: no division is needed.
A table is (p, padded rows), flat, and padded with NaN to whole tiles. The kernels' arguments:

matrices  p × p matrices, each stored column by column; their rows are the directions
reach     see `orthonormalise`
bend      the residual, in MADs, past which a row is penalised
floors    (p,), the MAD at which each direction of a basis counts as collapsed
worst     (padded rows,), raised in place
pilot     a table of some of the rows, a multiple of eight, without padding

They return -1, or the number within its basis of a direction that collapsed.
"""

import numpy as np

from native.compiler.jit import kernel
from native.compiler.lanes import (
    LANES,
    TILE,
    Lanes,
    absolute,
    aligned,
    at_most,
    least,
    less,
    load,
    load_one,
    maximum,
    multiply_add,
    splat,
    store,
    store_tile,
    where,
)
from native.methods.msd.bases import fill_group, orthonormalise
from native.numerics.arrays import Floats
from native.numerics.network import RUN, project_and_sort, ranked_deviation, sorting_room
from native.numerics.selection import FEW, median

PILOT_MARGIN = 1.25  # half the width of a first bracket, in roots of the pilot's rows: 2.5 standard errors


@kernel
def _penalty(projection: Lanes, centre: Lanes, inverse_bend: Lanes, canadian: bool) -> Lanes:
    excess = (projection - centre) * inverse_bend
    if canadian:
        # The weight drops to zero at a residual of 3.5, twice the bend.
        excess = absolute(excess)
        return where(less(splat(2.0), excess), splat(np.inf), maximum(excess, splat(1.0)))
    return maximum(excess * excess, splat(1.0))


@kernel
def _fold(
    projections: Floats,
    size: int,
    centre: Lanes,
    inverse_bend: Lanes,
    canadian: bool,
    ends_basis: bool,
    product: Floats,
    worst: Floats,
) -> None:
    """Multiply one direction's penalties into `product`, which the last of a basis hands to `worst`."""
    for at in range(0, size, LANES):
        penalty = load(product, at) * _penalty(load(projections, at), centre, inverse_bend, canadian)
        if ends_basis:
            store(worst, at, maximum(penalty, load(worst, at)))
            penalty = splat(1.0)
        store(product, at, penalty)


@kernel
def ones(size: int) -> Floats:
    """Penalties that leave every weight at 1."""
    values = aligned(size)
    for i in range(size):
        values[i] = 1.0
    return values


@kernel
def penalise_by_sorting(
    table: Floats,
    p: int,
    n: int,
    matrices: Floats,
    reach: int,
    bend: float,
    canadian: bool,
    floors: Floats,
    worst: Floats,
) -> int:
    """For few rows: each lane holds a basis, and the projections are sorted outright."""
    size = (n + RUN) * LANES
    group, projections, ordered = aligned(p * p * LANES), aligned(size), sorting_room(n)
    product, lane_worst = ones(size), ones(size)
    lower, upper = (n - 1) // 2, n // 2
    for first in range(0, len(matrices) // (p * p), LANES):
        fill_group(matrices, first, p, group)
        orthonormalise(group, p, reach)
        for j in range(p):
            project_and_sort(table, p, n, group[j * p * LANES :], projections, ordered)
            centre = (load(ordered, lower * LANES) + load(ordered, upper * LANES)) * splat(0.5)
            mad = ranked_deviation(ordered, n, centre, lower)
            if upper > lower:
                mad = (mad + ranked_deviation(ordered, n, centre, upper)) * splat(0.5)
            if at_most(mad, load_one(floors, j)):
                return j
            inverse_bend = splat(1.0 / bend) / mad
            _fold(projections, n * LANES, centre, inverse_bend, canadian, j == p - 1, product, lane_worst)
    for row in range(n):
        worst[row] = max(worst[row], -least(splat(0.0) - load(lane_worst, row * LANES)))
    return -1


@kernel
def penalise_by_selection(
    table: Floats,
    p: int,
    n: int,
    matrices: Floats,
    reach: int,
    bend: float,
    canadian: bool,
    floors: Floats,
    worst: Floats,
    pilot: Floats,
) -> int:
    """For many rows: each lane holds a row, and a sorted pilot sample brackets the median and the MAD."""
    stride, count = len(table) // p, len(matrices) // (p * p)
    group, projections = aligned(p * p * LANES), aligned(p * stride)
    spare, other = aligned(n + FEW), aligned(n + FEW)
    brackets, product = np.empty((p, 4, LANES)), ones(stride)
    for first in range(0, count, LANES):
        fill_group(matrices, first, p, group)
        orthonormalise(group, p, reach)
        _fill_brackets(pilot, p, group, brackets.reshape(-1))
        for lane in range(min(LANES, count - first)):
            _project(table, p, group[lane:], projections)
            for j in range(p):
                values, guess = projections[j * stride :], brackets[j, :, lane]
                centre = median(values, n, np.nan, guess[0], guess[1], spare, other)
                mad = median(values, n, centre, guess[2], guess[3], spare, other)
                if mad <= floors[j]:
                    return j
                _fold(values, n, splat(centre), splat(1.0 / bend / mad), canadian, j == p - 1, product, worst)
    return -1


@kernel
def _fill_brackets(pilot: Floats, p: int, group: Floats, brackets: Floats) -> None:
    """Per direction and lane: likely bounds of the median, then of the MAD."""
    n = len(pilot) // p
    projections, ordered = aligned(n * LANES), sorting_room(n)
    margin = int(PILOT_MARGIN * np.sqrt(n))
    for j in range(p):
        project_and_sort(pilot, p, n, group[j * p * LANES :], projections, ordered)
        centre = load(ordered, n // 2 * LANES)
        for side in range(2):
            rank = n // 2 + (margin if side else -margin - 1)
            store(brackets, (4 * j + side) * LANES, load(ordered, rank * LANES))
            store(brackets, (4 * j + 2 + side) * LANES, ranked_deviation(ordered, n, centre, rank))


@kernel
def _project(table: Floats, p: int, basis: Floats, projections: Floats) -> None:
    """Project every row on the basis in a group's first lane, reading the table once."""
    stride = len(table) // p
    for tile in range(stride // TILE):
        for j in range(p):
            a = b = c = d = splat(0.0)
            for k in range(p):
                component, at = load_one(basis, (j * p + k) * LANES), k * stride + tile * TILE
                a = multiply_add(component, load(table, at), a)
                b = multiply_add(component, load(table, at + LANES), b)
                c = multiply_add(component, load(table, at + 2 * LANES), c)
                d = multiply_add(component, load(table, at + 3 * LANES), d)
            store_tile(projections, j * stride + tile * TILE, (a, b, c, d))
