"""One assertion for a user's own test suite."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from harness.api.validation import Place, carry_out
from harness.catalogue.inputs import SEEDS
from harness.data.dataset import Dataset
from harness.data.user import UserTable
from harness.validation.disclosure import Disclosure
from harness.validation.request import Request
from native.compiler.threads import available_cores
from native.numerics.sample import as_floats
from rbridge import Limits


def assert_matches_r(
    X: ArrayLike,
    *,
    port: Any,
    against: str,
    mapping: Place | None = None,
    weights: ArrayLike | None = None,
    seeds: Sequence[int] = SEEDS,
    record: Place | None = None,
    replay: Place | None = None,
    time_limit: float = 300.0,
    redact: bool = False,
) -> str:
    """Fail, with the diagnosis as the message, unless `port` is identical or equivalent to R on `X`.

    The arguments are the options of `outlierbench validate`; `port` may also be a function or an estimator.
    A data frame's index identifies its records. Returns the verdict.
    """
    __tracebackhide__ = True
    request = Request(
        table=UserTable(name="X", data=_dataset(X, weights, redact), tries_complete_rows=False),
        given_seeds=seeds,
        limits=Limits(seconds=time_limit, threads=available_cores()),
        disclosure=Disclosure.chosen(redact=redact),
        record=Path(record) if record else None,
        replay=Path(replay) if replay else None,
    )
    found = carry_out(request, (), port, against, Path(mapping) if mapping else None)
    if not found.agrees:
        raise AssertionError(repr(found))
    return str(found.verdict)


def _dataset(X: ArrayLike, weights: ArrayLike | None, redact: bool) -> Dataset:
    x = as_floats(X)
    frame: Any = X if hasattr(X, "columns") else None
    labels = [str(label) for label in (range(len(x)) if frame is None else frame.index)]
    return Dataset(
        {"x": np.ascontiguousarray(x[:, None] if x.ndim == 1 else x)},
        None if frame is None else [str(name) for name in frame.columns],
        ["(withheld)"] * len(x) if redact else labels,
        total_weights=None if weights is None else as_floats(weights),
    )
