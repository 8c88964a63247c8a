"""The medcouple and the boxplots for skewed items, against their definitions in plain numpy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import native

RULES = ("kimber", "walker", "adjusted", "tukey")


def every_pair_medcouple(x):
    centred = np.sort(x) - np.median(x)
    above, below = centred[centred >= 0, None], centred[centred <= 0]
    with np.errstate(invalid="ignore"):
        scores = (above + below) / (above - below)
    ties = np.arange(np.count_nonzero(centred == 0))
    scores[np.isnan(scores)] = np.sign(ties[:, None] + ties + 1 - len(ties)).ravel()
    return np.median(scores)


def fences(rule, q1, q2, q3, medcouple, k):
    if rule == "kimber":
        return q1 - 2 * k * (q2 - q1), q3 + 2 * k * (q3 - q2)
    bowley = (q3 + q1 - 2 * q2) / (q3 - q1)
    low, high = {
        "tukey": (1, 1),
        "walker": ((1 - bowley) / (1 + bowley), (1 + bowley) / (1 - bowley)),
        "adjusted": np.exp(np.array([-4, 3] if medcouple >= 0 else [-3, 4]) * medcouple),
    }[rule]
    return q1 - k * low * (q3 - q1), q3 + k * high * (q3 - q1)


def amounts(n, seed=0):
    return np.exp(np.random.default_rng(seed).normal(size=n))


@settings(max_examples=300)
@given(st.lists(st.integers(-3, 6) | st.floats(-1e9, 1e9, allow_subnormal=False), min_size=1, max_size=30))
def test_the_medcouple_of_any_small_sample(values):
    x = np.array(values, dtype=float)
    expected = every_pair_medcouple(x) if len(x) > 2 else 0
    assert native.medcouple(x) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("n", [101, 102, 1500, 1501])
@pytest.mark.parametrize("alter", [np.positive, np.round, lambda x: x * (x > 0.9), lambda x: x**40])
def test_the_medcouple_of_long_samples_with_ties_and_wide_ranges(n, alter):
    x = alter(amounts(n, n))
    assert native.medcouple(x) == pytest.approx(every_pair_medcouple(x), abs=1e-12)
    assert native.medcouple(-x) == pytest.approx(-native.medcouple(x), abs=1e-15)


def test_a_symmetric_sample_has_a_medcouple_of_exactly_zero():
    assert native.medcouple(np.arange(1000)) == native.medcouple(np.arange(1001)) == 0


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("n", [10, 11, 12, 13, 390])
def test_the_adjusted_boxplot_follows_the_paper(n, sign):
    x = sign * amounts(n, n)
    ordered = np.sort(x)
    hinges = np.median(ordered[: (n + 1) // 2]), np.median(x), np.median(ordered[n // 2 :])
    low, high = fences("adjusted", *hinges, every_pair_medcouple(x), 1.5)
    fit = native.adjusted_boxplot(x)
    assert_allclose(fit.fences, (low, high), rtol=1e-12)
    assert_array_equal(fit.outliers, (x < low) | (x > high))
    assert fit.whiskers == (x[~fit.outliers].min(), x[~fit.outliers].max())


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("weighted", [False, True])
def test_weights_act_as_repeated_values(rule, weighted):
    x = amounts(150)
    counts = np.random.default_rng(1).integers(0, 6, 150) if weighted else np.ones(150, dtype=int)
    quartiles = np.quantile(np.repeat(x, counts), [0.25, 0.5, 0.75])
    low, high = fences(rule, *quartiles, every_pair_medcouple(x), 1.2)
    fit = native.skewed_boxplot(x, rule=rule, k=1.2, weights=counts if weighted else None)
    assert_allclose((*fit.quartiles, *fit.fences), (*quartiles, low, high), rtol=1e-12)
    assert_array_equal(fit.outliers, (x < low) | (x > high))


def test_weights_that_are_no_counts_are_refused_or_noted():
    x = np.log(amounts(100))
    with pytest.raises(native.SettingError, match="add up to 1"):
        native.skewed_boxplot(x, weights=np.full(100, 0.01))
    assert "mean is under 1" in native.skewed_boxplot(x, weights=np.full(100, 0.5)).notes[0]
    with pytest.raises(native.SettingError, match="negative") as caught:
        native.skewed_boxplot(x, weights=np.where(np.arange(100) == 7, -1, 1))
    assert caught.value.row == 7


def test_mostly_zeros_are_refused_and_half_zeros_are_noted():
    x = amounts(100)
    with pytest.raises(native.TiedColumnError, match="as missing"):
        native.adjusted_boxplot(x * (np.arange(100) >= 80))
    fit = native.skewed_boxplot(x * (np.arange(100) >= 60), rule="walker")
    assert fit.fences == (0, np.inf) and not fit.outliers.any()
    assert "infinite" in fit.notes[1]


def test_a_fence_that_no_small_amount_can_pass_is_noted():
    assert "too small" in native.adjusted_boxplot(amounts(390) ** 2).notes[0]
    assert not native.adjusted_boxplot(np.log(amounts(390))).notes
