"""`outlierbench detect`, from its options to its files."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from harness._support.results import Record
from harness.editing.methods import QUICK_MSD_ITEMS, Recipe, read_recipes, suited_to
from harness.editing.notes import headline, remarks, row_notes, rule_remarks
from harness.editing.output import Output, flag_column, steps, with_columns
from harness.editing.screening import Screening, screen
from harness.editing.summary import detection_summary
from harness.editing.survey import Survey, read_survey
from harness.errors import UsageError
from harness.table_options import open_table


def run_detect(options: Mapping[str, Any]) -> None:
    recipes = read_recipes(options)
    output = Output(options["out"], "flags.csv", options["file"])
    table = open_table(options)
    survey = read_survey(table, options)
    screenings = screen_each(survey, suited_to(survey, recipes, options))
    if not any(screening.scored.any() for screening in screenings):
        reasons = dict.fromkeys(remark for screening in screenings for remark in remarks(survey, screening))
        raise UsageError("\n  ".join(["No row could be scored, so nothing was written.", *reasons]))
    print_findings(survey, screenings)

    def results() -> Record:
        summary = detection_summary(table, survey, screenings, options)
        return {"source": table.path.name, "detection": summary}

    output.write(with_columns(table.cells, _flag_columns(survey, screenings)), table, "detection", results)


def screen_each(survey: Survey, recipes: Sequence[Recipe]) -> list[Screening]:
    if len(survey.names) > QUICK_MSD_ITEMS and any(recipe.method == "msd" for recipe in recipes):
        print(
            "MSD's work doubles with each column, so this may take minutes. --method bacon is quick.",
            flush=True,
        )
    total, cells = len(recipes) * len(survey.class_names), len(recipes) * survey.values.size
    with steps(total, "fitting", cells=cells) as step:
        return [screen(survey, recipe, step) for recipe in recipes]


def print_findings(survey: Survey, screenings: Sequence[Screening]) -> None:
    said = [remarks(survey, screening) for screening in screenings]
    shared = [remark for remark in said[0] if all(remark in own for own in said)]
    for line in (*rule_remarks(survey), *shared):
        print(line)
    for screening, own in zip(screenings, said, strict=True):
        print("\n  ".join([headline(screening), *(remark for remark in own if remark not in shared)]))


def _flag_columns(survey: Survey, screenings: Sequence[Screening]) -> dict[str, Any]:
    """The plain columns repeat the first recipe's. A suffix names whatever varies."""
    varying = [
        part for part in ("method", "transform") if len({getattr(s.recipe, part) for s in screenings}) > 1
    ]
    columns: dict[str, Any] = {}
    for screening in screenings:
        own = {
            "squared_distance": screening.distances,
            "outlier": flag_column(screening.flagged, screening.judged),
            "note": np.array(row_notes(survey, screening), dtype=object),
        }
        suffix = "".join(f"_{getattr(screening.recipe, part)}" for part in varying).replace("-", "_")
        columns = (columns or own) | {f"{name}{suffix}": values for name, values in own.items()}
    return columns
