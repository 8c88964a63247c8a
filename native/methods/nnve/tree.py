"""A k-d tree whose leaves are scanned with vector instructions.

Squared distances are summed column by column in IEEE arithmetic, so d(a, b) equals d(b, a) to the last bit
and ties are those of R's `dist`.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from native.compiler.jit import inline_kernel, kernel
from native.numerics.arrays import Floats, Integers
from native.numerics.partition import narrow

LEAF = 64  # one bit per point in a word
_DEEPEST = 64


@kernel
def build_tree(columns: Floats) -> tuple[Floats, Floats, Integers]:
    """Index the points in `columns` (p, n).

    Returns the points by leaf (leaves, p, LEAF), each node's bounding box (nodes, 2, p), and the row of each
    point. Node i covers a run of leaves, and nodes 2i + 1 and 2i + 2 its halves. Only the last leaf is not full.
    """
    p, n = columns.shape
    leaf_count, width = -(-n // LEAF), 1
    while width < leaf_count:
        width *= 2
    boxes = np.empty((2 * width - 1, 2, p))
    runs = np.zeros((2 * width - 1, 2), dtype=np.int64)
    runs[0, 1] = leaf_count
    rows, keys = np.arange(n), np.empty(n)
    for node in range(len(runs)):
        first_leaf, end_leaf = runs[node, 0], runs[node, 1]
        first, end = first_leaf * LEAF, min(end_leaf * LEAF, n)
        widest = 0
        for j in range(p):
            low, high = np.inf, -np.inf
            for i in range(first, end):
                value = columns[j, np.uint64(rows[np.uint64(i)])]
                low, high = min(low, value), max(high, value)
            boxes[node, 0, j], boxes[node, 1, j] = low, high
            if high - low > boxes[node, 1, widest] - boxes[node, 0, widest]:
                widest = j
        if end_leaf - first_leaf > 1:
            middle = (first_leaf + end_leaf) // 2
            for i in range(first, end):
                keys[i] = columns[widest, rows[i]]
            _partition(keys, rows, first, end - 1, middle * LEAF)
            runs[2 * node + 1, 0], runs[2 * node + 1, 1] = first_leaf, middle
            runs[2 * node + 2, 0], runs[2 * node + 2, 1] = middle, end_leaf
    leaves = np.full((leaf_count, p, LEAF), np.inf)
    for j in range(p):
        for i in range(n):
            leaves[i // LEAF, j, i % LEAF] = columns[j, rows[i]]
    return leaves, boxes, rows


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
    p, last = queries.shape[1], nearest.shape[1] - 1
    squares = np.empty(LEAF)
    waiting, bounds = np.empty((_DEEPEST, 3), dtype=np.int64), np.empty(_DEEPEST)
    for query in range(len(queries)):
        waiting[0, 0], waiting[0, 1], waiting[0, 2], bounds[0] = 0, 0, len(leaves), 0.0
        depth = 1
        while depth:
            depth -= 1
            node, first, end, bound = waiting[depth, 0], waiting[depth, 1], waiting[depth, 2], bounds[depth]
            worst = nearest[query, last]
            while bound < worst and end - first > 1:
                left = right = 0.0
                for j in range(p):
                    value = queries[query, j]
                    left += _gap(value, boxes[2 * node + 1, 0, j], boxes[2 * node + 1, 1, j]) ** 2
                    right += _gap(value, boxes[2 * node + 2, 0, j], boxes[2 * node + 2, 1, j]) ** 2
                middle, go_right = (first + end) // 2, right < left
                waiting[depth, 0] = 2 * node + 2 - go_right
                waiting[depth, 1], waiting[depth, 2] = (first, middle) if go_right else (middle, end)
                bounds[depth] = max(left, right) * scale
                depth += bounds[depth] < worst
                node, bound = 2 * node + 1 + go_right, min(left, right) * scale
                first, end = (middle, end) if go_right else (first, middle)
            if not bound < worst:
                continue

            for i in range(LEAF):
                squares[i] = 0.0
            for j in range(p):
                value = queries[query, j]
                for i in range(LEAF):
                    squares[i] += (leaves[first, j, i] - value) ** 2
            closer = 0
            for i in range(LEAF):
                closer |= (squares[i] * scale < worst) << i
            while closer:
                square = squares[trailing_zeros(closer)] * scale
                closer &= closer - 1
                # An insertion without branches: the larger of each pair moves on.
                for i in range(last + 1):
                    held = nearest[query, i]
                    nearest[query, i], square = min(held, square), max(held, square)


@inline_kernel
def _gap(value: float, low: float, high: float) -> float:
    return value - min(max(value, low), high)
