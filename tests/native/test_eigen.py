import numpy as np
import pytest
from numpy.testing import assert_allclose

from harness.catalogue.definitions import steps
from native.numerics.eigen import principal_axes


def test_small_axes_keep_their_digits_in_very_unequal_units():
    rng = np.random.default_rng(0)
    for _ in range(300):
        units = 10.0 ** rng.choice([-3, 0, 4], size=8)
        scatter = np.cov(((rng.normal(size=(100, 8)) + rng.normal(size=(100, 1))) * units).T)
        values, vectors = principal_axes(scatter)
        true_values, true_vectors = steps.principal_axes(scatter, None)
        assert_allclose(values, true_values, rtol=1e-13)
        # MSD projects on the rows, so an entry counts by the unit that it multiplies.
        assert (np.abs(vectors - true_vectors) @ units < 1e-11 * np.abs(true_vectors) @ units).all()


@pytest.mark.parametrize(
    "matrix",
    [
        [[2.0]],
        np.eye(3),
        np.zeros((2, 2)),
        np.ones((5, 5)),
        [[0, 1], [1, 0]],
        [[1, 2, 0], [2, 1, 3], [0, 3, 1]],
    ],
    ids=["one column", "equal values", "zero", "singular", "no diagonal", "indefinite"],
)
@pytest.mark.parametrize("unit", [1e-290, 1.0, 1e290])
def test_the_axes_are_orthonormal_and_give_the_matrix_back(matrix, unit):
    values, vectors = principal_axes(np.array(matrix) * unit)
    assert (np.diff(values) <= 0).all()
    assert_allclose(vectors.T @ vectors, np.eye(len(values)), atol=1e-14)
    assert_allclose(vectors * (values / unit) @ vectors.T, matrix, atol=1e-14)
