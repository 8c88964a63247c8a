"""`harness.validate` and `harness.bench`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import cycle
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, cast

from harness._support.recipes import takes_recipe
from harness._support.results import as_saved
from harness.api.verdict_result import VerdictResult
from harness.errors import UsageError
from harness.validation.collecting import Findings
from harness.validation.disclosure import Disclosure
from harness.validation.request import Request
from harness.validation.results import Results, restored
from harness.validation.suite import run_suite
from harness.validation.summary import overall_verdict, summary_text
from harness.validation.verdicts import Verdict
from native.compiler.threads import available_cores
from rbridge import Limits

if TYPE_CHECKING:
    import pandas as pd

    from harness.api.project import ProjectResult
    from harness.api.replay import ReplayResult
    from harness.data.user import UserTable
    from harness.own.pairing import OwnPair
    from harness.tables import Table

type Place = str | PathLike[str]


@dataclass(frozen=True, repr=False)
class ValidateResult(VerdictResult):
    """What `validate` or `bench` found. Printed, or shown in a notebook, it is the command's summary."""

    findings: Findings
    table_notes: Sequence[str] = ()
    inputs: Sequence[Path | None] = ()  # files that saving must not overwrite

    @cached_property
    def results(self) -> Results:
        """Every case and timing, as results.json holds them."""
        return restored(as_saved("validation", self.findings.results), Results)

    @property
    def verdict(self) -> Verdict:
        """A text such as "identical" or "differs". Of several pairs, that of the one least proved."""
        return overall_verdict(self.results)

    def save(self, folder: Place) -> Path:
        """Write report.html and results.json. Returns the path of the report."""
        return self._write("validation", Path(folder), self.findings.files, self.inputs)

    def __repr__(self) -> str:
        return "\n".join([*self.table_notes, summary_text(self.results, self.findings.asides)])


@takes_recipe
def validate(
    frame: "pd.DataFrame | Table | Place | None" = None,
    *,
    calls: Place | None = None,
    method: str | Sequence[str] = (),
    port: Any = None,
    against: str | Sequence[str] | None = None,
    mapping: Place | Mapping[str, Any] | None = None,
    columns: str | Sequence[str] | None = None,
    id: str | None = None,
    weights: str | None = None,
    by: str | Sequence[str] | None = None,
    as_r: str | None = None,
    transform: str | Sequence[str] | None = None,
    zeros_missing: bool = False,
    level: float | None = None,
    seed: int | Sequence[int] = (),
    full: bool = False,
    bench: bool | Literal["only"] = False,
    battery: bool = False,
    show_values: bool = False,
    redact: bool = False,
    msd_source: Place | None = None,
    recorded: bool = False,
    record: Place | None = None,
    replay: Place | None = None,
    rerun_slow: bool = False,
    project: Place | None = None,
    baseline: Place | None = None,
    sizes: int | Sequence[int] = (),
    threads: int | None = None,
    time_limit: float = 300,
    memory_limit: float = 16,
    methods: str | Sequence[str] = (),
    seeds: int | Sequence[int] = (),
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    missing: str | Sequence[str] = (),
    recipe: Place | None = None,
) -> "ValidateResult | ReplayResult | ProjectResult":
    """Check that ports give R's answers, on `frame` or else on the built-in suite.

    The keywords are the options of `outlierbench validate`, where `methods` and `seeds` are other names for
    `method` and `seed`. `port` may also be a function or a scikit-learn estimator, and `mapping` a dict of
    what the file would hold. Lists of ports and references are taken pair by pair. With `calls`, a folder
    that `capture` wrote, `port` is a whole file or module. `project` is a file that names many of both.
    """
    names = [name.strip() for listed in (*_several(method), *_several(methods)) for name in listed.split(",")]
    names = list(filter(None, names))
    ports = [] if port is None else list(port) if isinstance(port, list | tuple) else [port]
    limits = Limits(seconds=time_limit, gigabytes=memory_limit, threads=threads or available_cores())
    disclosure = Disclosure.chosen(show_values=show_values, redact=redact)
    if project is not None:
        cause = "{} cannot be used with --project, whose file names the code and the data."
        _refuse(cause, port=ports, against=against, method=names, mapping=mapping, calls=calls, as_r=as_r)
        _refuse(cause, columns=columns, id=id, weights=weights, by=by, missing=missing)
        _refuse(cause, separator=separator, decimal=decimal, encoding=encoding, sheet=sheet)
        if frame is not None:
            raise UsageError(cause.format("FILE"), "Leave it out.")
    else:
        _refuse("{} applies only with --project.", baseline=baseline)
        _refuse("{} resamples a table, and no FILE is named.", sizes=frame is None and _several(sizes))
    if as_r is not None:
        _refuse(
            "{} contradicts --as-r.",
            method=names,
            port=ports,
            against=against,
            calls=calls,
            bench=bench,
            sizes=_several(sizes),
            full=full,
        )
    else:
        _refuse("{} applies only with --as-r.", transform=transform, zeros_missing=zeros_missing, level=level)
    if calls is not None:
        from harness.api.replay import replay_calls

        needless = "{} does not go with --calls, since the capture holds the inputs and R's answers."
        _refuse(needless, columns=columns, id=id, weights=weights, by=by, seed=seed or seeds, battery=battery)
        _refuse(needless, against=against, method=names, msd_source=msd_source, full=full, bench=bench)
        _refuse(needless, recorded=recorded, record=record, replay=replay, rerun_slow=rerun_slow)
        if frame is not None:
            raise UsageError(needless.format("A table"), "Leave it out.")
        return replay_calls(Path(calls), ports, mapping, limits, disclosure)
    references = [] if against is None else _several(against)
    pairs = own_pairs(names, ports, references, mapping, _path(msd_source)) if ports or references else []
    if not (pairs or project) and (mapping or battery):
        raise UsageError(
            "--mapping and --battery apply to your own code.", "Name it with --port and --against."
        )
    file = _read(frame, separator, decimal, encoding, sheet, _several(missing))
    request = Request(
        agreement=bench != "only",
        timing=bool(bench or _several(sizes)),
        sizes=_several(sizes),
        full=full,
        given_seeds=(*_several(seed), *_several(seeds)),
        limits=limits,
        disclosure=disclosure,
        msd_source=_path(msd_source),
        recorded=recorded,
        record=_path(record),
        replay=_path(replay),
        rerun_slow=rerun_slow,
    )
    if as_r is not None:
        from harness.api.as_r import prove_as_r

        findings = prove_as_r(file, as_r, request, columns, id, by, weights, transform, zeros_missing, level)
        return ValidateResult(findings, (), [file.file] if file else [])
    table = _table(file, pairs, columns, id, weights, by, redact)
    request = replace(request, table=table)
    if project is not None:
        from harness.api.project import validate_project

        return validate_project(Path(project), request, battery, _path(baseline))
    if pairs:
        from harness.own.run import run_own

        findings = run_own(request, pairs, with_battery=battery)
    else:
        findings = run_suite(request, names)
    inputs = (None if isinstance(mapping, Mapping) else _path(mapping), table.file if table else None)
    return ValidateResult(findings, table.notes if table else (), inputs)


def bench(
    frame: "pd.DataFrame | Table | Place | None" = None, **options: Any
) -> "ValidateResult | ProjectResult":
    """Time ports, references and peers side by side, and check the timed answers. Keywords as for `validate`."""
    found = validate(frame, bench="only", **options)
    return cast("ValidateResult | ProjectResult", found)  # it takes no `calls`


def own_pairs(
    methods: Sequence[str],
    ports: Sequence[Any],
    references: Sequence[str],
    mapping: Place | Mapping[str, Any] | None,
    msd_source: Path | None,
) -> list["OwnPair"]:
    """In the order given. A side that is named once serves every pair, and `methods` stand for one not named."""
    from harness.own.mapping import read_mapping
    from harness.own.pairing import declare

    if bool(methods) + bool(ports) + bool(references) != 2:
        raise UsageError(
            "Name both sides: --port FILE.py:FUNCTION or one of our methods, "
            "and --against FILE.R:FUNCTION or one of our methods."
        )
    ports, references = ports or methods, references or methods
    count = max(len(ports), len(references))
    if not {len(ports), len(references)} <= {1, count}:
        raise UsageError(
            f"{len(ports)} ports cannot be paired with {len(references)} references.",
            "Give each --port its --against.",
        )
    conventions = read_mapping(mapping if isinstance(mapping, Mapping) else _path(mapping))
    sides = zip(cycle(ports), cycle(references), range(count), strict=False)
    return [declare(port, against, conventions, msd_source) for port, against, _ in sides]


def _refuse(cause: str, **options: object) -> None:
    for name, value in options.items():
        if value:
            raise UsageError(cause.format(f"--{name.replace('_', '-')}"), "Leave it out.")


def _read(
    frame: "pd.DataFrame | Table | Place | None",
    separator: str | None,
    decimal: str | None,
    encoding: str | None,
    sheet: str | None,
    missing: Sequence[str],
) -> "Table | None":
    if frame is None:
        return None
    from harness.tables import ReadOptions, Table, read_table

    if isinstance(frame, Table):
        return frame
    options = ReadOptions(
        separator=separator, decimal=decimal, encoding=encoding, sheet=sheet, missing=missing
    )
    return read_table(Path(frame) if isinstance(frame, PathLike) else frame, options)


def _table(
    table: "Table | None",
    pairs: Sequence["OwnPair"],
    columns: str | Sequence[str] | None,
    identifier: str | None,
    weights: str | None,
    by: str | Sequence[str] | None,
    redact: bool,
) -> "UserTable | None":
    if table is None:
        for option, value in {
            "--columns": columns,
            "--id": identifier,
            "--weights": weights,
            "--by": by,
        }.items():
            if value:
                raise UsageError(f"{option} applies to a table.", "Name its FILE too.")
        return None
    from harness.own.pairing import table_for

    return table_for(pairs, table, columns, identifier, weights, by, redact)


def _several[T: (int, str)](values: T | Sequence[T]) -> list[T]:
    return [values] if isinstance(values, str) or not isinstance(values, Iterable) else list(values)


def _path(place: Place | None) -> Path | None:
    return None if place is None else Path(place)
