"""A k-d tree with eight children to a node, one for each lane, whose leaves are scanned in lanes too.

Squared distances are summed column by column in IEEE arithmetic, so d(a, b) equals d(b, a) to the last bit
and ties are those of R's `dist`.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from native.compiler.jit import bare_kernel, kernel
from native.compiler.lanes import (
    LANES,
    TILE,
    Lanes,
    Tile,
    aligned,
    at_most,
    count_set,
    least,
    less,
    load,
    load_one,
    load_tile,
    maximum,
    minimum,
    splat,
    store,
    store_chosen,
)
from native.numerics.arrays import Floats, Integers
from native.numerics.partition import narrow

LEAF = TILE
_MOST_WAITING = 16 * LANES  # nodes; a deeper tree would not fit in any memory
_SPREAD_SAMPLE = 64


@kernel
def build_tree(columns: Floats) -> tuple[Floats, Floats, Integers]:
    """Index the points in `columns` (p, n).

    Returns the points by leaf (leaves, p, LEAF), the bounding boxes of each inner node's children
    (nodes, p, 2, LANES), and the row of each point. The children of node i are the nodes from 8i + 1 on, and
    the leaves follow the inner nodes. Only the last leaf is not full. What is absent lies at infinity.
    """
    p, n = columns.shape
    leaf_count, width, inner = -(-n // LEAF), LANES, 1
    while width < leaf_count:
        width, inner = width * LANES, inner + width
    rows, keys = np.arange(n), np.empty(n)
    half = width // 2 * LEAF
    while half >= LEAF:
        for first in range(0, n - half, 2 * half):
            end = min(first + 2 * half, n)
            widest = _widest_column(columns, rows, first, end)
            for i in range(first, end):
                keys[i] = columns[widest, rows[i]]
            _partition(keys, rows, first, end - 1, first + half)
        half //= 2

    leaves = aligned(leaf_count * p * LEAF).reshape(leaf_count, p, LEAF)
    boxes = aligned(inner * p * 2 * LANES).reshape(inner, p, 2, LANES)
    leaves.fill(np.inf)
    boxes.fill(np.inf)
    for j in range(p):
        for leaf in range(leaf_count):
            low, high = np.inf, -np.inf
            for i in range(min(LEAF, n - leaf * LEAF)):
                leaves[leaf, j, i] = value = columns[j, rows[leaf * LEAF + i]]
                low, high = min(low, value), max(high, value)
            node = inner + leaf
            while node:
                node, child = divmod(node - 1, LANES)
                box = boxes[node, j]
                box[1, child] = high if box[0, child] == np.inf else max(box[1, child], high)
                box[0, child] = min(box[0, child], low)
    return leaves, boxes, rows


@bare_kernel
def _widest_column(columns: Floats, rows: Integers, first: int, end: int) -> int:
    """The column with the largest variance in a sample of these rows."""
    step = max((end - first) // _SPREAD_SAMPLE, 1)
    widest, largest = 0, -1.0
    for j in range(len(columns)):
        origin, count, total, squares = columns[j, rows[first]], 0, 0.0, 0.0
        for i in range(first, end, step):
            value = columns[j, rows[i]] - origin
            count, total, squares = count + 1, total + value, squares + value * value
        spread = squares - total / count * total
        if spread > largest:
            widest, largest = j, spread
    return widest


@kernel
def _partition(keys: Floats, rows: Integers, low: int, high: int, place: int) -> None:
    """Hoare's selection: no key before `place` exceeds any from there on."""
    state = 1
    while low < high:
        state = (state * 69069 + 12345) & 0xFFFFFFFF
        pivot = keys[low + ((state * (high - low)) >> 32)]
        low, high = narrow(keys, rows, low, high, place, pivot)


@kernel
def merge_nearest(leaves: Floats, boxes: Floats, queries: Floats, scale: float, nearest: Floats) -> None:
    """Merge the tree's points into each query's ascending list of squared distances.

    `queries` is (m, p) and `nearest` (m, k). Distances to the tree are multiplied by `scale`.
    """
    last, inner = nearest.shape[1] - 1, len(boxes)
    room = aligned(LEAF + 2 * _MOST_WAITING)
    squares, waiting, bounds = room[:LEAF], room[LEAF : LEAF + _MOST_WAITING], room[LEAF + _MOST_WAITING :]
    for child in range(LANES):
        squares[child] = child + 1.0
    children = load(squares, 0)
    for query in range(len(queries)):
        waiting[0], bounds[0], depth = 0.0, 0.0, 1
        while depth:
            depth -= 1
            node, worst = int(waiting[depth]), nearest[query, last]
            if not bounds[depth] < worst:
                continue
            if node < inner:
                gaps = _box_squares(boxes, node, queries, query) * splat(scale)
                within, closest = less(gaps, splat(worst)), at_most(gaps, splat(least(gaps)))
                # The closest child goes on top, so that it narrows the search of the others.
                for chosen in np.uint8(within & ~closest), np.uint8(within & closest):
                    store_chosen(waiting, depth, splat(node * LANES) + children, chosen)
                    store_chosen(bounds, depth, gaps, chosen)
                    depth += count_set(chosen)
                continue

            tile, closer = _leaf_squares(leaves, node - inner, queries, query), 0
            for part in range(4):
                scaled = tile[part] * splat(scale)
                store(squares, part * LANES, scaled)
                closer |= int(np.int64(less(scaled, splat(worst)))) << part * LANES
            while closer:
                square = squares[np.uint64(trailing_zeros(closer))]
                closer &= closer - 1
                # An insertion without branches: the larger of each pair moves on.
                for i in range(last + 1):
                    held = nearest[query, i]
                    nearest[query, i], square = min(held, square), max(held, square)


@bare_kernel
def _box_squares(boxes: Floats, node: int, queries: Floats, query: int) -> Lanes:
    p, squares = queries.shape[1], splat(0.0)
    for j in range(p):
        value, at = load_one(queries, query * p + j), (node * p + j) * 2 * LANES
        gap = value - minimum(maximum(value, load(boxes, at)), load(boxes, at + LANES))
        squares += gap * gap
    return squares


@bare_kernel
def _leaf_squares(leaves: Floats, leaf: int, queries: Floats, query: int) -> Tile:
    p = queries.shape[1]
    a = b = c = d = splat(0.0)
    for j in range(p):
        value, points = load_one(queries, query * p + j), load_tile(leaves, (leaf * p + j) * LEAF)
        e, f, g, h = points[0] - value, points[1] - value, points[2] - value, points[3] - value
        a, b, c, d = a + e * e, b + f * f, c + g * g, d + h * h
    return a, b, c, d
