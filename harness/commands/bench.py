from typing import Annotated

from typer import Option

import harness
from harness.commands import options as o
from harness.commands.validating import finish, one_mapping, open_file, require_outputs


def bench(
    file: o.OptionalFile = None,
    methods: o.Methods = None,
    port: o.Port = None,
    against: o.Against = None,
    mapping: o.Mapping = None,
    project: o.Project = None,
    junit: o.Junit = None,
    markdown: o.Markdown = None,
    baseline: o.Baseline = None,
    sizes: Annotated[
        list[str] | None,
        Option(metavar="N,...", help="Resample the table to these numbers of rows, and time each."),
    ] = None,
    full: o.Full = False,
    out: o.Out = o.OUT / "bench",
    columns: o.Columns = None,
    identifier: o.Identifier = None,
    weights: o.Weights = None,
    by: o.Classes = None,
    show_values: o.ShowValues = False,
    redact: o.Redact = False,
    seeds: o.Seeds = None,
    separator: o.Separator = None,
    decimal: o.Decimal = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
    missing: o.Missing = None,
    msd_source: o.MsdSource = None,
    threads: o.Threads = None,
    time_limit: o.TimeLimit = 300,
    memory_limit: o.MemoryLimit = 16,
) -> None:
    """Time ports, references and peers side by side, and measure their peak memory.

    The timed answers are checked too, and the exit status is that of `validate`.
    """
    require_outputs(out, [file, *(mapping or ())], project, junit, markdown)
    found = harness.bench(
        open_file(file, separator, decimal, encoding, sheet, missing),
        method=methods or (),
        port=port,
        against=against,
        mapping=one_mapping(mapping),
        columns=columns,
        id=identifier,
        weights=weights,
        by=by,
        seed=o.whole_numbers("--seed", seeds),
        project=project,
        baseline=baseline,
        sizes=o.whole_numbers("--sizes", sizes),
        full=full,
        show_values=show_values,
        redact=redact,
        msd_source=msd_source,
        threads=threads,
        time_limit=time_limit,
        memory_limit=memory_limit,
    )
    finish(found, out, junit, markdown)
