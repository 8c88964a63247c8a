"""NNVE: values from R, properties, refusals, and the neighbour search against brute force."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from native import errors, rstream, thread_limit
from native.methods.nnve import nnve
from native.methods.nnve.neighbours import PointSet, Shell


def synthetic(n=100, p=4):
    """In R: set.seed(5); X <- matrix(qnorm(runif(n * p)), n); X[1:4, ] <- 2 * X[1:4, ] + 6"""
    X = stats.norm.ppf(rstream.uniforms(rstream.seeded_stream(5), n * p)).reshape(p, n).T.copy()
    X[:4] = 2 * X[:4] + 6
    return X


# mu[1], cov[1, 2], innc$cov[1, 2], sum(postprob) and sum(classification) of covRobust::cov.nnve 1.1-3.
# The signs are those of eigen(innc$cov) in the same run.
VALUES_FROM_R = [
    # cov.nnve(X[-(1:4), ])
    (100, {}, (0.0102950650165, 0.198865495623, 0.0881583358239, 73.5100028256, 75)),
    # cov.nnve(X[-(1:4), ], k = 5, extension = FALSE)
    (
        100,
        {"k": 5, "extension": False},
        (-0.00328861730833, 0.209461466696, 0.200824229469, 68.8408059231, 71),
    ),
    # cov.nnve(X[-(1:4), ], devsm = 1e-5)
    (100, {"devsm": 1e-5}, (0.0998195034768, 0.144352133748, 0.0881583358239, 94.9986415903, 95)),
    # cov.nnve(X[-(1:4), ], bound = 0.05)
    (100, {"bound": 0.05}, (-0.12052747269, 0.0998826236554, 0.0881583358239, 51.2730919568, 50)),
    # cov.nnve(X[-(1:4), ], k = 2)
    (
        400,
        {"k": 2, "signs": [1, -1, 1, -1]},
        (-0.0424572380073, 0.00157589722568, 0.0473839926013, 287.960495999, 296),
    ),
]


@pytest.mark.parametrize(("n", "options", "expected"), VALUES_FROM_R)
def test_variant_matches_r(n, options, expected):
    fit = nnve(synthetic(n)[4:], variant="covRobust", **options)
    sums = fit.signal_probability.sum(), fit.classification.sum()
    assert_allclose(
        (fit.location[0], fit.scatter[0, 1], fit.initial_scatter[0, 1], *sums), expected, rtol=1e-9
    )
    assert fit.path == ("arc" if "signs" in options else "plain")


def test_flags_follow_the_f_rule():
    X = synthetic()
    fit = nnve(X, level=0.9)
    centred = X - fit.location
    distances = (centred @ np.linalg.inv(fit.scatter) * centred).sum(axis=1)
    assert_allclose(fit.squared_distances, distances)
    assert_array_equal(fit.outliers, distances * 100 * 96 / (9999 * 4) > stats.f.ppf(0.9, 4, 96))
    assert_array_equal(fit.classification, fit.signal_probability > 0.5)
    assert_allclose(fit.initial_scatter, np.cov(X.T, aweights=fit.initial_signal_probability, ddof=0))


def test_only_the_variant_depends_on_row_order():
    X = synthetic()[4:]
    # The last row's nearest neighbour comes just before it.
    X = X[np.argsort(-np.linalg.norm(X - X[np.abs(X).sum(axis=1).argmax()], axis=1))]
    assert_allclose(nnve(X).scatter, nnve(X[::-1]).scatter, rtol=1e-10)
    forward, backward = nnve(X, variant="covRobust"), nnve(X[::-1], variant="covRobust")
    assert not np.allclose(forward.initial_scatter, backward.initial_scatter, rtol=1e-6, atol=0)


def test_only_the_default_honours_emconv():
    X = synthetic()[4:]
    assert not np.allclose(nnve(X).scatter, nnve(X, emconv=1e-9).scatter)
    like_r = nnve(X, emconv=1e-9, variant="covRobust")
    assert_array_equal(like_r.scatter, nnve(X, variant="covRobust").scatter)
    assert like_r.settings["emconv"] == 0.001


def test_exits():
    X = synthetic()[4:]
    assert nnve(X, extension=False).passes == 6
    assert nnve(X, devsm=1e-8).passes > nnve(X).passes > 6
    surge = nnve(X, bound=1e-9)
    assert surge.passes == 1
    assert_array_equal(surge.scatter, surge.initial_scatter)


def test_signs_choose_the_quarter_circle():
    X = synthetic(200)
    options = {"pnoise": 0.2, "extension": False}
    plain = nnve(X[4:], **options)
    assert_array_equal(nnve(X[4:], signs=[-1, -1, 1, 1], **options).scatter, plain.scatter)
    assert not np.allclose(nnve(X[4:], signs=[1, 1, 1, -1], **options).scatter, plain.scatter)


def test_rows_with_gaps_keep_their_place():
    X = synthetic()
    expected = nnve(np.delete(X, 9, axis=0))
    X[9, 2] = np.nan
    fit = nnve(X)
    assert_array_equal(np.flatnonzero(~fit.scored), [9])
    assert np.isnan(fit.signal_probability[9]) and not fit.outliers[9] and not fit.classification[9]
    for field in "squared_distances", "signal_probability", "initial_signal_probability":
        assert_array_equal(np.delete(getattr(fit, field), 9), getattr(expected, field))


@pytest.mark.parametrize("n", [100, 300])
@pytest.mark.parametrize(
    ("scale", "shift"), [(1e-5, 0), (1e-100, 0), (1e100, 0), ([1e9, 1, 1, 1], 0), (1, 1e8)]
)
def test_sound_data_work_in_any_units(scale, shift, n):
    X = synthetic(n)
    fit = nnve(X * scale + shift)
    assert_allclose(fit.initial_signal_probability, nnve(X).initial_signal_probability, atol=1e-5)
    assert fit.outliers[:4].all() and fit.outliers.sum() < 10


@pytest.mark.parametrize(("n", "p", "k"), [(300, 1, 12), (301, 149, 12), (700, 300, 12), (400, 3, 200)])
def test_sizes_on_which_r_fails_or_overflows(n, p, k):
    X = np.random.default_rng(0).normal(size=(n, p))
    X[:4] += 8
    assert nnve(X, k=k).outliers[:4].all()


def test_threads_and_layout_change_nothing():
    X = (synthetic(9000) * 1000).round()
    with thread_limit(1):
        expected = nnve(X, pnoise=0.3).squared_distances
    with thread_limit(2):
        for table in np.asfortranarray(X), X.astype(int), pd.DataFrame(X):
            assert_array_equal(nnve(table, pnoise=0.3).squared_distances, expected)


def test_tied_suspects_can_leave_no_artificial_points():
    X = synthetic()
    X[:8] = 9.0
    fit = nnve(X)
    assert fit.passes == 0 and fit.outliers[:8].all()


@pytest.mark.parametrize(
    ("spoil", "error", "message"),
    [
        (lambda X: X[:13], errors.TooFewRowsError, "at least 14 rows"),
        (lambda X: X.assign(c=0.1), errors.TiedColumnError, "'c'.*constant"),
        (lambda X: X.assign(c=X.c.mask(X.index >= 30, 0.7)), errors.TiedColumnError, "'c'.*70%"),
        (lambda X: X.assign(d=X.a + X.b), errors.SingularError, "'a', column 'b', column 'd'"),
        (lambda X: X.assign(b=X.b * 1e-200), errors.NonFiniteError, "'b'"),
        (lambda X: X.assign(b=np.inf), errors.NonFiniteError, "'b'"),
        (lambda X: X.assign(b=X.b.mask(X.index == 7, 1e120)), errors.NonFiniteError, "around row 7"),
        (lambda X: pd.concat([X[4:9]] * 20), errors.FailedFitError, "duplicates"),
    ],
)
def test_degenerate_data_are_refused_by_name(spoil, error, message):
    with pytest.raises(error, match=message):
        nnve(spoil(pd.DataFrame(synthetic(), columns=list("abcd"))))


def test_evenly_spaced_rows_are_refused():
    with pytest.raises(errors.FailedFitError, match="equally far"):
        nnve(np.indices((5, 5)).reshape(2, -1).T, k=2)


def test_too_many_neighbours_are_refused_at_once():
    with pytest.raises(errors.TooMuchWorkError, match="Lower k"):
        nnve(synthetic(20000), k=15000)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *{"k": 0, "pnoise": 2, "emconv": 0, "bound": -1, "extension": "no", "devsm": 0, "level": 1}.items(),
        ("variant", "R"),
        ("signs", [1, 1]),
    ],
)
def test_bad_settings_are_refused(name, value):
    with pytest.raises(errors.SettingError, match=name):
        nnve(synthetic(), **{name: value})


def brute_force(columns, k, last_row_quirk):
    squares = sum((column - column[:, None]) ** 2 for column in columns)
    kth = np.sort(squares)[:, k]
    if last_row_quirk:
        kth[-1] = np.sort(np.r_[squares[-1], squares[-1, -2]])[k]
    return kth


@pytest.mark.parametrize("quirk", [False, True])
@pytest.mark.parametrize(("n", "p", "k"), [(2, 1, 1), (64, 3, 12), (65, 2, 64), (321, 7, 5), (700, 2, 12)])
def test_search_is_exact(n, p, k, quirk):
    columns = np.random.default_rng(n).standard_t(2, (p, n))
    for points in columns, columns.round(), np.sort(columns), np.zeros((p, n)):
        assert_array_equal(PointSet(points, k).kth_squares(quirk), brute_force(points, k, quirk))


@pytest.mark.parametrize("quirk", [False, True])
@pytest.mark.parametrize("m", [1, 3, 150])
@pytest.mark.parametrize("n", [13, 400])
def test_reused_search_equals_a_fresh_one(n, m, quirk):
    rng = np.random.default_rng(m)
    columns, centre, spreads = rng.normal(size=(3, n)), rng.normal(size=3) / 4, np.array([0.5, 1.0, 2.0])
    offsets = np.sort(rng.normal(size=(3, m)))
    offsets /= np.linalg.norm(offsets / spreads[:, None], axis=0)
    shell = Shell(PointSet(columns, 12), centre, offsets, spreads)
    for radius in 0.5, 2.0, 9.0:
        points = np.hstack([columns, centre[:, None] + radius * offsets])
        assert_allclose(shell.kth_squares(radius, quirk), brute_force(points, 12, quirk), rtol=1e-11)


def test_an_offset_costs_no_digits():
    X = np.round(synthetic() * 1024) / 1024  # so that the shift is exact
    near, far = nnve(X), nnve(X + 1e8)
    assert_allclose(far.signal_probability, near.signal_probability, rtol=0, atol=1e-12)
    assert_allclose(far.squared_distances, near.squared_distances, rtol=1e-12)
