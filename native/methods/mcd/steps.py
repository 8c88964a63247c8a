"""Concentration steps: take the h rows nearest to a fit, and fit them.

Many fits take two steps each, eight side by side through the table of `terms.py`. A fit that the table cannot
serve takes the step on its own, as do the few that go on to the end.
"""

from functools import partial

import numpy as np

from native.compiler.jit import bare_kernel, kernel
from native.compiler.lanes import LANES, aligned, at_most, load, splat, store, where
from native.compiler.threads import map_ranges, thread_count
from native.methods.mcd.candidates import DROPPED, ON_A_PLANE, REGULAR, Candidates
from native.methods.mcd.moments import (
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
from native.methods.mcd.nearest import list_nearest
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
    n, (p, length) = len(rows), columns.shape
    sums, totals, centred, _, _, _ = new_batch(p)
    marks, planes = aligned(-(-n // 4) * 4 * LANES), np.empty((p + 1, p, LANES))
    distances, subset = aligned(length), np.empty(h + 1, dtype=np.int64)
    members, ties = subset[:h], 0
    for number in range(first, end):
        states, fits = candidates.states[number], candidates.fits[number]
        inverses, pivots = candidates.inverses[number], candidates.pivots[number]
        _copy_planes(states, fits, planes)
        for step in range(2):
            # After many ties more are likely, and trying the table would only lose time.
            served = mark_clearly_nearest(table, h, fits, inverses, totals, marks) if ties < LANES // 2 else 0
            ties = 0
            if served:
                add_marked(table, marks, totals)
            for place in range(LANES):
                if not served >> place & 1 and states[place] == REGULAR:
                    ties += list_nearest(columns, n, fits, inverses, place, centred, distances, subset)
                    add_up(rows, members, p, sums)
                    put_in_lane(sums, p, totals, place)
            finish_moments(totals, fits)
            if step == 0:
                invert(fits, inverses, pivots)
            else:
                find_pivots(fits, inverses, pivots)
            regular = regular_lanes(pivots)
            for place in range(LANES):
                if not regular >> place & 1 and states[place] == REGULAR:
                    # The fit is set aside, since the batch goes on.
                    fit = take_fit(fits, place)
                    put_fit(fit, planes, place)
                    states[place] = (
                        ON_A_PLANE if count_on_plane(columns, n, fit, NEAR_PLANE) >= h else DROPPED
                    )
        _copy_planes(states, planes, fits)


@bare_kernel
def _copy_planes(state: Floats, source: Floats, target: Floats) -> None:
    on_a_plane = at_most(load(state, 0), splat(ON_A_PLANE))
    if on_a_plane:
        for at in range(0, source.size, LANES):
            store(target, at, where(on_a_plane, load(source, at), load(target, at)))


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
    n, h, place = len(rows), subsets.shape[1] - 1, any_lane()
    batch, distances = new_batch(len(columns)), aligned(columns.shape[1])
    subset, following = np.empty(h + 1, dtype=np.int64), np.empty(h + 1, dtype=np.int64)
    _, _, centred, lane_fits, inverses, _ = batch
    for i in range(first, end):
        fit, best = fits[i], subsets[i]
        if objectives[i] > -np.inf:
            spread_fit(fit, batch)
            list_nearest(columns, n, lane_fits, inverses, place, centred, distances, subset)
        else:
            _copy_rows(best, subset)
        objectives[i] = last = before_last = np.inf
        for _ in range(steps):
            objective = refit(rows, subset[:h], batch)
            is_lowest = objective < objectives[i]
            if is_lowest:
                objectives[i] = objective
                copy_lane(lane_fits, place, fit)
            if objective == -np.inf:
                break
            list_nearest(columns, n, lane_fits, inverses, place, centred, distances, following)
            if is_lowest:
                _copy_rows(following, best)
            changes = 0
            for member in range(h):
                changes += following[member] != subset[member]
            if changes == 0 or objective == before_last:
                break
            subset, following, last, before_last = following, subset, objective, last


@bare_kernel
def _copy_rows(source: Integers, target: Integers) -> None:
    for i in range(len(source)):
        target[i] = source[i]
