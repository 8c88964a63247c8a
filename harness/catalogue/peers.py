"""Other Python implementations, as `bench` calls them."""

from typing import Any

from native.compiler.threads import thread_count
from native.numerics.arrays import Floats
from native.numerics.mahalanobis import chi2_quantile


def min_cov_det(x: Floats, *, seed: int) -> dict[str, Any]:
    from sklearn.covariance import MinCovDet

    fit = MinCovDet(random_state=seed % 2**32).fit(x)
    return {"outliers": fit.dist_ >= chi2_quantile(0.975, x.shape[1])}


def nearest_neighbours(x: Floats) -> dict[str, Any]:
    from scipy.spatial import KDTree

    # The nearest of 13 is the row itself.
    return {"distances": KDTree(x).query(x, 13, workers=thread_count())[0]}
