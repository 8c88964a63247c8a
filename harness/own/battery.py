"""Awkward synthetic inputs for a user's pair. A case that fails is shrunk, and saved to open anywhere."""

import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from msgspec import structs

from harness._support.progress import progress
from harness.data import synthetic
from harness.data.dataset import Dataset, DataSource
from harness.own.assessment import Assessment, Assessor
from harness.own.python_side import OwnPort
from harness.validation.results import CaseResult, SavedCase
from harness.validation.verdicts import Verdict
from rbridge import RSession

SHRINK_SECONDS = 20.0
# Shrinking takes time, and failures beyond the first few mostly share their cause.
_MOST_SHRUNK = 3


@dataclass(frozen=True)
class Tried:
    cases: Sequence[CaseResult] = ()
    files: Mapping[str, bytes] = field(
        default_factory=dict
    )  # the failing cases, by their paths below the report
    not_tried: Sequence[str] = ()  # kinds of awkward input


def without_battery(data: Dataset) -> Tried:
    """The awkward inputs that the user's own table does not hold."""
    x = data.x.reshape(len(data.x), -1)
    held = {
        "missing values": np.isnan(x).any(),
        "ties": (np.diff(np.sort(x, axis=0), axis=0) == 0).any(),
        "zeros": (x == 0).any(),
        "few rows": len(x) < 5,
        "a class of one": False,
        "shuffled rows": False,
    }
    return Tried(not_tried=[kind for kind, is_held in held.items() if not is_held])


def run_battery(assessor: Assessor, data: Dataset) -> Tried:
    sources = battery(data.x[:1].size, data.column_names, weighted="weights" in data.arrays)
    cases: list[CaseResult] = []
    files: dict[str, bytes] = {}
    with progress(len(sources)) as shown:
        for source in sources:
            shown.working_on(f"comparing on {source.name}")
            found = assessor.assess(source.load(assessor.references.session))
            result = assessor.result(source, found)
            if result.verdict is Verdict.DIFFERS:
                if found.origin == "live" and sum(case.saved is not None for case in cases) < _MOST_SHRUNK:
                    found = shrink(assessor, found)
                added = dict(reproduction(assessor, source.name, found))
                files |= added
                saved = SavedCase(
                    folder=next(iter(added)).rpartition("/")[0], rows=len(found.evidence.data.x)
                )
                result = structs.replace(result, saved=saved)
            cases.append(result)
            shown.advance()
    return Tried(cases, files)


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
    r_lines += ["x <- as.data.frame(x)"] * (own.conventions.against.input == "data frame")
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
