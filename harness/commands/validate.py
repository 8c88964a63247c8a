from pathlib import Path
from typing import Annotated

import typer

import harness
from harness.commands import editing_options as e
from harness.commands import options as o
from harness.commands.validating import finish, one_mapping, open_file, require_outputs


def validate(
    file: o.OptionalFile = None,
    methods: o.Methods = None,
    port: o.Port = None,
    against: o.Against = None,
    calls: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="Run the functions of --port FILE.py on the calls that `capture` saved."
        ),
    ] = None,
    mapping: o.Mapping = None,
    project: o.Project = None,
    junit: o.Junit = None,
    markdown: o.Markdown = None,
    baseline: o.Baseline = None,
    full: o.Full = False,
    bench: Annotated[bool, typer.Option("--bench", help="Time the pairs too, in the same report.")] = False,
    out: o.Out = o.OUT / "validate",
    columns: o.Columns = None,
    identifier: o.Identifier = None,
    weights: o.Weights = None,
    by: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B,...", help="Classes: fitted apart under --as-r, and else only for totals."),
    ] = None,
    as_r: e.AsR = None,
    transform: Annotated[str | None, typer.Option(metavar="NAME", help="With --as-r: as in detect.")] = None,
    zeros_missing: e.ZerosMissing = False,
    level: Annotated[float | None, typer.Option(help="With --as-r: as in detect.")] = None,
    show_values: o.ShowValues = False,
    redact: o.Redact = False,
    seeds: o.Seeds = None,
    separator: o.Separator = None,
    decimal: o.Decimal = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
    missing: o.Missing = None,
    msd_source: o.MsdSource = None,
    recorded: Annotated[bool, typer.Option("--recorded", help="Use recordings even if R is here.")] = False,
    record: Annotated[Path | None, typer.Option(metavar="DIR", help="Save R's live answers there.")] = None,
    replay: Annotated[
        Path | None,
        typer.Option(metavar="DIR", exists=True, file_okay=False, help="Take R's answers from there."),
    ] = None,
    battery: Annotated[bool, typer.Option("--battery", help="Try your code on awkward inputs too.")] = False,
    rerun_slow: Annotated[
        bool, typer.Option("--rerun-slow", help="Run R on the cases that take it many minutes.")
    ] = False,
    threads: o.Threads = None,
    time_limit: o.TimeLimit = 300,
    memory_limit: o.MemoryLimit = 16,
) -> None:
    """Check that the ports give R's answers, on the built-in suite or on FILE.

    Exit status: 0 agreement, 1 something differs, 2 bad input, 3 a pair has no case of agreement
    or is only partly compared, 4 a fault of outlierbench.
    """
    require_outputs(out, [file, *(mapping or ())], project, junit, markdown)
    found = harness.validate(
        open_file(file, separator, decimal, encoding, sheet, missing),
        method=methods or (),
        port=port,
        against=against,
        calls=calls,
        mapping=one_mapping(mapping),
        columns=columns,
        id=identifier,
        weights=weights,
        by=by,
        as_r=as_r,
        transform=transform,
        zeros_missing=zeros_missing,
        level=level,
        seed=o.whole_numbers("--seed", seeds),
        project=project,
        baseline=baseline,
        full=full,
        show_values=show_values,
        redact=redact,
        msd_source=msd_source,
        threads=threads,
        time_limit=time_limit,
        memory_limit=memory_limit,
        bench=bench,
        battery=battery,
        recorded=recorded,
        record=record,
        replay=replay,
        rerun_slow=rerun_slow,
    )
    finish(found, out, junit, markdown)
