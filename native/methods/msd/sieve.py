"""The median and the MAD of each direction of a basis, from one pass over a table of many rows.

Storing the projections would cost more than computing them. So the pass keeps only those that a pilot sample
expects to lie near the median or a MAD from it, and counts the others. Should the pilot prove wrong, the
direction is sifted again and everything kept, so the answer is always exact.
"""

import numpy as np

from native.compiler.jit import bare_kernel, kernel
from native.compiler.lanes import (
    LANES,
    TILE,
    absolute,
    at_most,
    count_set,
    less,
    load,
    maximum,
    splat,
    store_chosen,
)
from native.compiler.passes import read_ahead
from native.methods.msd.bases import project
from native.numerics.arrays import Booleans, Floats, Integers
from native.numerics.selection import ranked

# A direction's mesh: the guess at its median, then four distances from that. Kept are the projections within
# NEAR, and those from INNER to OUTER. One past FAR may be penalised.
GUESS, NEAR, INNER, OUTER, FAR = range(5)
# Its tally: the projections kept, those dropped below the guess, and those dropped inside INNER.
KEPT, BELOW, INSIDE = range(3)
ROUNDING = 1 + 1e-12
# The MAD is taken about the median, not the guess. So its bounds widen, by this share of NEAR.
_DRIFT = 0.75


@kernel
def set_mesh(guess: Floats, bend: float, mesh: Floats) -> None:
    """Set the bounds by which projections are kept or dropped.

    `guess` holds likely bounds of the median, then of the MAD.
    """
    near = np.nextafter((guess[1] - guess[0]) / 2 * ROUNDING, np.inf)
    mesh[GUESS], mesh[NEAR] = (guess[0] + guess[1]) / 2, near
    mesh[INNER] = max((guess[2] - _DRIFT * near) / ROUNDING**2, near)
    mesh[OUTER] = max((guess[3] + _DRIFT * near) * ROUNDING**2, near)
    mesh[FAR] = bend * guess[2] - near


@bare_kernel
def sift(
    table: Floats,
    basis: Floats,
    directions: tuple[int, int],
    meshes: Floats,
    room: Floats,
    kept: Floats,
    tallies: Integers,
    far: Booleans,
) -> None:
    """Fill `kept` and `tallies` for a range of directions, and mark the tiles that have a `far` row."""
    (p, width), block = kept.shape, room.shape[1]
    stride = len(table) // p
    for j in range(*directions):
        tallies[j, KEPT] = tallies[j, BELOW] = tallies[j, INSIDE] = 0
    for start in range(0, stride, block):
        size = min(block, stride - start)
        project(table, basis, directions, start, size, room)
        for j in range(*directions):
            guess, near, inner = splat(meshes[j, GUESS]), splat(meshes[j, NEAR]), splat(meshes[j, INNER])
            outer, limit = splat(meshes[j, OUTER]), splat(meshes[j, FAR])
            place, below, inside = j * width + tallies[j, KEPT], 0, 0
            for tile in range(0, size, TILE):
                farthest = splat(0.0)
                for part in range(4):
                    at = tile + part * LANES
                    read_ahead(table, j * stride + start + at)
                    projection = load(room, j * block + at)
                    distance = absolute(projection - guess)
                    between = np.uint8(less(distance, near) ^ less(distance, inner))
                    chosen = np.uint8(at_most(distance, outer) ^ between)
                    store_chosen(kept, place, projection, chosen)
                    place += count_set(chosen)
                    below += count_set(np.uint8(less(projection, guess) & ~chosen))
                    inside += count_set(between)
                    farthest = maximum(distance, farthest)
                far[np.uint64(start + tile) // np.uint64(TILE)] |= less(limit, farthest) != 0
            tallies[j, KEPT] = place - j * width
            tallies[j, BELOW] += below
            tallies[j, INSIDE] += inside


@bare_kernel
def median_and_mad(
    kept: Floats, tally: Integers, mesh: Floats, guess: Floats, n: int, spare: Floats, other: Floats
) -> tuple[float, float]:
    """Give the median and the MAD of all n projections, or NaN if one that was dropped may decide them."""
    count, rank, pair = tally[KEPT], (n - 1) // 2, 1 - n % 2
    for dropped in tally[BELOW], tally[INSIDE]:
        if not dropped <= rank < dropped + count - pair:
            return np.nan, np.nan
    lower, upper = ranked(kept, count, rank - tally[BELOW], np.nan, guess[0], guess[1], spare, other)
    upper = upper if pair else lower
    centre, shift = (lower + upper) / 2, max(abs(lower - mesh[GUESS]), abs(upper - mesh[GUESS]))
    if shift >= mesh[NEAR]:
        return np.nan, np.nan
    lower, upper = ranked(kept, count, rank - tally[INSIDE], centre, guess[2], guess[3], spare, other)
    upper = upper if pair else lower
    if tally[INSIDE] and (mesh[INNER] + shift) * ROUNDING > lower:
        return np.nan, np.nan
    if (upper + shift) * ROUNDING > mesh[OUTER]:
        return np.nan, np.nan
    return centre, (lower + upper) / 2
