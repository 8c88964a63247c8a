import threading

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from native import (
    FailedFitError,
    NonFiniteError,
    SettingError,
    SingularError,
    TiedColumnError,
    TooFewRowsError,
    TooMuchWorkError,
    thread_limit,
)
from native.methods.msd import msd, pursuit
from native.methods.msd.pursuit import MOST_SORTED_ROWS
from native.numerics.network import project_and_sort, sorting_room
from native.numerics.selection import FEW, median, plain_median
from native.rstream import seeded_stream, uniforms

# R 4.5.3, msd.r 1.7 and RMSD 0.1.1, on synthetic data:
#   set.seed(3); X <- matrix(runif(n * 4), n, byrow = TRUE); X[1:5, ] <- X[1:5, ] + 2
#   msd(X, sd = 7, tm = weighting) or RMSD::RMSD(X, sd = 7)
# n, variant, weighting, R's signs, sum of weights, location[1], scatter[2, 2]
R_ANSWERS = [
    (60, "msd", "EUR", (-1, -1, 1, 1), 54.19148065564, 0.5386145082054, 0.07931021660266),
    (60, "msd", "CAN", (-1, 1, -1, -1), 54.87245209846, 0.5383464725952, 0.08249366020658),
    (60, "RMSD", "EUR", (-1, 1, 1, -1), 54.15949458593, 0.5374447439582, 0.07925757632403),
    (701, "msd", "EUR", (-1, 1, 1, 1), 695.9532331552, 0.4983539179212, 0.07923337284877),
    (701, "msd", "CAN", (-1, 1, 1, -1), 682.7595739289, 0.4975596629745, 0.07718496337662),
    (701, "RMSD", "EUR", (-1, 1, -1, 1), 695.9189437216, 0.4982000024106, 0.07923417140628),
]
R_QUANTILE = 6.9077552789821  # qf(0.999, 2, 400008)

SHAPES = {
    "normal": lambda values: values,
    "skewed": lambda values: np.exp(2 * values),
    "tied": np.round,
    "two values": np.sign,
    "sorted": lambda values: np.sort(values, axis=0),
}


def contaminated(n=200, p=4):
    X = np.random.default_rng(n).normal(size=(n, p))
    X[:5] += 10
    return X


@pytest.mark.parametrize(("n", "variant", "weighting", "signs", "total", "location", "scatter"), R_ANSWERS)
def test_variants_give_r_answers(n, variant, weighting, signs, total, location, scatter):
    X = uniforms(seeded_stream(3), n * 4).reshape(n, 4)
    X[:5] += 2
    fit = msd(X, seed=7, variant=variant, weighting=weighting, signs=signs)
    assert_allclose(
        [fit.weights.sum(), fit.location[0], fit.scatter[1, 1]], [total, location, scatter], rtol=1e-9
    )


def test_only_variants_approximate_the_f_quantile_as_r_does():
    n = 400_010
    X, scale = contaminated(n, 2), (n * n - 1) * 2 / (n * (n - 2))
    assert msd(X, bases=1, variant="RMSD").cutoff == pytest.approx(R_QUANTILE * scale, rel=1e-9)
    assert msd(X, bases=1).cutoff == pytest.approx(stats.f.ppf(0.999, 2, n - 2) * scale, rel=1e-9)


def test_network_sorts_every_size():
    generator = np.random.default_rng(0)
    for n in range(1, MOST_SORTED_ROWS + 1):
        table = np.full((8, n + 8), np.nan)
        table[:, :n] = generator.normal(size=(8, n))
        projections, ordered = np.empty(table.size), sorting_room(n)
        project_and_sort(table.ravel(), 8, n, np.eye(8).ravel(), projections, ordered)
        assert_array_equal(ordered[: 8 * n].reshape(n, 8), np.sort(table[:, :n]).T)


@pytest.mark.parametrize("shape", SHAPES)
def test_median_is_exact_whatever_the_guess(shape):
    generator = np.random.default_rng(0)
    for n in [*range(1, 150), 1000, 1001, 20_000]:
        values = SHAPES[shape](generator.normal(size=n))
        scratch = np.empty((2, n + FEW))
        centre = np.median(values)
        assert plain_median(values) == centre
        for guess in [(-0.2, 0.2), (-9.0, -8.0), (1e9, 1e9), np.sort(generator.choice(values, 2))]:
            assert median(values, n, np.nan, *guess, *scratch) == centre
            assert median(values, n, centre, *guess, *scratch) == np.median(np.abs(values - centre))


@pytest.mark.parametrize(("n", "p"), [(100, 9), (5000, 5)])
def test_threads_do_not_change_the_result(n, p):
    X = contaminated(n, p)
    with thread_limit(1):
        alone = msd(X)
    with thread_limit(3):
        assert_array_equal(msd(X).squared_distances, alone.squared_distances)


@pytest.mark.parametrize(("factor", "shift"), [(1e-5, 0), (1e-120, 0), (1e140, 0), (1, 1e8)])
def test_common_units_do_not_matter(factor, shift):
    X = np.round(contaminated() * 1024) / 1024  # so that the shift is exact
    assert_allclose(msd(X * factor + shift).weights, msd(X).weights, rtol=1e-9)


@pytest.mark.parametrize("column", range(4))
@pytest.mark.parametrize("factor", [1e9, 1e-9])
def test_one_column_in_other_units_hides_nothing(column, factor):
    X = np.random.default_rng(1).normal(size=(200, 4))
    X[:5, column - 1] += 15
    X[:, column] *= factor
    fit = msd(X)
    assert_array_equal(np.flatnonzero(fit.outliers), range(5))
    whitened = fit.eigenvectors / np.sqrt(fit.eigenvalues)
    assert_allclose(whitened.T @ fit.initial_scatter @ whitened, np.eye(4), atol=1e-9)


@pytest.mark.parametrize("n", [200, 2000])
def test_a_huge_value_is_an_outlier_like_any_other(n):
    X = contaminated(n)
    X[5, 0] = 1e150
    fit = msd(X)
    assert fit.outliers[:6].all()
    assert_allclose(fit.scatter, np.eye(4), atol=0.3)


def test_signs_turn_the_eigenvectors_and_move_only_a_variant():
    X, signs = contaminated(), [1, -1, 1, -1]
    plain, turned = msd(X, weighting="CAN"), msd(X, weighting="CAN", signs=signs)
    assert_array_equal(turned.eigenvectors, plain.eigenvectors * signs)
    assert_array_equal(turned.weights, plain.weights)
    options = {"weighting": "CAN", "variant": "msd"}
    assert not np.allclose(msd(X, signs=signs, **options).weights, msd(X, **options).weights)


def test_rows_with_gaps_keep_their_place():
    X = contaminated()
    fit, complete = msd(np.insert(X, 2, [50, np.nan, 0, 0], axis=0)), msd(X)
    assert not fit.scored[2] and not fit.outliers[2]
    for field in ("squared_distances", "weights", "initial_weights"):
        assert_array_equal(getattr(fit, field), np.insert(getattr(complete, field), 2, np.nan))


def test_progress_rises_to_the_total_in_the_calling_thread():
    calls = []
    msd(contaminated(100, 10), progress=lambda *counts: calls.append((*counts, threading.get_ident())))
    done, totals, threads = zip(*calls, strict=True)
    assert list(done) == sorted(done) and done[-1] == 2573
    assert set(totals) == {2573} and set(threads) == {threading.get_ident()}


def test_twenty_columns_are_accepted_and_can_be_interrupted():
    def interrupt(done, total):
        assert done < total / 2 and total > 3_900_000
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        msd(contaminated(100, 20), progress=interrupt)


def test_too_much_work_is_refused_with_a_count_that_fits():
    X = contaminated(100, 30)
    with pytest.raises(TooMuchWorkError, match="Set bases to 22222222 or fewer"):
        msd(X)
    with pytest.raises(TooMuchWorkError, match="Set bases to 11 or fewer"):
        msd(X, bases=12, max_work=1e6)
    assert msd(X, bases=11, max_work=1e6).outliers[:5].all()
    with pytest.raises(TooMuchWorkError):
        msd(np.eye(1002, 1000))


@pytest.mark.parametrize("variant", [None, "msd", "RMSD"])
@pytest.mark.parametrize("n", [100, 1000])
def test_degenerate_data_are_refused_by_cause(n, variant):
    table = pd.DataFrame(contaminated(n, 3), columns=["a", "b", "c"])
    repeated = table.copy()
    repeated.iloc[: n * 6 // 10] = [0.1, 0.2, 0.3]
    for data, error, cause in [
        (table.head(3), TooFewRowsError, "at least [45] rows"),
        (table.assign(b=0.1), TiedColumnError, "'b': it is constant"),
        (table.assign(d=table.a + table.c), SingularError, "column 'a', column 'c', column 'd'"),
        (repeated, SingularError, f"{n * 6 // 10} of the {n} rows are identical"),
        (repeated[["a"]], TiedColumnError, "60%"),
        (table.assign(c=table.c * 1e-170), NonFiniteError, "'c' is too small to square"),
        (table.assign(c=np.inf), NonFiniteError, "'c'"),
    ]:
        with pytest.raises(error, match=cause):
            msd(data, variant=variant)


def test_a_principal_component_without_spread_is_refused():
    # Mirrored rows make the tied column a principal component.
    X = contaminated(100, 2)
    X[:60, 1] = 0
    with pytest.raises(TiedColumnError, match="column index 1"):
        msd(np.vstack([X, X * [1, -1]]) / [1, 100], variant="msd")


def test_a_mostly_tied_column_is_refused_by_default_and_noted_by_a_variant():
    X = contaminated()
    X[60:, 1] = 2.5
    with pytest.raises(TiedColumnError, match="column index 1: 140 of its 200 values"):
        msd(X)
    fit = msd(X, variant="RMSD")
    assert fit.outliers[:5].all()
    assert "140 of the 200 values in column index 1 are equal" in fit.notes[0]


def test_canadian_weights_that_leave_too_few_rows_are_refused():
    with pytest.raises(FailedFitError, match="left weight on only"):
        msd(np.random.default_rng(0).normal(size=(10, 8)), weighting="CAN")


@pytest.mark.parametrize(
    "options",
    [
        {"bases": 0},
        {"bases": 2.5},
        {"weighting": "eur"},
        {"level": 1},
        {"variant": "R"},
        {"seed": 0.5},
        {"signs": [1, 1]},
        {"max_work": np.nan},
        {"progress": True},
        {"weighting": "CAN", "variant": "RMSD"},
    ],
    ids=str,
)
def test_bad_settings_are_named(options):
    with pytest.raises(SettingError, match=next(iter(options))):
        msd(contaminated(), **options)


AWKWARD = {
    "heavy tails": lambda x: x,
    "skewed": lambda x: np.exp(np.arcsinh(x) * 2),
    "few values": lambda x: x.round(),
    "sorted": lambda x: np.sort(x, axis=0),
    "two clusters": lambda x: x + 50 * (np.arange(len(x)) % 2)[:, None],
    "a total": lambda x: np.c_[x, x.sum(axis=1)],
    "a wild value": lambda x: np.r_[x, np.full((1, x.shape[1]), 1e149)],
}


@pytest.mark.parametrize("misled", [False, True])
@pytest.mark.parametrize("canadian", [False, True])
@pytest.mark.parametrize("kind", AWKWARD)
def test_sifting_gives_the_bits_of_sorted_projections(monkeypatch, kind, canadian, misled):
    if misled:
        monkeypatch.setattr(pursuit, "_pilot_rows", lambda n: np.arange(128) % 3)
    for n, p in (700, 1), (1001, 3), (4096, 4), (900, 17):
        centred = AWKWARD[kind](np.random.default_rng(n).standard_t(3, size=(n, p))).T.copy()
        found = []
        for limit in 0, np.inf:
            monkeypatch.setattr(pursuit, "MOST_SORTED_ROWS", limit)
            search = pursuit.Pursuit(centred, canadian=canadian)
            assert (search.order is None) == bool(limit)
            found.append(search.least_weights(seeded_stream(1), 20, search.p, None))
        assert_array_equal(*found)
        assert found[0].min() < 1 or kind == "two clusters"


def test_sifting_finds_a_collapsed_direction():
    x = np.random.default_rng(0).normal(size=(12_000, 3))
    x[::3], x[1::3] = 0.5, 0.5
    with pytest.raises(pursuit.CollapseError):
        pursuit.Pursuit(x.T.copy(), canadian=False).least_weights(seeded_stream(1), 8, 3, None)
