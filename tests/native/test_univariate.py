import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import native
from native.methods.univariate.pairwise import kth_difference

X = np.array([2.1, 2.4, 2.5, 2.7, 2.9, 3.0, 3.3, 3.4, 3.8, 9.6])
SCALES = pytest.mark.parametrize("scale", [native.mad, native.qn, native.fqn])
DETECTORS = pytest.mark.parametrize("detector", [native.boxplot, native.grubbs])


def test_values_from_r():
    # R 4.5: mad(x), robustbase::Qn(x), robcor::FastQn(x), outliers::grubbs.test(x, two.sided = TRUE)
    assert native.mad(X) == pytest.approx(0.66717)
    assert native.qn(X) == pytest.approx(0.7990457398)
    assert native.fqn(X) == pytest.approx(0.684709361629)
    test = native.grubbs(X)
    assert (test.statistics[0], test.p_values[0]) == pytest.approx((2.7676926593, 2.431662e-05))
    assert native.boxplot(X).quartiles == (2.5, 3.4)
    assert native.boxplot(X, quartiles="type7").quartiles == pytest.approx((2.55, 3.375))


@pytest.mark.parametrize("n", [2, 3, 11, 12, 13, 40, 101, 700])
@pytest.mark.parametrize("decimals", [0, 1, 12])
def test_pairwise_selection_is_exact(n, decimals):
    rng = np.random.default_rng(n)
    y = np.sort(rng.standard_t(2, n).round(decimals))
    differences = np.sort((y[:, None] - y)[np.tril_indices(n, -1)])
    for k in {1, len(differences), *rng.integers(1, len(differences) + 1, 20)}:
        assert kth_difference(y, k) == differences[k - 1]


@pytest.mark.parametrize("n", [46_341, 1_000_000])
@pytest.mark.parametrize("levels", [2, 9, 2**40])
def test_pairwise_selection_has_the_right_rank_past_32_bit_counts(n, levels):
    y = np.sort(np.random.default_rng(n).integers(0, levels, n)).astype(float)
    k = (n // 2 + 1) * (n // 2) // 2
    found = kth_difference(y, k)

    def up_to(bound):
        return np.maximum(np.arange(n) - np.searchsorted(y, y - bound), 0).sum()

    assert up_to(found - 1) < k <= up_to(found)


@given(st.lists(st.integers(-20, 20) | st.floats(-1e6, 1e6), min_size=1, max_size=40))
def test_mad_is_the_median_deviation(values):
    x = np.array(values, dtype=float)
    assert native.mad(x) == 1.4826 * np.median(np.abs(x - np.median(x)))


@SCALES
def test_an_axis_is_many_calls_in_one(scale):
    x = np.random.default_rng(1).normal(size=(4, 30, 5))
    np.testing.assert_array_equal(scale(x, axis=1), np.apply_along_axis(scale, 1, x))
    assert scale(x, axis=None) == scale(x.ravel())


@SCALES
def test_scales_estimate_sigma_and_ignore_a_huge_value(scale):
    x = np.random.default_rng(2).normal(1e8, 3, 50_000)
    x[0] = 1e150
    assert scale(x) == pytest.approx(3, rel=0.02)


@SCALES
def test_awkward_samples_have_stated_scales_or_errors(scale):
    assert scale([5.0]) == scale([1, 1, 1, 1, 1, 2, 9]) == 0
    assert scale([*X, np.nan], omit_missing=True) == scale(X)
    for bad, cause in (([], "empty"), ([1, np.nan], "index 1 is missing"), ([np.inf, 1], "index 0")):
        with pytest.raises(native.InputError, match=cause):
            scale(bad)
    with pytest.raises(native.TooFewRowsError, match="only missing"):
        scale([np.nan], omit_missing=True)


@DETECTORS
def test_a_missing_value_keeps_its_place_unscored(detector):
    fit = detector(pd.Series([np.nan, *X]))
    assert fit.scored.tolist() == [False] + [True] * 10
    assert np.flatnonzero(fit.outliers).tolist() == [10]
    np.testing.assert_array_equal(fit.squared_distances > fit.cutoff, fit.outliers)


@DETECTORS
@pytest.mark.parametrize(
    ("x", "cause"),
    [
        ([], "at least"),
        (pd.Series([3.0] * 9, name="pay"), "'pay'.*constant"),
        (np.ones((5, 2)), "one variable"),
    ],
)
def test_unusable_samples_are_refused(detector, x, cause):
    with pytest.raises(native.InputError, match=cause):
        detector(x)


def test_a_boxplot_refuses_a_scale_of_zero():
    with pytest.raises(native.TiedColumnError, match="80%"):
        native.boxplot([0] * 8 + [1, 50], scale="mad")


@given(st.lists(st.integers(0, 60), min_size=8, max_size=30, unique=True), st.sampled_from([0, 0.1, 1.5]))
def test_boxplot_distances_and_fences_tell_the_same_story(values, k):
    x = np.array(values) / 10
    fit = native.boxplot(x, k=k, quartiles="type7")
    np.testing.assert_allclose(fit.quartiles, np.quantile(x, [0.25, 0.75]))
    np.testing.assert_array_equal(fit.outliers, (x < fit.fences[0]) | (x > fit.fences[1]))
    np.testing.assert_array_equal(fit.outliers, fit.squared_distances > fit.cutoff)
    assert x.min() <= fit.whiskers[0] <= fit.whiskers[1] <= x.max()


@pytest.mark.parametrize("side", ["both", "low", "high"])
def test_repeated_grubbs_is_the_single_test_repeated(side):
    x = np.random.default_rng(3).standard_t(1.2, 900)
    x[:2] = 1e14, -1e12
    fit, left = native.grubbs(x, side=side, repeat=True), x
    for statistic in fit.statistics:
        single = native.grubbs(left, side=side)
        assert statistic == pytest.approx(single.statistics[0], rel=1e-12)
        assert single.scatter[0, 0] == pytest.approx(left.var(ddof=1), rel=1e-12)
        left = left[~single.outliers]
    np.testing.assert_array_equal(left, x[~fit.outliers])
    assert not native.grubbs(left, side=side).outliers.any()


def test_grubbs_holds_its_level():
    samples = np.random.default_rng(4).normal(size=(4000, 12))
    rejected = sum(native.grubbs(sample).outliers.any() for sample in samples)
    assert stats.binomtest(int(rejected), 4000, 0.05).pvalue > 0.01


def test_a_two_sided_p_value_is_capped_not_folded():
    fit = native.grubbs([1] * 5 + [2] * 5)
    assert fit.p_values[0] == 1
    assert not fit.outliers.any()


def test_repeating_stops_when_only_equal_values_remain():
    assert native.grubbs([0.0] * 20 + [9.0], repeat=True).outliers.sum() == 1
