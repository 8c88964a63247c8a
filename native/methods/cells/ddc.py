"""Detecting deviating cells, DDC (Rousseeuw and Van den Bossche 2018)."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from native.errors import FailedFitError, TooMuchWorkError
from native.methods.cells.bivariate import location_and_scale
from native.methods.cells.deviations import cell_cutoff, deviations, exact_prediction_error
from native.methods.cells.table import read_cells
from native.numerics.arrays import Booleans, Floats
from native.numerics.settings import require_between, require_choice
from native.numerics.subsample import cellwise_subsample
from native.result import Scores
from native.rstream.twister import DEFAULT_SEED, seeded_stream

METHOD = "DDC"
MOST_COLUMNS = 5000
# Past this many columns cellWise searches for neighbours approximately, which is not reproduced.
_MOST_COLUMNS_AS_CELLWISE = 750
_LEAST_VALUES = 4


@dataclass(frozen=True, kw_only=True, eq=False)
class DdcResult(Scores):
    """`outliers` are the rows that deviate as a whole. A row with one wrong cell is seldom among them.

    `squared_distances` are the squares of the positive `row_scores`, and 0 for the others.
    """

    cell_outliers: Booleans  # (n, p); never a missing cell
    predicted: Floats  # (n, p), in the units of the data; missing cells have a prediction too
    residuals: Floats  # (n, p), standardised; a cell is flagged if its square exceeds `cutoff`
    row_scores: Floats  # (n,), standardised
    centres: Floats  # (p,)
    scales: Floats  # (p,)
    correlations: Floats  # (p, p), robust and pairwise


def ddc(
    X: ArrayLike,
    *,
    level: float = 0.99,
    least_correlation: float = 0.5,
    seed: int = DEFAULT_SEED,
    variant: Literal["cellWise"] | None = None,
) -> DdcResult:
    """Flag the cells of `X` (n, p) that the rest of their row does not predict. Cells may be missing (NaN).

    Args:
        level: the quantile of the chi-square cutoffs, for cells, rows, correlations and slopes.
        least_correlation: columns predict each other from this absolute correlation on.
        seed: R's `set.seed`. Only the variant draws, from columns of more than 25,000 values.
        variant: "cellWise" reproduces `cellWise::DDC`, which leaves out some rows and columns.
    """
    require_choice("variant", variant, (None, "cellWise"))
    level = require_between("level", level, 0.5, 1)
    least_correlation = require_between("least_correlation", least_correlation, 0, 1, closed=True)
    stream = seeded_stream(seed)
    table = read_cells(X, METHOD, _LEAST_VALUES, variant is not None)
    sample, values = table.sample, table.values
    if len(sample.columns) > (most := _MOST_COLUMNS_AS_CELLWISE if variant else MOST_COLUMNS):
        raise TooMuchWorkError(
            f"{METHOD} takes at most {most} columns{' in this variant' if variant else ''}, not "
            f"{len(sample.columns)}.",
            "Use fewer columns.",
        )

    estimates = [location_and_scale(cellwise_subsample(x, stream) if variant else x) for x in values]
    centres, scales = np.array(estimates).T
    if not scales.all():
        raise sample.tied_column_error(int(table.columns[scales.argmin()]), METHOD)
    z = table.standardised(centres, scales)
    found = deviations(z, level, level, least_correlation)
    if (exact := (np.isfinite(found.residuals) != np.isfinite(z)).any(axis=1)).any():
        raise exact_prediction_error(table, found, int(exact.argmax()), METHOD)
    # The variant can leave a row without any cell.
    scored = np.asarray(~np.isnan(z).all(axis=0))
    if not np.isfinite(found.row_scores[scored]).all():
        raise FailedFitError(
            f"{METHOD} cannot compare the rows: more than half of them have the same score.",
            "Leave out repeated rows, or add columns.",
        )

    reach = cell_cutoff(level)
    distances = np.maximum(found.row_scores, 0.0) ** 2
    return DdcResult(
        squared_distances=sample.per_input_row(distances),
        cutoff=reach**2,
        outliers=sample.per_input_row(distances > reach**2, False),
        scored=sample.per_input_row(scored, False),
        cell_outliers=table.per_input_cell(np.abs(found.residuals) > reach, False),
        predicted=table.per_input_cell(found.predicted * scales[:, None] + centres[:, None]),
        residuals=table.per_input_cell(found.residuals),
        row_scores=sample.per_input_row(found.row_scores),
        centres=table.per_input_column(centres),
        scales=table.per_input_column(scales),
        correlations=table.per_input_column(found.correlations),
        settings={"level": level, "least_correlation": least_correlation, "seed": seed, "variant": variant},
        notes=table.notes,
    )
