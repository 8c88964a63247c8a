import numpy as np
import pytest
from sklearn.utils.estimator_checks import check_estimator

import native
from harness.data.synthetic import contaminated_table
from native.estimators import BaconDetector, McdDetector, MsdDetector, NnveDetector

X = contaminated_table(200, 3)


# Two of the checks demand an outlier in three clean blobs. At their default levels three methods rightly see none.
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    "estimator",
    [MsdDetector(level=0.9), BaconDetector(alpha=0.1), McdDetector(), NnveDetector(level=0.9)],
    ids=repr,
)
def test_scikit_learns_own_checks(estimator):
    assert {result["status"] for result in check_estimator(estimator)} <= {"passed", "skipped"}


@pytest.mark.parametrize(
    ("estimator", "function"),
    [
        (MsdDetector, native.msd),
        (BaconDetector, native.bacon),
        (McdDetector, native.mcd),
        (NnveDetector, native.nnve),
    ],
)
def test_an_estimator_is_its_function_and_new_rows_do_not_move_it(estimator, function):
    fitted, fit = estimator().fit(X), function(X)
    np.testing.assert_array_equal(fitted.predict(X) == -1, fit.outliers)
    crowd = np.vstack([X[:5], np.full((500, 3), 40.0)])
    np.testing.assert_allclose(fitted.mahalanobis(crowd)[:5], fit.squared_distances[:5], rtol=1e-9)
    assert (fitted.predict(crowd)[5:] == -1).all()


def test_bacon_scores_gaps_as_its_function_does():
    x, weights = np.where(np.arange(600).reshape(200, 3) % 17 == 0, np.nan, X), 1.0 + np.arange(200) % 3
    found = BaconDetector().fit(x, weights=weights).mahalanobis(x)
    np.testing.assert_allclose(found, native.bacon(x, weights=weights).squared_distances, rtol=1e-9)


def test_an_exact_fit_cannot_score_new_rows_and_says_why():
    x = X.copy()
    x[:150, 2] = x[:150, 0] + x[:150, 1]
    with pytest.raises(native.SingularError, match="linear relation"):
        McdDetector().fit(x)
