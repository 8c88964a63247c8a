"""Rows grouped by their pattern of missing cells."""

from typing import NamedTuple

import numpy as np

from native.numerics.arrays import Booleans, Integers


class Groups(NamedTuple):
    order: Integers  # (n,), the rows by pattern, the complete ones first
    patterns: Booleans  # (g, p), the missing columns of each group of incomplete rows
    bounds: Integers  # (g + 1,), where those groups start in `order`


def group_by_gaps(gaps: Booleans) -> Groups:
    """`gaps` (p, n) marks the missing cells."""
    order = np.lexsort(gaps[::-1])
    gaps = gaps.take(order, axis=1)
    opens_group = np.ones(len(order) + 1, dtype=np.bool_)
    opens_group[0] = gaps[:, 0].any()
    (gaps[:, 1:] != gaps[:, :-1]).any(axis=0, out=opens_group[1:-1])
    bounds = np.flatnonzero(opens_group)
    return Groups(order, np.ascontiguousarray(gaps.T[bounds[:-1]]), bounds)
