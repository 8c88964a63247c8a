"""BACON: values from R, properties, refusals, and the kernels against brute force."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from native import errors, rstream
from native.methods.bacon import bacon, detector
from native.methods.bacon.start import _fill_plain_medians
from native.numerics.quantiles import fill_medians
from native.numerics.selection import mark_closest


def synthetic(n=120, p=4, gaps=0.0):
    """In R: set.seed(3); X <- matrix(runif(n * p) + runif(n * p) + runif(n * p), n);
    X[1:6, ] <- X[1:6, ] + 3; w <- 1 + 3 * runif(n); X[runif(n * p) < gaps] <- NA
    """
    stream = rstream.seeded_stream(3)
    X = sum(rstream.uniforms(stream, n * p) for _ in range(3)).reshape(p, n).T.copy()
    X[:6] += 3
    weights = 1 + 3 * rstream.uniforms(stream, n)
    X[gaps > rstream.uniforms(stream, n * p).reshape(p, n).T] = np.nan
    return X, weights


# location[1], scatter[1, 2], squared distance of row 1, rounds and rows flagged (modi 0.1.3, wbacon 0.6-3).
FROM_R = [
    # modi::BEM(X)
    (0, False, {"variant": "modi"}, (1.51376119562, -0.00255486141985, 114.726307882, 4, 7)),
    # modi::BEM(X, w, v = 1)
    (0, True, {"variant": "modi", "version": 1}, (1.51589115723, 0.00123613470129, 113.892637392, 5, 7)),
    # modi::BEM(X)
    (0.01, False, {"variant": "modi"}, (1.51376119562, -0.00464260279281, 115.390173268, 4, 7)),
    # modi::BEM(X, w, v = 1)
    (0.2, True, {"variant": "modi", "version": 1}, (1.48129664753, 0.00331802651451, 149.785035946, 5, 9)),
    # modi::BEM(X, w, better.estimation = TRUE)
    (
        0.2,
        True,
        {"variant": "modi", "better_estimation": True},
        (1.48181479428, 0.00391243461427, 149.574649265, 5, 9),
    ),
    # wbacon::wBACON(X)
    (0, False, {"variant": "wbacon"}, (1.50581186599, 0.00537157898436, 114.723284314, 3, 6)),
    # wbacon::wBACON(X, w, version = "V1")
    (0, True, {"variant": "wbacon", "version": 1}, (1.50357238014, 0.0136722603055, 115.05041275, 3, 6)),
]


@pytest.mark.parametrize(("gaps", "weighted", "options", "expected"), FROM_R)
def test_variants_match_r(gaps, weighted, options, expected):
    X, weights = synthetic(gaps=gaps)
    fit = bacon(X, weights=weights if weighted else None, **options)
    found = fit.location[0], fit.scatter[0, 1], fit.squared_distances[0], fit.rounds, fit.outliers.sum()
    assert_allclose(found, expected, rtol=1e-9)


@pytest.mark.parametrize("n", [60, 5000])
@pytest.mark.parametrize(("variant", "lost"), [(None, 0), ("modi", 0), ("wbacon", 1)])
def test_result_is_the_fit_to_the_unflagged_rows(n, variant, lost):
    X, weights = synthetic(n)
    fit = bacon(X, weights=weights, variant=variant)
    good, kept = X[~fit.outliers], weights[~fit.outliers]
    scatter = np.cov(good.T, aweights=kept, ddof=0) * kept.sum() / (kept.sum() - lost)
    centred = X - np.average(good, axis=0, weights=kept)
    assert_allclose(fit.scatter, scatter, atol=1e-13)
    assert_allclose(fit.squared_distances, (centred @ np.linalg.inv(scatter) * centred).sum(axis=1))
    assert_array_equal(fit.outliers, fit.squared_distances > fit.cutoff)
    assert fit.outliers[:6].all()


def test_partly_observed_rows_get_inflated_marginal_distances_and_empty_rows_none():
    X, _ = synthetic(gaps=0.2)
    X[17] = np.nan
    fit = bacon(X)
    assert_array_equal(fit.scored, ~np.isnan(X).all(axis=1))
    assert np.isnan(fit.squared_distances[17]) and not fit.outliers[17]
    for row, distance in zip(X[fit.scored], fit.squared_distances[fit.scored], strict=True):
        seen = ~np.isnan(row)
        offset = (row - fit.location)[seen]
        marginal = offset @ np.linalg.solve(fit.scatter[np.ix_(seen, seen)], offset)
        assert distance == pytest.approx(marginal * 4 / seen.sum(), rel=1e-10)


def test_only_modi_carries_a_covariance_over():
    X, _ = synthetic()
    X[np.argsort(bacon(X).squared_distances)[90], 0] = np.nan
    default, modi = bacon(X), bacon(X, variant="modi")
    assert default.scatter[1, 1] == pytest.approx(X[~default.outliers, 1].var(), rel=1e-12)
    assert modi.scatter[1, 1] < X[~modi.outliers, 1].var() * (1 - 1e-4)


@pytest.mark.parametrize("gaps", [0.0, 0.1])
def test_better_estimation_keeps_the_flags(gaps):
    X, _ = synthetic(gaps=gaps)
    plain, better = bacon(X), bacon(X, better_estimation=True)
    assert_array_equal(plain.outliers, better.outliers)
    assert np.array_equal(plain.scatter, better.scatter) == (gaps == 0)


@pytest.mark.parametrize("unit", [1e-30, 1 / 300, 1e6])
def test_the_unit_of_the_weights_does_not_matter(unit):
    X, weights = synthetic()
    expected = bacon(X, weights=weights.round())
    fit = bacon(X, weights=weights.round() * unit)
    assert_allclose(fit.squared_distances, expected.squared_distances, rtol=1e-10)
    assert fit.rounds == expected.rounds


@pytest.mark.parametrize("gaps", [0.0, 0.05])
@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("n", [300, 6000])
def test_rows_of_no_weight_are_scored_but_leave_the_fit_alone(n, version, gaps):
    X, weights = synthetic(n, gaps=gaps)
    counted = np.arange(n) % 5 == 0
    fit = bacon(X, weights=weights * counted, version=version)
    expected = bacon(X[counted], weights=weights[counted], version=version)
    assert_array_equal(fit.outliers[counted], expected.outliers)
    assert fit.cutoff == pytest.approx(expected.cutoff)
    assert fit.outliers[:6].all() and fit.outliers.mean() < 0.2


@pytest.mark.parametrize("gaps", [0.0, 0.05])
@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(
    ("scale", "shift"), [(1e-5, 0), (1e-100, 0), (1e100, 0), ([1e9, 1, 1, 1], 0), (1, 1e8)]
)
def test_sound_data_work_in_any_units(scale, shift, version, gaps):
    X, _ = synthetic(gaps=gaps)
    expected, fit = bacon(X, version=version), bacon(X * scale + shift, version=version)
    assert_array_equal(fit.outliers, expected.outliers)
    assert fit.outliers[:6].all()


def test_a_huge_outlier_does_not_disturb_the_rest():
    X, _ = synthetic()
    expected = bacon(X)
    X[0] = 1e140
    assert_allclose(bacon(X).squared_distances[1:], expected.squared_distances[1:], rtol=1e-10)
    with pytest.raises(errors.SingularError, match="version=2"):
        bacon(X, version=1)


def test_clean_normal_data_give_a_nearly_unbiased_scatter():
    fit = bacon(np.random.default_rng(0).normal(size=(20000, 3)), variant="wbacon")
    assert_allclose(fit.scatter, np.eye(3), atol=0.03)


def test_one_column_and_many_columns():
    assert bacon(synthetic(p=1)[0]).outliers[:6].all()
    X = np.random.default_rng(0).normal(size=(700, 149)) * 1e3
    X[:5] += 1e4
    assert bacon(X).outliers[:5].all()


def test_a_singular_start_is_grown_except_by_modi():
    X, _ = synthetic()
    X[20:40] = np.median(X, axis=0)
    assert bacon(X).outliers[:6].all()
    with pytest.raises(errors.TiedColumnError, match="start"):
        bacon(X, variant="modi")


def test_a_tie_among_the_good_rows_alone_is_not_blamed_on_the_whole_column():
    X, _ = synthetic()
    X[:, 1] = 100 * (np.arange(120) % 3)
    with pytest.raises(errors.TiedColumnError, match="index 1: it is constant among the 12 good rows"):
        bacon(X, variant="modi")


def test_a_flagged_majority_is_noted():
    X, _ = synthetic()
    assert bacon(X).notes == ()
    X[20:60] = np.median(X, axis=0) + (X[20:60] - 1.5) * 1e-3
    assert "More than half" in bacon(X).notes[0]


def test_any_layout_gives_the_same_answer_and_is_left_unchanged():
    X, weights = synthetic()
    X, weights = (X * 1000).round(), weights.round()
    expected = bacon(X, weights=weights).squared_distances
    for table in np.asfortranarray(X), np.repeat(X, 2, axis=0)[::2], X.astype(int), pd.DataFrame(X):
        assert_array_equal(bacon(table, weights=weights.astype(int)).squared_distances, expected)
    assert_array_equal(weights, synthetic()[1].round())


@pytest.mark.parametrize("gaps", [0.0, 0.1])
@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(
    ("spoil", "error", "message"),
    [
        (lambda X: X[:13], errors.TooFewRowsError, "at least 14 rows"),
        (lambda X: X.assign(c=X.c * 0 + 0.1), errors.TiedColumnError, "'c'.*constant"),
        (lambda X: X.assign(c=X.c.mask(X.index >= 8, X.c * 0 + 0.7)), errors.TiedColumnError, "'c'.*93%"),
        (lambda X: X.assign(d=X.a + X.b), errors.SingularError, "'a', column 'b', column 'd'"),
        (lambda X: X.assign(b=X.b * 1e-200), errors.NonFiniteError, "'b'"),
        (lambda X: X.assign(b=np.inf), errors.NonFiniteError, "'b'"),
    ],
)
def test_degenerate_data_are_refused_by_name(spoil, error, message, version, gaps):
    with pytest.raises(error, match=message):
        bacon(spoil(pd.DataFrame(synthetic(gaps=gaps)[0], columns=list("abcd"))), version=version)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"variant": "robustX"}, "variant"),
        ({"version": 3}, "version"),
        ({"alpha": 0}, "alpha"),
        ({"start_factor": 1}, "start_factor"),
        ({"start_factor": 31}, "only 120"),
        ({"weights": np.ones(5)}, "120 rows"),
        ({"weights": ["a"] * 120}, "real numbers"),
        ({"weights": np.r_[1, -1, np.ones(118)]}, "row index 1"),
        ({"weights": np.r_[1, np.nan, np.ones(118)]}, "row index 1"),
        ({"weights": np.zeros(120)}, "positive"),
        ({"weights": np.full(120, 1 / 120), "variant": "modi"}, "population"),
        ({"weights": np.full(120, 1 / 120), "variant": "wbacon"}, "less 1"),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(errors.SettingError, match=message):
        bacon(synthetic()[0], **options)


def test_weights_in_another_order_than_the_frame_are_refused():
    X, weights = synthetic()
    with pytest.raises(errors.InputError, match="index of weights"):
        bacon(pd.DataFrame(X), weights=pd.Series(weights)[::-1])


def test_wbacon_refuses_gaps():
    with pytest.raises(errors.InputError, match="missing"):
        bacon(synthetic(gaps=0.1)[0], variant="wbacon")


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(
    ("variant", "gaps"), [(None, 0), (None, 0.1), ("modi", 0.01), ("modi", 0.2), ("wbacon", 0)]
)
@pytest.mark.parametrize("weighted", [False, True])
def test_the_loop_gives_the_same_bits_interpreted_as_compiled(monkeypatch, weighted, variant, gaps, version):
    X, weights = synthetic(gaps=gaps)
    if variant != "modi":
        X[20:30] = np.nanmedian(X, axis=0)  # the start must grow
    options = {"weights": weights if weighted else None, "variant": variant, "version": version}
    compiled = bacon(X, **options)
    monkeypatch.setattr(detector, "run_fused", detector.run)
    interpreted = bacon(X, **options)
    assert (interpreted.rounds, interpreted.cutoff) == (compiled.rounds, compiled.cutoff)
    assert_array_equal(interpreted.squared_distances, compiled.squared_distances)


def awkward_columns(n, rng):
    values = rng.normal(size=n)
    with_gaps = np.where(np.arange(n) % 3 == 1, np.nan, values)
    return np.array([values, values.round(), np.sort(values), np.arange(n) % 10, np.ones(n), with_gaps])


@pytest.mark.parametrize("n", [2, 7, 100, 5120, 5121])
@pytest.mark.parametrize("seed", range(4))
def test_weighted_medians_match_a_stable_sort(n, seed):
    rng = np.random.default_rng(seed)
    columns = awkward_columns(n, rng)
    for weights in np.ones(n), np.r_[1, rng.integers(0, 3, n - 1)] / 4, rng.pareto(0.7, n):
        medians = np.empty(len(columns))
        fill_medians(columns, weights, False, 0.0, medians)
        for column, median in zip(columns, medians, strict=True):
            order = np.argsort(column, kind="stable")[: np.isfinite(column).sum()]
            shares = weights[order].cumsum() / weights[order].sum()
            upper = np.argmax(shares > 0.5)
            middle = order[upper - int(shares[upper - 1] == 0.5) : upper + 1]
            assert median == pytest.approx(np.average(column[middle], weights=weights[middle]), abs=1e-14)


@pytest.mark.parametrize("p", [1, 8, 9, 20])
def test_plain_medians_match_numpy(p):
    rng = np.random.default_rng(p)
    for n in *range(1, 70), 129, 255, 256:
        columns, medians = rng.normal(size=(p, n)).round(1), np.full(p + 1, -9.0)
        _fill_plain_medians(columns, medians)
        assert_array_equal(medians, [*np.median(columns, axis=1), -9.0])


@pytest.mark.parametrize("n", [7, 5120])
def test_closest_rows_match_a_stable_sort(n):
    good = np.empty(n, dtype=bool)
    for distances in awkward_columns(n, np.random.default_rng(0))[:-1]:
        for size in 1, 5, n // 2, n:
            mark_closest(distances, size, good)
            assert_array_equal(np.flatnonzero(good), np.sort(np.argsort(distances, kind="stable")[:size]))
