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
        typer.Option(
            metavar="A,B,...",
            help="Columns of classes. With --as-r each class is fitted apart. Otherwise they only split the totals.",
        ),
    ] = None,
    as_r: e.AsR = None,
    transform: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="With --as-r: none, sqrt, fourth-root, log10 or log1p. [default: none]"
        ),
    ] = None,
    zeros_missing: e.ZerosMissing = False,
    level: Annotated[
        float | None,
        typer.Option(help="With --as-r: the cutoff's level, if the R function has none of its own."),
    ] = None,
    recorded: Annotated[
        bool,
        typer.Option(
            "--recorded", help="Use the saved answers of R that come with outlierbench, even if R is here."
        ),
    ] = False,
    record: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Save R's answers in this folder, for --replay.")
    ] = None,
    replay: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            exists=True,
            file_okay=False,
            help="Use the answers that --record saved in this folder, and run no R.",
        ),
    ] = None,
    battery: Annotated[
        bool,
        typer.Option("--battery", help="Also try your code with gaps, ties, zeros, few rows and the like."),
    ] = False,
    rerun_slow: Annotated[
        bool,
        typer.Option(
            "--rerun-slow", help="Run R, instead of using recordings, on the cases that take it many minutes."
        ),
    ] = False,
) -> None:
    """Check that Python code gives the same answers as R.

    To check your own code, name it with --port, and the R with --against, --calls or --project. Without
    these, it checks our methods against their R packages, on FILE or on the built-in inputs.

    Exit status: 0 agreement, 1 something differs, 2 bad input, 3 not proved (something that was asked
    for was not compared, or only partly), 4 a fault of outlierbench.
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
