"""What some cells of a row say about the others, under a normal model, by sweeping its precision matrix.

Once the cells M are swept, the block of the other cells O is their own precision matrix, block (M, M) is
minus the covariance of M given O, and block (M, O) times the values of O is minus the mean of M given O.
"""

import numpy as np

from native.compiler.jit import kernel
from native.numerics.arrays import Booleans, Floats


@kernel
def start_row(values: Floats, precision: Floats, row: Floats, taken: Booleans, swept: Floats) -> int:
    """Copy centred `values` to `row` and take its gaps away. Returns their number.

    `swept` (p + 1, p) has a spare row. It means nothing until a cell is taken, as most rows never need it.
    """
    gaps = 0
    for j in range(len(row)):
        row[j], taken[j] = values[j], False
    for j in range(len(row)):
        if np.isnan(row[j]):
            take_away(j, gaps, precision, row, taken, swept)
            gaps += 1
    return gaps


@kernel
def take_away(cell: int, before: int, precision: Floats, row: Floats, taken: Booleans, swept: Floats) -> None:
    """Sweep one more cell, after `before` others."""
    p = len(row)
    if not before:
        for j in range(p):
            for k in range(p):
                swept[j, k] = precision[j, k]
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


@kernel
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


@kernel
def strongest_cell(matrix: Floats, pulls: Floats, taken: Booleans) -> tuple[int, float]:
    """The cell whose removal shortens the squared distance most, and by how much; or -1."""
    strongest, most = -1, -1.0
    for j in range(len(pulls)):
        if not taken[j] and pulls[j] ** 2 > most * matrix[j, j]:
            strongest, most = j, pulls[j] ** 2 / matrix[j, j]
    return strongest, most
