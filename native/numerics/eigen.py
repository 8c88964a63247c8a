"""Principal axes whose signs do not depend on LAPACK."""

import numpy as np
from numpy.typing import ArrayLike

from native.errors import SettingError
from native.numerics.arrays import Floats


def leading_signs(vectors: Floats) -> Floats:
    """The sign of each column's largest absolute component, the first on ties."""
    leading = vectors[np.abs(vectors).argmax(axis=0), np.arange(vectors.shape[1])]
    return np.where(leading < 0, -1.0, 1.0)


def principal_axes(scatter: Floats, signs: ArrayLike | None = None) -> tuple[Floats, Floats]:
    """Eigenvalues in decreasing order, and unit eigenvectors as columns.

    Each vector's largest absolute component is made positive; `signs` (p,) then multiplies the vectors.
    """
    # LAPACK resolves the small axes only if the columns in large units come first.
    order = np.argsort(-scatter.diagonal(), kind="stable")
    values, vectors = np.linalg.eigh(scatter[order][:, order])
    values, vectors = values[::-1].copy(), vectors[order.argsort(), ::-1]
    flips = leading_signs(vectors)
    if signs is not None:
        flips *= np.array(read_signs(signs, len(flips)))
    return values, np.ascontiguousarray(vectors * flips)


def read_signs(signs: ArrayLike | None, p: int) -> tuple[int, ...] | None:
    if signs is None:
        return None
    given = np.asarray(signs)
    if given.shape != (p,) or not ((given == 1) | (given == -1)).all():
        raise SettingError(
            f"signs must be {p} values, each 1 or -1, not {signs!r}.", "Give one for each column."
        )
    return tuple(int(sign) for sign in given)
