"""The job of `detect`: a table in; flags, notes and findings out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from harness._support.progress import progress
from harness.editing.notes import findings, remarks, row_notes
from harness.editing.recipe import Recipe, read_recipes
from harness.editing.request import ScreenRequest, SurveyRequest
from harness.editing.screening import Screening, screen
from harness.editing.survey import Survey, read_survey
from harness.errors import UsageError
from harness.tables import Table
from native.numerics.arrays import Floats

type Column = Floats | NDArray[np.object_] | pd.arrays.BooleanArray


@dataclass(frozen=True, kw_only=True, eq=False)
class Detected:
    table: Table
    identifier: str | None
    survey: Survey
    screenings: list[Screening]  # one per recipe
    findings: list[str]  # the lines that sum up the run


def detect_table(table: Table, roles: SurveyRequest, request: ScreenRequest) -> Detected:
    recipes = read_recipes(request)
    survey = read_survey(table, roles)
    screenings = screen_each(survey, recipes)
    if not any(screening.judged.any() for screening in screenings):
        reasons = dict.fromkeys(remark for screening in screenings for remark in remarks(survey, screening))
        raise UsageError("\n  ".join(["No row could be scored, so nothing was written.", *reasons]))
    return Detected(
        table=table,
        identifier=roles.identifier,
        survey=survey,
        screenings=screenings,
        findings=[*survey.choices, *findings(survey, screenings)],
    )


def screen_each(survey: Survey, recipes: Sequence[Recipe]) -> list[Screening]:
    # The matrices are small, and BLAS's further threads would only spin.
    with threadpool_limits(1), progress(len(recipes) * len(survey.class_names), even_steps=True) as shown:
        shown.working_on("classes fitted")
        return [screen(survey, recipe, shown.advance) for recipe in recipes]


def added_columns(detected: Detected) -> dict[str, Column]:
    """The plain columns repeat the first recipe's. A suffix names whatever varies."""
    recipes = [screening.recipe for screening in detected.screenings]
    varying = [part for part in ("method", "transform") if len({getattr(r, part) for r in recipes}) > 1]
    columns: dict[str, Column] = {}
    for screening in detected.screenings:
        own: dict[str, Column] = {
            "squared_distance": screening.distances,
            "outlier": pd.arrays.BooleanArray(screening.flagged, ~screening.judged),
            "note": np.array(row_notes(detected.survey, screening), dtype=object),
        }
        suffix = "".join(f"_{getattr(screening.recipe, part)}" for part in varying).replace("-", "_")
        columns = (columns or own) | {f"{name}{suffix}": values for name, values in own.items()}
    return columns
