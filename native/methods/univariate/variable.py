"""Reads one variable for a univariate detector."""

from numpy.typing import ArrayLike

from native.errors import InputError
from native.numerics.sample import Sample, as_floats, read_sample


def read_variable(x: ArrayLike, method: str, least: int) -> Sample:
    """A vector, or a table of one column. Missing values are left out, and later come back unscored."""
    if hasattr(x, "to_frame"):
        x = x.to_frame()
    elif not hasattr(x, "columns"):
        x = as_floats(x)
        x = x[:, None] if x.ndim == 1 else x
    sample = read_sample(x)
    if len(sample.columns) != 1:
        raise InputError(f"{method} takes one variable, not {len(sample.columns)} columns. Pass one of them.")
    sample.require_rows(least, method)
    return sample
