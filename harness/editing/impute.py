"""`outlierbench impute`, from its options to its files."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from harness._support.results import Record, as_saved
from harness._support.wording import counted
from harness.editing.detect import print_findings, screen_each
from harness.editing.donors import MOST_DONORS_TRIED, Cleaning, Imputation, clean, impute, possible_donors
from harness.editing.evaluation import conclusions, evaluate
from harness.editing.methods import Recipe, read_recipes, suited_to
from harness.editing.notes import RowNotes, remarks, row_notes, rule_remarks
from harness.editing.output import Output, flag_column, with_columns
from harness.editing.survey import Survey, read_survey, record_labels
from harness.errors import UsageError
from harness.table_options import open_table
from harness.tables import Table, with_amounts
from native.numerics.arrays import Booleans


def run_impute(options: Mapping[str, Any]) -> None:
    recipes = read_recipes(options)
    if len(recipes) > 1:
        raise UsageError("impute takes one --method and one --transform. --evaluate compares the transforms.")
    output = Output(options["out"], "imputed.csv", options["file"])
    table = open_table(options)
    survey = read_survey(table, options)
    frame, summary = impute_table(table, survey, suited_to(survey, recipes, options)[0], options)
    output.write(frame, table, "imputation", lambda: {"source": table.path.name, "imputation": summary})


def impute_table(
    table: Table, survey: Survey, recipe: Recipe, options: Mapping[str, Any]
) -> tuple[pd.DataFrame, Record]:
    """The completed table and the records for its report, which hold no values. Prints what it finds."""
    match = _matching_item(table, survey, options["match"])
    cleaning = clean(survey, screen_each(survey, [recipe])[0])
    possible = possible_donors(survey, match)
    givers = possible if options["keep_outliers"] else possible & ~cleaning.flagged
    if not givers.any() and not survey.rules:
        raise UsageError(
            f"No record can be a donor: none is complete, unflagged and positive in {survey.names[match]}. "
            "Use fewer columns, or another --match."
        )
    print_findings(survey, [cleaning.screening])
    result = impute(survey, match, givers)
    left_empty = _left_empty(survey, match, givers, result)
    given = result.donors[result.donors >= 0]
    summary: Record = {
        "rows": len(survey),
        "match": survey.names[match],
        "cleaning": None if options["keep_outliers"] else f"{recipe.title}, level {recipe.level_text}",
        "remarks": [*rule_remarks(survey), *remarks(survey, cleaning.screening)],
        "items": [
            {"name": name, "missing": missing.sum(), "deduced": deduced.sum(), "donated": donated.sum()}
            for name, missing, deduced, donated in zip(
                survey.names, np.isnan(survey.values).T, result.deduced.T, result.donated.T, strict=True
            )
        ],
        "left_empty": {reason: cells.sum() for reason, cells in left_empty.items()},
        "donors": givers.sum(),
        "barred": (possible & ~givers).sum(),
        "recipients": len(given),
        "prorated": result.prorated.sum(),
        "most_uses": max(Counter(given.tolist()).values(), default=0),
        "from_unscreened": (~cleaning.judged[given]).sum(),
        "screened_together": (cleaning.pooled & possible).sum(),
        "evaluation": None,
    }
    print("\n".join(findings(as_saved("imputation", summary))))
    if options["evaluate"]:
        summary["evaluation"] = evaluate(survey, match, recipe, options["splits"])
        print("\n".join(conclusions(summary["evaluation"])))
    return _completed(table, survey, options["identifier"], cleaning, result, left_empty), summary


def findings(summary: Record) -> list[str]:
    missing, deduced, donated = (
        sum(item[count] for item in summary["items"]) for count in ("missing", "deduced", "donated")
    )
    said = [
        f"Imputed {deduced + donated:,} of {counted(missing, 'missing cell')}: {deduced:,} deduced from the "
        f"rules, {donated:,} from the nearest donor on {summary['match']}.",
        f"Donors: {summary['donors']:,}, with {summary['barred']:,} more barred as outliers.",
        *(
            f"Left empty: {counted(count, 'cell')}, as {reason}."
            for reason, count in summary["left_empty"].items()
        ),
    ]
    if summary["screened_together"]:
        said.append(
            f"In classes that could not be fitted, {counted(summary['screened_together'], 'possible donor')} "
            "went through a fit to all classes together."
        )
    if summary["from_unscreened"]:
        said.append(
            f"For {counted(summary['from_unscreened'], 'record')} the donor could not be screened for outliers."
        )
    return said


def _matching_item(table: Table, survey: Survey, named: str | None) -> int:
    if len(survey.names) < 2:
        raise UsageError(
            "impute needs a column to match on and at least one to fill. Name them with --columns."
        )
    if named:
        return survey.names.index(table.find(named))
    match = int((survey.values > 0).sum(axis=0).argmax())
    print(
        f"Matching on {survey.names[match]}, the first column with the most positive values. --match names another."
    )
    return match


def _left_empty(survey: Survey, match: int, givers: Booleans, result: Imputation) -> dict[str, Booleans]:
    """The cells (n, p) that stay empty, under the first reason that applies."""
    size, name = result.values[:, [match]], survey.names[match]
    has_donors = np.array([givers[members].any() for members in survey.members])[survey.classes]
    causes = {
        f"the observed items cannot satisfy {text}": result.obstacles == number
        for number, text in enumerate(survey.rule_texts)
    } | {
        f"the matching value {name} is missing": np.isnan(size),
        f"the matching value {name} is zero or negative": size <= 0,
        "the class is missing": survey.classes[:, None] < 0,
        "the class has no donor": ~has_donors[:, None],
        f"no donor among the nearest {MOST_DONORS_TRIED} can be prorated to the rules": np.ones(
            1, dtype=np.bool_
        ),
    }
    empty, found = np.isnan(result.values), {}
    for reason, cells in causes.items():
        if (empty & cells).any():
            found[reason], empty = empty & cells, empty & ~cells
    return found


def _completed(
    table: Table,
    survey: Survey,
    identifier: str | None,
    cleaning: Cleaning,
    result: Imputation,
    left_empty: dict[str, Booleans],
) -> pd.DataFrame:
    received = np.flatnonzero(result.donors >= 0)
    labels = np.full(len(survey), "", dtype=object)
    labels[received] = record_labels(table, identifier, result.donors[received])
    cells, added = table.cells.copy(deep=False), dict[str, Any]()
    for column, name in enumerate(survey.names):
        deduced, donated = result.deduced[:, column], result.donated[:, column]
        if (deduced | donated).any():
            cells[name] = with_amounts(
                table, name, np.where(deduced | donated, result.values[:, column], np.nan)
            )
        if np.isnan(survey.values[:, column]).any():
            added[f"{name}_donor"] = np.where(donated, labels, np.where(deduced, "deduced", ""))

    notes = RowNotes(len(survey))
    flagged = np.flatnonzero(cleaning.screening.flagged)
    notes.add(flagged, np.array(row_notes(survey, cleaning.screening), dtype=object)[flagged])
    notes.add(np.flatnonzero(cleaning.pooled), "screened together with all classes")
    notes.add(
        np.flatnonzero(~cleaning.judged & ~np.isnan(survey.values).any(axis=1)), "could not be screened"
    )
    notes.add_cells(result.deduced, survey.names, "deduced ")
    notes.add_cells(result.donated, survey.names, "imputed ")
    notes.add(np.flatnonzero(result.prorated), "prorated to the rules")
    notes.add(np.flatnonzero(result.passed_over), "nearer donors could not be prorated")
    notes.add(received[~cleaning.judged[result.donors[received]]], "the donor could not be screened")
    for reason, empty in left_empty.items():
        notes.add_cells(empty, survey.names, "left empty: ", f", as {reason}")
    added["outlier"] = flag_column(cleaning.flagged, cleaning.judged)
    return with_columns(cells, added | {"note": np.array(notes.texts, dtype=object)})
