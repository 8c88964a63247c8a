"""The starts of Fast-MCD: draw p + 1 rows, take two concentration steps, and keep the ten best.

Eight starts run side by side. A *shortlist* is `objectives` (10,), ascending, with `fits` (10, p + 1, p).
An objective of infinity marks a free place, and minus infinity a plane.
"""

from functools import partial

import numpy as np

from native.compiler.jit import kernel
from native.compiler.lanes import LANES, aligned, aligned_zeros
from native.compiler.threads import map_ranges, thread_count
from native.methods.mcd.moments import (
    Batch,
    add_up,
    finish_moments,
    invert,
    is_singular,
    log_determinant,
    new_batch,
    take_fit,
)
from native.methods.mcd.nearest import select_nearest
from native.methods.mcd.planes import NEAR_PLANE, ON_PLANE, count_on_plane
from native.numerics.arrays import Floats, Integers
from native.rstream.twister import Stream, fill_uniforms, next_uniform

_RUNNING, _ON_A_PLANE, _DROPPED = 0.0, -np.inf, np.inf
# Work is counted in terms of a distance. Less than this does not repay waking a thread.
_WORK_FOR_THREADS = 6e6
_WORK_PER_ROW = 60
# A gross outlier can leave nothing of the other rows but rounding noise. More rows rarely mend that.
_SWAMPING_VARIANCE = 1e16
_ROWS_TO_TRY = 32


def run_starts(
    rows: Floats,
    columns: Floats,
    h: int,
    starts: Integers,
    draw: bool,
    stream: Stream,
    objectives: Floats,
    fits: Floats,
) -> None:
    """Offer each of `starts` (count, p + 1) to the shortlist. With `draw`, their rows are drawn here.

    Draws and offers depend on their order. The steps between them do not, and may use threads.
    """
    n, p, batches = len(rows), len(columns), -(-len(starts) // LANES)
    found = _begin(rows, columns, h, starts, draw, stream)
    threads = thread_count() if len(starts) * n * (p * p + _WORK_PER_ROW) >= _WORK_FOR_THREADS else 1
    size = batches if threads == 1 else -(-batches // (2 * threads))
    map_ranges(partial(_take_two_steps, rows, columns, h, *found), batches, size)
    _offer_all(objectives, fits, *found[:2])


@kernel
def _begin(
    rows: Floats, columns: Floats, h: int, starts: Integers, draw: bool, stream: Stream
) -> tuple[Floats, Floats, Floats]:
    """The state, the fit and the inverse of every start, by batches of eight."""
    p, batches = len(columns), -(-len(starts) // LANES)
    work, states = new_batch(p), np.full((batches, LANES), _DROPPED)
    fits = aligned(batches * work.fits.size).reshape(batches, p + 1, p, LANES)
    inverses = aligned(batches * work.inverses.size).reshape(batches, p, p, LANES)
    for number in range(batches):
        batch = Batch(work.sums, work.totals, fits[number], inverses[number], work.pivots)
        _fit_starts(rows, columns, h, starts[number * LANES :][:LANES], draw, stream, batch, states[number])
    return states, fits, inverses


@kernel
def _take_two_steps(
    rows: Floats,
    columns: Floats,
    h: int,
    states: Floats,
    fits: Floats,
    inverses: Floats,
    first: int,
    end: int,
) -> None:
    """Concentrate these batches in place. The state of a start that stays regular becomes its objective."""
    n, p = len(rows), len(columns)
    work, planes = new_batch(p), np.empty((LANES, p + 1, p))
    distances = aligned_zeros(-(-n // 4) * 4 * LANES)
    subsets = np.empty((LANES, h + 1), dtype=np.int64)
    for number in range(first, end):
        state, fit, inverse = states[number], fits[number], inverses[number]
        for place in range(LANES):
            if state[place] == _ON_A_PLANE:
                _copy(take_fit(fit, place), planes[place])
        for _ in range(2):
            select_nearest(columns, n, fit, inverse, distances, subsets)
            for place in range(LANES):
                add_up(rows, subsets[place, :h], work.sums, work.totals, place)
            finish_moments(work.totals, fit)
            invert(fit, inverse, work.pivots)
            for place in range(LANES):
                if state[place] == _RUNNING and is_singular(work.pivots, place):
                    _copy(take_fit(fit, place), planes[place])
                    is_plane = count_on_plane(columns, n, planes[place], NEAR_PLANE) >= h
                    state[place] = _ON_A_PLANE if is_plane else _DROPPED
        for place in range(LANES):
            if state[place] == _RUNNING:
                state[place] = log_determinant(work.pivots, place)
            elif state[place] == _ON_A_PLANE:
                for j in range(p + 1):
                    for k in range(p):
                        fit[j, k, place] = planes[place, j, k]


@kernel
def _offer_all(objectives: Floats, fits: Floats, found_objectives: Floats, found_fits: Floats) -> None:
    for number in range(len(found_fits)):
        for place in range(LANES):
            objective = found_objectives[number, place]
            if objective != _DROPPED and objective <= objectives[-1]:
                offer(objectives, fits, objective, take_fit(found_fits[number], place))


@kernel
def offer(objectives: Floats, fits: Floats, objective: float, fit: Floats) -> None:
    """Put a fit ahead of the first entry that is no better, unless it is a repeat or a second plane."""
    place = 0
    while place < len(objectives) and objectives[place] < objective:
        place += 1
    if place == len(objectives):
        return
    if objectives[place] == objective:
        differences = 0
        for other in range(place, len(objectives)):
            if objectives[other] == objective:
                for j in range(fit.shape[0]):
                    for k in range(fit.shape[1]):
                        differences += fits[other, j, k] != fit[j, k]
        if differences == 0 or objective == -np.inf:
            return
    for later in range(len(objectives) - 1, place, -1):
        objectives[later] = objectives[later - 1]
        _copy(fits[later - 1], fits[later])
    objectives[place] = objective
    _copy(fit, fits[place])


@kernel
def draw_rows(stream: Stream, n: int, count: int) -> Integers:
    """`count` different rows, in the order drawn, at one uniform each."""
    taken, drawn = np.empty(count, dtype=np.int64), np.empty(count, dtype=np.int64)
    for size in range(count):
        drawn[size] = _draw_unused(stream, n, taken, size)
    return drawn


@kernel
def _fit_starts(
    rows: Floats,
    columns: Floats,
    h: int,
    starts: Integers,
    draw: bool,
    stream: Stream,
    batch: Batch,
    states: Floats,
) -> None:
    """Fit up to eight starts, one in each lane.

    A singular start takes further rows from the stream, which shifts every later draw. So the starts are
    drawn as if none were singular, and drawn again from the first one that is.
    """
    saved, spent = np.empty_like(stream), np.zeros(LANES, dtype=np.int64)
    settled = 0
    for place in range(len(starts)):
        states[place] = _RUNNING
    while settled < len(starts):
        for i in range(len(stream)):
            saved[i] = stream[i]
        if draw:
            _draw_starts(stream, len(rows), starts[settled:], spent[settled:])
        for place in range(settled, len(starts)):
            add_up(rows, starts[place], batch.sums, batch.totals, place)
        finish_moments(batch.totals, batch.fits)
        invert(batch.fits, batch.inverses, batch.pivots)
        place = settled
        while place < len(starts) and not is_singular(batch.pivots, place):
            place += 1
        if place < len(starts):
            for i in range(len(stream)):
                stream[i] = saved[i]
            fill_uniforms(stream, np.empty(spent[place]))
            states[place] = _grow_start(rows, columns, h, starts[place], stream, batch, place)
        settled = place + 1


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
            return _ON_A_PLANE
        variance = 0.0
        for j in range(len(columns)):
            variance += fit[j, j]
        if size == n or (variance > _SWAMPING_VARIANCE and size > len(start) + _ROWS_TO_TRY):
            return _DROPPED
        _draw_unused(stream, n, members, size)
        size += 1
        add_up(rows, members[:size], batch.sums, batch.totals, place)
        finish_moments(batch.totals, batch.fits)
        invert(batch.fits, batch.inverses, batch.pivots)
    return _RUNNING


@kernel
def _draw_starts(stream: Stream, n: int, starts: Integers, spent: Integers) -> None:
    """Fill each start with different rows, throwing repeats away. `spent` gets the uniforms used so far."""
    count, size = starts.shape
    owners, uniforms = np.zeros(n, dtype=np.uint8), np.empty(count * size)
    used = at = ready = 0
    for place in range(count):
        filled = 0
        while filled < size:
            if at == ready:
                # Only as many as are sure to be needed, so that the stream never runs ahead.
                at, ready = 0, (count - place) * size - filled
                fill_uniforms(stream, uniforms[:ready])
            row = np.uint64(uniforms[at] * n)
            starts[place, filled] = row
            filled += owners[row] != place + 1
            owners[row] = place + 1
            at, used = at + 1, used + 1
        spent[place] = used


@kernel
def _draw_unused(stream: Stream, n: int, taken: Integers, size: int) -> int:
    """Draw a row that is not among the first `size` of `taken` (ascending), and insert it there."""
    rank = int(next_uniform(stream) * (n - size))
    row = rank
    for i in range(size):
        row += taken[i] - i <= rank
    _insert(taken, size, row)
    return row


@kernel
def _insert(ascending: Integers, size: int, row: int) -> None:
    while size > 0 and ascending[np.uint64(size - 1)] > row:
        ascending[np.uint64(size)] = ascending[np.uint64(size - 1)]
        size -= 1
    ascending[size] = row


@kernel
def _copy(source: Floats, target: Floats) -> None:
    for j in range(source.shape[0]):
        for k in range(source.shape[1]):
            target[j, k] = source[j, k]
