"""One assertion for a user's own test suite."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from harness._support.results import as_saved
from harness.catalogue.inputs import SEEDS
from harness.data.dataset import Dataset, DataSource
from harness.errors import UsageError
from harness.own.assessment import Assessor
from harness.own.mapping import read_mapping
from harness.own.pairing import declare
from harness.validation.disclosure import Disclosure, Screen
from harness.validation.recordings import SHIPPED
from harness.validation.references import References
from harness.validation.summary import case_text
from harness.validation.verdicts import AGREEMENT
from native.compiler.threads import available_cores
from native.numerics.sample import as_floats
from rbridge import Limits, RSession, Worker

type Place = str | PathLike[str] | None


def assert_matches_r(
    X: ArrayLike,
    *,
    port: Any,
    against: str,
    mapping: Place = None,
    weights: ArrayLike | None = None,
    seeds: Sequence[int] = SEEDS,
    record: Place = None,
    replay: Place = None,
    time_limit: float = 300.0,
    redact: bool = False,
) -> str:
    """Fail, with the diagnosis as the message, unless `port` is identical or equivalent to R on `X`.

    The arguments are the options of `outlierbench validate`; `port` may also be a function or an estimator.
    A data frame's index identifies its records. Returns the verdict.
    """
    __tracebackhide__ = True
    if record and replay:
        raise UsageError("record needs a live R, which replay switches off. Give one of them.")
    own = declare(port, against, read_mapping(Path(mapping) if mapping else None))
    x = as_floats(X)
    arrays = {"x": np.ascontiguousarray(x[:, None] if x.ndim == 1 else x)}
    if weights is not None and own.pair.takes_weights:
        arrays["weights"] = as_floats(weights)
    frame: Any = X if hasattr(X, "columns") else None
    labels = [str(label) for label in (range(len(x)) if frame is None else frame.index)]
    names = None if frame is None else [str(name) for name in frame.columns]
    data = Dataset(arrays, names, ["(withheld)"] * len(x) if redact else labels)

    limits = Limits(seconds=time_limit, threads=available_cores())
    with RSession(limits, disabled=bool(replay)) as session, Worker(limits) as worker:
        references = References(session, Path(replay or SHIPPED), Path(record) if record else None)
        assessor = Assessor(own, references, worker, seeds, replaying=bool(replay))
        found = assessor.assess(data)
        assessor.require_answers(found)
        if found.judgement.verdict in AGREEMENT:
            return str(found.judgement.verdict)
        details = assessor.record(DataSource("X", "user", "", lambda _: data), found)
    screen = Screen(Disclosure.NOTHING if redact else Disclosure.IDENTIFIERS, data)
    heading = f"{own.pair.title} against {own.pair.reference.name}: {found.judgement.verdict}"
    raise AssertionError("\n".join([heading, *case_text(as_saved("case", screen(details)))]))
