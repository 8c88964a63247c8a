"""scikit-learn's search for the subset, followed by the estimates and factors of R's covMcd."""

import numpy as np
from scipy.stats import chi2
from sklearn.covariance import MinCovDet

import native


def detect(x, seed):
    n, p = x.shape
    h = (n + p + 1) // 2
    cutoff = chi2.ppf(0.975, p)

    def estimate(rows, stage, share):
        factor = native.consistency_factor(p, share) * native.small_sample_factor(stage, n, p, 0.5)
        location, scatter = x[rows].mean(axis=0), factor * np.cov(x[rows], rowvar=False)
        distances = ((x - location) @ np.linalg.inv(scatter) * (x - location)).sum(axis=1)
        return location, scatter, distances

    # One fit tries 30 starts, where R tries 500.
    stream = np.random.RandomState(seed)
    searches = [MinCovDet(support_fraction=(h + 0.5) / n, random_state=stream).fit(x) for _ in range(8)]
    search = min(searches, key=lambda found: np.linalg.det(found.raw_covariance_))
    *_, raw_distances = estimate(search.raw_support_, "raw", h / n)
    location, scatter, distances = estimate(raw_distances < cutoff, "reweighted", 0.975)
    return {
        "location": location,
        "scatter": scatter,
        "squared_distances": distances,
        "cutoff": cutoff,
        "outliers": distances >= cutoff,
    }
