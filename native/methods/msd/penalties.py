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

from native.compiler.jit import bare_kernel, kernel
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
    splat,
    store,
    where,
)
from native.methods.msd.bases import fill_group, orthonormalise, project
from native.methods.msd.sieve import (
    FAR,
    GUESS,
    INNER,
    NEAR,
    OUTER,
    ROUNDING,
    median_and_mad,
    set_mesh,
    sift,
)
from native.numerics.arrays import Booleans, Floats
from native.numerics.network import RUN, project_and_sort, ranked_deviation, sorting_room
from native.numerics.selection import FEW

PILOT_MARGIN = 1.25  # half the width of a first bracket, in roots of the pilot's rows: 2.5 standard errors
_BLOCK_CELLS = 2048  # projections that stay in the nearest cache


@kernel
def _penalty(projection: Lanes, centre: Lanes, inverse_bend: Lanes, canadian: bool) -> Lanes:
    excess = (projection - centre) * inverse_bend
    if canadian:
        # The weight drops to zero at a residual of 3.5, twice the bend.
        excess = absolute(excess)
        return where(less(splat(2.0), excess), splat(np.inf), maximum(excess, splat(1.0)))
    return maximum(excess * excess, splat(1.0))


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
            for at in range(0, n * LANES, LANES):
                penalty = load(product, at) * _penalty(load(projections, at), centre, inverse_bend, canadian)
                if j == p - 1:
                    store(lane_worst, at, maximum(penalty, load(lane_worst, at)))
                    penalty = splat(1.0)
                store(product, at, penalty)
    for row in range(n):
        worst[row] = max(worst[row], -least(splat(0.0) - load(lane_worst, row * LANES)))
    return -1


@kernel
def penalise_by_sifting(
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
    """For many rows, one in each lane: see `sieve.py`. Only tiles with a remote row are projected again."""
    stride, count = len(table) // p, len(matrices) // (p * p)
    group, kept = aligned(p * p * LANES), aligned(p * (stride + LANES)).reshape(p, -1)
    spare, other = aligned(n + FEW), aligned(n + FEW)
    brackets, meshes, tallies = np.empty((p, 4, LANES)), np.empty((p, 5)), np.empty((p, 3), dtype=np.int64)
    centres, inverse_bends, far = np.empty(p), np.empty(p), np.empty(stride // TILE, dtype=np.bool_)
    block, every = min(max(_BLOCK_CELLS // (p * TILE), 1), 8) * TILE, (int(np.int64(0)), p)
    room = aligned(p * block).reshape(p, block)
    for first in range(0, count, LANES):
        fill_group(matrices, first, p, group)
        orthonormalise(group, p, reach)
        _fill_brackets(pilot, p, group, brackets.reshape(-1))
        for lane in range(min(LANES, count - first)):
            basis = group[lane:]
            for j in range(p):
                set_mesh(brackets[j, :, lane], bend, meshes[j])
            far.fill(False)
            sift(table, basis, every, meshes, room, kept, tallies, far)
            for j in range(p):
                mesh, guess = meshes[j], brackets[j, :, lane]
                centre, mad = median_and_mad(kept[j], tallies[j], mesh, guess, n, spare, other)
                if np.isnan(mad):
                    mesh[NEAR] = mesh[INNER] = mesh[OUTER] = np.inf
                    sift(table, basis, (j, j + 1), meshes, room, kept, tallies, far)
                    centre, mad = median_and_mad(kept[j], tallies[j], mesh, guess, n, spare, other)
                if mad <= floors[j]:
                    return j
                if not (mesh[FAR] + abs(centre - mesh[GUESS])) * ROUNDING < bend * mad:
                    far.fill(True)
                centres[j], inverse_bends[j] = centre, 1.0 / bend / mad
            _fold_tiles(table, basis, centres, inverse_bends, canadian, far, room, worst)
    return -1


@bare_kernel
def _fold_tiles(
    table: Floats,
    basis: Floats,
    centres: Floats,
    inverse_bends: Floats,
    canadian: bool,
    far: Booleans,
    room: Floats,
    worst: Floats,
) -> None:
    """Raise `worst` to the product of a basis's penalties, in the tiles marked `far`."""
    (p, block), every = room.shape, (int(np.int64(0)), len(room))
    for tile in range(len(far)):
        if far[tile]:
            project(table, basis, every, tile * TILE, int(np.int64(TILE)), room)
            for at in range(0, TILE, LANES):
                product = splat(1.0)
                for j in range(p):
                    centre, inverse_bend = load_one(centres, j), load_one(inverse_bends, j)
                    product = product * _penalty(load(room, j * block + at), centre, inverse_bend, canadian)
                store(worst, tile * TILE + at, maximum(product, load(worst, tile * TILE + at)))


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
