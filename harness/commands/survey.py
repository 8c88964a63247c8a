from pathlib import Path
from typing import Annotated

from typer import Option

from harness.commands import editing_options as e
from harness.commands import options as o


def survey(
    out: Annotated[
        Path, Option(metavar="TABLE|DIR", help="A table file for the data, or a folder for the report.")
    ] = o.OUT / "survey",
    rows: Annotated[int | None, Option(min=1, max=5_000_000, help="Records. [default: 390]")] = None,
    classes: Annotated[
        int | None, Option(min=1, max=5_000_000, help="Deal them into so many classes.")
    ] = None,
    nonresponse: Annotated[
        float | None,
        Option(
            min=0, max=1, metavar="SHARE", help="Share of records with gaps. [default: 0; in a report 0.1]"
        ),
    ] = None,
    sepe: Annotated[bool, Option("--sepe", help="Report on the real survey in R's package modi.")] = False,
    splits: e.Splits = None,
    seed: e.Seed = 1,
) -> None:
    """Write a synthetic accounting survey, or run the whole editing application on it."""
    options = dict(locals())
    from harness.editing.application import run_survey

    run_survey(options)
