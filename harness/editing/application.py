"""`outlierbench survey`: the synthetic survey as a file, or the paper's whole application as a report."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from harness._support.files import write_files
from harness._support.results import Record
from harness.data import accounts
from harness.data.dataset import DataUnavailableError
from harness.data.published import read_r_dataset
from harness.editing.detect import print_findings, screen_each
from harness.editing.impute import impute_table
from harness.editing.methods import Recipe
from harness.editing.output import Output, save_report
from harness.editing.summary import box_cox_power, detection_summary
from harness.editing.survey import read_survey
from harness.errors import UsageError
from harness.tables import Table, table_bytes
from native.numerics.arrays import Floats
from rbridge import RSession

_NONRESPONSE = 0.1  # of the records, where the application needs gaps to fill
_SEPE_PARTS = {
    kind: [f"tot{kind}{area}" for area in ("wp", "wm", "ap", "np", "ot")] for kind in ("inv", "exp")
}
_SEPE_ITEMS = [name for kind, parts in _SEPE_PARTS.items() for name in (f"tot{kind}to", *parts)]
_COMMON_OPTIONS = {
    "by": None,
    "weights": None,
    "show_values": False,
    "keep_outliers": False,
    "evaluate": True,
}


def run_survey(options: Mapping[str, Any]) -> None:
    output = Output(options["out"], "survey.csv", None)
    if options["sepe"] and (
        output.folder is None or options["rows"] or options["classes"] or options["nonresponse"]
    ):
        raise UsageError("--sepe writes a report on R's data as they are. Give it only a folder, with --out.")
    rows, classes = options["rows"] or 390, options["classes"]
    if output.folder is None:
        values = accounts.with_nonresponse(
            accounts.accounts(rows, options["seed"]), options["nonresponse"] or 0.0, options["seed"]
        )
        write_files({output.table: table_bytes(_frame(values, classes), output.table.suffix)})
        print(f"Table: {output.table} ({rows:,} synthetic records)\nRule: {accounts.RULE}")
    else:
        results = _on_sepe(options) if options["sepe"] else _on_accounts(rows, classes, options)
        save_report("survey", results, output.folder)


def _frame(values: Floats, classes: int | None) -> pd.DataFrame:
    numbers = np.arange(len(values))
    keys = {"id": [f"{number:07}" for number in numbers + 1]}
    if classes:
        keys["industry"] = [f"I{number:03}" for number in numbers % classes + 1]
    return pd.DataFrame(keys | dict(zip(accounts.ITEMS, values.T, strict=True)))


def _table(frame: pd.DataFrame, name: str) -> Table:
    return Table(path=Path(name), cells=frame, row_numbers=np.arange(1, len(frame) + 1))


def _on_accounts(rows: int, classes: int | None, given: Mapping[str, Any]) -> Record:
    seed = given["seed"]
    values = accounts.accounts(rows, seed)
    share = _NONRESPONSE if given["nonresponse"] is None else given["nonresponse"]
    options = _COMMON_OPTIONS | {
        "identifier": "id",
        "by": ["industry"] if classes else None,
        "columns": accounts.ITEMS,
        "rules": None,
        "match": "sales",
        "splits": given["splits"],
    }
    recipes = [
        Recipe(method=method, transform=transform, level=0.999, seed=seed)
        for method in ("msd", "bacon")
        for transform in ("fourth-root", "log10", "sqrt", "box-cox", "none")
    ]
    whole = _table(_frame(values, classes), "the synthetic survey")
    with_gaps = _table(
        _frame(accounts.with_nonresponse(values, share, seed), classes), "the synthetic survey"
    )
    return {
        "source": f"a synthetic accounting survey of {rows:,} records",
        "about": (
            "These data are synthetic: the paper's records are confidential. Detection runs on the complete "
            f"records. For imputation, items are blanked in {share:.0%} of them."
        ),
        "detection": _detection(whole, recipes, options),
        "imputation": _imputation(with_gaps, recipes[0], options | {"rules": [accounts.RULE]}),
        "resemblance": _resemblance(values),
    }


def _on_sepe(given: Mapping[str, Any]) -> Record:
    names = ("idnr", "weight", "employ", *_SEPE_ITEMS)
    try:
        with RSession() as session:
            table = _table(
                pd.DataFrame(read_r_dataset(session, "modi", "sepe", names), columns=names), "sepe"
            )
    except DataUnavailableError as error:
        raise UsageError(f"{error} `outlierbench refs` shows what is missing.") from None
    options = _COMMON_OPTIONS | {"identifier": "idnr", "weights": "weight", "splits": given["splits"]}
    # The eight items that modi's own example analyses.
    main_items = [name for name in _SEPE_ITEMS if not name.endswith(("np", "ot"))]
    recipes = [
        Recipe(method="bacon", transform=transform, seed=given["seed"], zeros_missing=True)
        for transform in ("log1p", "fourth-root", "box-cox", "sqrt")
    ]
    rules = [f"tot{kind}to = {' + '.join(parts)}" for kind, parts in _SEPE_PARTS.items()]
    filling = options | {"columns": ["employ", *_SEPE_ITEMS], "rules": rules, "match": "employ"}
    return {
        "source": "the sepe survey",
        "about": (
            "Real data: the environment protection expenditure survey of the Swiss Federal Statistical Office, "
            "read from the R package modi. Detection runs on the two totals and their three main parts, with "
            "sampling weights and zeros as missing. Imputation fills all twelve items, matching on employment."
        ),
        "detection": _detection(table, recipes, options | {"columns": main_items, "rules": None}),
        "imputation": _imputation(table, Recipe(transform="log1p", seed=given["seed"]), filling),
        "resemblance": None,
    }


def _detection(table: Table, recipes: list[Recipe], options: Mapping[str, Any]) -> Record:
    survey = read_survey(table, options)
    screenings = screen_each(survey, recipes)
    print_findings(survey, screenings)
    return detection_summary(table, survey, screenings, options)


def _imputation(table: Table, recipe: Recipe, options: Mapping[str, Any]) -> Record:
    return impute_table(table, read_survey(table, options), recipe, options)[1]


def _resemblance(values: Floats) -> Record:
    frame = pd.DataFrame(values)
    least, lower, median, upper, most = np.quantile(values, [0, 0.25, 0.5, 0.75, 1], axis=0)
    powers = [box_cox_power(column) for column in values.T]
    figures = (least, lower, median, values.mean(axis=0), upper, most, frame.skew().tolist(), powers)
    return {
        "items": accounts.ITEMS,
        "figures": accounts.FIGURES,
        "ours": list(zip(*figures, strict=True)),
        "paper": accounts.PAPER_FIGURES,
        "our_correlations": frame.corr("spearman").to_numpy(),
        "paper_correlations": accounts.PAPER_RANK_CORRELATIONS,
        "paper_flagged": accounts.PAPER_FLAGGED,
        "paper_ratios": accounts.PAPER_ERROR_RATIOS,
    }
