"""The job of `impute`: a table in; filled cells, their donors and a summary out."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from harness.editing import notes
from harness.editing.detect import Column, screen_each
from harness.editing.imputation.donors import (
    MOST_DONORS_TRIED,
    Cleaning,
    Imputation,
    clean,
    impute,
    possible_donors,
)
from harness.editing.imputation.evaluation import conclusions, evaluate
from harness.editing.imputation.summary import ImputationSummary, ItemCounts, findings
from harness.editing.recipe import read_recipes
from harness.editing.request import ScreenRequest, SurveyRequest
from harness.editing.survey import Survey, read_survey, record_labels
from harness.errors import UsageError
from harness.tables import Table
from native.numerics.arrays import Booleans, Floats


@dataclass(frozen=True, kw_only=True)
class ImputeRequest:
    screen: ScreenRequest
    match: str | None = None
    keep_outliers: bool = False
    evaluate: bool = False
    splits: int | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class Imputed:
    filled: dict[str, Floats]  # for each item that received values, those values (n,), and NaN elsewhere
    added: dict[str, Column]  # the columns of donors, flags and notes
    summary: ImputationSummary
    findings: list[str]  # the lines that sum up the run


def impute_table(table: Table, roles: SurveyRequest, request: ImputeRequest) -> Imputed:
    if len(read_recipes(request.screen)) > 1:
        raise UsageError(
            "impute takes one --method and one --transform.", "--evaluate compares the transforms."
        )
    survey = read_survey(table, roles, [request.match] if request.match else [])
    [recipe], said = read_recipes(request.screen), list[str]()
    match = _matching_item(table, survey, request.match)
    if not request.match:
        said.append(
            f"Matching on {survey.names[match]}, the first column with the most positive values. "
            "--match names another."
        )
    cleaning = clean(survey, screen_each(survey, [recipe])[0])
    possible = possible_donors(survey, match)
    givers = possible if request.keep_outliers else possible & ~cleaning.flagged
    if not givers.any() and not survey.rules:
        raise UsageError(
            f"No record can be a donor: none is complete, unflagged and positive in {survey.names[match]}.",
            "Use fewer columns, or another --match.",
        )
    result = impute(survey, match, givers)
    left_empty = _left_empty(survey, match, givers, result)
    given = result.donors[result.donors >= 0]
    counts = np.array([np.isnan(survey.values), result.deduced, result.donated]).sum(axis=1).T.tolist()
    summary = ImputationSummary(
        rows=len(survey),
        match=survey.names[match],
        cleaning=None if request.keep_outliers else f"{recipe.title}, level {recipe.level_text}",
        remarks=[*notes.rule_remarks(survey), *notes.remarks(survey, cleaning.screening)],
        items=[ItemCounts(name, *own) for name, own in zip(survey.names, counts, strict=True)],
        left_empty={reason: int(cells.sum()) for reason, cells in left_empty.items()},
        donors=int(givers.sum()),
        barred=int((possible & ~givers).sum()),
        recipients=len(given),
        prorated=int(result.prorated.sum()),
        most_uses=max(Counter(given.tolist()).values(), default=0),
        from_unscreened=int((~cleaning.judged[given]).sum()),
        screened_together=int((cleaning.pooled & possible).sum()),
        evaluation=evaluate(survey, match, recipe, request.splits) if request.evaluate else None,
    )
    said += [*notes.findings(survey, [cleaning.screening]), *findings(summary)]
    received = np.where(result.deduced | result.donated, result.values, np.nan)
    return Imputed(
        filled={name: x for name, x in zip(survey.names, received.T, strict=True) if not np.isnan(x).all()},
        added=_added_columns(table, survey, roles.identifier, cleaning, result, left_empty),
        summary=summary,
        findings=[*survey.choices, *said, *(conclusions(summary.evaluation) if summary.evaluation else ())],
    )


def _matching_item(table: Table, survey: Survey, named: str | None) -> int:
    if len(survey.names) < 2:
        raise UsageError(
            "impute needs a column to match on and at least one to fill.", "Name them with --columns."
        )
    return survey.names.index(table.find(named)) if named else int((survey.values > 0).sum(axis=0).argmax())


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


def _added_columns(
    table: Table,
    survey: Survey,
    identifier: str | None,
    cleaning: Cleaning,
    result: Imputation,
    left_empty: dict[str, Booleans],
) -> dict[str, Column]:
    received = np.flatnonzero(result.donors >= 0)
    labels = np.full(len(survey), "", dtype=object)
    labels[received] = record_labels(table, identifier, result.donors[received])
    added: dict[str, Column] = {}
    for column, name in enumerate(survey.names):
        deduced, donated = result.deduced[:, column], result.donated[:, column]
        if np.isnan(survey.values[:, column]).any():
            added[f"{name}_donor"] = np.where(donated, labels, np.where(deduced, "deduced", ""))

    said = notes.RowNotes(len(survey))
    flagged = np.flatnonzero(cleaning.screening.flagged)
    said.add(flagged, np.array(notes.row_notes(survey, cleaning.screening), dtype=object)[flagged])
    said.add(np.flatnonzero(cleaning.pooled), "screened together with all classes")
    said.add(np.flatnonzero(~cleaning.judged & ~np.isnan(survey.values).any(axis=1)), "could not be screened")
    said.add_cells(result.deduced, survey.names, "deduced ")
    said.add_cells(result.donated, survey.names, "imputed ")
    said.add(np.flatnonzero(result.prorated), "prorated to the rules")
    said.add(np.flatnonzero(result.passed_over), "nearer donors could not be prorated")
    said.add(received[~cleaning.judged[result.donors[received]]], "the donor could not be screened")
    for reason, empty in left_empty.items():
        said.add_cells(empty, survey.names, "left empty: ", f", as {reason}")
    flags = pd.arrays.BooleanArray(cleaning.flagged, ~cleaning.judged)
    return added | {"outlier": flags, "note": np.array(said.texts, dtype=object)}
