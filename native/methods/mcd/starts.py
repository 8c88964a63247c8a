"""The starts of Fast-MCD: p + 1 rows drawn as R draws them, and more rows while these are singular."""

import numpy as np

from native.compiler.jit import bare_kernel, kernel
from native.compiler.lanes import LANES, aligned, load, splat, store, transpose, where
from native.methods.mcd.candidates import DROPPED, ON_A_PLANE, REGULAR, Candidates, batch_of, new_candidates
from native.methods.mcd.moments import (
    Batch,
    add_up,
    any_lane,
    finish_moments,
    invert,
    is_singular,
    new_batch,
    put_in_lane,
    regular_lanes,
    take_fit,
    term,
)
from native.methods.mcd.planes import ON_PLANE, count_on_plane
from native.numerics.arrays import Booleans, Floats, Integers
from native.rstream.twister import Stream, fill_uniforms, next_uniform

# A gross outlier can leave nothing of the other rows but rounding noise. More rows rarely mend that.
_SWAMPING_VARIANCE = 1e16
_ROWS_TO_TRY = 32


@kernel
def fit_starts(
    rows: Floats, columns: Floats, h: int, starts: Integers, draw: bool, stream: Stream
) -> Candidates:
    """The fits of `starts` (count, p + 1). With `draw`, their rows are drawn here.

    A singular start takes further rows from the stream, which shifts every later draw. So a batch is drawn as
    if none were singular, and drawn again after the first one that is.
    """
    count, size = starts.shape
    candidates, work = new_candidates(count, size - 1), new_batch(size - 1)
    values, uniforms = aligned(size * rows.shape[1] * LANES), np.empty(size * LANES)
    saved, is_taken = np.empty(len(stream), dtype=np.uint32), np.zeros(len(rows), dtype=np.bool_)
    for number in range(len(candidates.states)):
        states, batch = candidates.states[number], batch_of(candidates, number, work)
        some, place = starts[number * LANES : (number + 1) * LANES], any_lane()
        while place < len(some):
            settled = place
            if draw:
                _copy_stream(stream, saved)
                _draw_starts(stream, some[settled:], uniforms, is_taken)
            _add_up_starts(rows, some, settled, values, batch.totals)
            finish_moments(batch.totals, batch.fits)
            invert(batch.fits, batch.inverses, batch.pivots)
            regular = regular_lanes(batch.pivots)
            while place < len(some) and regular >> place & 1:
                place += 1
            if place < len(some):
                if draw:
                    _copy_stream(saved, stream)
                    _draw_starts(stream, some[settled : place + 1], uniforms, is_taken)
                states[place] = _grow_start(rows, columns, h, some[place], stream, batch, place)
                place += 1
    return candidates


@bare_kernel
def _add_up_starts(rows: Floats, starts: Integers, settled: int, values: Floats, totals: Floats) -> None:
    """The totals of each start, in the order drawn. The first `settled` lanes keep theirs.

    `values` is scratch, for the rows of eight starts: (p + 1, width, LANES), flat.
    """
    size, width, last = starts.shape[1], rows.shape[1], len(starts) - 1
    for member in range(size):
        for first in range(0, size, LANES):
            for place in range(LANES):
                row = starts[np.uint64(min(place, last)), member]
                store(values, (member * width + first + place) * LANES, load(rows, row * width + first))
            transpose(values, (member * width + first) * LANES)
    renewed = np.uint8(255 << settled)
    for j in range(size):
        for k in range(j + 1):
            total, at = splat(0.0), term(j, k) * LANES
            for member in range(size):
                total += load(values, (member * width + j) * LANES) * load(
                    values, (member * width + k) * LANES
                )
            store(totals, at, where(renewed, total, load(totals, at)))


@bare_kernel
def _copy_stream(source: Stream, target: Stream) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@kernel
def draw_rows(stream: Stream, n: int, count: int) -> Integers:
    """`count` different rows, in the order drawn, at one uniform each."""
    taken, drawn = np.empty(count, dtype=np.int64), np.empty(count, dtype=np.int64)
    for size in range(count):
        drawn[size] = _draw_unused(stream, n, taken, size)
    return drawn


@kernel
def _grow_start(
    rows: Floats, columns: Floats, h: int, start: Integers, stream: Stream, batch: Batch, place: int
) -> float:
    """Add rows to a singular start until it is regular or has found a plane. Returns its state."""
    n, members = len(rows), np.empty(len(rows), dtype=np.int64)
    for size in range(len(start)):
        _insert(members, size, start[size])
    size = len(start)
    while is_singular(batch.pivots, place):
        fit = take_fit(batch.fits, place)
        if count_on_plane(columns, n, fit, ON_PLANE) >= h:
            return ON_A_PLANE
        variance = 0.0
        for j in range(len(columns)):
            variance += fit[j, j]
        if size == n or (variance > _SWAMPING_VARIANCE and size > len(start) + _ROWS_TO_TRY):
            return DROPPED
        _draw_unused(stream, n, members, size)
        size += 1
        add_up(rows, members[:size], len(columns), batch.sums)
        put_in_lane(batch.sums, len(columns), batch.totals, place)
        finish_moments(batch.totals, batch.fits)
        invert(batch.fits, batch.inverses, batch.pivots)
    return REGULAR


@bare_kernel
def _draw_starts(stream: Stream, starts: Integers, uniforms: Floats, is_taken: Booleans) -> None:
    """Fill each start with different rows, throwing repeats away."""
    count, size = starts.shape
    at = ready = 0
    for place in range(count):
        filled = 0
        while filled < size:
            if at == ready:
                # Only as many as are sure to be needed, so that the stream never runs ahead.
                at, ready = 0, (count - place) * size - filled
                fill_uniforms(stream, uniforms[:ready])
            row = np.uint64(uniforms[at] * len(is_taken))
            if not is_taken[row]:
                starts[place, filled], is_taken[row] = row, True
                filled += 1
            at += 1
        for member in range(size):
            is_taken[np.uint64(starts[place, member])] = False


@bare_kernel
def _draw_unused(stream: Stream, n: int, taken: Integers, size: int) -> int:
    """Draw a row that is not among the first `size` of `taken` (ascending), and insert it there."""
    rank = int(next_uniform(stream) * (n - size))
    earlier = 0
    for i in range(size):
        earlier += taken[i] - i <= rank
    later = taken[earlier : size + 1]
    for i in range(size - earlier):
        later[np.uint64(size - earlier - i)] = later[np.uint64(size - earlier - i - 1)]
    later[0] = rank + earlier
    return rank + earlier


@bare_kernel
def _insert(ascending: Integers, size: int, row: int) -> None:
    while size > 0 and ascending[np.uint64(size - 1)] > row:
        ascending[np.uint64(size)] = ascending[np.uint64(size - 1)]
        size -= 1
    ascending[size] = row
