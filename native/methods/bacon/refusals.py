"""Why BACON reached no fit: the error for each outcome of its loop."""

import numpy as np

from native.errors import (
    FailedFitError,
    InputError,
    NonFiniteError,
    SettingError,
    SingularError,
    TiedColumnError,
    TooFewRowsError,
)
from native.methods.bacon.conventions import METHOD
from native.methods.bacon.fits import TOO_LIGHT, Fit, Gaps
from native.methods.bacon.loop import MOST_ROUNDS, SINGULAR_START, SINGULAR_TABLE, UNSETTLED
from native.methods.bacon.moments import all_columns_vary
from native.numerics.arrays import Booleans, Floats
from native.numerics.mahalanobis import related_columns, singular_error, whiten
from native.numerics.moments import fill_moments
from native.numerics.sample import Sample


def failure(outcome: int, sample: Sample, fit: Fit) -> InputError:
    """The error to raise for any outcome but FITTED."""
    if outcome == TOO_LIGHT:
        return SettingError(
            "The weights of the good rows sum to 1 or less, and this variant divides by that sum less 1.",
            "Scale the weights up, or use the default variant.",
        )
    if outcome == UNSETTLED:
        return FailedFitError(
            f"{METHOD}'s good set was still changing after {MOST_ROUNDS} rounds.",
            "Try a smaller alpha, or leave out columns that are mostly missing.",
        )
    error = _scatter_error(sample, fit)
    if outcome == SINGULAR_TABLE and isinstance(error, SingularError):
        return SingularError(
            error.cause, f"{error.remedy} If instead a few huge values swamp the rest, use version=2."
        )
    if outcome == SINGULAR_START:
        return type(error)(
            f"{error.cause} This concerns the {fit.good.sum()} rows of the start, which the default would grow.",
            error.remedy,
            column=error.column,
        )
    return error


def confirm_rank(sample: Sample, fit: Fit, gaps: Gaps) -> None:
    """Refuse a final good set that is singular although its estimate by EM is not.

    A few EM steps only approach a singular matrix, so the observed values are asked directly.
    """
    p, counted = len(fit.location), fit.good & (fit.weights > 0)
    if not all_columns_vary(fit.observed, counted):
        raise _scatter_error(sample, fit)
    products = _products(gaps.filled, fit.weights, counted, int(gaps.bounds[0]), fit.location.copy())
    if (last := whiten(products, np.empty((p, p)))) < 0 or not products[last, last] > 0:
        return
    related = related_columns(products[: last + 1, : last + 1])
    counted &= ~np.isnan(fit.observed[related]).any(axis=0)
    products = _products(gaps.filled[related], fit.weights, counted, len(counted), fit.location[related])
    if counted.sum() > 2 * len(related) and whiten(products, np.empty_like(products)) >= 0:
        scatter = np.eye(p)
        scatter[np.ix_(related, related)] = products
        raise singular_error(sample, scatter, METHOD)


def _products(columns: Floats, weights: Floats, rows: Booleans, last: int, guess: Floats) -> Floats:
    products = np.empty((len(columns), len(columns)))
    fill_moments(columns, weights, rows, 0, last, guess, products)
    return products


def _scatter_error(sample: Sample, fit: Fit) -> InputError:
    """Why the good rows have no usable scatter."""
    if (error := _column_error(sample, fit)) is not None:
        return error
    variances = np.diag(fit.scatter)
    if not (usable := np.isfinite(variances) & (variances > 1e-300)).all():
        column = int(usable.argmin())
        return NonFiniteError(
            f"{METHOD} cannot compute the variance of {sample.column_name(column)}: "
            "its values or the weights are too large or too small.",
            "Rescale them.",
            column=column,
        )
    if (size := np.count_nonzero(fit.good & (fit.weights > 0))) <= len(variances):
        return TooFewRowsError(
            f"{METHOD} is left with {size} good rows of positive weight, too few for {len(variances)} "
            "columns.",
            "Raise start_factor or lower alpha.",
        )
    return singular_error(sample, fit.scatter, METHOD)


def _column_error(sample: Sample, fit: Fit) -> InputError | None:
    values = fit.observed[:, fit.good & (fit.weights > 0)]
    for column, count in enumerate(np.count_nonzero(values == values, axis=1)):
        if count < 2:
            return TooFewRowsError(
                f"{METHOD} finds fewer than two values of {sample.column_name(column)} among the "
                "good rows of positive weight.",
                "Leave the column out, or raise start_factor.",
                column=column,
            )
    highest = np.fmax.reduce(values, axis=1)
    if not (tied := highest == np.fmin.reduce(values, axis=1)).any():
        return None
    column = int(tied.argmax())
    if 2 * np.count_nonzero(fit.observed[column] == highest[column]) > len(fit.good):
        return sample.tied_column_error(column, METHOD)
    return TiedColumnError(
        f"{METHOD} cannot use {sample.column_name(column)}: it is constant among the "
        f"{values.shape[1]} good rows.",
        "Leave the column out, or raise start_factor.",
        column=column,
    )
