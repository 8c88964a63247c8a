import typer

from harness.commands import options as o


def bench(
    file: o.OptionalFile = None,
    methods: o.Methods = None,
    port: o.Port = None,
    against: o.Against = None,
    mapping: o.Mapping = None,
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
    from harness.runs import carry_out

    raise typer.Exit(carry_out(locals(), agreement=False, timing=True))
