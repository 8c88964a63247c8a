"""What the commands `validate` and `bench` do round their functions."""

from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import typer

from harness.errors import UsageError

if TYPE_CHECKING:
    from harness.api.project import ProjectResult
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


def require_outputs(
    out: Path, inputs: list[Path | None], project: Path | None, junit: Path | None, markdown: Path | None
) -> None:
    """Before the work is done."""
    from harness.reports import require_report_folder

    if project is not None:
        from harness.api.project import require_project_outputs

        require_project_outputs(project, out, [junit, markdown])
    elif junit or markdown:
        raise UsageError("--junit and --markdown apply to a project.", "Name it with --project.")
    require_report_folder(out, inputs)


def finish(
    found: "ValidateResult | ReplayResult | ProjectResult",
    out: Path,
    junit: Path | None,
    markdown: Path | None,
) -> NoReturn:
    exports = {name: path for name, path in (("junit", junit), ("markdown", markdown)) if path}
    report = found.save(out, **exports)
    print(f"{found}\nReport: {report}")
    raise typer.Exit(found.exit_status)
