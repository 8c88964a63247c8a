"""The Fast-MCD search of Rousseeuw & Van Driessen (1999), on standardised data."""

import math
from functools import partial
from itertools import chain, combinations
from typing import NamedTuple

import numpy as np

from native.compiler.lanes import LANES
from native.compiler.threads import map_ranges
from native.errors import SettingError, TooMuchWorkError
from native.methods.mcd.candidates import as_candidates
from native.methods.mcd.moments import fit_subset, lay_out
from native.methods.mcd.nearest import nearest_rows
from native.methods.mcd.planes import NEAR_PLANE, ON_PLANE, count_on_plane, plane_gaps, swamped_error
from native.methods.mcd.shortlist import Shortlist
from native.methods.mcd.starts import draw_rows, fit_starts
from native.methods.mcd.steps import concentrate, take_two_steps
from native.numerics.arrays import Floats, Integers
from native.rstream.twister import Stream

# The same seed gives robustbase's answer only with its figures: these, down to the enumerated sizes.
GROUP_ROWS = 300
MOST_GROUPS = 5
_BEST_STARTS = 100_000
_ROWS_FOR_ONE_FINALIST = 5000
_ALWAYS_ENUMERATED = {2: 22, 3: 17, 4: 15, 5: 14}  # the most rows, by number of columns

MOST_STARTS = 10_000_000
# Python regains control after this many starts, so that Ctrl-C works.
_STARTS_PER_CALL = 512
_FIT_CELLS_PER_CALL = 2**21  # wide tables take fewer, which bounds the memory of their fits
_CELLS_FOR_THREADED_FINALISTS = 10_000


class Points(NamedTuple):
    """Standardised rows in the two layouts of `lay_out`."""

    rows: Floats
    columns: Floats

    def take(self, members: Integers) -> "Points":
        p = len(self.columns)
        return Points(*lay_out(self.columns.take(members, axis=1), np.zeros(p), np.ones(p)))

    def count_on_plane(self, fit: Floats, tolerance: float = ON_PLANE) -> int:
        return count_on_plane(self.columns, len(self.rows), fit, tolerance)

    def nearest(self, fit: Floats, h: int) -> Integers:
        return nearest_rows(self.columns, len(self.rows), fit, h)


class Optimum(NamedTuple):
    """What a search found. An objective of minus infinity means that `fit` spans an exact fit."""

    objective: float
    fit: Floats  # (p + 1, p): covariance, then mean
    best: Integers


def fast_mcd(points: Points, h: int, starts: int | str, stream: Stream) -> Optimum:
    """Search from random starts: on all rows if they are few, else in groups and then in their union."""
    n, p = len(points.rows), len(points.columns)
    if n < 2 * GROUP_ROWS:
        shortlist = _try_starts(points, h, _count_starts(n, p, starts), stream, stop_at_plane=True)
        return _final_stage(points, h, shortlist) if shortlist.plane is None else _exact(shortlist.plane)
    groups = _draw_groups(n, stream)
    group_h = int(len(groups[0]) * (h / n))
    _require_room(len(groups), group_h, p, int(starts))
    shortlists = []
    for group in groups:
        shortlist = _try_starts(points.take(group), group_h, int(starts) // len(groups), stream)
        if shortlist.plane is not None and points.count_on_plane(shortlist.plane) >= h:
            return _exact(shortlist.plane)
        shortlists.append(shortlist)
    union = points.take(np.sort(np.concatenate(groups)))
    merged = _merged_stage(union, int(len(union.rows) * (h / n)), shortlists, len(union.rows) < n)
    if merged.plane is not None and points.count_on_plane(merged.plane) >= h:
        return _exact(merged.plane)
    return _final_stage(points, h, merged)


def _exact(fit: Floats) -> Optimum:
    return Optimum(-np.inf, fit, np.empty(0, dtype=np.int64))


def _count_starts(n: int, p: int, starts: int | str) -> int | None:
    """How many starts to draw, or None to go through every subset of p + 1 rows."""
    if n <= _ALWAYS_ENUMERATED.get(p, 0):
        return None
    if isinstance(starts, int):
        return starts
    subsets = math.comb(n, p + 1)
    if starts == "best" and subsets > _BEST_STARTS:
        return _BEST_STARTS
    if subsets > MOST_STARTS:
        raise TooMuchWorkError(
            f"starts='exact' would try about 1e{math.log10(subsets):.0f} subsets of {p + 1} among {n} rows; "
            f"the limit is {MOST_STARTS:,}.",
            "Use starts='best' or a count.",
        )
    return None


def _require_room(groups: int, group_h: int, p: int, starts: int) -> None:
    if starts < groups:
        raise SettingError(
            f"starts must be at least {groups} here, one for each group of rows, not {starts}.",
            "Raise starts.",
        )
    if group_h <= p:
        raise TooMuchWorkError(
            f"With this many rows MCD starts from subsets of {group_h}, too few for {p} columns.",
            "Use fewer columns or a larger alpha.",
        )


def _draw_groups(n: int, stream: Stream) -> list[Integers]:
    count = min(n // GROUP_ROWS, MOST_GROUPS)
    size, larger = (GROUP_ROWS, 0) if count == MOST_GROUPS else divmod(n, count)
    sizes = [size] * (count - larger) + [size + 1] * larger
    return [np.sort(group) for group in np.split(draw_rows(stream, n, sum(sizes)), np.cumsum(sizes[:-1]))]


def _try_starts(
    points: Points, h: int, count: int | None, stream: Stream, *, stop_at_plane: bool = False
) -> Shortlist:
    n, p = len(points.rows), len(points.columns)
    shortlist, draw = Shortlist(p), count is not None
    enumerated = chain.from_iterable(combinations(range(n), p + 1))
    total = math.comb(n, p + 1) if count is None else count
    per_call = min(_STARTS_PER_CALL, _FIT_CELLS_PER_CALL // (p * p * LANES) * LANES)
    for done in range(0, total, per_call):
        cells = min(per_call, total - done) * (p + 1)
        starts = np.empty(cells, dtype=np.int64) if draw else np.fromiter(enumerated, np.int64, cells)
        # Draws and offers depend on their order. The steps between them do not, and may use threads.
        candidates = fit_starts(*points, h, starts.reshape(-1, p + 1), draw, stream)
        take_two_steps(*points, h, candidates)
        shortlist.offer_candidates(candidates, 0, candidates.states.size)
        if stop_at_plane and shortlist.plane is not None:
            break
    return shortlist


def _merged_stage(union: Points, h: int, shortlists: list[Shortlist], is_sample: bool) -> Shortlist:
    """Two more steps for each group's best fits, on the union of the groups."""
    p = len(union.columns)
    entries = list(chain.from_iterable(shortlists))
    if regular := [fit for objective, fit in entries if objective > -np.inf]:
        candidates = as_candidates(np.array(regular))
        take_two_steps(*union, h, candidates)
    merged, offered, had_plane = Shortlist(p), 0, False
    for objective, fit in entries:
        if objective > -np.inf:
            merged.offer_candidates(candidates, offered, offered + 1)
            offered += 1
        elif is_sample and union.count_on_plane(fit) >= h:
            if not had_plane:
                merged.offer(objective, fit)
            had_plane = True
        else:
            # A plane that held in its group only. robustbase goes on from the first rows of the union.
            merged.drop_plane()
            fit, objective = fit_subset(union.rows, np.arange(h), p)
            if objective > -np.inf:
                fit, objective = fit_subset(union.rows, union.nearest(fit, h), p)
            if objective > -np.inf or union.count_on_plane(fit, NEAR_PLANE) >= h:
                merged.offer(objective, fit)
    return merged


def _final_stage(points: Points, h: int, shortlist: Shortlist) -> Optimum:
    n, p = len(points.rows), len(points.columns)
    # robustbase's allowance: ten steps past 100,000 cells, and one fewer for each further 100,000.
    steps = 100 if n * p <= 100_000 else max(1, 11 - (n * p - 1) // 100_000)

    count = int(shortlist.objectives.searchsorted(np.inf))
    objectives, fits = shortlist.objectives, shortlist.fits
    subsets = np.empty((len(fits), h + 1), dtype=np.int64)
    if shortlist.plane is not None:
        gaps = plane_gaps(points.columns, n, shortlist.plane)
        subsets[0, :h] = np.sort(np.argsort(gaps, kind="stable")[:h])
    finish = partial(concentrate, *points, steps, objectives, fits, subsets)
    only_one = n > _ROWS_FOR_ONE_FINALIST
    if not only_one:
        map_ranges(finish, count, len(fits) if n * p < _CELLS_FOR_THREADED_FINALISTS else 1)

    lowest, winner = np.inf, None
    for i in range(count):
        if only_one:
            finish(i, i + 1)
        if (objective := objectives.item(i)) == -np.inf:
            if points.count_on_plane(fits[i], NEAR_PLANE) >= h:
                return _exact(fits[i])
        elif objective < lowest:
            lowest, winner = objective, i
            if only_one:
                break
    if winner is None:
        raise swamped_error()
    return Optimum(lowest, fits[winner], subsets[winner, :h].copy())
