"""Squared Mahalanobis distances, the test for a singular scatter matrix, and the usual cutoffs."""

import numpy as np
from scipy import special

from native.arrays import Floats
from native.errors import InputError, SingularError
from native.jit import fast_kernel, kernel
from native.sample import Sample

# A column counts as a linear function of the others when they leave less than this share of its variance.
# Being a share, it does not depend on units.
SINGULAR_SHARE = 1e-12
ROW_BLOCK = 256


def chi2_quantile(level: float, degrees: float) -> float:
    return 2.0 * float(special.gammaincinv(degrees / 2, level))


def f_rule_cutoff(level: float, n: int, p: int) -> float:
    """The squared distance D at which D n (n - p) / ((n² - 1) p) reaches the F(p, n - p) quantile."""
    return float(special.fdtri(p, n - p, level)) * (n * n - 1) * p / (n * (n - p))


def squared_distances(sample: Sample, location: Floats, scatter: Floats, method: str) -> Floats:
    """One distance per usable row. Raises an error that names the columns if `scatter` is singular."""
    whitener = np.empty(scatter.shape)
    if whiten(scatter, whitener) >= 0:
        raise singular_error(sample, scatter, method)
    distances = np.empty(sample.columns.shape[1])
    fill_distances(sample.columns, location, whitener, distances)
    return distances


def singular_error(sample: Sample, scatter: Floats, method: str) -> InputError:
    """The error to raise for a singular scatter matrix, naming the columns at fault."""
    spreads = np.sqrt(np.maximum(np.diag(scatter), 0.0))
    if not (spreads > 0).all():
        return sample.tied_column_error(int(np.argmin(spreads > 0)), method)
    normal = np.abs(np.linalg.eigh(scatter / spreads / spreads[:, None])[1][:, 0])
    return SingularError(
        f"{method} cannot fit these data: the rows that decide the fit obey an exact linear relation among "
        f"{sample.column_names(np.flatnonzero(normal > 1e-4 * normal.max()))}. "
        "Leave one of these columns out."
    )


@kernel
def whiten(scatter: Floats, whitener: Floats) -> int:
    """Fill `whitener` with the inverse of the lower Cholesky factor of `scatter`.

    Returns -1, or the first column that the earlier ones determine.
    """
    p = len(scatter)
    factor_row = np.empty(p)
    whitener[:] = 0.0
    for j in range(p):
        residual = scatter[j, j]
        for k in range(j):
            entry = 0.0
            for m in range(k + 1):
                entry += whitener[k, m] * scatter[j, m]
            factor_row[k] = entry
            residual -= entry * entry
        if not residual > SINGULAR_SHARE * scatter[j, j]:
            return j
        inverse = 1.0 / np.sqrt(residual)
        for k in range(j):
            for m in range(k + 1):
                whitener[j, m] -= inverse * factor_row[k] * whitener[k, m]
        whitener[j, j] = inverse
    return -1


@fast_kernel
def fill_distances(columns: Floats, location: Floats, whitener: Floats, distances: Floats) -> None:
    """Squared distances of the points in `columns` (p, n), a cache-sized block of rows at a time."""
    p, n = columns.shape
    centred = np.empty((p, ROW_BLOCK))
    coordinate = np.empty(ROW_BLOCK)
    for start in range(0, n, ROW_BLOCK):
        block = distances[start : start + ROW_BLOCK]
        block[:] = 0.0
        for j in range(p):
            column, centre, weight = columns[j, start : start + ROW_BLOCK], location[j], whitener[j, j]
            for i in range(len(block)):
                centred[j, i] = column[i] - centre
                coordinate[i] = weight * centred[j, i]
            for k in range(j):
                weight = whitener[j, k]
                for i in range(len(block)):
                    coordinate[i] += weight * centred[k, i]
            for i in range(len(block)):
                block[i] += coordinate[i] * coordinate[i]
