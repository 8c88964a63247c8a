"""What the commands `validate` and `bench` share: most of their options, and all that they do round their functions."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import typer

import harness
from harness.commands import options as o
from harness.errors import UsageError


@dataclass(frozen=True, kw_only=True)
class Shared:
    """But for the table and the outputs, these have the names of the functions' keywords."""

    file: o.OptionalFile = None
    method: o.Methods = None
    port: o.Port = None
    against: o.Against = None
    mapping: o.Mapping = None
    project: o.Project = None
    junit: o.Junit = None
    markdown: o.Markdown = None
    baseline: o.Baseline = None
    full: o.Full = False
    columns: o.Columns = None
    id: o.Identifier = None
    weights: o.Weights = None
    show_values: o.ShowValues = False
    redact: o.Redact = False
    seed: o.Seeds = None
    separator: o.Separator = None
    decimal: o.Decimal = None
    encoding: o.Encoding = None
    sheet: o.Sheet = None
    missing: o.Missing = None
    msd_source: o.MsdSource = None
    threads: o.Threads = None
    time_limit: o.TimeLimit = 300
    memory_limit: o.MemoryLimit = 16


def with_shared_options(command: Callable[..., None]) -> Callable[..., None]:
    """The command's first parameter receives them."""
    shared = inspect.signature(Shared).parameters
    _, *own = inspect.signature(command).parameters.values()

    @functools.wraps(command)
    def run(**options: Any) -> None:
        taken = Shared(**{name: options.pop(name) for name in shared})
        command(taken, **options)

    # Typer reads a command's options from its signature.
    parameters = [*shared.values(), *(one.replace(kind=one.KEYWORD_ONLY) for one in own)]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {one.name: one.annotation for one in parameters}
    return run


def carry_out(shared: Shared, out: Path, **own_keywords: Any) -> NoReturn:
    """Refuses a bad place before the work, validates, saves, prints and exits."""
    keywords = vars(shared) | own_keywords
    file = keywords.pop("file")
    exports = {name: path for name in ("junit", "markdown") if (path := keywords.pop(name))}
    keywords |= {"mapping": _one_mapping(shared.mapping), "seed": o.whole_numbers("--seed", shared.seed)}
    _require_outputs(out, [file, keywords["mapping"]], shared.project, list(exports.values()))
    found = harness.validate(file, **keywords)
    report = found.save(out, **exports)
    print(f"{found}\nReport: {report}")
    raise typer.Exit(found.exit_status)


def _one_mapping(given: list[Path] | None) -> Path | None:
    if given and len(set(given)) > 1:
        raise UsageError("--mapping is given twice, but one serves all pairs.", "Run the pairs one by one.")
    return given[0] if given else None


def _require_outputs(out: Path, inputs: list[Path | None], project: Path | None, exports: list[Path]) -> None:
    from harness.reports import require_report_folder

    if project is not None:
        from harness.api.project import require_project_outputs

        require_project_outputs(project, out, exports)
    elif exports:
        raise UsageError("--junit and --markdown apply to a project.", "Name it with --project.")
    require_report_folder(out, inputs)
