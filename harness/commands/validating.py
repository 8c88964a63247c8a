"""What the commands `validate` and `bench` do round their functions."""

from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import typer

from harness.errors import UsageError

if TYPE_CHECKING:
    from harness.api.replay import ReplayResult
    from harness.api.validation import ValidateResult
    from harness.tables import Table


def open_file(
    file: Path | None,
    separator: str | None,
    decimal: str | None,
    encoding: str | None,
    sheet: str | None,
    missing: list[str] | None,
) -> "Table | None":
    if file is None:
        return None
    from harness.tables import ReadOptions, read_table

    options = ReadOptions(
        separator=separator, decimal=decimal, encoding=encoding, sheet=sheet, missing=missing or ()
    )
    return read_table(file, options)


def one_mapping(given: list[Path] | None) -> Path | None:
    if given and len(set(given)) > 1:
        raise UsageError("--mapping is given twice, but one serves all pairs.", "Run the pairs one by one.")
    return given[0] if given else None


def finish(found: "ValidateResult | ReplayResult", out: Path) -> NoReturn:
    report = found.save(out)
    print(f"{found}\nReport: {report}")
    raise typer.Exit(found.exit_status)
