"""Fast-MCD: frozen answers of R, brute-force checks of the kernels, invariances and bad input."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from native.compiler.lanes import LANES
from native.errors import (
    FailedFitError,
    NonFiniteError,
    SettingError,
    SingularError,
    TiedColumnError,
    TooFewRowsError,
    TooMuchWorkError,
)
from native.methods.mcd import mcd, steps
from native.methods.mcd.candidates import as_candidates
from native.methods.mcd.moments import fit_subset, lay_out
from native.methods.mcd.nearest import nearest_rows
from native.methods.mcd.scaling import centres_and_scales
from native.methods.mcd.shortlist import Shortlist
from native.methods.mcd.six_starts import _positive_scales, qn_scales
from native.methods.mcd.starts import draw_rows
from native.methods.mcd.terms import mark_clearly_nearest, tabulate_terms
from native.methods.mcd.ties import settle_tie
from native.numerics.partition import narrow
from native.numerics.sample import read_sample
from native.rstream import seeded_stream, uniforms


def U(n, p):
    """In R: set.seed(42); x <- matrix(runif(n * p), n); i <- seq_len(n %/% 10); x[i, ] <- x[i, ] + 2."""
    x = uniforms(seeded_stream(42), n * p).reshape(p, n).T.copy()
    x[: n // 10] += 2
    return x


def Z(n, p, count):
    """U(n, p) with the last `count` values of the first column set to 0.5."""
    x = U(n, p)
    x[-count:, 0] = 0.5
    return x


def normal(n, p):
    return np.random.default_rng(0).normal(size=(n, p))


def laid_out(x):
    return lay_out(x.T.copy(), np.zeros(x.shape[1]), np.ones(x.shape[1]))


R_CASES = {
    "plain": (U(100, 10), {}),
    "larger": (U(390, 6), {"seed": 7}),
    "enumerated": (U(20, 2), {}),
    "simulated factors": (U(12, 4), {}),
    "every start": (U(25, 3), {"starts": "exact"}),
    "alpha": (U(80, 3), {"alpha": 0.9, "starts": 21, "correction": False}),
    "unequal groups": (U(1001, 4), {}),
    "steps run out": (U(45000, 6), {}),
    "duplicated rows": (np.vstack([U(50, 6)] * 2), {}),
    "integers": (np.floor(7 * U(100, 3)), {}),
    "plane in a group": (Z(2000, 3, 980), {}),
    "one column": (U(101, 1), {}),
    "one tied column": (np.floor(7 * U(100, 1)), {}),
    "all rows": (U(60, 3), {"alpha": 1.0}),
}
# robustbase 0.99-7: set.seed(seed); r <- covMcd(x, alpha, nsamp = starts, use.correction = correction)
# r$crit, r$raw.cov[1, 1], r$center[1], r$cov[1, 1], sum(r$best), sum(which(r$mcd.wt == 0))
R_ANSWERS = {
    "plain": (-28.6151839438, 0.136023020101, 0.494501886429, 0.0973246286348, 2905, 336),
    "larger": (-16.8067794501, 0.134595087873, 0.48393770817, 0.0883639641866, 42802, 780),
    "enumerated": (-6.70002611482, 0.159429096925, 0.578391482096, 0.0836296538367, 119, 3),
    "simulated factors": (-13.6633008475, 0.104210873633, 0.605982907728, 0.0558666252317, 57, 21),
    "every start": (-9.55570966749, 0.195129673732, 0.656859711767, 0.0774222076986, 162, 29),
    "alpha": (-7.42473349517, 0.118770624247, 0.527345528192, 0.102114538209, 3204, 36),
    "unequal groups": (-11.4750584369, 0.131493101973, 0.483572497083, 0.0893223315958, 274930, 5050),
    "steps run out": (-16.7318012787, 0.1092385154, 0.499218827952, 0.0882030105179, 557447596, 10127250),
    "duplicated rows": (-18.4239367741, 0.102534273975, 0.681816645192, 0.0574972044788, 2812, 1788),
    "integers": (2.23921262404, 11.5577893548, 3.14772727273, 4.61112099034, 2646, 55),
    "plane in a group": (
        -18.4184592086,
        3.41769394273e-06,
        0.499990341245,
        1.02193737227e-07,
        1492821,
        519549,
    ),
    "one column": (-3.64260813181, 0.191368321283, 0.513313164761, 0.108523274584, 0, 55),
    "one tied column": (0.241330109922, 9.10709952619, 3.08888888889, 5.09995994709, 0, 55),
    "all rows": (-4.67388401742, 0.504308162099, 0.672847299424, 0.381078497188, 0, 21),
}


@pytest.mark.parametrize("name", R_CASES)
def test_gives_the_answer_of_robustbase(name):
    x, options = R_CASES[name]
    fit = mcd(x, **options)
    *estimates, best, flagged = R_ANSWERS[name]
    ours = fit.log_determinant, fit.raw_scatter[0, 0], fit.location[0], fit.scatter[0, 0]
    assert_allclose(ours, estimates, rtol=1e-9)
    assert (fit.best + 1).sum() == best
    assert (np.flatnonzero(fit.outliers) + 1).sum() == flagged


@pytest.mark.parametrize("p", [2, 3, 7, 8, 9, 17])
def test_kernels_agree_with_numpy(p):
    x, subset = normal(77, p), np.arange(3, 70, 2)
    rows, columns = laid_out(x)
    fit, objective = fit_subset(rows, subset, p)
    covariance, centred = np.cov(x[subset].T), x - x[subset].mean(axis=0)
    assert_allclose(fit, np.vstack([covariance, x[subset].mean(axis=0)]), atol=1e-13)
    assert objective == pytest.approx(np.linalg.slogdet(covariance)[1])
    order = np.argsort((centred * np.linalg.solve(covariance, centred.T).T).sum(axis=1))
    for h in 1, 40, 77:
        assert_array_equal(nearest_rows(columns, 77, fit, h), np.sort(order[:h]))


def test_tied_distances_still_give_the_h_nearest_rows():
    x = np.round(normal(90, 2))
    distances, fit = (x * x).sum(axis=1), np.vstack([np.eye(2), np.zeros(2)])
    for h in range(1, 91):
        chosen = nearest_rows(laid_out(x)[1], 90, fit, h)
        assert (np.diff(chosen) > 0).all()
        assert_array_equal(np.sort(distances[chosen]), np.sort(distances)[:h])


def test_distances_that_defeat_interpolation_still_give_the_h_nearest_rows():
    x = np.random.default_rng(0).permutation(np.geomspace(1e-70, 1e70, 200))[:, None] * [1, 0]
    fit = np.vstack([np.eye(2), np.zeros(2)])
    for h in range(1, 201):
        assert_array_equal(nearest_rows(laid_out(x)[1], 200, fit, h), np.sort(np.argsort(x[:, 0])[:h]))


def test_ties_are_settled_as_by_the_plain_scans_of_find():
    rng = np.random.default_rng(0)
    for n in rng.integers(2, 70, size=300):
        distances, h = rng.integers(rng.integers(1, 12), size=n).astype(float), int(rng.integers(1, n + 1))
        keys, order, first, last = distances.copy(), np.arange(n), 0, n - 1
        while first < last:
            first, last = narrow.py_func(keys, order, first, last, h - 1, keys[h - 1])
        settle_tie(distances, n, h)
        assert_array_equal(np.flatnonzero(distances == 0), np.sort(order[:h]))


def marked_by_table(x, fit, h):
    """The rows that the table of terms takes, or None if it declines."""
    candidates, marks = as_candidates(fit[None]), np.empty(-(-len(x) // 4) * 4 * LANES)
    table = tabulate_terms(laid_out(x)[0], x.shape[1])
    weights = np.empty((table.shape[1], LANES))
    is_clear = mark_clearly_nearest(table, h, candidates.fits[0], candidates.inverses[0], weights, marks)
    return np.flatnonzero(marks[: len(x) * LANES : LANES]) if is_clear else None


def test_the_table_of_terms_declines_where_rounding_could_decide():
    fit = np.vstack([np.eye(2), [1e4, 0]])
    x = np.column_stack([1e4 + np.arange(40.0), np.zeros(40)])
    assert_array_equal(marked_by_table(x, fit, 20), np.arange(20))
    # Multiplied out, distances near 361 are differences of numbers near 1e8.
    for gap in np.geomspace(1e-11, 1e-8, 20):
        x[20, 0] = x[19, 0] + gap
        assert marked_by_table(x, fit, 20) is None


@pytest.mark.parametrize("n", [60, 700])
@pytest.mark.parametrize(
    "alter",
    [
        lambda x: x,
        lambda x: np.exp(3 * x),
        lambda x: np.round(2 * x),
        lambda x: np.tile(x[: len(x) // 2], (2, 1)),
        lambda x: np.where(x > 2.2, 999999999, x),
        lambda x: x[:, :1] + 1e-5 * x,
    ],
)
def test_the_table_of_terms_changes_no_bit(n, alter, monkeypatch):
    x = alter(normal(n, 4))
    with_table = mcd(x)
    monkeypatch.setattr(steps, "tabulate_terms", lambda rows, p: np.empty((0, 0)))
    without = mcd(x)
    assert_array_equal(with_table.best, without.best)
    assert_array_equal(with_table.raw_scatter, without.raw_scatter)


@pytest.mark.parametrize("n", [5, 8, 91, 9000, 9001])
def test_centres_and_scales_are_robustbases_order_statistics(n):
    x = np.column_stack([normal(n, 1), np.exp(3 * normal(n, 1)), -np.arange(n) // 2])
    centres = np.sort(x, axis=0)[n // 2 - 1 : n // 2 + 1].mean(axis=0)
    for h in n // 2 + 2, (3 * n + 3) // 4, n:
        found = centres_and_scales(read_sample(x), h)
        assert_array_equal(found[:2], [centres, np.sort(np.abs(x - centres), axis=0)[h - 1]])


def test_groups_are_drawn_among_unused_rows():
    unused = list(range(50))
    expected = [unused.pop(int(u * len(unused))) for u in uniforms(seeded_stream(3), 50)]
    assert_array_equal(draw_rows(seeded_stream(3), 50, 50), expected)


def test_shortlist_keeps_ten_different_fits_and_one_plane():
    shortlist = Shortlist(2)
    for objective in [*range(12, 0, -1), 3, 4]:
        shortlist.offer(float(objective), np.full((3, 2), float(objective)))
    for mark in 20.0, 21.0:
        shortlist.offer(-np.inf, np.full((3, 2), mark))
    assert [fit[0, 0] for _, fit in shortlist] == [20, *range(1, 10)]


def test_finds_the_true_minimum_of_a_small_table():
    x = normal(12, 2)
    fit = mcd(x)
    best = min(combinations(range(12), fit.h), key=lambda rows: np.linalg.det(np.cov(x[list(rows)].T)))
    assert tuple(fit.best) == best


def test_one_column_takes_the_tightest_window():
    x = np.append(normal(40, 1), [-1e12, 1e12])
    fit = mcd(x[:, None])
    windows = np.lib.stride_tricks.sliding_window_view(np.sort(x), fit.h)
    assert fit.raw_location[0] == pytest.approx(windows[windows.var(axis=1).argmin()].mean())


# robustbase 0.99-7: covMcd(cbind((0:(n - 1)) * 0.1))$raw.center
@pytest.mark.parametrize(("n", "centre"), [(20, 1.4), (33, 1.6), (50, 2.55), (101, 7.3)])
def test_rounding_chooses_among_equally_tight_windows_as_in_r(n, centre):
    assert_allclose(mcd(np.arange(n)[:, None] * 0.1).raw_location, centre, rtol=1e-12)


# robustbase 0.99-7: robustbase:::doScale(cbind(c(rep(0, ties), seq_len(100 - ties))), median, Qn)$scale
@pytest.mark.parametrize(
    ("ties", "scale"), [(60, 0.4752731799576), (83, 1.493541505278), (98, 0.3052801892823), (100, 1)]
)
def test_a_heavily_tied_column_gets_the_scale_that_r_gives_it(ties, scale):
    column = np.r_[np.zeros(ties), np.arange(1.0, 101 - ties)]
    assert_allclose(_positive_scales(column[None], qn_scales), scale, rtol=1e-11)


def test_old_variant_takes_its_factor_from_the_share_kept():
    new, old = mcd(U(100, 3)), mcd(U(100, 3), variant="robustbase-0.95")
    share = old.raw_weights.mean()
    assert old.factors[0] == pytest.approx(share / stats.chi2.cdf(stats.chi2.ppf(share, 3), 5))
    assert_allclose(old.scatter / old.factors[0], new.scatter / new.factors[0])


def test_level_moves_only_the_cutoff():
    usual, loose = mcd(U(100, 3)), mcd(U(100, 3), level=0.5)
    assert_array_equal(loose.squared_distances, usual.squared_distances)
    assert_array_equal(loose.outliers, usual.squared_distances >= stats.chi2.ppf(0.5, 3))


@pytest.mark.parametrize("shape", [(100, 4), (700, 4), (60, 1)])
@pytest.mark.parametrize(("scale", "shift"), [(1e-5, 0), (1e-100, 0), (1e100, 0), (None, 0), (1, 1e8)])
def test_units_do_not_matter(shape, scale, shift):
    x = U(*shape)
    scale = scale or np.where(np.arange(shape[1]) == 0, 1e9, 1)
    plain, moved = mcd(x), mcd(x * scale + shift)
    assert_array_equal(moved.outliers, plain.outliers)
    # Adding 1e8 rounds the data to eight decimals.
    assert_allclose(moved.squared_distances, plain.squared_distances, atol=1e-5 if shift else 1e-9, rtol=1e-6)


@pytest.mark.parametrize("code", [999999999.0, 1e100])
@pytest.mark.parametrize("n", [100, 2000])
def test_gross_outliers_are_not_taken_for_an_exact_fit(n, code):
    x = normal(n, 4)
    x[: n // 10] = code
    fit = mcd(x)
    assert fit.hyperplane is None
    assert fit.outliers[: n // 10].all()
    assert fit.outliers.mean() < 0.2
    with pytest.raises(FailedFitError, match="so far out"):
        mcd(x, alpha=1)


def test_rows_with_gaps_keep_their_place():
    x = U(100, 3)
    whole, gappy = mcd(x), mcd(np.insert(x, 0, [np.nan, 1, 1], axis=0))
    assert_array_equal(gappy.best, whole.best + 1)
    assert_array_equal(gappy.squared_distances, [np.nan, *whole.squared_distances])
    assert_array_equal(gappy.raw_squared_distances, [np.nan, *whole.raw_squared_distances])
    assert not (gappy.scored[0] or gappy.outliers[0] or gappy.raw_weights[0])


@pytest.mark.parametrize("shape", [(60, 2), (100, 6), (100, 10), (1000, 4), (4000, 6)])
@pytest.mark.parametrize("share", [0.7, 1.0])
@pytest.mark.parametrize("unit", [1.0, 1e-9])
def test_exact_fit_flags_the_rows_off_the_plane(shape, share, unit):
    x, count = normal(*shape), int(share * shape[0])
    x[:count, -1] = 2 * x[:count, 0] + 3
    if share == 1:
        with pytest.raises(
            SingularError, match=f"all {len(x)} rows .* column index 0 .* column index {shape[1] - 1}"
        ):
            mcd(x * unit)
        return
    fit = mcd(x * unit)
    assert_array_equal(fit.squared_distances, np.where(np.arange(len(x)) < count, 0, np.inf))
    assert_array_equal(fit.outliers, np.arange(len(x)) >= count)
    assert_allclose(fit.hyperplane.normal * 5**0.5, [2, *[0] * (shape[1] - 2), -1], atol=1e-9)
    assert fit.hyperplane.offset * 5**0.5 / unit == pytest.approx(-3)
    assert_allclose(fit.location / unit, x[:count].mean(axis=0))
    assert f"{count} of {len(x)} rows" in fit.notes[0]
    assert (fit.log_determinant, len(fit.best)) == (-np.inf, 0)


@pytest.mark.parametrize("others", [{}, {"size": normal(10, 1)[:, 0]}])
def test_mostly_tied_column_is_a_named_exact_fit(others):
    fit = mcd(pd.DataFrame({**others, "price": [3.3] * 7 + [1, 2, 9]}))
    assert_array_equal(np.flatnonzero(fit.outliers), [7, 8, 9])
    assert "7 of 10 rows share one value of column 'price'" in fit.notes[0]


def test_singular_reweighted_fit_keeps_the_raw_distances():
    x = normal(200, 2)
    x[:100, 0] = 0
    x[100:, 0] += 50
    fit = mcd(x)
    assert "singular" in fit.notes[0]
    assert_array_equal(fit.squared_distances, fit.raw_squared_distances)


@pytest.mark.parametrize(
    ("x", "options", "error", "message"),
    [
        (normal(4, 3), {}, TooFewRowsError, "at least 5 rows"),
        (normal(7, 4), {}, TooFewRowsError, "correction is negative"),
        (normal(30, 2) * [1, 0], {}, TiedColumnError, "column index 1: it is constant"),
        (normal(30, 2), {"alpha": 0.4}, SettingError, "alpha"),
        (normal(30, 2), {"level": 1}, SettingError, "level"),
        (normal(30, 2), {"starts": 0}, SettingError, "starts"),
        (normal(30, 2), {"starts": "all"}, SettingError, "starts"),
        (normal(30, 2), {"variant": "rrcov"}, SettingError, "variant"),
        (normal(1500, 2), {"starts": 4}, SettingError, "at least 5"),
        (normal(200, 6), {"starts": "exact"}, TooMuchWorkError, "starts='best'"),
        (normal(1500, 200), {}, TooMuchWorkError, "too few for 200 columns"),
        (normal(400, 301), {}, TooMuchWorkError, "at most 300"),
        (normal(30, 2) * 1e-200, {}, NonFiniteError, "too small"),
        (np.vstack([normal(30, 2), [0, 1e149]]), {}, NonFiniteError, "row index 30, column index 1"),
    ],
)
def test_refuses_with_the_cause(x, options, error, message):
    with pytest.raises(error, match=message):
        mcd(x, **options)


def test_the_deterministic_search_ignores_seed_row_order_and_units():
    rng = np.random.default_rng(11)
    x = rng.standard_t(5, (1200, 3))
    x[:200] += 9
    fit, order = mcd(x, starts="deterministic"), rng.permutation(len(x))
    moved = mcd(x[order] * [1e-6, 1, 1e9] + 3, starts="deterministic", seed=5)
    assert fit.outliers[:200].all()
    np.testing.assert_array_equal(np.sort(order[moved.best]), fit.best)
    np.testing.assert_array_equal(moved.outliers, fit.outliers[order])


def test_a_note_says_when_there_are_too_few_rows_for_the_level():
    x = np.random.default_rng(0).normal(size=(400, 3))
    assert "more often than its level allows" in mcd(x[:40]).notes[-1]
    assert not mcd(x).notes
