from pathlib import Path
from typing import Annotated

import typer

from harness.commands import editing_options as e
from harness.commands import options as o
from harness.commands.validating import Shared, carry_out, with_shared_options


@with_shared_options
def validate(
    shared: Shared,
    out: o.Out = o.OUT / "validate",
    calls: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="Run the functions of --port FILE.py on the calls that `capture` saved."
        ),
    ] = None,
    bench: Annotated[bool, typer.Option("--bench", help="Time the pairs too, in the same report.")] = False,
    by: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B,...", help="Classes: fitted apart under --as-r, and else only for totals."),
    ] = None,
    as_r: e.AsR = None,
    transform: Annotated[str | None, typer.Option(metavar="NAME", help="With --as-r: as in detect.")] = None,
    zeros_missing: e.ZerosMissing = False,
    level: Annotated[float | None, typer.Option(help="With --as-r: as in detect.")] = None,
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
) -> None:
    """Check that the ports give R's answers, on the built-in suite or on FILE.

    Exit status: 0 agreement, 1 something differs, 2 bad input, 3 a pair has no case of agreement
    or is only partly compared, 4 a fault of outlierbench.
    """
    carry_out(
        shared,
        out,
        calls=calls,
        bench=bench,
        by=by,
        as_r=as_r,
        transform=transform,
        zeros_missing=zeros_missing,
        level=level,
        recorded=recorded,
        record=record,
        replay=replay,
        battery=battery,
        rerun_slow=rerun_slow,
    )
