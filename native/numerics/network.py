"""Sorts a few hundred rows without a branch, eight projections at once, one per lane."""

import numpy as np

from native.compiler.jit import inline_kernel, kernel
from native.compiler.lanes import (
    LANES,
    Lanes,
    aligned,
    load,
    load_one,
    maximum,
    minimum,
    multiply_add,
    splat,
    store,
)
from native.numerics.arrays import Floats

type Run = tuple[Lanes, Lanes, Lanes, Lanes, Lanes, Lanes, Lanes, Lanes]

RUN = 8  # rows that are sorted in registers, before the merges


@kernel
def sorting_room(n: int) -> Floats:
    """Space for `ordered`: a power of two of rows, those past n being NaN, which every step leaves last."""
    rows = RUN
    while rows < n:
        rows *= 2
    room = aligned(rows * LANES)
    for row in range(rows):
        store(room, row * LANES, splat(np.nan))
    return room


@kernel
def project_and_sort(
    table: Floats, p: int, n: int, directions: Floats, projections: Floats, ordered: Floats
) -> None:
    """Fill `projections` and `ordered`, both (row, lane), from the first n rows of a padded table."""
    stride = len(table) // p
    for row in range(0, n, RUN):
        a = b = c = d = e = f = g = h = splat(0.0)
        for k in range(p):
            component, at = load(directions, k * LANES), k * stride + row
            a = multiply_add(component, load_one(table, at), a)
            b = multiply_add(component, load_one(table, at + 1), b)
            c = multiply_add(component, load_one(table, at + 2), c)
            d = multiply_add(component, load_one(table, at + 3), d)
            e = multiply_add(component, load_one(table, at + 4), e)
            f = multiply_add(component, load_one(table, at + 5), f)
            g = multiply_add(component, load_one(table, at + 6), g)
            h = multiply_add(component, load_one(table, at + 7), h)
        _store_run(projections, row * LANES, LANES, (a, b, c, d, e, f, g, h))
        _store_run(ordered, row * LANES, LANES, _sorted_run(a, b, c, d, e, f, g, h))
    _merge_runs(ordered, n * LANES)


@kernel
def ranked_deviation(ordered: Floats, n: int, centre: Lanes, rank: int) -> Lanes:
    """The absolute deviation of that rank, from 0: the radius of the tightest window of rank + 1 rows."""
    radius = splat(np.inf)
    for row in range(n - rank):
        left, right = load(ordered, row * LANES), load(ordered, (row + rank) * LANES)
        radius = minimum(maximum(centre - left, right - centre), radius)
    return radius


@kernel
def _merge_runs(ordered: Floats, size: int) -> None:
    """Batcher's odd-even merges. Stores limit the speed, so each pass does several layers of a merge."""
    half = RUN * LANES
    while half < size:
        for start in range(0, size - half, 2 * half):
            gap = half // RUN
            for at in range(start, start + gap, LANES):
                low, high = _merged_runs(_load_run(ordered, at, gap), _load_run(ordered, at + half, gap))
                _store_run(ordered, at, gap, low)
                _store_run(ordered, at + half, gap, high)
            end = min(start + 2 * half, size)
            while gap >= 4 * LANES:
                gap //= 4
                for at in range(start, start + gap, LANES):
                    _two_layers(ordered, at + gap, gap, min(end, start + 2 * half - 2 * gap))
            if gap > LANES:
                for at in range(start + LANES, end - LANES, 2 * LANES):
                    a, b = _order(load(ordered, at), load(ordered, at + LANES))
                    store(ordered, at, a)
                    store(ordered, at + LANES, b)
        half *= 2


@kernel
def _two_layers(ordered: Floats, at: int, gap: int, end: int) -> None:
    """The layers that compare rows two gaps apart and then one, along the rows at, at + gap, ..."""
    a = load(ordered, at)
    while at + gap < end:
        b, d = _order(load(ordered, at + gap), load(ordered, at + 3 * gap))
        c, e = _order(load(ordered, at + 2 * gap), load(ordered, at + 4 * gap))
        (a, b), (c, d) = _order(a, b), _order(c, d)
        store(ordered, at, a)
        store(ordered, at + gap, b)
        store(ordered, at + 2 * gap, c)
        store(ordered, at + 3 * gap, d)
        a, at = e, at + 4 * gap
    a, b = _order(a, load(ordered, at + gap))
    store(ordered, at, a)
    store(ordered, at + gap, b)


@kernel
def _order(a: Lanes, b: Lanes) -> tuple[Lanes, Lanes]:
    # These operand orders leave a NaN in second place.
    return minimum(b, a), maximum(a, b)


@kernel
def _sorted_run(a: Lanes, b: Lanes, c: Lanes, d: Lanes, e: Lanes, f: Lanes, g: Lanes, h: Lanes) -> Run:
    (a, b), (c, d), (e, f), (g, h) = _order(a, b), _order(c, d), _order(e, f), _order(g, h)
    (a, c), (b, d), (e, g), (f, h) = _order(a, c), _order(b, d), _order(e, g), _order(f, h)
    (b, c), (f, g) = _order(b, c), _order(f, g)
    return _merged_halves(a, b, c, d, e, f, g, h)


@kernel
def _merged_halves(a: Lanes, b: Lanes, c: Lanes, d: Lanes, e: Lanes, f: Lanes, g: Lanes, h: Lanes) -> Run:
    (a, e), (b, f), (c, g), (d, h) = _order(a, e), _order(b, f), _order(c, g), _order(d, h)
    (c, e), (d, f) = _order(c, e), _order(d, f)
    (b, c), (d, e), (f, g) = _order(b, c), _order(d, e), _order(f, g)
    return a, b, c, d, e, f, g, h


@inline_kernel
def _merged_runs(x: Run, y: Run) -> tuple[Run, Run]:
    even = _merged_halves(x[0], x[2], x[4], x[6], y[0], y[2], y[4], y[6])
    odd = _merged_halves(x[1], x[3], x[5], x[7], y[1], y[3], y[5], y[7])
    (b, c), (d, e), (f, g) = _order(odd[0], even[1]), _order(odd[1], even[2]), _order(odd[2], even[3])
    h, i = _order(odd[3], even[4])
    (j, k), (m, n), (o, p) = _order(odd[4], even[5]), _order(odd[5], even[6]), _order(odd[6], even[7])
    return (even[0], b, c, d, e, f, g, h), (i, j, k, m, n, o, p, odd[7])


@kernel
def _load_run(source: Floats, at: int, gap: int) -> Run:
    return (
        load(source, at),
        load(source, at + gap),
        load(source, at + 2 * gap),
        load(source, at + 3 * gap),
        load(source, at + 4 * gap),
        load(source, at + 5 * gap),
        load(source, at + 6 * gap),
        load(source, at + 7 * gap),
    )


@kernel
def _store_run(target: Floats, at: int, gap: int, run: Run) -> None:
    for i in range(RUN):
        store(target, at + i * gap, run[i])
