"""The random subsample from which cellWise estimates the location and scale of a long column."""

import numpy as np

from native.compiler.jit import kernel
from native.numerics.arrays import Floats, Integers
from native.rstream.twister import Stream, next_uniform

CELLWISE_SUBSAMPLE = 25_000


def cellwise_subsample(column: Floats, stream: Stream) -> Floats:
    """A draw from the observed values if there are too many of them, and else the column itself."""
    if len(column) > CELLWISE_SUBSAMPLE and len(observed := column[column == column]) > CELLWISE_SUBSAMPLE:
        drawn: Floats = observed[draw_positions(stream, len(observed))]
        return drawn
    return column


@kernel
def draw_positions(stream: Stream, count: int) -> Integers:
    """cellWise's subsample: each draw leaves a hole, which the last position fills."""
    left, drawn = np.arange(count), np.empty(CELLWISE_SUBSAMPLE, dtype=np.int64)
    for i in range(len(drawn)):
        place = int((count - i) * next_uniform(stream))
        drawn[i], left[place] = left[place], left[count - i - 1]
    return drawn
