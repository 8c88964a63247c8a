"""Finds out why a fit broke down, and words the error. `centred` is the columns less their medians."""

import numpy as np

from native.errors import FailedFitError, InputError, SingularError
from native.numerics.arrays import Floats
from native.numerics.mahalanobis import singular_error
from native.numerics.sample import Sample

METHOD = "MSD"
NEGLIGIBLE_WEIGHT = 1e-5  # relative to the largest; the scatter sees its square
SMALLEST_VARIANCE = 1e-290  # smaller sums of squares lose digits to underflow
_MORE_ROWS = 'Add rows, or use fewer columns or fewer bases; weighting="EUR" keeps more rows than "CAN".'


def unusable_scatter_error(sample: Sample, centred: Floats, weights: Floats, scatter: Floats) -> InputError:
    """Why the scatter under these weights has no inverse."""
    p, n = centred.shape
    kept = centred[:, weights > NEGLIGIBLE_WEIGHT * weights.max()]
    count = kept.shape[1]
    if count <= p:
        return FailedFitError(
            f"{METHOD} left weight on only {count} of {n} rows, too few for {p} columns.", _MORE_ROWS
        )
    is_flat = np.ptp(kept, axis=1) == 0
    if not is_flat.any():
        column = int(scatter.diagonal().argmin())
        if scatter[column, column] > SMALLEST_VARIANCE:
            return singular_error(sample, scatter, METHOD)
        return sample.tiny_spread_error(column)
    column = int(is_flat.argmax())
    name = sample.column_name(column)
    if 2 * (centred[column] == 0).sum() > n:
        return sample.tied_column_error(column, METHOD)
    return FailedFitError(
        f"{METHOD} left weight on only {count} of {n} rows, which all have one value in {name}.",
        _MORE_ROWS,
        column=column,
    )


def repeated_rows_error(sample: Sample, centred: Floats) -> InputError:
    """Why over half of the rows share their projection on a column or on a random direction."""
    p, n = centred.shape
    repeats = int((centred == 0).all(axis=0).sum())
    if p > 1 and 2 * repeats > n:
        return SingularError(
            f"{METHOD} cannot fit these data: {repeats} of the {n} rows are identical, so every robust "
            "scale is zero.",
            "Leave the repeated rows out.",
        )
    tied = np.flatnonzero(2 * (centred == 0).sum(axis=1) > n)
    if len(tied):
        return sample.tied_column_error(int(tied[0]), METHOD)
    return sample.tiny_spread_error(int(np.median(np.abs(centred), axis=1).argmin()))


def hyperplane_error(sample: Sample, contributions: Floats) -> InputError:
    """The error for a second-stage direction with no spread, given each column's share in it."""
    columns = np.flatnonzero(contributions > 1e-4 * contributions.max())
    if len(columns) == 1:
        return sample.tied_column_error(int(columns[0]), METHOD)
    return SingularError(
        f"{METHOD} cannot fit these data: over half of the rows obey an exact linear relation among "
        f"{sample.column_names(columns)}.",
        "Leave one of these columns out.",
    )
