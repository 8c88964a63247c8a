"""The Fast-MCD search of Rousseeuw & Van Driessen (1999), on standardised data."""

import math
from collections.abc import Iterator
from itertools import chain, combinations
from typing import NamedTuple

import numpy as np

from native.compiler.jit import kernel
from native.compiler.lanes import LANES
from native.compiler.threads import map_blocks
from native.errors import SettingError, TooMuchWorkError
from native.methods.mcd.moments import fit_subset, lay_out
from native.methods.mcd.nearest import nearest_rows
from native.methods.mcd.planes import NEAR_PLANE, ON_PLANE, count_on_plane, plane_gaps, swamped_error
from native.methods.mcd.starts import draw_rows, offer, run_starts
from native.numerics.arrays import Floats, Integers
from native.rstream.twister import Stream

# The same seed gives robustbase's answer only with its figures: these, down to the enumerated sizes.
GROUP_ROWS = 300
MOST_GROUPS = 5
_BEST_STARTS = 100_000
_SHORTLIST = 10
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


class Shortlist:
    """The ten best fits so far. A plane, if any, comes first."""

    def __init__(self, p: int) -> None:
        self.objectives = np.full(_SHORTLIST, np.inf)
        self.fits = np.zeros((_SHORTLIST, p + 1, p))

    def __iter__(self) -> Iterator[tuple[float, Floats]]:
        return (entry for entry in zip(self.objectives.tolist(), self.fits, strict=True) if entry[0] < np.inf)

    @property
    def plane(self) -> Floats | None:
        return self.fits[0] if self.objectives[0] == -np.inf else None

    def offer(self, objective: float, fit: Floats) -> None:
        offer(self.objectives, self.fits, objective, fit)

    def drop_plane(self) -> None:
        if self.plane is not None:
            self.objectives, self.fits = (
                np.append(self.objectives[1:], np.inf),
                np.roll(self.fits, -1, axis=0),
            )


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


@kernel
def concentrate(
    rows: Floats, columns: Floats, subset: Integers, steps: int
) -> tuple[float, Floats, Integers]:
    """Concentration steps from `subset` until they repeat, or `steps` have run.

    Returns the lowest objective, its fit, and the subset which that fit selects next. When the steps run
    out first, that is not the subset behind the fit: robustbase reports the same.
    """
    p, h = len(columns), len(subset)
    lowest, lowest_fit, best = np.inf, np.empty((p + 1, p)), subset
    last = before_last = np.inf
    for _ in range(steps):
        fit, objective = fit_subset(rows, subset, p)
        if objective == -np.inf:
            return objective, fit, subset
        following = nearest_rows(columns, len(rows), fit, h)
        if objective < lowest:
            lowest, lowest_fit, best = objective, fit, following
        changes = 0
        for i in range(h):
            changes += following[i] != subset[i]
        if changes == 0 or objective == before_last:
            break
        subset, last, before_last = following, objective, last
    return lowest, lowest_fit, best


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
        run_starts(*points, h, starts.reshape(-1, p + 1), draw, stream, shortlist.objectives, shortlist.fits)
        if stop_at_plane and shortlist.plane is not None:
            break
    return shortlist


def _merged_stage(union: Points, h: int, shortlists: list[Shortlist], is_sample: bool) -> Shortlist:
    """Two more steps for each group's best fits, on the union of the groups."""
    p = len(union.columns)
    merged, had_plane = Shortlist(p), False
    for objective, fit in chain.from_iterable(shortlists):
        if objective > -np.inf:
            subset = union.nearest(fit, h)
        elif is_sample and union.count_on_plane(fit) >= h:
            if not had_plane:
                merged.offer(objective, fit)
            had_plane = True
            continue
        else:
            # A plane that held in its group only. robustbase goes on from the first rows of the union.
            merged.drop_plane()
            subset = np.arange(h)
        fit, objective = fit_subset(union.rows, subset, p)
        if objective > -np.inf:
            fit, objective = fit_subset(union.rows, union.nearest(fit, h), p)
        if objective > -np.inf or union.count_on_plane(fit, NEAR_PLANE) >= h:
            merged.offer(objective, fit)
    return merged


def _final_stage(points: Points, h: int, shortlist: Shortlist) -> Optimum:
    n, p = len(points.rows), len(points.columns)
    # robustbase's allowance: ten steps past 100,000 cells, and one fewer for each further 100,000.
    steps = 100 if n * p <= 100_000 else max(1, 11 - (n * p - 1) // 100_000)

    def finish(entry: tuple[float, Floats]) -> Optimum:
        objective, fit = entry
        if objective > -np.inf:
            subset = points.nearest(fit, h)
        else:
            subset = np.sort(np.argsort(plane_gaps(points.columns, n, fit), kind="stable")[:h])
        return Optimum(*concentrate(*points, subset, steps))

    threaded = n <= _ROWS_FOR_ONE_FINALIST and n * p >= _CELLS_FOR_THREADED_FINALISTS
    optimum = None
    for found in map_blocks(finish, list(shortlist)) if threaded else map(finish, shortlist):
        if found.objective == -np.inf:
            if points.count_on_plane(found.fit, NEAR_PLANE) >= h:
                return _exact(found.fit)
            continue
        if optimum is None or found.objective < optimum.objective:
            optimum = found
        if n > _ROWS_FOR_ONE_FINALIST:
            break
    if optimum is None:
        raise swamped_error()
    return optimum
