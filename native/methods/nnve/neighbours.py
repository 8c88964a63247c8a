"""Distances to the k-th neighbour, among the data alone and with artificial points at any radius.

The real rows never move and the artificial points move only by a common factor, so each kind is searched once.
A pass then merges in the few neighbours of the other kind.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from native.compiler.jit import kernel
from native.compiler.threads import map_ranges
from native.methods.nnve.tree import LEAF, build_tree, merge_nearest
from native.numerics.arrays import Floats, Integers

_QUERIES_PER_BLOCK = 512
_SCREENED_PER_BLOCK = 8192
_THREADS_FROM = 2048
_ROUNDING_MARGIN = 1e-9


class PointSet:
    """Points (p, n) in a tree, each with its k + 1 least squared distances to the set, itself included."""

    def __init__(self, columns: Floats, k: int) -> None:
        self.columns = columns
        self.leaves, self.boxes, self.rows = build_tree(columns)
        # Queries in the tree's order find their leaves in the cache.
        self.points = columns.T.take(self.rows, axis=0)
        self.nearest = np.full((len(self.rows), k + 1), np.inf)
        _run(partial(self._search, self.points), len(self.rows), _QUERIES_PER_BLOCK)

    def _search(self, queries: Floats, first: int, end: int) -> None:
        merge_nearest(self.leaves, self.boxes, queries[first:end], 1.0, self.nearest[first:end])

    def kth_squares(self, last_row_quirk: bool) -> Floats:
        """Each point's squared distance to its k-th neighbour, in row order."""
        squares = np.empty(len(self.rows))
        squares[self.rows] = self.nearest[:, -1]
        if last_row_quirk:
            nearest = self.nearest[self.rows.argmax()]
            squares[-1] = _count_twice(nearest, self.columns[:, -1].copy(), self.columns[:, -2].copy())
        return squares


class Shell:
    """The data together with artificial points at `centre + radius * offsets`.

    The offsets (p, m) have unit length once divided by `spreads`.
    """

    def __init__(self, data: PointSet, centre: Floats, offsets: Floats, spreads: Floats) -> None:
        self.data, self.centre = data, centre
        self.artificial = PointSet(offsets, data.nearest.shape[1] - 1)
        self.radii = _radii(data.points, centre, spreads)
        # The real rows' squares among themselves, in the tree's order and in row order.
        self.reaches, self.undisturbed = data.nearest[:, -1].copy(), data.kth_squares(False)
        self.least_spread = float(spreads.min())

    def kth_squares(self, radius: float, last_row_quirk: bool) -> Floats:
        """Squared distances to the k-th neighbour, for the real rows and then the artificial points."""
        data, shell = self.data, self.artificial
        n, m = len(data.rows), len(shell.rows)
        squares = np.empty(n + m)
        squares[:n] = self.undisturbed

        def update_real(first: int, end: int) -> None:
            rows = data.points, data.nearest, data.rows, self.radii, self.reaches, first, end
            _update_real(*rows, shell.leaves, shell.boxes, self.centre, radius, self.least_spread, squares)

        def update_artificial(first: int, end: int) -> None:
            points = shell.points, shell.nearest, shell.rows, first, end
            tree = data.leaves, data.boxes
            _update_artificial(
                *points, *tree, self.centre, radius, last_row_quirk, shell.columns, data.columns, squares
            )

        _run(update_real, n, _SCREENED_PER_BLOCK)
        _run(update_artificial, m, _QUERIES_PER_BLOCK)
        return squares


def _run(work: Callable[[int, int], None], count: int, block: int) -> None:
    if count < _THREADS_FROM:
        work(0, count)
    else:
        map_ranges(work, count, block)


@kernel
def _radii(points: Floats, centre: Floats, spreads: Floats) -> Floats:
    radii = np.empty(len(points))
    for i in range(len(points)):
        square = 0.0
        for j in range(len(centre)):
            square += ((points[i, j] - centre[j]) / spreads[j]) ** 2
        radii[i] = np.sqrt(square)
    return radii


@kernel
def _update_real(
    points: Floats,
    nearest: Floats,
    rows: Integers,
    radii: Floats,
    reaches: Floats,
    first: int,
    end: int,
    leaves: Floats,
    boxes: Floats,
    centre: Floats,
    radius: float,
    least_spread: float,
    squares: Floats,
) -> None:
    p, k = len(centre), nearest.shape[1] - 1
    queries, merged, reached = np.empty((LEAF, p)), np.empty((LEAF, k + 1)), np.empty(LEAF, dtype=np.int64)
    count = 0
    for i in range(first, end):
        # No artificial point is nearer than the shell that holds them all.
        if ((radii[i] - radius) * least_spread) ** 2 <= reaches[i] * (1 + _ROUNDING_MARGIN):
            for j in range(p):
                queries[count, j] = (points[i, j] - centre[j]) / radius
            for rank in range(k + 1):
                merged[count, rank] = nearest[i, rank]
            reached[count] = rows[i]
            count += 1
        if count == LEAF or i == end - 1:
            merge_nearest(leaves, boxes, queries[:count], radius * radius, merged[:count])
            for query in range(count):
                squares[reached[query]] = merged[query, k]
            count = 0


@kernel
def _update_artificial(
    offsets: Floats,
    nearest: Floats,
    rows: Integers,
    first: int,
    end: int,
    leaves: Floats,
    boxes: Floats,
    centre: Floats,
    radius: float,
    last_row_quirk: bool,
    offset_columns: Floats,
    data_columns: Floats,
    squares: Floats,
) -> None:
    (p, n), m, k = data_columns.shape, len(rows), nearest.shape[1] - 1
    queries, merged = np.empty((end - first, p)), np.empty((end - first, k + 1))
    for i in range(first, end):
        for j in range(p):
            queries[i - first, j] = centre[j] + radius * offsets[i, j]
        for rank in range(k + 1):
            merged[i - first, rank] = radius * radius * nearest[i, rank]
    merge_nearest(leaves, boxes, queries, 1.0, merged)
    for i in range(first, end):
        squares[n + rows[i]] = merged[i - first, k]
        if last_row_quirk and rows[i] == m - 1:
            before = np.empty(p)
            for j in range(p):
                before[j] = centre[j] + radius * offset_columns[j, m - 2] if m > 1 else data_columns[j, n - 1]
            squares[n + m - 1] = _count_twice(merged[i - first], queries[i - first], before)


@kernel
def _count_twice(nearest: Floats, point: Floats, before: Floats) -> float:
    """The k-th squared distance when the point before counts twice, as it does for R's last row."""
    square = 0.0
    for j in range(len(point)):
        square += (point[j] - before[j]) ** 2
    return float(max(nearest[-2], min(nearest[-1], square)))
