"""Reads one variable for a univariate detector."""

from numpy.typing import ArrayLike

from native.errors import InputError
from native.numerics.labels import labelled_like
from native.numerics.sample import Sample, as_floats, read_sample


def read_variable(x: ArrayLike, method: str, least: int) -> Sample:
    """A vector, or a table of one column. Missing values are left out, and later come back unscored."""
    if hasattr(x, "to_frame"):
        x = x.to_frame()
    elif (values := as_floats(x)).ndim == 1:
        x = labelled_like(values[:, None], x)
    sample = read_sample(x)
    if len(sample.columns) != 1:
        raise InputError(
            f"{method} takes one variable, not {len(sample.columns)} columns.", "Pass one of them."
        )
    sample.require_rows(least, method)
    return sample
