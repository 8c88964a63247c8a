"""Principal axes whose signs and digits do not depend on LAPACK."""

import numpy as np
from numpy.typing import ArrayLike

from native.compiler.jit import inline_kernel, kernel
from native.errors import SettingError
from native.numerics.arrays import Floats

_ROUNDING = 2.0**-53
_MOST_SWEEPS = 60  # about ten suffice


def leading_signs(vectors: Floats) -> Floats:
    """The sign of each column's largest absolute component, the first on ties."""
    leading = vectors[np.abs(vectors).argmax(axis=0), np.arange(vectors.shape[1])]
    return np.where(leading < 0, -1.0, 1.0)


def principal_axes(scatter: Floats, signs: ArrayLike | None = None) -> tuple[Floats, Floats]:
    """Eigenvalues in decreasing order, and unit eigenvectors as columns.

    Each vector's largest absolute component is made positive; `signs` (p,) then multiplies the vectors.
    """
    rotated, axes = np.array(scatter, order="C"), np.eye(len(scatter))
    _diagonalise(rotated, axes)
    order = np.argsort(rotated.diagonal(), kind="stable")[::-1]
    values, vectors = rotated.diagonal()[order], axes[order].T
    flips = leading_signs(vectors)
    if signs is not None:
        flips *= np.array(read_signs(signs, len(flips)))
    return values, np.ascontiguousarray(vectors * flips)


@kernel
def _diagonalise(matrix: Floats, axes: Floats) -> None:
    """Jacobi's rotations, applied to the rows of `axes` too.

    Unlike LAPACK's usual methods, they keep the digits of the small axes however unequal the units are.
    """
    p = len(matrix)
    for _ in range(_MOST_SWEEPS):
        is_diagonal = True
        for j in range(p):
            for k in range(j):
                first, second, cross = matrix[k, k], matrix[j, j], matrix[j, k]
                if not abs(cross) > _ROUNDING * np.sqrt(abs(first)) * np.sqrt(abs(second)):
                    continue
                is_diagonal, half_gap = False, (second - first) / 2
                tangent = cross / (half_gap + np.copysign(np.hypot(half_gap, cross), half_gap))
                cosine = 1 / np.sqrt(1 + tangent * tangent)
                _rotate(axes, k, j, cosine, tangent * cosine)
                _rotate(matrix, k, j, cosine, tangent * cosine)
                matrix[k, k], matrix[j, j] = first - tangent * cross, second + tangent * cross
                matrix[k, j] = matrix[j, k] = 0.0
                for i in range(p):
                    matrix[i, k], matrix[i, j] = matrix[k, i], matrix[j, i]
        if is_diagonal:
            return


@inline_kernel
def _rotate(rows: Floats, k: int, j: int, cosine: float, sine: float) -> None:
    for i in range(rows.shape[1]):
        one, other = rows[k, i], rows[j, i]
        rows[k, i], rows[j, i] = cosine * one - sine * other, sine * one + cosine * other


def read_signs(signs: ArrayLike | None, p: int) -> tuple[int, ...] | None:
    if signs is None:
        return None
    given = np.asarray(signs)
    if given.shape != (p,) or not ((given == 1) | (given == -1)).all():
        raise SettingError(
            f"signs must be {p} values, each 1 or -1, not {signs!r}.", "Give one for each column."
        )
    return tuple(int(sign) for sign in given)
