"""Many fits on their way through the search, in batches of eight."""

from typing import NamedTuple

import numpy as np

from native.compiler.jit import inline_kernel, kernel
from native.compiler.lanes import LANES, aligned
from native.methods.mcd.moments import Batch, invert, put_fit
from native.numerics.arrays import Floats

REGULAR, ON_A_PLANE, DROPPED = 0.0, -np.inf, np.inf


class Candidates(NamedTuple):
    """Candidate i is in lane i % LANES of batch i // LANES."""

    states: Floats  # (batches, LANES)
    fits: Floats  # (batches, p + 1, p, LANES)
    inverses: Floats  # (batches, p, p, LANES)
    pivots: Floats  # (batches, p, LANES)


@kernel
def new_candidates(count: int, p: int) -> Candidates:
    """Room for `count` regular fits. The lanes that are left over count as dropped."""
    batches = -(-count // LANES)
    states = np.empty(batches * LANES)
    for i in range(len(states)):
        states[i] = REGULAR if i < count else DROPPED
    return Candidates(
        states.reshape(batches, LANES),
        aligned(len(states) * (p + 1) * p).reshape(batches, p + 1, p, LANES),
        aligned(len(states) * p * p).reshape(batches, p, p, LANES),
        aligned(len(states) * p).reshape(batches, p, LANES),
    )


@kernel
def as_candidates(fits: Floats) -> Candidates:
    """From regular `fits` (count, p + 1, p). The last one fills the lanes that are left over."""
    candidates = new_candidates(len(fits), fits.shape[2])
    for number in range(len(candidates.fits)):
        for place in range(LANES):
            put_fit(fits[min(number * LANES + place, len(fits) - 1)], candidates.fits[number], place)
        invert(candidates.fits[number], candidates.inverses[number], candidates.pivots[number])
    return candidates


@inline_kernel
def batch_of(candidates: Candidates, number: int, work: Batch) -> Batch:
    """One batch, with the scratch space of `work`."""
    fits, inverses, pivots = candidates.fits[number], candidates.inverses[number], candidates.pivots[number]
    return Batch(work.sums, work.totals, work.centred, fits, inverses, pivots)
