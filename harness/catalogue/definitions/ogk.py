"""OGK as Maronna and Zamar (2002) define it, with rrcov's cutoff."""

import numpy as np
import scipy

from harness.catalogue.definitions.steps import complete, middle_values, per_row, require, require_regular
from harness.catalogue.recheck import mahalanobis
from native.numerics.arrays import Floats
from rbridge.outcome import Answer


def ogk(x: Floats, *, level: float = 0.975, iterations: int = 2, beta: float = 0.9) -> Answer:
    used = complete(x)
    p = x.shape[1]
    require(used.sum() > p, "there are too few complete rows")
    origin = middle_values(x[used])
    centred = z = x[used] - origin
    loadings = np.eye(p)
    for _ in range(iterations):
        scales = _positive_taus(z)[1]
        z = z / scales
        products = np.array([[_tau(a + b)[1] ** 2 - _tau(a - b)[1] ** 2 for a in z.T] for b in z.T])
        axes = np.linalg.eigh(np.where(np.eye(p), 1.0, products / 4))[1]
        z, loadings = z @ axes, loadings * scales @ axes
    centres, scales = _positive_taus(z)
    raw_distances = (((z - centres) / scales) ** 2).sum(axis=1)
    inflation = np.median(raw_distances) / scipy.stats.chi2.ppf(0.5, p)
    kept = raw_distances < inflation * scipy.stats.chi2.ppf(beta, p)
    location, scatter = centred[kept].mean(axis=0), np.atleast_2d(np.cov(centred[kept].T, ddof=0))
    require_regular(scatter)
    distances, cutoff = mahalanobis(centred, location, scatter), scipy.stats.chi2.ppf([level], p)
    return {
        "raw_location": origin + loadings @ centres,
        "raw_scatter": inflation * loadings * scales**2 @ loadings.T,
        "raw_squared_distances": per_row(raw_distances, used),
        "raw_weights": np.nan_to_num(per_row(kept, used)),
        "location": origin + location,
        "scatter": scatter,
        "squared_distances": per_row(distances, used),
        "cutoff": cutoff,
        "outliers": per_row(distances > cutoff, used),
    }


def _tau(y: Floats) -> tuple[float, float]:
    middle = np.median(y)
    if (unit := np.median(np.abs(y - middle))) == 0:
        return float(middle), 0.0
    location = np.average(y, weights=np.maximum(1 - ((y - middle) / (4.5 * unit)) ** 2, 0) ** 2)
    # The divisor is the same mean for a standard normal variable.
    return float(location), unit * np.sqrt(
        np.minimum(((y - location) / unit) ** 2, 9).mean() / 0.9247153921761315
    )


def _positive_taus(z: Floats) -> tuple[Floats, Floats]:
    centres, scales = np.transpose([_tau(column) for column in z.T])
    require(scales.all(), "most rows share a value along some axis")
    return centres, scales
