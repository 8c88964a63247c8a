"""The methods of selective editing, against their published steps in plain numpy."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

import native


def survey(n=300, p=3, seed=0):
    """Size, true values, and reported values of which the first 5% are in error."""
    rng = np.random.default_rng(seed)
    size = np.exp(rng.normal(5, 1, n))
    true = size[:, None] * np.exp(rng.normal(0, 0.2, (n, p)) + rng.normal(0, 0.2, (n, 1)))
    reported = true.copy()
    reported[: n // 20] *= np.exp(rng.normal(0, 3, (n // 20, p)))
    return size, true, reported


@pytest.mark.parametrize(("u", "a", "c", "quantile"), [(0.5, 0.05, 4, 0.25), (0.3, 500, (3, 9), 0.1)])
def test_hb_follows_the_paper(u, a, c, quantile):
    previous, _, reported = survey()
    ratios = reported[:, 0] / previous
    median = np.median(ratios)
    effects = np.where(ratios < median, 1 - median / ratios, ratios / median - 1)
    effects *= np.maximum(previous, reported[:, 0]) ** u
    quantiles = np.quantile(effects, [quantile, 0.5, 1 - quantile])
    low, high = quantiles[1] + np.array([-1, 1]) * c * np.maximum(np.diff(quantiles), abs(a * quantiles[1]))
    fit = native.hb(previous, reported[:, 0], u=u, a=a, c=c, quantile=quantile)
    assert_allclose(fit.effects, effects, rtol=1e-12)
    assert_allclose(fit.bounds, (low, high), rtol=1e-12)
    assert_array_equal(fit.outliers, (effects < low) | (effects > high))


def test_hb_accounts_for_units_that_it_cannot_score():
    previous, current, _ = survey(p=1)
    whole = native.hb(previous[4:], current[4:])
    previous[:4], current[:4, 0] = [9, 0, 9, np.nan], [0, 9, -9, 9]
    fit = native.hb(previous, current)
    assert fit.bounds == whole.bounds
    assert np.flatnonzero(~fit.scored).tolist() == [0, 1, 2, 3]
    assert np.flatnonzero(fit.fell_to_zero).tolist() == [0]
    assert "fell to zero" in fit.notes[0] and "negative" in fit.notes[1]


def test_hb_is_not_broken_by_unchanged_units():
    previous, current, _ = survey(p=1)
    current[:180, 0] = previous[:180]
    fit = native.hb(previous, current)
    assert fit.bounds == native.hb(previous[180:], current[180:]).bounds
    assert fit.scored.all() and fit.outliers.mean() < 0.05
    with pytest.raises(native.TiedColumnError):
        native.hb(previous, current, omit_unchanged=False)


def em_oracle(z, design):
    n, p = z.shape
    rate, inflation, trace = 0.05, 3.0, []
    coefficients = np.linalg.lstsq(design, z)[0]
    residuals = z - design @ coefficients
    scatter = residuals.T @ residuals / (n - 1)
    while True:
        clean = np.log(1 - rate) + multivariate_normal(cov=scatter).logpdf(residuals)
        wrong = np.log(rate) + multivariate_normal(cov=(1 + inflation) * scatter).logpdf(residuals)
        density = logsumexp([clean, wrong], axis=0)
        tau = np.exp(wrong - density)
        trace.append(density.sum())
        if len(trace) > 2 and abs(trace[-1] - trace[-2]) <= 1e-7 * abs(trace[-1] - trace[1]):
            return coefficients, scatter, rate, inflation, tau, trace
        rate, roots = tau.mean(), np.sqrt(1 - tau + tau / (1 + inflation))[:, None]
        coefficients = np.linalg.lstsq(roots * design, roots * z)[0]
        residuals = z - design @ coefficients
        scatter = (roots * residuals).T @ (roots * residuals) / n
        inflation = tau @ np.sum(residuals @ np.linalg.inv(scatter) * residuals, axis=1) / (p * tau.sum()) - 1


@pytest.mark.parametrize(("n", "p", "covariate"), [(300, 1, True), (300, 3, False), (1100, 4, True)])
def test_the_contamination_model_follows_the_paper(n, p, covariate):
    size, _, reported = survey(n, p)
    design = np.column_stack([np.ones(n), np.log(size)])[:, : 1 + covariate]
    coefficients, scatter, rate, inflation, tau, trace = em_oracle(np.log(reported), design)
    fit = native.contamination_model(reported, size if covariate else None)
    assert fit.converged and fit.rounds == len(trace) - 1
    assert_allclose(fit.coefficients, coefficients, rtol=1e-9)
    assert_allclose(fit.scatter, scatter, rtol=1e-9)
    assert_allclose((fit.error_rate, fit.inflation), (rate, inflation), rtol=1e-9)
    assert_allclose(fit.probabilities, tau, atol=1e-9)
    assert_array_equal(fit.outliers, tau > 0.5)
    parameters = coefficients.size + p * (p + 1) / 2
    assert fit.bic == pytest.approx(-2 * trace[-1] + (parameters + 2) * np.log(n))
    residuals = np.log(reported) - design @ np.linalg.lstsq(design, np.log(reported))[0]
    normal = multivariate_normal(cov=residuals.T @ residuals / n).logpdf(residuals).sum()
    assert fit.normal_bic == pytest.approx(-2 * normal + parameters * np.log(n))


def test_predictions_are_the_expected_true_values_given_the_observed_cells():
    reported = survey()[2]
    reported[[0, 1, 20, 21, 21], [0, 2, 1, 0, 2]] = np.nan
    fit = native.contamination_model(reported)
    mean, scatter = fit.coefficients[0], fit.scatter
    for row in (0, 1, 2, 20, 21, 22):
        seen = ~np.isnan(reported[row])
        residual, weights, expected = np.log(reported[row, seen]) - mean[seen], [], []
        for prior, factor in ((1 - fit.error_rate, 1), (fit.error_rate, 1 + fit.inflation)):
            observed = factor * scatter[seen][:, seen]
            gain = scatter[:, seen] @ np.linalg.inv(observed)
            weights.append(prior * multivariate_normal(cov=observed).pdf(residual))
            expected.append(np.exp(mean + gain @ residual + np.diag(scatter - gain @ scatter[seen]) / 2))
        assert fit.probabilities[row] == pytest.approx(weights[1] / sum(weights))
        assert_allclose(fit.predicted[row], np.average(expected, axis=0, weights=weights), rtol=1e-9)


def test_a_zero_is_taken_as_true_and_the_rest_of_its_row_is_judged():
    size, _, reported = survey()
    reported[50:55, 0] = 0
    reported[50, 1] *= 1000
    fit = native.contamination_model(reported, size)
    assert fit.outliers[50:55].tolist() == [True, False, False, False, False]
    assert not fit.predicted[50:55, 0].any()


def test_clean_small_samples_are_seldom_flagged():
    samples = np.exp(np.random.default_rng(0).normal(size=(100, 30, 2)))
    fits = [native.contamination_model(sample) for sample in samples]
    assert np.mean([fit.outliers.mean() for fit in fits]) < 0.005
    assert sum("no sign of errors" in "".join(fit.notes) for fit in fits) > 95


def test_an_error_of_any_size_is_found():
    reported = np.random.default_rng(0).normal(size=3000)
    reported[7] = 1e100
    fit = native.contamination_model(reported, model="normal")
    assert np.flatnonzero(fit.outliers).tolist() == [7]
    assert fit.scatter[0, 0] == pytest.approx(1, abs=0.1)


def test_a_fit_that_collapses_onto_copied_or_tied_values_names_the_column():
    size, true, _ = survey(p=2)
    with pytest.raises(native.SingularError) as caught:
        native.contamination_model(np.column_stack([true[:, 0], 2 * size]), size)
    assert caught.value.column == 1
    with pytest.raises(native.SingularError) as caught:
        native.contamination_model(np.log(true[:, 0] / size) * (np.arange(300) < 90), model="normal")
    assert caught.value.column == 0


@pytest.mark.parametrize(("value", "in_covariate"), [(-1, False), (np.inf, False), (0, True), (np.nan, True)])
def test_a_value_without_a_logarithm_is_named(value, in_covariate):
    _, true, reported = survey()
    (true if in_covariate else reported)[9, 1] = value
    with pytest.raises(native.InputError) as caught:
        native.contamination_model(reported, true)
    assert (caught.value.row, caught.value.column) == (9, 1)


def test_influence_selects_the_fewest_records_after_which_every_total_stays_within_bounds():
    size, true, reported = survey()
    weights, limits = 1000 / size, np.array([0.05, 0.02, 0.1])
    errors = weights[:, None] * (reported - true) / (weights @ true)
    order = np.argsort(np.abs(errors).max(axis=1), kind="stable")[::-1]
    left = np.array([errors[order[reviewed:]].sum(axis=0) for reviewed in range(300)])
    needed = min(count for count in range(300) if (np.abs(left[count:]) <= limits).all())
    fit = native.influence(reported, true, weights=weights, threshold=limits)
    assert_array_equal(fit.ranks[order], np.arange(1, 301))
    assert_allclose(fit.remaining[order], left, atol=1e-14)
    assert 0 < needed < 15
    assert_array_equal(fit.outliers, fit.ranks <= needed)


def test_a_value_without_a_prediction_counts_in_the_total_and_is_no_error():
    fit = native.influence([10, 20, np.nan, 90], [10, np.nan, 30, 40])
    assert fit.totals.tolist() == [100] and fit.scores.tolist() == [0, 0, 0, 0.5]
    assert fit.scored.tolist() == [True, False, False, True]
    assert "without a prediction" in fit.notes[0]
    assert native.influence([10, 90], [10, 40], totals=[500]).scores[1] == 0.1


def test_influence_refuses_a_total_of_zero_and_columns_in_another_order():
    frame = pd.DataFrame({"sales": [1.0, 2.0], "profit": [1.0, -1.0]})
    with pytest.raises(native.InputError, match="'profit' is zero"):
        native.influence(frame, frame)
    with pytest.raises(native.InputError, match="another order"):
        native.influence(frame, frame[["profit", "sales"]])
