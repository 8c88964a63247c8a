"""Other Python implementations, as `bench` calls them."""

from typing import Any

from native.arrays import Floats
from native.mahalanobis import chi2_quantile


def min_cov_det(x: Floats, *, seed: int) -> dict[str, Any]:
    from sklearn.covariance import MinCovDet

    fit = MinCovDet(random_state=seed % 2**32).fit(x)
    return {"outliers": fit.dist_ >= chi2_quantile(0.975, x.shape[1])}
