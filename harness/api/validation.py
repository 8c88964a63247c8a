"""`harness.validate` and `harness.bench`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from harness._support.results import as_saved
from harness.errors import ExitStatus, UsageError
from harness.reports import require_report_folder, write_report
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

    from harness.data.user import UserTable
    from harness.tables import Table

type Place = str | PathLike[str]


@dataclass(frozen=True, repr=False)
class ValidateResult:
    """What `validate` or `bench` found. Printed, or shown in a notebook, it is the command's summary."""

    results: Results  # every case and timing, as results.json holds them
    table_notes: Sequence[str] = ()
    files: Mapping[str, bytes] = field(default_factory=dict)  # failing cases, to go beside the report
    inputs: Sequence[Path | None] = ()  # files that saving must not overwrite

    @property
    def verdict(self) -> Verdict:
        """A text such as "identical" or "differs". Of several pairs, that of the one least proved."""
        return overall_verdict(self.results)

    @property
    def agrees(self) -> bool:
        return self.exit_status is ExitStatus.SUCCESS

    @property
    def exit_status(self) -> ExitStatus:
        return self.results.exit_status

    def save(self, folder: Place) -> Path:
        """Write report.html and results.json. Returns the path of the report."""
        folder = Path(folder)
        require_report_folder(folder, self.inputs)
        beside = {folder / name: contents for name, contents in self.files.items()}
        return write_report("validation", self.results, folder, beside)[1]

    def __repr__(self) -> str:
        return "\n".join([*self.table_notes, summary_text(self.results)])

    def _repr_html_(self) -> str:
        return f"<p><b>{self.verdict}</b></p><pre>{escape(repr(self))}</pre>"


def validate(
    frame: "pd.DataFrame | Table | Place | None" = None,
    *,
    method: str | Sequence[str] = (),
    port: Any = None,
    against: str | None = None,
    mapping: Place | None = None,
    columns: str | Sequence[str] | None = None,
    id: str | None = None,
    weights: str | None = None,
    by: str | None = None,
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
    threads: int | None = None,
    time_limit: float = 300,
    memory_limit: float = 16,
    methods: str | Sequence[str] = (),
    seeds: int | Sequence[int] = (),
) -> ValidateResult:
    """Check that ports give R's answers, on `frame` or else on the built-in suite.

    The keywords are the options of `outlierbench validate`, where `methods` and `seeds` are other names for
    `method` and `seed`. `port` may also be a function or a scikit-learn estimator.
    """
    request = Request(
        table=_table(frame, columns, id, weights, by, redact),
        agreement=bench != "only",
        timing=bool(bench),
        full=full,
        given_seeds=(*_several(seed), *_several(seeds)),
        limits=Limits(seconds=time_limit, gigabytes=memory_limit, threads=threads or available_cores()),
        disclosure=Disclosure.chosen(show_values=show_values, redact=redact),
        msd_source=_path(msd_source),
        recorded=recorded,
        record=_path(record),
        replay=_path(replay),
        rerun_slow=rerun_slow,
    )
    names = [name.strip() for listed in (*_several(method), *_several(methods)) for name in listed.split(",")]
    return carry_out(request, list(filter(None, names)), port, against, _path(mapping), battery=battery)


def bench(frame: "pd.DataFrame | Table | Place | None" = None, **options: Any) -> ValidateResult:
    """Time ports, references and peers side by side, and check the timed answers. Keywords as for `validate`."""
    return validate(frame, bench="only", **options)


def carry_out(
    request: Request,
    methods: Sequence[str],
    port: Any,
    against: str | None,
    mapping: Path | None,
    *,
    battery: bool = False,
) -> ValidateResult:
    files: Mapping[str, bytes] = {}
    if port is None and against is None:
        if mapping or battery:
            raise UsageError(
                "--mapping and --battery apply to your own code.", "Name it with --port and --against."
            )
        results = run_suite(request, methods)
    else:
        from harness.own.mapping import read_mapping
        from harness.own.pairing import declare
        from harness.own.run import run_own

        if len(methods) + (port is not None) + (against is not None) != 2:
            raise UsageError(
                "Name both sides once: --port FILE.py:FUNCTION or one of our methods, "
                "and --against FILE.R:FUNCTION or one of our methods."
            )
        sides = methods[0] if port is None else port, against or methods[0]
        own = declare(*sides, read_mapping(mapping), request.msd_source)
        found = run_own(request, own, with_battery=battery)
        results, files = found.results, found.files
    table = request.table
    # The summary is drawn from what is saved, as the report is.
    results = restored(as_saved("validation", results), Results)
    return ValidateResult(
        results, table.notes if table else (), files, (mapping, table.file if table else None)
    )


def _table(
    frame: "pd.DataFrame | Table | Place | None",
    columns: str | Sequence[str] | None,
    identifier: str | None,
    weights: str | None,
    by: str | None,
    redact: bool,
) -> "UserTable | None":
    if frame is None:
        for option, value in {
            "--columns": columns,
            "--id": identifier,
            "--weights": weights,
            "--by": by,
        }.items():
            if value:
                raise UsageError(f"{option} applies to a table.", "Name its FILE too.")
        return None
    from harness.data.user import user_table
    from harness.tables import Table, read_table

    frame = Path(frame) if isinstance(frame, PathLike) else frame
    table = frame if isinstance(frame, Table) else read_table(frame)
    return user_table(table, columns=columns, identifier=identifier, weights=weights, by=by, redact=redact)


def _several[T: (int, str)](values: T | Sequence[T]) -> list[T]:
    return [values] if isinstance(values, str) or not isinstance(values, Iterable) else list(values)


def _path(place: Place | None) -> Path | None:
    return None if place is None else Path(place)
