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
        Option(metavar="COLUMN", help="The measure of size to match on. [default: the most often positive]"),
    ] = None,
    rules: e.Rules = None,
    columns: o.Columns = None,
    identifier: o.Identifier = None,
    by: e.By = None,
    evaluate: Annotated[bool, Option("--evaluate", help="Measure what barring outliers gains.")] = False,
    splits: e.Splits = None,
    keep_outliers: Annotated[bool, Option("--keep-outliers", help="Let outliers be donors too.")] = False,
    methods: e.Methods = None,
    transforms: e.Transforms = None,
    weights: o.Weights = None,
    level: e.Level = None,
    zeros_missing: e.ZerosMissing = False,
    unscaled: e.Unscaled = False,
    seed: e.Seed = 1,
    separator: o.Separator = None,
    decimal: o.Decimal = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
    missing: o.Missing = None,
) -> None:
    """Fill missing items by ratio hot deck, with outliers barred as donors.

    Writes every input row, and for each column with gaps a column that names the donors. Observed values
    never change, and imputed ones obey the rules.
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
        missing=missing,
        separator=separator,
        decimal=decimal,
        encoding=encoding,
        sheet=sheet,
    )
    print(result)
    print(result.save(out))
