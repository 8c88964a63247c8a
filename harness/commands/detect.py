from pathlib import Path
from typing import Annotated

from typer import Option

import harness
from harness.commands import editing_options as e
from harness.commands import options as o


def detect(
    file: e.File,
    out: e.Out = o.OUT / "detect",
    methods: e.Methods = None,
    transforms: e.Transforms = None,
    as_r: e.AsR = None,
    columns: o.Columns = None,
    identifier: o.Identifier = None,
    by: e.By = None,
    weights: o.Weights = None,
    previous: Annotated[
        Path | None,
        Option(exists=True, dir_okay=False, metavar="FILE", help="The last period's table, matched by --id."),
    ] = None,
    rules: e.Rules = None,
    level: e.Level = None,
    zeros_missing: e.ZerosMissing = False,
    unscaled: e.Unscaled = False,
    seed: e.Seed = 1,
    show_values: Annotated[bool, Option("--show-values", help="Let the report hold record values.")] = False,
    separator: o.Separator = None,
    decimal: o.Decimal = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
    missing: o.Missing = None,
) -> None:
    """Flag a survey file's suspect records, and rank them.

    Writes every input row with squared_distance, outlier (empty when not examined) and note, and for a flagged
    row its suspect cell, expected value, likely slip, impact and rank. --method and --transform take
    several names, separated by commas, or "all".
    """
    harness.DetectResult.output(out, file, previous)  # a bad place is refused before the work
    result = harness.detect(
        file,
        columns=columns,
        id=identifier,
        by=by,
        weights=weights,
        previous=previous,
        method=methods,
        transform=transforms,
        as_r=as_r,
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
