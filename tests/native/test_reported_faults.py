"""Faults that have been reported against other libraries. None may occur here."""

import multiprocessing
import threading
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import native
from native.compiler.threads import map_blocks

MULTIVARIATE = {
    "msd": native.msd,
    "mcd": native.mcd,
    "mcd deterministic": partial(native.mcd, starts="deterministic"),
    "bacon": native.bacon,
    "nnve": native.nnve,
}
EVERY = pytest.mark.parametrize("detector", MULTIVARIATE.values(), ids=MULTIVARIATE)


def normal(n, p):
    return np.random.default_rng(1).normal(size=(n, p))


def with_outliers():
    """Five rows stand out in the second column alone."""
    x = normal(200, 4)
    x[:5, 1] += 15
    return x


@pytest.mark.parametrize("starts", [500, "deterministic"])
def test_mcd_scatter_is_unbiased_on_clean_normal_data(starts):
    fit = native.mcd(normal(40_000, 3), starts=starts)
    assert_allclose(fit.scatter, np.eye(3), atol=0.025)
    assert_allclose(fit.raw_scatter.trace(), 3, rtol=0.025)
    assert fit.outliers.mean() == pytest.approx(0.025, abs=0.004)


def test_the_determinant_does_not_overflow_at_301_by_149():
    x = 1e3 * normal(301, 149)
    fit = native.mcd(x, starts=8)
    assert fit.log_determinant == pytest.approx(np.linalg.slogdet(np.cov(x[fit.best].T))[1])


@EVERY
@pytest.mark.parametrize("column", range(4))
def test_outliers_are_still_found_once_a_column_is_multiplied_by_1e9(detector, column):
    x = with_outliers()
    x[:, column] *= 1e9
    flags = detector(x).outliers
    assert flags[:5].all() and flags[5:].mean() < 0.1


@EVERY
@pytest.mark.parametrize(("scale", "shift"), [(1e-5, 0), (1, 1e8)])
def test_sound_data_are_accepted_in_small_units_and_far_from_zero(detector, scale, shift):
    x = with_outliers()
    assert_array_equal(detector(x * scale + shift).outliers, detector(x).outliers)


SEVEN_EQUAL = pd.DataFrame({"price": [3.3] * 7 + [1, 2, 9]})


@pytest.mark.parametrize(
    "detector",
    [native.msd, partial(native.nnve, k=3), native.boxplot],
    ids=["msd", "nnve", "boxplot"],
)
def test_seven_equal_values_in_ten_are_blamed_on_the_tie(detector):
    with pytest.raises(native.TiedColumnError, match=r"'price': 7 of its 10 values \(70%\) are equal"):
        detector(SEVEN_EQUAL)


def test_seven_equal_values_in_ten_make_bacon_grow_its_start():
    fit = native.bacon(SEVEN_EQUAL)
    assert_array_equal(np.flatnonzero(fit.outliers), [7, 9])
    assert_allclose(fit.scatter, SEVEN_EQUAL.price[~fit.outliers].var(ddof=0))


def test_seven_equal_values_in_ten_are_an_exact_fit_for_mcd():
    fit = native.mcd(SEVEN_EQUAL)
    assert_array_equal(np.flatnonzero(fit.outliers), [7, 8, 9])
    assert "7 of 10 rows share one value of column 'price'" in fit.notes[0]


@EVERY
@pytest.mark.parametrize("copies", [2, 5])
def test_repeated_rows_give_a_positive_determinant(detector, copies):
    fit = detector(np.repeat(with_outliers(), copies, axis=0))
    assert np.linalg.eigvalsh(fit.scatter).min() > 0
    assert (fit.squared_distances >= 0).all()


@EVERY
def test_large_integers_stay_numbers_and_a_missing_one_stays_missing(detector):
    table = pd.DataFrame((with_outliers() * 1000).round() + 30123456789).astype("Int64")
    table.iloc[9] = pd.NA
    fit = detector(table)
    assert_allclose(fit.location, 30123456789, rtol=0, atol=500)
    assert fit.outliers[:5].all() and not fit.scored[9] and not fit.outliers[9]


def meet_on_two_threads():
    barrier = threading.Barrier(2)
    with native.thread_limit(2):
        map_blocks(lambda _: barrier.wait(timeout=20), range(2))


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="no fork on this system")
@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning")
def test_a_forked_child_has_working_threads_after_threads_have_run():
    meet_on_two_threads()
    child = multiprocessing.get_context("fork").Process(target=meet_on_two_threads, daemon=True)
    child.start()
    child.join(timeout=30)
    child.kill()
    assert child.exitcode == 0
