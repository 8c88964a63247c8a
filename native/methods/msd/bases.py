"""Random bases. Kernels hold them in groups of eight, laid out as (direction, component, basis)."""

import math

import numpy as np

from native.compiler.jit import kernel
from native.compiler.lanes import LANES, load, multiply_add, splat, square_root, store
from native.numerics.arrays import Floats


def default_basis_count(p: int) -> int:
    # The cap keeps the exponential finite; such a count is refused as too much work in any case.
    return int(math.exp(min(2.1328 + 0.8023 * p, 600.0)) / p)


@kernel
def fill_group(matrices: Floats, first: int, p: int, group: Floats) -> None:
    """Take eight matrices, stored column by column, from number `first` on. The last fills spare lanes."""
    last = len(matrices) // (p * p) - 1
    for lane in range(LANES):
        start = min(first + lane, last) * p * p
        for k in range(p):
            for j in range(p):
                group[np.uint64((j * p + k) * LANES + lane)] = matrices[np.uint64(start + k * p + j)]


@kernel
def orthonormalise(group: Floats, p: int, reach: int) -> None:
    """Gram-Schmidt, in which each direction is removed from the `reach` directions after it."""
    size = p * LANES
    for j in range(p):
        unit = j * size
        squares = splat(0.0)
        for k in range(0, size, LANES):
            squares = multiply_add(load(group, unit + k), load(group, unit + k), squares)
        inverse = splat(1.0) / square_root(squares)
        for k in range(0, size, LANES):
            store(group, unit + k, load(group, unit + k) * inverse)
        for after in range(j + 1, min(j + 1 + reach, p)):
            later = after * size
            overlap = splat(0.0)
            for k in range(0, size, LANES):
                overlap = multiply_add(load(group, unit + k), load(group, later + k), overlap)
            overlap = splat(0.0) - overlap
            for k in range(0, size, LANES):
                store(group, later + k, multiply_add(overlap, load(group, unit + k), load(group, later + k)))
