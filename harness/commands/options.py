"""Options that several commands share."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from harness.errors import UsageError

OUT = Path("outlierbench-out")

Out = Annotated[Path, Option(metavar="DIR", help="Where report.html and results.json go.")]
Threads = Annotated[
    int | None, Option(min=1, help="The number of threads, for R and Python alike. [default: all cores]")
]

OptionalFile = Annotated[
    Path | None,
    Argument(exists=True, dir_okay=False, help="Your table. Without one, the built-in inputs are used."),
]
Columns = Annotated[
    list[str] | None,
    Option(metavar="A,B,...", help="Columns to analyse. [default: the numeric measurements]"),
]
Identifier = Annotated[
    str | None, Option("--id", metavar="COLUMN", help="The column that identifies records.")
]
Weights = Annotated[str | None, Option(metavar="COLUMN", help="The column of sampling weights.")]
Separator = Annotated[str | None, Option(help="The field separator of a text file. [default: detected]")]
Decimal = Annotated[str | None, Option(help='The decimal mark, "." or ",". [default: detected]')]
Encoding = Annotated[str | None, Option(help="The encoding of a text file, such as cp1252. [default: UTF-8]")]
Sheet = Annotated[str | None, Option(help="The sheet of a workbook, or the object in an R data file.")]
Missing = Annotated[
    list[str] | None, Option(metavar="CODE", help="A word or code that means missing. Repeatable.")
]

Methods = Annotated[
    list[str] | None,
    Option(
        "--method",
        "--methods",
        metavar="NAME,...",
        help="Which of our methods to run, such as mcd, or bacon/wbacon for one R package. [default: all]",
    ),
]
Full = Annotated[bool, Option("--full", help="Run more built-in cases and seeds, and more rounds of timing.")]
Seeds = Annotated[
    list[str] | None,
    Option(
        "--seed",
        "--seeds",
        metavar="N,...",
        help="Seeds for random methods on your table. [default: 1,7,2020; 1 with --as-r]",
    ),
]
MsdSource = Annotated[
    Path | None,
    Option(
        exists=True, dir_okay=False, help="Your copy of Wada's msd.r, to run it instead of its recordings."
    ),
]
Port = Annotated[
    list[str] | None,
    Option(
        metavar="FILE.py:NAME",
        help="Your function or estimator, a call such as 'edit.py:run(data)', or one of our methods. Repeatable.",
    ),
]
Against = Annotated[
    list[str] | None,
    Option(
        metavar="FILE.R:NAME",
        help="Your R function, pkg::fun, a call such as 'stats::mad(sales)', or one of our methods. Repeatable.",
    ),
]
Mapping = Annotated[
    list[Path] | None,
    Option(exists=True, dir_okay=False, help="A TOML file of your code's names, codes and tolerances."),
]
Project = Annotated[
    Path | None, Option(metavar="FILE.toml", help="Check all the ports that this project file lists.")
]
Junit = Annotated[Path | None, Option(metavar="FILE.xml", help="With --project: also write JUnit XML.")]
Markdown = Annotated[Path | None, Option(metavar="FILE.md", help="With --project: also write a summary.")]
Baseline = Annotated[
    Path | None, Option(metavar="DIR", help="With --project: say what has changed since this earlier report.")
]
Classes = Annotated[
    str | None, Option("--by", metavar="COLUMN", help="Show the effect on totals by these classes.")
]
ShowValues = Annotated[bool, Option("--show-values", help="Let the report hold record values.")]
Redact = Annotated[
    bool, Option("--redact", help="Keep identifiers and the plots' single records out of the report.")
]
TimeLimit = Annotated[
    float,
    Option(
        min=0.001, max=1e6, metavar="SECONDS", help="Stop a call of R, or of your own code, after this long."
    ),
]
MemoryLimit = Annotated[
    float,
    Option(
        min=0.5, max=1e6, metavar="GB", help="Stop R, or your own code, if it uses more memory than this."
    ),
]


def split_commas(values: Iterable[str] | None) -> list[str]:
    """An option that may be repeated, or list several values at once."""
    return [part.strip() for value in values or () for part in value.split(",") if part.strip()]


def whole_numbers(option: str, values: Iterable[str] | None) -> list[int]:
    try:
        return [int(part) for part in split_commas(values)]
    except ValueError:
        raise UsageError(f"{option} takes whole numbers separated by commas, such as 1,2,3.") from None
