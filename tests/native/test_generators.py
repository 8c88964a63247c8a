import math
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, special, stats

import native
from harness.catalogue import generators
from harness.catalogue.pair import Case
from harness.catalogue.port import Port
from harness.porting.core.comparison import compare
from harness.porting.core.references import References
from native.methods.generators import contaminated_mixture, skew_t, skew_t_density
from native.rstream import seeded_stream, uniforms
from native.rstream.deviates import chi_squares, normals

SCALE = np.array([[4.0, 1.2], [1.2, 1.0]])
SKEWED = generators.SAMPLER.cases[7]  # slant 10, Df 10


def test_normals_invert_the_probability_of_two_uniforms():
    coarse, fine = uniforms(seeded_stream(3), 200_000).reshape(-1, 2).T
    expected = special.ndtri((np.floor(2**27 * coarse) + fine) / 2**27)
    assert_allclose(normals(seeded_stream(3), 100_000), expected, rtol=0, atol=1e-14)


@pytest.mark.parametrize("df", [0.1, 1.0, 2.0, 10.0, 40.5])
def test_chi_squares_have_their_distribution(df):
    assert stats.kstest(chi_squares(seeded_stream(1), 100_000, df), stats.chi2(df).cdf).pvalue > 1e-3


@pytest.mark.parametrize("df", [0.5, 2.0, 3.0, 10.0, 40.5])
def test_a_long_sample_stays_in_step_with_r(r, df):
    """One wrong turn in a rare branch of the rejection sampler would shift every later value."""
    case = Case(generators.SAMPLER.cases[-1].source, {"n": 100_000, "seed": 11, "df": df})
    record = compare(generators.SAMPLER, case, References(r))
    assert (record.verdict, record.origin) == ("identical", "live")


@pytest.mark.parametrize("mistake", [{"slant": 0.0}, {"df": 9.0}])
def test_a_wrong_sampler_differs_from_r(r, mistake):
    wrong = replace(generators.SAMPLER, port=Port(generators.sample, mistake))
    assert compare(generators.SAMPLER, SKEWED, References(r)).verdict == "identical"
    assert compare(wrong, SKEWED, References(r)).verdict == "differs"


@pytest.mark.parametrize("df", [2.0, 10.0, math.inf])
def test_the_sampler_follows_the_density(df):
    law = {"slant": [5.0, -1.0], "df": df, "location": [1.0, -2.0]}
    x = skew_t(200_000, SCALE, seed=2, **law)
    for low in ([1.0, -2.0], [0.0, -3.0], [3.0, -1.5]):
        axes = [np.linspace(start, start + 1.5, 101) for start in low]
        density = skew_t_density(np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2), SCALE, **law)
        expected = integrate.simpson(integrate.simpson(density.reshape(101, 101), x=axes[0]), x=axes[1])
        found = ((x > low) & (x < np.add(low, 1.5))).all(axis=1).mean()
        assert abs(found - expected) < 4 * math.sqrt(expected / len(x))


def test_without_slant_the_density_is_students():
    x = skew_t(50, SCALE, df=3.0)
    assert_allclose(skew_t_density(x, SCALE, df=3.0), stats.multivariate_t(shape=SCALE, df=3).pdf(x))


def test_the_log_density_is_smooth_where_the_t_probability_underflows():
    found = skew_t_density(np.linspace(-6, -3, 301)[:, None], 1.0, slant=10.0, df=2000.0, log=True)
    assert found[0] < -800 < -600 < found[-1]
    assert np.abs(np.diff(found, 3)).max() < 1e-4


def test_the_mixture_has_the_stated_parts():
    drawn = contaminated_mixture(100_000, 3, contamination=0.4, correlation=0.8, distance=10, variance=5)
    assert drawn.outliers.sum() == 40_000
    outlying, regular = drawn.x[drawn.outliers], drawn.x[~drawn.outliers]
    assert_allclose(outlying.mean(axis=0), [10, 0, 0], atol=0.05)
    assert_allclose(np.cov(outlying.T), 5 * np.eye(3), atol=0.15)
    assert_allclose(np.cov(regular.T), 0.8 + 0.2 * np.eye(3), atol=0.03)


def test_the_seed_fixes_the_draw():
    first, again, other = (contaminated_mixture(20, 2, df=2, seed=seed).x for seed in (5, 5, 6))
    assert_array_equal(first, again)
    assert not np.isin(first, other).any()


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: contaminated_mixture(10, 10, correlation=-0.2), "not positive definite"),
        (lambda: contaminated_mixture(10, 2, variance=0), "variance"),
        (lambda: contaminated_mixture(10, 2, contamination=1.5), "contamination"),
        (lambda: contaminated_mixture(10**9, 2), "Draw fewer"),
        (lambda: skew_t(5, [[1, 2], [2, 1]]), "not positive definite"),
        (lambda: skew_t(5, [[1, 0.5], [0, 1]]), "symmetric"),
        (lambda: skew_t(5, [1, 2]), "square"),
        (lambda: skew_t(5, SCALE, slant=[1, 2, 3]), "slant"),
        (lambda: skew_t(5, SCALE, df=0), "df"),
        (lambda: skew_t_density(np.ones((4, 3)), SCALE), "2 columns"),
        (lambda: skew_t_density([[0, 0], [np.nan, 1]], SCALE), "row index 1"),
    ],
)
def test_bad_arguments_are_refused_by_name(call, words):
    with pytest.raises(native.InputError, match=words):
        call()


def test_a_mixture_prints_briefly():
    drawn = native.contaminated_mixture(100, 10, contamination=0.2)
    assert repr(drawn) == "Mixture(x=<100 x 10 float64>, outliers=<20 of 100 true>)"
