"""Tuning on a user's table, by its truth column or by errors planted in it."""

from copy import deepcopy
from dataclasses import replace
from functools import partial

import msgspec
import numpy as np
from msgspec.structs import asdict

import native
from harness._support.progress import progress
from harness.editing.request import SurveyRequest
from harness.editing.survey import Survey, read_survey
from harness.errors import UsageError
from harness.options.studies import TuneOptions
from harness.studies.tuning.optimum import GROUPS, Goal, Scored, cross_validate, optimise
from harness.studies.tuning.planting import Planting, plant
from harness.studies.tuning.results import AtLevel, SeededAudit, Tuned, Tuning
from harness.studies.tuning.scorers import Scorer, scorers_for
from harness.tables import Table
from native.numerics.arrays import Booleans, Floats

_TRUTH = {
    **dict.fromkeys(("1", "1.0", "1,0", "true", "t", "yes", "y", "outlier"), 1.0),
    **dict.fromkeys(("0", "0.0", "0,0", "false", "f", "no", "n", "regular"), 0.0),
    **dict.fromkeys(("", "na", "nan"), np.nan),
}
_LEVELS = (0.7, 0.8, 0.9, 0.95, 0.975, 0.99, 0.995, 0.999, 0.9999, 0.99999)


def tune_table(table: Table, options: TuneOptions, goal: Goal, audit: SeededAudit) -> Tuned:
    result = partial(Tuned, subject="table", audit=audit, file=table.name)
    truth_column = table.find(options.truth) if options.truth else None
    truth = None if truth_column is None else _read_truth(table, truth_column, options.outlier_value)
    rng = np.random.default_rng(options.seed)
    if options.scores and truth is not None:
        title = f"Scores in {table.find(options.scores)}"
        scores = table.numbers(options.scores)
        return result(tunings=[_tuned(title, "score", scores[None], truth[None], None, goal, rng)])

    roles, survey = _items(table, SurveyRequest.of(options), truth_column)
    if truth is None:
        planting = Planting(options.plant or Planting.share, options.factor or Planting.factor).sized_for(
            survey
        )
        copies = [plant(survey, planting, rng) for _ in range(planting.copies)]
    else:
        planting, copies = None, [(survey, truth)]
    surveys, truths = [copy for copy, _ in copies], np.array([marks for _, marks in copies])

    scorers, tunings = scorers_for(table, survey, roles, options), []
    with progress(len(scorers)) as shown:
        for scorer in scorers:
            shown.working_on(scorer.title)
            scores, flags = map(np.array, zip(*map(scorer.score, surveys), strict=True))
            # Each method draws from the same state, so its folds do not depend on the methods before it.
            tuning = _tuned(scorer.title, scorer.unit, scores, truths, flags, goal, deepcopy(rng))
            level = _best_level(scorer, surveys, np.where(np.isnan(scores), np.nan, truths), goal)
            tunings.append(msgspec.structs.replace(tuning, columns=survey.names, at_level=level))
            shown.advance()
    return result(tunings=tunings, columns_note="\n".join(survey.choices), planting=planting)


def _items(table: Table, roles: SurveyRequest, truth_column: str | None) -> tuple[SurveyRequest, Survey]:
    survey = read_survey(table, roles)
    if truth_column not in survey.names:
        return roles, survey
    if roles.columns or len(survey.names) == 1:
        raise UsageError(
            f"Column {truth_column!r} cannot be both the truth and an item.", "Name the items with --columns."
        )
    roles = replace(roles, columns=[name for name in survey.names if name != truth_column])
    return roles, read_survey(table, roles)


def _tuned(
    title: str,
    unit: str,
    scores: Floats,
    truth: Floats,
    usual: Booleans | None,
    goal: Goal,
    rng: np.random.Generator,
) -> Tuning:
    """Find the best threshold for one scorer.

    Arrays are (copies, n). All copies of a row are resampled together.
    """
    used = ~np.isnan(scores + truth)
    if not 0 < truth[used].sum() < used.sum():
        raise UsageError(
            f"{title}: the rows that have a score are not of both kinds.",
            "Add rows, or choose other columns.",
        )
    rows, places = np.unique(used.nonzero()[1], return_inverse=True)
    groups = rng.permutation(len(rows))[places] % GROUPS
    scored = Scored(scores[used], truth[used] == 1, groups, None if usual is None else usual[used])
    return Tuning(
        **asdict(optimise(scored, goal, rng)),
        title=title,
        unit=unit,
        cross_validated=cross_validate(scored, goal, rng),
        without_truth=int(np.isnan(truth).sum()),
        unscored=int((np.isnan(scores) & ~np.isnan(truth)).sum()),
    )


def _best_level(scorer: Scorer, surveys: list[Survey], truth: Floats, goal: Goal) -> AtLevel | None:
    """Find the best level.

    `detect` takes no threshold, so each of these levels is run. Of equally good ones the highest is taken.
    """
    if scorer.flag_at is None:
        return None
    used, tried = ~np.isnan(truth), []
    for level in reversed(_LEVELS):
        flags = np.array([scorer.flag_at(survey, level) for survey in surveys])
        found = goal.measures(native.confusion(flags[used], truth[used] == 1))
        if goal.by != "false_alarm" or found.false_alarm_rate <= goal.false_alarm_bound:
            tried.append(AtLevel(**asdict(found), level=level))
    return max(tried, key=lambda one: one.value, default=None)


def _read_truth(table: Table, column: str, outlier_value: str | None) -> Floats:
    """Read the truth as 1 for an outlier, 0 for a regular row, and NaN where the cell is empty."""
    cells = [cell.casefold() for cell in table.text(column)]
    codes = _TRUTH
    if outlier_value is not None:
        empty = {cell: code for cell, code in _TRUTH.items() if np.isnan(code)}
        codes = dict.fromkeys(cells, 0.0) | empty | {outlier_value.strip().casefold(): 1.0}
    if (unknown := next((row for row, cell in enumerate(cells) if cell not in codes), None)) is not None:
        raise table.error(
            unknown,
            column,
            f"holds {table.text(column)[unknown]!r}",
            "The truth must be 1 or 0, true or false, yes or no; else name the outliers' code with --outlier-value.",
        )
    truth = np.array([codes[cell] for cell in cells])
    if not ((truth == 1).any() and (truth == 0).any()):
        marked = "every row" if (truth == 1).any() else "no row"
        raise UsageError(
            f"Column {column!r} marks {marked} as an outlier.",
            "Tuning needs rows of both kinds.",
            column=column,
        )
    return truth
