"""Each row's probability of error and expected true values, under a fitted contamination model."""

import numpy as np

from native.compiler.jit import kernel
from native.methods.selective.mixture import Mixture, log_odds_line
from native.numerics.arrays import Floats
from native.numerics.elementwise import exp
from native.numerics.mahalanobis import fill_distances, whiten


def predict(items: Floats, covariates: Floats, fit: Mixture, logs: bool) -> tuple[Floats, Floats, Floats]:
    """Squared distances (n,), probabilities (n,) and predictions (p, n), from (p, n) and (q, n) values.

    The distance of a row with gaps is that at which a complete row has the same probability.
    `items` is overwritten.
    """
    p, n = items.shape
    means = _means(covariates, fit.coefficients)
    residuals, whitener, distances = np.subtract(items, means, out=items), np.empty((p, p)), np.empty(n)
    whiten(fit.scatter, whitener)
    fill_distances(residuals, np.zeros(p), whitener, distances)
    unexplained = np.zeros((p, n))
    _condition_on_observed(residuals, fit.scatter, *fit.errors, distances, unexplained)
    probabilities = np.empty(n)
    _mix(means, residuals, unexplained, fit.scatter, *fit.errors, distances, logs, probabilities)
    return distances, probabilities, means


@kernel
def _means(covariates: Floats, coefficients: Floats) -> Floats:
    means = np.empty((coefficients.shape[1], covariates.shape[1]))
    for j, mean in enumerate(means):
        mean[:] = coefficients[0, j]
        for k, covariate in enumerate(covariates):
            slope = coefficients[k + 1, j]
            for i in range(len(mean)):
                mean[i] += slope * covariate[i]
    return means


@kernel
def _condition_on_observed(
    residuals: Floats, scatter: Floats, rate: float, inflation: float, distances: Floats, unexplained: Floats
) -> None:
    """For the rows with gaps, fill the distance, and each gap's expected residual and remaining variance."""
    p = len(scatter)
    complete_intercept, slope = log_odds_line(p, rate, inflation)
    for i in np.flatnonzero(np.isnan(distances)):
        seen = np.flatnonzero(~np.isnan(residuals[:, i]))
        whitener = np.empty((len(seen), len(seen)))
        whiten(np.ascontiguousarray(scatter[seen][:, seen]), whitener)
        whitened = _times(whitener, residuals[:, i][seen])
        shift = log_odds_line(len(seen), rate, inflation)[0] - complete_intercept
        distances[i] = (whitened * whitened).sum() + shift / slope
        for j in range(p):
            if np.isnan(residuals[j, i]):
                loadings = _times(whitener, scatter[j][seen])
                residuals[j, i] = (loadings * whitened).sum()
                unexplained[j, i] = scatter[j, j] - (loadings * loadings).sum()


@kernel
def _times(lower: Floats, vector: Floats) -> Floats:
    product = np.zeros(len(vector))
    for j in range(len(vector)):
        for k in range(j + 1):
            product[j] += lower[j, k] * vector[k]
    return product


@kernel
def _mix(
    means: Floats,
    residuals: Floats,
    unexplained: Floats,
    scatter: Floats,
    rate: float,
    inflation: float,
    distances: Floats,
    logs: bool,
    probabilities: Floats,
) -> None:
    """Replace `means` by the predictions: the expected true value with and without an error, weighed."""
    p, n = means.shape
    intercept, slope = log_odds_line(p, rate, inflation)
    clean_probabilities, shrinkage = np.empty(n), 1 / (1 + inflation)
    for i in range(n):
        # Both are formed directly: 1 - 1e-12 is too coarse beside a value that is 1e12 times too large.
        log_odds = intercept + slope * distances[i]
        probabilities[i], clean_probabilities[i] = 1 / (1 + exp(-log_odds)), 1 / (1 + exp(log_odds))
    for j in range(p):
        mean, residual, variance, whole = means[j], residuals[j], unexplained[j], scatter[j, j]
        for i in range(n):
            if_clean, if_wrong = mean[i] + residual[i], mean[i] + residual[i] * shrinkage
            if logs:
                if_clean = exp(if_clean + variance[i] / 2)
                if_wrong = exp(if_wrong + (whole - (whole - variance[i]) * shrinkage) / 2)
            mean[i] = clean_probabilities[i] * if_clean + probabilities[i] * if_wrong
