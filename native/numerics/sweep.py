"""What some cells of a row say about the others, under a normal model, by sweeping its precision matrix.

Once the cells M are swept, the block of the other cells O is their own precision matrix, block (M, M) is
minus the covariance of M given O, and block (M, O) times the values of O is minus the mean of M given O.
"""

import numpy as np

from native.compiler.jit import bare_kernel, kernel
from native.numerics.arrays import Booleans, Floats

BLOCK = 256


@kernel
def new_work(precision: Floats) -> tuple[Floats, Floats, Booleans, Floats]:
    """Room for a row, its pulls and the cells taken (p,), and for the swept matrix with a spare row (p + 1, p)."""
    p = len(precision)
    return np.empty(p), np.empty(p), np.ones(p, dtype=np.bool_), np.empty((p + 1, p))


@bare_kernel
def start_row(
    columns: Floats, i: int, origins: Floats, precision: Floats, row: Floats, taken: Booleans, swept: Floats
) -> int:
    """Copy row `i` of `columns` (p, n), less `origins`, to `row` and take its gaps away. Returns their number."""
    p, was_swept, gaps = len(row), False, 0
    for j in range(p):
        was_swept |= taken[j]
        row[j], taken[j] = columns[j, i] - origins[j], False
    for j in range(p if was_swept else 0):
        for k in range(p):
            swept[j, k] = precision[j, k]
    for j in range(p):
        if np.isnan(row[j]):
            take_away(j, row, taken, swept)
            gaps += 1
    return gaps


@bare_kernel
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


@bare_kernel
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
def block_pulls(matrix: Floats, columns: Floats, first: int, origins: Floats) -> tuple[Floats, Floats]:
    """`fill_pulls` for up to BLOCK rows from `first` at once, several times faster: the rows and their pulls.

    Both lie column by column. Columns whose origin is NaN count as taken. Any other gap spoils its row.
    """
    p, size = len(origins), min(BLOCK, columns.shape[1] - first)
    rows, pulls = np.zeros((p, size)), np.zeros((p, size))
    for j in range(p):
        if np.isnan(origins[j]):
            continue
        origin, cells = origins[j], columns[j, first:]
        for i in range(size):
            rows[j, i] = cells[i] - origin
        for k in range(p):
            factor = matrix[j, k]
            for i in range(size):
                pulls[k, i] += factor * rows[j, i]
    return rows, pulls


@bare_kernel
def strongest_cell(matrix: Floats, pulls: Floats, taken: Booleans) -> tuple[int, float]:
    """The cell whose removal shortens the squared distance most, and by how much; or -1.

    Cells past the end of `taken` are left out.
    """
    strongest, most = -1, -1.0
    for j in range(len(taken)):
        if not taken[j] and pulls[j] ** 2 > most * matrix[j, j]:
            strongest, most = j, pulls[j] ** 2 / matrix[j, j]
    return strongest, most
