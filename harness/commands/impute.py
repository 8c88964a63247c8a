from typing import Annotated

from typer import Option

import harness
from harness.commands import editing_options as e
from harness.commands import options as o


def impute(
    file: e.File,
    out: e.Out = o.OUT / "impute",
    match: Annotated[
        str | None,
        Option(metavar="COLUMN", help="The item to match on first. [default: the best predictor]"),
    ] = None,
    rules: e.Rules = None,
    columns: o.Columns = None,
    identifier: o.Identifier = None,
    by: e.By = None,
    evaluate: Annotated[
        bool,
        Option("--evaluate", help="Measure whether barring donors helps, by imputing values that are known."),
    ] = False,
    splits: e.Splits = None,
    keep_outliers: Annotated[
        bool, Option("--keep-outliers", help="Let records with gross errors be donors too.")
    ] = False,
    methods: e.Methods = None,
    transforms: e.Transforms = None,
    weights: o.Weights = None,
    level: e.Level = None,
    zeros_missing: e.ZerosMissing = False,
    unscaled: e.Unscaled = False,
    seed: e.Seed = 1,
    show_values: o.ShowValues = False,
    separator: o.Separator = None,
    decimal: o.Decimal = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
    missing: o.Missing = None,
) -> None:
    """Fill the gaps of a survey file from similar records.

    The method is the ratio hot deck, and records with gross errors are barred as donors. Writes every input
    row, and for each column with gaps a column that names the donors. Observed values never change, and
    imputed ones obey the rules. With --method, --transform, --level, --zeros-missing or --unscaled, the
    records that detect flags under those options are barred too.
    """
    harness.ImputeResult.output(out, file)  # a bad place is refused before the work
    result = harness.impute(
        file,
        match=match,
        evaluate=evaluate,
        splits=splits,
        keep_outliers=keep_outliers,
        columns=columns,
        id=identifier,
        by=by,
        weights=weights,
        method=methods,
        transform=transforms,
        rule=rules,
        level=level,
        zeros_missing=zeros_missing,
        unscaled=unscaled,
        seed=seed,
        show_values=show_values,
        missing=missing,
        separator=separator,
        decimal=decimal,
        encoding=encoding,
        sheet=sheet,
    )
    print(result)
    print(result.save(out))
