"""The fit to the good set as it changes from round to round, for data without and with gaps."""

import numpy as np
from numpy.typing import NDArray

from native.errors import InputError, NonFiniteError, SettingError, TiedColumnError, TooFewRowsError
from native.methods.bacon.conventions import METHOD, Conventions
from native.methods.bacon.em import fill_diagonal_start, fill_gaps, run_em
from native.methods.bacon.moments import all_columns_vary, mark_good, refit_complete
from native.numerics.arrays import Booleans, Floats
from native.numerics.mahalanobis import (
    fill_distances,
    related_columns,
    singular_error,
    whiten,
    whiten_if_regular,
)
from native.numerics.moments import fill_moments, weighted_moments
from native.numerics.patterns import group_by_gaps
from native.numerics.sample import Sample

# When at most this share of the rows change side, updating the sums beats forming them again.
_FEW_ROWS = 0.04


class Fit:
    """Location and scatter of the rows marked in `good`, and every row's distance from them."""

    def __init__(self, sample: Sample, weights: Floats, rules: Conventions) -> None:
        p, n = sample.columns.shape
        self.sample, self.rules = sample, rules
        self.observed = self.columns = sample.columns
        self.weights = weights
        self.lost_weight = float(rules.billor)  # the divisor is the weight less this
        self.good: Booleans = np.empty(n, dtype=np.bool_)
        self.was_good: Booleans = np.empty(n, dtype=np.bool_)
        self.good_weight = 0.0
        self.location, self.scatter, self.whitener = np.zeros(p), np.empty((p, p)), np.empty((p, p))
        self.distances = np.empty(n)

    def estimate(self, em_steps: int, *, afresh: bool = False) -> bool:
        """Fit the good rows. Returns whether their scatter has full rank."""
        rows = self.columns, self.weights, self.good
        self.good_weight = weighted_moments(*rows, self.lost_weight, self.location, self.scatter)
        if self.rules.billor and 0 < self.good_weight <= 1:
            raise SettingError(
                "The weights of the good rows sum to 1 or less, and this variant divides by that sum less 1.",
                "Scale the weights up, or use the default variant.",
            )
        return self.good_weight > self.lost_weight and whiten_if_regular(self.scatter, self.whitener)

    def measure(self) -> None:
        fill_distances(self.columns, self.location, self.whitener, self.distances)

    def select(self, cutoff: float) -> tuple[int, int]:
        """Make the rows within `cutoff` the good set. Returns its size and how many rows changed side."""
        self.good, self.was_good = self.was_good, self.good
        return mark_good(self.distances, cutoff, self.was_good, self.good)

    def follow(self, changed: int, em_steps: int) -> bool:
        """`estimate`, for a good set that `select` has just changed by this many rows."""
        if changed <= _FEW_ROWS * len(self.good) and not self.sample.has_gaps:
            rows = self.columns, self.weights, self.good, self.was_good
            self.good_weight, usable = refit_complete(
                *rows, self.good_weight, self.lost_weight, self.location, self.scatter, self.whitener
            )
            if usable:
                return True
        return self.estimate(em_steps)

    def confirm_rank(self) -> None:
        """Refuse a final good set that is singular although its estimate is not."""

    def in_input_order[T: np.generic](self, values: NDArray[T]) -> NDArray[T]:
        return values

    def failure(self) -> InputError:
        """Why the good rows have no usable scatter."""
        if (error := self._column_failure()) is not None:
            return error
        variances = np.diag(self.scatter)
        if not (usable := np.isfinite(variances) & (variances > 1e-300)).all():
            column = int(usable.argmin())
            return NonFiniteError(
                f"{METHOD} cannot compute the variance of {self.sample.column_name(column)}: "
                "its values or the weights are too large or too small.",
                "Rescale them.",
                column=column,
            )
        if (size := np.count_nonzero(self.good & (self.weights > 0))) <= len(variances):
            return TooFewRowsError(
                f"{METHOD} is left with {size} good rows of positive weight, too few for {len(variances)} "
                "columns.",
                "Raise start_factor or lower alpha.",
            )
        return singular_error(self.sample, self.scatter, METHOD)

    def _column_failure(self) -> InputError | None:
        values = self.observed[:, self.good & (self.weights > 0)]
        for column, count in enumerate(np.count_nonzero(values == values, axis=1)):
            if count < 2:
                return TooFewRowsError(
                    f"{METHOD} finds fewer than two values of {self.sample.column_name(column)} among the "
                    "good rows of positive weight.",
                    "Leave the column out, or raise start_factor.",
                    column=column,
                )
        highest = np.fmax.reduce(values, axis=1)
        if not (tied := highest == np.fmin.reduce(values, axis=1)).any():
            return None
        column = int(tied.argmax())
        if 2 * np.count_nonzero(self.observed[column] == highest[column]) > len(self.good):
            return self.sample.tied_column_error(column, METHOD)
        return TiedColumnError(
            f"{METHOD} cannot use {self.sample.column_name(column)}: it is constant among the "
            f"{values.shape[1]} good rows.",
            "Leave the column out, or raise start_factor.",
            column=column,
        )


class FitWithGaps(Fit):
    """The same by EM. Rows are held in the order of their patterns of gaps, the complete ones first."""

    def __init__(self, sample: Sample, weights: Floats, rules: Conventions) -> None:
        super().__init__(sample, weights, rules)
        p = len(sample.columns)
        self.order, self.patterns, self.bounds = group_by_gaps(np.isnan(sample.columns))
        self.observed, self.weights = sample.columns.take(self.order, axis=1), weights[self.order]
        gaps = np.isnan(self.observed)
        self.columns = np.where(gaps, 0.0, self.observed)
        self.complete = int(self.bounds[0])
        self.inflation = p / (p - gaps.sum(axis=0))
        self.carry_over = np.zeros((p, p))

    def estimate(self, em_steps: int, *, afresh: bool = False) -> bool:
        if not np.count_nonzero(self.good[self.complete :]):
            full_rank = super().estimate(em_steps)
            if self.rules.carries_over:
                self.carry_over[:] = self.scatter
            return full_rank
        if afresh:
            fill_diagonal_start(self.observed, self.weights, self.good, self.location, self.scatter)
        if self.rules.carries_over and not np.count_nonzero(self.good[: self.complete]):
            self.carry_over[:] = 0.0
        rows = self.columns, self.weights, self.good, self.patterns, self.bounds
        self.good_weight, full_rank = run_em(
            *rows, em_steps, self.carry_over, self.location, self.scatter, self.whitener
        )
        return full_rank

    def measure(self) -> None:
        rows = self.columns, self.weights, self.good, self.patterns, self.bounds
        fill_gaps(*rows, self.location, self.whitener, np.empty_like(self.scatter))
        super().measure()
        self.distances *= self.inflation

    def confirm_rank(self) -> None:
        # A few EM steps only approach a singular matrix, so the observed values are asked directly.
        p, counted = len(self.location), self.good & (self.weights > 0)
        if not all_columns_vary(self.observed, counted):
            raise self.failure()
        products = self._products(np.arange(p), counted, self.complete)
        if (last := whiten(products, np.empty((p, p)))) < 0 or not products[last, last] > 0:
            return
        related = related_columns(products[: last + 1, : last + 1])
        counted &= ~np.isnan(self.observed[related]).any(axis=0)
        products = self._products(related, counted, len(counted))
        if counted.sum() > 2 * len(related) and whiten(products, np.empty_like(products)) >= 0:
            scatter = np.eye(p)
            scatter[np.ix_(related, related)] = products
            raise singular_error(self.sample, scatter, METHOD)

    def _products(self, columns: NDArray[np.intp], rows: Booleans, last: int) -> Floats:
        products = np.empty((len(columns), len(columns)))
        fill_moments(self.columns[columns], self.weights, rows, 0, last, self.location[columns], products)
        return products

    def in_input_order[T: np.generic](self, values: NDArray[T]) -> NDArray[T]:
        restored = np.empty_like(values)
        restored[self.order] = values
        return restored
