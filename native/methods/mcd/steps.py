"""Concentration steps: take the h rows nearest to a fit, and fit them.

Many fits take two steps each, eight side by side in a batch. A few go on to the end, one at a time.
"""

from functools import partial

import numpy as np

from native.compiler.jit import bare_kernel, kernel
from native.compiler.lanes import LANES, aligned, at_most, if_less, load, splat, store, where
from native.compiler.threads import map_ranges, thread_count
from native.methods.mcd.candidates import DROPPED, ON_A_PLANE, REGULAR, Candidates, batch_of
from native.methods.mcd.moments import (
    Batch,
    add_up,
    any_lane,
    copy_lane,
    find_pivots,
    finish_moments,
    invert,
    new_batch,
    put_fit,
    put_in_lane,
    refit,
    regular_lanes,
    spread_fit,
    take_fit,
)
from native.methods.mcd.nearest import list_nearest, measure_nearest
from native.methods.mcd.planes import NEAR_PLANE, count_on_plane
from native.methods.mcd.terms import add_marked, mark_clearly_nearest, tabulate_terms
from native.numerics.arrays import Floats, Integers

# Work is counted in terms of a distance. Less than this does not repay waking a thread.
_WORK_FOR_THREADS = 4.5e6
_WORK_PER_ROW = 40


def take_two_steps(rows: Floats, columns: Floats, h: int, candidates: Candidates) -> None:
    """Concentrate the candidates in place. Their pivots stay up to date, and their inverses do not."""
    n, p, batches = len(rows), len(columns), len(candidates.states)
    threads = thread_count() if batches * LANES * n * (p * p + _WORK_PER_ROW) >= _WORK_FOR_THREADS else 1
    size = batches if threads == 1 else -(-batches // (2 * threads))
    table = tabulate_terms(rows, p)
    map_ranges(partial(_step_some, rows, columns, table, h, candidates), batches, size)


@kernel
def _step_some(
    rows: Floats, columns: Floats, table: Floats, h: int, candidates: Candidates, first: int, end: int
) -> None:
    p = len(columns)
    planes, marks = np.empty((p + 1, p, LANES)), aligned(-(-len(rows) // 4) * 4 * LANES)
    _step_batches(rows, columns, table, h, candidates, range(first, end), new_batch(p), planes, marks)


@bare_kernel
def _step_batches(
    rows: Floats,
    columns: Floats,
    table: Floats,
    h: int,
    candidates: Candidates,
    numbers: range,
    work: Batch,
    planes: Floats,
    marks: Floats,
) -> None:
    n, had_tie = len(rows), False
    for number in numbers:
        states, batch = candidates.states[number], batch_of(candidates, number, work)
        _, totals, _, fits, inverses, pivots = batch
        _copy_planes(states, fits, planes)
        for step in range(2):
            # After a tie the next is likely, and trying the table would only lose time.
            if had_tie or not len(table) or not mark_clearly_nearest(table, h, fits, inverses, totals, marks):
                had_tie = _mark_nearest(columns, n, h, batch, marks)
            if len(table):
                add_marked(table, marks, totals)
            else:
                _add_marked_rows(rows, marks, batch)
            finish_moments(totals, fits)
            if step == 0:
                invert(fits, inverses, pivots)
            else:
                find_pivots(fits, inverses, pivots)
            regular = regular_lanes(pivots)
            for place in range(LANES):
                if not regular >> place & 1 and states[place] == REGULAR:
                    states[place] = _stop_singular(columns, n, h, fits, place, planes)
        _copy_planes(states, planes, fits)


@kernel
def _stop_singular(columns: Floats, n: int, h: int, fits: Floats, place: int, planes: Floats) -> float:
    """The state of a lane that has become singular. Its fit is set aside, since the batch goes on."""
    fit = take_fit(fits, place)
    put_fit(fit, planes, place)
    return ON_A_PLANE if count_on_plane(columns, n, fit, NEAR_PLANE) >= h else DROPPED


@bare_kernel
def _copy_planes(state: Floats, source: Floats, target: Floats) -> None:
    on_a_plane = at_most(load(state, 0), splat(ON_A_PLANE))
    if on_a_plane:
        for at in range(0, source.size, LANES):
            store(target, at, where(on_a_plane, load(source, at), load(target, at)))


@bare_kernel
def _mark_nearest(columns: Floats, n: int, h: int, batch: Batch, marks: Floats) -> bool:
    """Mark each fit's nearest rows with 1 and the others with 0. Returns whether there was a tie."""
    limits, had_tie = measure_nearest(columns, n, h, batch, n < 0, marks)
    for at in range(0, n * LANES, LANES):
        store(marks, at, if_less(limits, load(marks, at), splat(0.0), splat(1.0)))
    return had_tie


@kernel
def _add_marked_rows(rows: Floats, marks: Floats, batch: Batch) -> None:
    p, subset = len(batch.pivots), np.empty(len(rows) + 1, dtype=np.int64)
    for place in range(LANES):
        count = 0
        for i in range(len(rows)):
            subset[count] = i
            count += marks[i * LANES + place] > 0
        add_up(rows, subset[:count], p, batch.sums)
        put_in_lane(batch.sums, p, batch.totals, place)


@kernel
def concentrate(
    rows: Floats,
    columns: Floats,
    steps: int,
    objectives: Floats,
    fits: Floats,
    subsets: Integers,
    first: int,
    end: int,
) -> None:
    """Concentrate these `fits` in place, each until its steps repeat or `steps` have run.

    A plane starts from its row of `subsets` (count, h + 1). Each ends with its lowest objective, that fit,
    and the subset which that fit selects next. When the steps run out first, that is not the subset behind
    the fit: robustbase reports the same.
    """
    batch, distances = new_batch(len(columns)), aligned(columns.shape[1])
    pair = np.empty((2, subsets.shape[1]), dtype=np.int64)
    for i in range(first, end):
        objectives[i] = _concentrate_one(
            rows, columns, steps, objectives[i], fits[i], subsets[i], batch, distances, pair
        )


@bare_kernel
def _concentrate_one(
    rows: Floats,
    columns: Floats,
    steps: int,
    objective: float,
    fit: Floats,
    best: Integers,
    batch: Batch,
    distances: Floats,
    pair: Integers,
) -> float:
    h, subset, following = len(best) - 1, pair[0], pair[1]
    if objective > -np.inf:
        spread_fit(fit, batch)
        list_nearest(columns, len(rows), batch, distances, subset)
    else:
        _copy_rows(best, subset)
    lowest = last = before_last = np.inf
    for _ in range(steps):
        objective = refit(rows, subset[:h], batch)
        if objective < lowest:
            copy_lane(batch.fits, any_lane(), fit)
        if objective == -np.inf:
            return objective
        list_nearest(columns, len(rows), batch, distances, following)
        if objective < lowest:
            lowest = objective
            _copy_rows(following, best)
        changes = 0
        for i in range(h):
            changes += following[i] != subset[i]
        if changes == 0 or objective == before_last:
            break
        subset, following, last, before_last = following, subset, objective, last
    return lowest


@bare_kernel
def _copy_rows(source: Integers, target: Integers) -> None:
    for i in range(len(source)):
        target[i] = source[i]
