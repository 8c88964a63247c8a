"""Options that the survey editing commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from harness.detectors import DEFAULT_METHOD, MULTIVARIATE

File = Annotated[Path, Argument(exists=True, dir_okay=False, help="The table of records.")]
Out = Annotated[
    Path,
    Option(
        metavar="TABLE|DIR",
        help="A .csv, .tsv, .xlsx, .parquet, .rds, .sav or .dta file; or a folder, to get a report too.",
    ),
]
Methods = Annotated[
    list[str] | None,
    Option(
        "--method",
        "--methods",
        metavar="NAME",
        help=f"The detector: {', '.join(MULTIVARIATE)}. [default: {DEFAULT_METHOD}]",
    ),
]
Transforms = Annotated[
    list[str] | None,
    Option(
        "--transform",
        "--transforms",
        metavar="NAME",
        help="The items' scale: robust, none, sqrt, fourth-root, log10, log1p or box-cox. [default: robust]",
    ),
]
By = Annotated[
    list[str] | None,
    Option(metavar="A,B,...", help="Columns that define the classes within which records are compared."),
]
Rules = Annotated[
    list[str] | None,
    Option(
        "--rule", metavar="RULE", help='An edit rule, such as "a + b = 100" or "a + b <= total". Repeatable.'
    ),
]
Level = Annotated[float | None, Option(help="Probability that a clean row is not flagged. [default: 0.999]")]
Seed = Annotated[int, Option(help="Seed of every random draw.")]
Unscaled = Annotated[
    bool,
    Option("--unscaled", help="Leave columns in their own units, as R does. Units can then hide outliers."),
]
ZerosMissing = Annotated[
    bool,
    Option("--zeros-missing", "--zeros-as-missing", help="Treat zeros as missing when seeking outliers."),
]
AsR = Annotated[
    str | None,
    Option(
        metavar="CALL", help="Exactly the flags of this R call, such as 'modi::BEM(c0 = 5)', in each class."
    ),
]
Splits = Annotated[
    int | None,
    Option(
        min=10,
        max=10_000,
        help="How often the evaluation holds records out. [default: 100; 20 above 5,000 records]",
    ),
]
