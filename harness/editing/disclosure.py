"""Which sums a report may show without giving away the values of one or two records."""

from collections.abc import Sequence

import numpy as np

from native.numerics.arrays import Floats

_NOISE = 1e-9


def safe_sums(columns: Sequence[Floats]) -> list[bool]:
    """Takes the sums of the `columns` (n,) in turn, and keeps each one that is safe beside those kept so far.

    Sums are unsafe if some combination of them, such as a difference or a total less its parts, is a sum over
    only one or two records. Leaving out those records would then lower the rank of the columns.
    """
    terms = np.array(columns, dtype=np.float64)
    # Neither scaling changes a rank, and together they keep a huge record from drowning the others.
    for axis in (1, 0):
        terms /= np.abs(terms).max(axis=axis, keepdims=True).clip(min=np.finfo(np.float64).tiny)
    basis, leverages, rank, kept = np.empty(terms.shape), np.zeros(terms.shape[1]), 0, []
    for column in terms:
        new = column - basis[:rank] @ column @ basis[:rank]
        new -= basis[:rank] @ new @ basis[:rank]
        if np.linalg.norm(new) <= 1e-3 * _NOISE * np.linalg.norm(column):
            kept.append(True)  # it follows from the others
            continue
        basis[rank] = new / np.linalg.norm(new)
        raised = leverages + basis[rank] ** 2
        kept.append(not _rests_on_two(basis[: rank + 1], raised))
        if kept[-1]:
            leverages, rank = raised, rank + 1
    return kept


def _rests_on_two(basis: Floats, leverages: Floats) -> bool:
    """Whether some 2 × 2 block of the hat matrix has the eigenvalue 1, which takes a leverage of a half."""
    for record in np.flatnonzero(leverages > 0.49).tolist():
        determinants = (1 - leverages[record]) * (1 - leverages) - (basis[:, record] @ basis) ** 2
        determinants[record] = 1 - leverages[record]
        if determinants.min() < _NOISE:
            return True
    return False
