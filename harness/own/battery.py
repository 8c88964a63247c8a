"""Awkward synthetic inputs for a user's pair. A case that fails is shrunk, and saved to open anywhere."""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from harness.data import synthetic
from harness.data.dataset import Dataset, DataSource
from harness.own.assessment import Assessment, Assessor
from harness.own.python_side import OwnPort
from harness.validation.verdicts import Verdict
from rbridge import RSession

SHRINK_SECONDS = 20.0


def battery(p: int, names: Sequence[str] | None, *, weighted: bool) -> list[DataSource]:
    """The tables have the user's number of columns and their names, since their code may expect both."""
    n = max(100, 10 * p)
    sources = [
        synthetic.rounded(n, p),
        synthetic.duplicated(n, p),
        synthetic.mostly_zero(n, p, 0.3),
        synthetic.mostly_zero(n, p, 0.6),
        synthetic.skewed(n, p),
        synthetic.rescaled(n, p, 1e-7),
        synthetic.rescaled(n, p, 1e9),
        synthetic.with_gaps(n, p),
        *([synthetic.on_a_plane(n, p, 0.7), synthetic.on_a_plane(n, p, 1.0)] if p > 2 else []),
        # Too few rows; then either side of where BACON starts to work, Fast-MCD stops enumerating, NNVE takes
        # the arc, and Fast-MCD forms groups, samples them, and keeps one finalist.
        *(
            synthetic.contaminated(rows, p)
            for rows in sorted({p + 1, 3 * p + 1, 3 * p + 2, 14, 23, 130, 131, 599, 600, 1_499, 1_500, 5_001})
        ),
    ]

    def dressed(source: DataSource) -> DataSource:
        def load(session: RSession) -> Dataset:
            x = source.load(session).x
            return Dataset(
                {"x": x, "weights": np.resize([1.0, 2.0, 3.0, 4.0], len(x))} if weighted else {"x": x}, names
            )

        return replace(source, load=load)

    return list(map(dressed, sources))


def shrink(assessor: Assessor, failing: Assessment) -> Assessment:
    """Remove rows, then digits, for as long as the case fails in the same way and time remains."""
    deadline = time.monotonic() + SHRINK_SECONDS
    trial_assessor = replace(assessor, references=replace(assessor.references, record_to=None))

    def still_fails(data: Dataset) -> bool:
        nonlocal failing
        if time.monotonic() > deadline:
            return False
        found = trial_assessor.assess(data)
        if same := _signature(found) == _signature(failing):
            failing = found
        return same

    _remove_rows(failing.evidence.data, still_fails)
    data = failing.evidence.data
    for digits in (1, 2, 3):
        rounded = np.array([float(f"{value:.{digits}g}") for value in data.x.flat]).reshape(data.x.shape)
        if still_fails(replace(data, arrays={**data.arrays, "x": rounded})):
            break
    return failing


def _remove_rows(data: Dataset, still_fails: Callable[[Dataset], bool]) -> None:
    chunk = len(data.x) // 2
    while chunk:
        start = 0
        while start < len(data.x) and chunk < len(data.x):
            smaller = data.take(np.delete(np.arange(len(data.x)), slice(start, start + chunk)))
            if still_fails(smaller):
                data = smaller
            else:
                start += chunk
        chunk //= 2


def _signature(found: Assessment) -> tuple[Verdict, str, str, str]:
    first = next((quantity.name for quantity in found.judgement.quantities if not quantity.agrees), "")
    return found.judgement.verdict, first, found.evidence.ours.status, found.evidence.theirs.status


def reproduction(assessor: Assessor, name: str, failing: Assessment) -> Iterator[tuple[str, bytes]]:
    """The files of a failing case, by relative path. The scripts need nothing from outlierbench."""
    folder = f"failures/{re.sub(r'[^0-9A-Za-z.]+', '-', name.replace('×', 'x'))}"
    evidence, own = failing.evidence, assessor.own
    data, port = evidence.data, own.pair.port
    assert isinstance(port, OwnPort)
    for key, values in data.arrays.items():
        lines = (",".join(map(repr, row)) + "\n" for row in values.reshape(len(values), -1).tolist())
        yield f"{folder}/{key}.csv", "".join(lines).replace("nan", "NaN").encode()

    names = list(data.column_names or (f"V{column + 1}" for column in range(data.x.shape[1])))
    yield f"{folder}/columns.txt", "".join(f"{column}\n" for column in names).encode()
    r_lines = ['x <- as.matrix(read.csv("x.csv", header = FALSE))', 'colnames(x) <- readLines("columns.txt")']
    r_lines += ["x <- as.data.frame(x)"] * bool(own.pair.reference.inputs.get("as_frame"))
    r_lines += [f'{key} <- scan("{key}.csv")' for key in data.others]
    *set_up, call = evidence.theirs.call.split("; ", evidence.theirs.call.count("library(") + own.pair.seeded)
    r_lines += [own.r_source, *set_up, f"print({call})"]
    yield (
        f"{folder}/reproduce.R",
        "\n".join(["# Run in this folder: Rscript reproduce.R", *r_lines, ""]).encode(),
    )

    python = [
        "import importlib, runpy, sys",
        "import numpy as np",
        'x = np.loadtxt("x.csv", delimiter=",", ndmin=2)',
    ]
    if port.coding.input == "data frame":
        python += [
            "import pandas as pd",
            'x = pd.DataFrame(x, columns=open("columns.txt").read().splitlines())',
        ]
    python += [f'{key} = np.loadtxt("{key}.csv", ndmin=1)' for key in data.others]
    seed = evidence.settings["seed"] % 2**32
    python += [own.python_source, f"np.random.seed({seed})"]
    if evidence.ours.call.startswith("_fit_estimator"):
        python += [
            "estimator = port() if isinstance(port, type) else port",
            f"seeds = {{name: {seed} for name in estimator.get_params() if name.endswith('random_state')}}",
            f"print(vars(estimator.set_params(**seeds | {dict(port.coding.arguments)!r}).fit(x)))",
        ]
    else:
        python.append(f"print(port({evidence.ours.call.partition('(')[2] or 'x)'})")
    yield (
        f"{folder}/reproduce.py",
        "\n".join(["# Run in this folder: python reproduce.py", *python, ""]).encode(),
    )
