"""The cell model against the plain formulas of the conditional normal."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import block_diag

from native.methods.cell_model import CellModel, fit_cells
from native.numerics.groups import group_deviations

SCATTER = np.array([[1, 0.8, 0.5, 0.3], [0.8, 1, 0.6, 0.2], [0.5, 0.6, 1, 0.4], [0.3, 0.2, 0.4, 1]])
TRUTH = CellModel(location=np.arange(4.0), scatter=SCATTER, counts=np.full(4, 99), rows=99)


@pytest.fixture
def with_gaps():
    random = np.random.default_rng(0)
    values = random.multivariate_normal(TRUTH.location, SCATTER, 3000)
    return np.where(random.random(values.shape) < 0.25, np.nan, values)


def test_each_cell_is_predicted_from_the_other_sound_ones(with_gaps):
    rows = np.vstack([[0, 1, 9, 3], with_gaps[:40]])
    cells = TRUTH.examine(rows)
    assert cells.wild[0].tolist() == [False, False, True, False]
    for i, j in np.ndindex(rows.shape):
        others = ~np.isnan(rows[i]) & ~cells.wild[i] & (np.arange(4) != j)
        slopes = np.linalg.solve(SCATTER[others][:, others], SCATTER[others, j])
        assert cells.expected[i, j] == pytest.approx(j + slopes @ (rows[i] - TRUTH.location)[others])
        assert cells.spreads[i, j] ** 2 == pytest.approx(1 - slopes @ SCATTER[others, j])


def test_gaps_and_gross_errors_leave_the_fit_alone(with_gaps):
    with_gaps[np.random.default_rng(1).random(with_gaps.shape) < 0.05] += 30
    model = fit_cells(with_gaps)
    assert_allclose(model.location, TRUTH.location, atol=0.06)
    assert_allclose(model.scatter, SCATTER, atol=0.08)


def test_completed_rows_have_the_models_scatter(with_gaps):
    completed, seen = TRUTH.completed(with_gaps), ~np.isnan(with_gaps)
    assert_array_equal(completed[seen], with_gaps[seen])
    assert_allclose(np.cov(completed.T), SCATTER, atol=0.07)


def test_group_medians_pass_over_gaps(with_gaps):
    medians, deviations, counts = group_deviations(with_gaps, np.array([0, 10, 21, 3000]))
    for group, rows in enumerate(np.split(with_gaps, [10, 21])):
        assert_allclose(medians[group], np.nanmedian(rows, axis=0))
        assert_allclose(deviations[group], np.nanmedian(np.abs(rows - medians[group]), axis=0))
        assert_array_equal(counts[group], np.isfinite(rows).sum(axis=0))


@pytest.mark.parametrize("hidden", [[], [2], [0, 3]])
def test_rows_examined_in_blocks_are_predicted_as_those_with_gaps(hidden):
    """Hidden columns leave a row whole, so it goes with its block. Blank ones send it the other way."""
    rows = np.random.default_rng(2).multivariate_normal(TRUTH.location, SCATTER, 600)
    rows[::50, 1] += 9
    wider = CellModel(location=np.arange(5.0), scatter=block_diag(SCATTER, 1), counts=np.full(5, 99), rows=99)
    blanked = np.column_stack([rows, rows[:, 0]])
    blanked[:, [*hidden, 4]] = np.nan
    quick, slow = TRUTH.examine(rows, hidden=np.isin(np.arange(4), hidden)), wider.examine(blanked)
    assert quick.wild[::50, 1].all()
    assert_array_equal(quick.wild, slow.wild[:, :4])
    assert_allclose(quick.expected, slow.expected[:, :4], atol=1e-12)
    assert_allclose(quick.spreads, slow.spreads[:, :4])
