"""What some cells of a row say about the others, under a normal model, by sweeping its precision matrix.

Once the cells M are swept, the block of the other cells O is their own precision matrix, block (M, M) is
minus the covariance of M given O, and block (M, O) times the values of O is minus the mean of M given O.
"""

import numpy as np

from native.compiler.jit import inline_kernel
from native.numerics.arrays import Booleans, Floats


@inline_kernel
def new_work(precision: Floats) -> tuple[Floats, Floats, Booleans, Floats]:
    """Room for a row, its pulls and the cells taken (p,), and for the swept matrix with a spare row (p + 1, p)."""
    p = len(precision)
    return np.empty(p), np.empty(p), np.ones(p, dtype=np.bool_), np.empty((p + 1, p))


@inline_kernel
def same_gaps(row: Floats, taken: Booleans) -> bool:
    """Whether the cells that were taken from the last row are the gaps of this one."""
    same = True
    for j in range(len(row)):
        same &= taken[j] == np.isnan(row[j])
    return same


@inline_kernel
def start_row(precision: Floats, row: Floats, taken: Booleans, swept: Floats, is_swept: bool) -> int:
    """Take the gaps of `row` away, which the matrix `is_swept` for already or not. Returns their number."""
    p, gaps = len(row), 0
    for j in range(0 if is_swept else p):
        taken[j] = False
        for k in range(p):
            swept[j, k] = precision[j, k]
    for j in range(p):
        if np.isnan(row[j]):
            if not is_swept:
                take_away(j, row, taken, swept)
            row[j] = 0.0
            gaps += 1
    return gaps


@inline_kernel
def take_away(cell: int, row: Floats, taken: Booleans, swept: Floats) -> None:
    """Sweep one more cell."""
    p = len(row)
    inverse = 1.0 / swept[cell, cell]
    for k in range(p):
        swept[p, k] = swept[cell, k]
    for j in range(p):
        factor = swept[p, j] * inverse
        for k in range(p):
            swept[j, k] -= factor * swept[p, k]
    for j in range(p):
        swept[cell, j] = swept[j, cell] = swept[p, j] * inverse
    swept[cell, cell] = -inverse
    row[cell], taken[cell] = 0.0, True


@inline_kernel
def fill_pulls(matrix: Floats, row: Floats, pulls: Floats) -> float:
    """Fill `pulls` with `matrix` times `row`. Returns the squared distance of the cells not taken."""
    p = len(row)
    for k in range(p):
        pulls[k] = 0.0
    for j in range(p):
        value = row[j]
        for k in range(p):
            pulls[k] += matrix[j, k] * value
    distance = 0.0
    for j in range(p):
        distance += pulls[j] * row[j]
    return distance


@inline_kernel
def strongest_cell(matrix: Floats, pulls: Floats, taken: Booleans) -> tuple[int, float]:
    """The cell whose removal shortens the squared distance most, and by how much; or -1."""
    strongest, most = -1, -1.0
    for j in range(len(pulls)):
        if not taken[j] and pulls[j] ** 2 > most * matrix[j, j]:
            strongest, most = j, pulls[j] ** 2 / matrix[j, j]
    return strongest, most
