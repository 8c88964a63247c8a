"""Where a command's table and report go."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from harness._support.files import require_writable, write_files
from harness._support.results import Record
from harness.reports import require_report_folder, write_report
from harness.tables import Table, require_table_suffix, table_bytes
from native.compiler.threads import thread_count
from native.numerics.arrays import Booleans

_QUIET_CELLS = 500_000  # a smaller job is over before a progress bar has loaded


class Output:
    """--out names a table, or a folder for the table and a report. Refuses a bad place at once."""

    def __init__(self, out: Path, table_name: str, source: Path | None) -> None:
        names_table = out.suffix[1:2].isalpha() and not out.is_dir()
        self.folder = None if names_table else out
        self.table = out if names_table else out / table_name
        require_table_suffix(self.table)
        require_writable([self.table], [source])
        if self.folder is not None:
            require_report_folder(self.folder, [source])

    def write(self, frame: pd.DataFrame, like: Table, kind: str, results: Callable[[], Record]) -> None:
        files = {self.table: table_bytes(frame, self.table.suffix, like)}
        if self.folder is None:
            write_files(files)
        else:
            save_report(kind, results(), self.folder, files)
        print(f"Table: {self.table}")


def save_report(kind: str, results: Record, folder: Path, beside: dict[Path, bytes] | None = None) -> None:
    from harness._support.audit import audit_trail  # a run that writes only a table does without it

    _, page = write_report(kind, results | {"audit": audit_trail(thread_count())}, folder, beside)
    print(f"Report: {page}")


def with_columns(cells: pd.DataFrame, added: Mapping[str, Any]) -> pd.DataFrame:
    """The input with further columns. One of its own that has such a name is kept under another."""
    renamed = {}
    for name in filter(cells.columns.__contains__, added):
        renamed[name] = f"{name}_input"
        while renamed[name] in cells.columns:
            renamed[name] += "_input"
        print(f"The input's column {name} is written as {renamed[name]}.")
    kept = cells.rename(columns=renamed).reset_index(drop=True)
    return pd.concat([kept, pd.DataFrame(added)], axis=1)


def flag_column(flagged: Booleans, judged: Booleans) -> pd.arrays.BooleanArray:
    return pd.arrays.BooleanArray(flagged, ~judged)


@contextmanager
def steps(total: int, text: str, *, cells: float) -> Iterator[Callable[[], None]]:
    """A function to call after each of `total` steps, which shows progress if the job has many `cells`."""
    if cells < _QUIET_CELLS:
        yield lambda: None
        return
    from harness._support.progress import progress

    with progress(total) as shown:

        def step() -> None:
            shown.advance()
            shown.working_on(text)

        yield step
