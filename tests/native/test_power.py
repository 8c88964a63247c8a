"""The robust power transforms, against the paper's steps in plain numpy."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, special, stats

import native
from native.methods.power.common import GRID, MOST_VALUES, common_power
from native.numerics import elementwise

REACH = stats.norm.ppf(0.995)
FAMILIES = ("box-cox", "yeo-johnson")


def powered(y, power, family):
    return special.boxcox(y, power) if family == "box-cox" else stats.yeojohnson(y, power)


def log_slope(y, power, family):
    return (power - 1) * (np.log(y) if family == "box-cox" else np.sign(y) * np.log1p(np.abs(y)))


def rectified(y, power, family):
    """For sorted y. The knot is found by a root search, not by inverting the transform."""
    g, side = powered(y, power, family), 1 if power < 1 else -1
    height, last = 1.5 * g[::-side][math.ceil(len(y) / 4) - 1], y[::-side][0]
    exponent = power - 2 if family == "yeo-johnson" and side < 0 else power
    if side * exponent < 0:
        height = side * min(abs(height), 1 / abs(exponent) - 1e-5)
    if power == 1 or side * g[::-side][0] <= side * height:
        return g
    middle = float(family == "box-cox")
    knot = optimize.brentq(
        lambda at: powered(np.array([at]), power, family)[0] - height, middle, last, xtol=1e-15
    )
    return np.where(side * y > side * knot, height + (y - knot) * np.exp(log_slope(knot, power, family)), g)


def huber_scores(y):
    mad = stats.median_abs_deviation(y, scale="normal")
    y = y - np.average(y, weights=1.5 / np.maximum(np.abs(y - np.median(y)) / mad, 1.5))
    mad = np.median(np.abs(y)) / stats.norm.ppf(0.75)
    return y / (mad * np.sqrt(np.minimum((y / mad) ** 2, 2.25).mean() / 0.7784655))


def misfit(power, y, family):
    gaps = huber_scores(rectified(y, power, family))
    gaps -= stats.norm.ppf((np.arange(1, len(y) + 1) - 1 / 3) / (len(y) + 1 / 3))
    return np.where(np.abs(gaps) < 0.5, 1 - (1 - 4 * gaps**2) ** 3, 1).mean() / 2


def deviance(power, y, family):
    return len(y) / 2 * np.log(powered(y, power, family).var()) - log_slope(y, power, family).sum()


def standardised(x, family):
    if family == "box-cox":
        return x / np.median(x)
    return (x - np.median(x)) / (1.4826 * stats.median_abs_deviation(x))


def oracle(x, family):
    y = np.sort(standardised(x, family))
    power = optimize.fminbound(misfit, -4, 6, (y, family), xtol=2**-13)
    kept = np.abs(huber_scores(rectified(y, power, family))) <= REACH
    for _ in range(2):
        power = optimize.fminbound(deviance, -4, 6, (y[kept], family), xtol=2**-13)
        kept = np.abs(huber_scores(powered(y, power, family))) <= REACH
    g = powered(standardised(x, family), power, family)
    central = np.abs(huber_scores(g)) <= REACH
    return power, (g - g[central].mean()) / g[central].std(ddof=1), ~central


def amounts(n, p, seed=0):
    return np.exp(np.random.default_rng(seed).normal(size=(n, p)))


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("n", [61, 390, 26_000])
def test_the_default_follows_the_paper(family, n):
    x = amounts(n, 3, n)
    x[: n // 20, 0] *= 1000
    x[:, 1] = np.random.default_rng(n).beta(6, 2, n)
    fit = native.robust_power(x, family=family)
    for column in range(3):
        power, transformed, outliers = oracle(x[:, column], family)
        # scipy's search differs from R's in one constant, which moves its last step a little.
        assert fit.powers[column] == pytest.approx(power, abs=1e-7)
        assert_allclose(fit.transformed[:, column], transformed, rtol=1e-5, atol=1e-6)
        assert_array_equal(fit.cell_outliers[:, column], outliers)


def test_gross_errors_neither_move_the_power_nor_hide():
    x = amounts(390, 1)
    clean = native.robust_power(x)
    x[:20] *= 1000
    fit = native.robust_power(x)
    assert fit.families == ("box-cox",)
    assert abs(fit.powers[0] - clean.powers[0]) < 0.1
    assert fit.outliers[:20].all()


def test_a_bounded_transform_that_can_flag_nothing_large_is_noted():
    x = amounts(390, 1) ** 1.5
    x[:20] *= 1000
    fit = native.robust_power(x, variant="cellWise")
    assert not fit.outliers[:20].any() and "however large" in fit.notes[0]
    assert not native.robust_power(x).notes


def test_yeo_johnson_takes_the_columns_that_box_cox_cannot():
    x = amounts(200, 3)
    x[0, 1] = 0
    x[:, 2] += 1e9
    assert native.robust_power(x).families == ("box-cox", "yeo-johnson", "yeo-johnson")
    with pytest.raises(native.InputError, match="positive") as caught:
        native.robust_power(x, family="box-cox")
    assert (caught.value.row, caught.value.column) == (0, 1)
    with pytest.raises(native.FailedFitError) as caught:
        native.robust_power(x[:, [0, 2]], family="box-cox")
    assert caught.value.column == 1


@pytest.mark.parametrize(
    ("column", "error"),
    [
        (np.arange(100) % 5, native.TiedColumnError),
        (np.maximum(np.arange(100) - 60, 0), native.TiedColumnError),
        (np.where(np.arange(100) < 5, np.arange(100), np.nan), native.TooFewRowsError),
    ],
)
def test_a_column_without_enough_different_values_is_named(column, error):
    with pytest.raises(error) as caught:
        native.robust_power(np.column_stack([amounts(100, 1), column]))
    assert caught.value.column == 1


def test_each_column_is_fitted_on_its_own_observed_values():
    x = amounts(200, 2)
    x[:30, 0] = x[20:50, 1] = np.nan
    fit = native.robust_power(x)
    assert fit.powers[0] == native.robust_power(x[30:, :1]).powers[0]
    assert_array_equal(np.isnan(fit.transformed), np.isnan(x))
    assert not fit.cell_outliers[np.isnan(x)].any()


@pytest.mark.parametrize("family", FAMILIES)
def test_the_common_power_sums_the_columns_over_its_grid(family):
    x = (3 + 0.7 * np.random.default_rng(1).normal(size=(150, 4))) ** 3 + 1
    columns = [np.sort(standardised(column, family)) for column in x.T]
    power = min(GRID, key=lambda trial: sum(misfit(trial, y, family) for y in columns))
    for transform in (rectified, powered):
        kept = [y[np.abs(huber_scores(transform(y, power, family))) <= REACH] for y in columns]
        profiles = np.array([[-deviance(trial, y, family) for trial in GRID] for y in kept])
        power = GRID[profiles.sum(axis=0).argmax()]
    fit = common_power(x, family=family)
    assert fit.power == power and 0 < power < 1
    assert_allclose(fit.log_likelihoods, profiles, atol=1e-9)
    assert_allclose(fit.transform(x)[:, 0], powered(standardised(x[:, 0], family), power, family), atol=1e-12)


def test_the_common_power_of_long_columns_ignores_what_box_cox_cannot_take():
    x = (5 + np.random.default_rng(2).normal(size=(5 * MOST_VALUES, 2))) ** 2
    spoiled = np.column_stack([np.vstack([x, [[0, -1], [np.nan, np.inf]]]), np.full(len(x) + 2, 7.0)])
    fit = common_power(spoiled)
    assert fit.power == common_power(x).power == pytest.approx(0.5, abs=0.051)
    assert fit.informative.tolist() == [True, True, False]


def test_the_vectorised_exponentials_are_accurate():
    x = np.concatenate(
        [np.linspace(-700, 700, 2001), np.geomspace(1e-300, 2, 1000), -np.geomspace(1e-300, 2, 1000)]
    )
    assert_allclose([elementwise.exp(value) for value in x], np.exp(x), rtol=2**-51)
    assert_allclose([elementwise.expm1(value) for value in x], np.expm1(x), rtol=2**-51)
