from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from harness.commands import options as o
from harness.detectors import DETECTORS


def tune(
    file: Annotated[
        Path | None,
        Argument(exists=True, dir_okay=False, help="A table with a truth column, instead of a model."),
    ] = None,
    detectors: Annotated[
        list[str] | None,
        Option(
            "--detector",
            "--method",
            metavar="NAME,...",
            help=f"{', '.join(DETECTORS)}.",
        ),
    ] = None,
    by: Annotated[
        str | None, Option(metavar="H|F|false-alarm", help="What to optimise. [default: H]")
    ] = None,
    bound: Annotated[
        float | None, Option(min=0, max=1, help="The false alarm bound. [default: 0.05]")
    ] = None,
    positive: Annotated[
        str | None, Option(metavar="outliers|regular", help="The positive class of F. [default: outliers]")
    ] = None,
    epsilon: Annotated[float | None, Option(help="Model: the share of outliers. [default: 0.1]")] = None,
    mu: Annotated[float | None, Option(help="Model: their shift along the first axis. [default: 0]")] = None,
    sigma: Annotated[float | None, Option(help="Model: their standard deviation. [default: 3]")] = None,
    n: Annotated[int | None, Option(min=3, help="Model: points per sample. [default: 100]")] = None,
    p: Annotated[int | None, Option(min=1, max=300, help="Model: variables. [default: 1]")] = None,
    replicates: Annotated[int | None, Option(min=1, help="Model: samples. [default: by size]")] = None,
    truth: Annotated[str | None, Option(metavar="COLUMN", help="Table: which rows are outliers.")] = None,
    outlier_value: Annotated[str | None, Option(help="Table: the truth column's code for outliers.")] = None,
    scores: Annotated[
        str | None, Option(metavar="COLUMN", help="Table: scores of your own detector.")
    ] = None,
    columns: o.Columns = None,
    separator: o.Separator = None,
    decimal: o.Decimal = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
    missing: o.Missing = None,
    seed: Annotated[int, Option(min=0, help="Seeds the model's draws and the resampling.")] = 1,
    out: o.Out = o.OUT / "tune",
) -> None:
    """Find the best threshold by H, F or false alarm rate.

    With no arguments, reproduces the published tables of the H-measure.
    """
    from harness._support.results import REPORT_FILE
    from harness.api import tuning as api
    from harness.commands.tune_text import tuning_text
    from harness.tables import ReadOptions
    from harness.tuning.request import ModelChoices, TuningRequest

    request = TuningRequest(
        file=file,
        reading=ReadOptions(
            separator=separator, decimal=decimal, encoding=encoding, sheet=sheet, missing=missing or ()
        ),
        truth=truth,
        outlier_value=outlier_value,
        scores=scores,
        columns=columns,
        model=ModelChoices(epsilon=epsilon, mu=mu, sigma=sigma, n=n, p=p, replicates=replicates),
        detectors=o.split_commas(detectors),
        by=by,
        bound=bound,
        positive=positive,
        seed=seed,
    )
    print(f"{tuning_text(api.tune(request, out))}\nReport: {out / REPORT_FILE}")
