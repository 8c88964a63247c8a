"""The plain records behind a detection report. They hold a record's values only when asked to."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from harness._support.results import Record
from harness.editing import grids
from harness.editing.notes import headline, remarks, row_notes, rule_remarks
from harness.editing.screening import Screening
from harness.editing.survey import Survey, record_labels
from harness.tables import Table
from native.methods.transforms import box_cox
from native.numerics.arrays import Floats

REVIEWED_ROWS = 200
PLOTTED_ITEMS = 8
_LEAST_CONTRIBUTORS = 3  # a sum over fewer records gives their values away


def detection_summary(
    table: Table, survey: Survey, screenings: Sequence[Screening], options: Mapping[str, Any]
) -> Record:
    first, show_values = screenings[0].recipe, options["show_values"]
    raw = np.where(survey.values == 0, np.nan, survey.values) if first.zeros_missing else survey.values
    transformed = {"none": raw} | {s.recipe.transform: s.transformed for s in screenings}
    return {
        "rows": len(survey),
        "items": survey.names,
        "classes": [
            {"name": name, "rows": len(members)}
            for name, members in zip(survey.class_names, survey.members, strict=True)
        ],
        "settings": {"seed": first.seed, "unscaled": first.unscaled, "zeros_missing": first.zeros_missing},
        "show_values": show_values,
        "weighted": survey.weights is not None,
        "rules": rule_remarks(survey),
        "runs": [_run(survey, screening) for screening in screenings],
        "review": _review(table, survey, screenings, options),
        "totals": _totals(survey, screenings, show_values),
        "boxes": {name: [grids.box(x) for x in values.T] for name, values in transformed.items()},
        "powers": [box_cox_power(x) for x in raw.T] if "box-cox" in transformed else None,
        "matrices": _matrices(survey, screenings),
    }


def box_cox_power(column: Floats) -> float | None:
    positive = column[column > 0]
    return box_cox(positive).power if len(np.unique(positive)) > 1 else None


def _run(survey: Survey, screening: Screening) -> Record:
    judged, recipe = screening.judged, screening.recipe
    return {
        "method": recipe.method,
        "transform": recipe.transform,
        "title": recipe.title,
        "level": recipe.level_text,
        "headline": headline(screening),
        "remarks": remarks(survey, screening),
        "scored": screening.scored.sum(),
        "flagged": screening.flagged.sum(),
        "by_distance": (screening.distances > screening.cutoffs).sum(),
        "not_scored": (~judged).sum(),
        "class_flagged": [screening.flagged[members].sum() for members in survey.members],
        "class_failures": [fit.failure for fit in screening.fits],
        "distances": grids.distance_grid(screening),
    }


def _review(
    table: Table, survey: Survey, screenings: Sequence[Screening], options: Mapping[str, Any]
) -> Record:
    """Rows that break a rule come first, then those that more runs flag, then the more remote."""
    flags = np.array([screening.flagged for screening in screenings])
    rows = np.flatnonzero(flags.any(axis=0))
    ratios = np.array([s.distances[rows] / s.cutoffs[rows] for s in screenings])
    telling = flags[:, rows].argmax(axis=0)  # the first run that flags each row
    ratio, votes = ratios[telling, np.arange(len(rows))], flags[:, rows].sum(axis=0)
    breaks = (np.abs(survey.rule_gaps[rows]) > 0).any(axis=1)
    ranked = np.lexsort((-np.nan_to_num(ratio), -votes, ~breaks))[:REVIEWED_ROWS]
    shown = options["show_values"]
    notes = {run: row_notes(survey, screenings[run], amounts=shown) for run in set(telling[ranked].tolist())}
    listed = [
        {
            "label": label,
            "class": survey.class_names[survey.classes[row]] if survey.classes[row] >= 0 else "",
            "votes": votes[place],
            "run": run,
            "squared_distance": float(f"{screenings[run].distances[row]:.3g}"),
            "over_cutoff": float(f"{ratio[place]:.3g}"),
            "note": notes[run][row],
            "values": survey.values[row] if shown else None,
        }
        for place, row, run, label in zip(
            ranked,
            rows[ranked],
            telling[ranked],
            record_labels(table, options["identifier"], rows[ranked]),
            strict=True,
        )
    ]
    return {"flagged": len(rows), "listed": listed}


def _totals(survey: Survey, screenings: Sequence[Screening], show_values: bool) -> list[Record]:
    """Sums for the first run. The others get shares only, since two sums could differ by one record."""
    weights = np.ones(len(survey)) if survey.weights is None else survey.weights
    totals = []
    for amounts in np.nan_to_num(survey.values).T * weights:
        total, without = amounts.sum(), []
        for screening in screenings:
            parts = (np.count_nonzero(amounts[side]) for side in (screening.flagged, ~screening.flagged))
            safe = show_values or not any(0 < count < _LEAST_CONTRIBUTORS for count in parts)
            without.append(amounts[~screening.flagged].sum() if safe else None)
        totals.append(
            {
                "all": total
                if show_values or not 0 < np.count_nonzero(amounts) < _LEAST_CONTRIBUTORS
                else None,
                "without": without[0],
                "shares": [
                    None if rest is None or not total else round(1 - rest / total, 3) for rest in without
                ],
            }
        )
    return totals


def _matrices(survey: Survey, screenings: Sequence[Screening]) -> list[Record]:
    """Runs in twos, for the upper and the lower triangle: the first method's transforms, or else the methods."""
    runs = [screening for screening in screenings if screening.scored.any()]
    if not runs or len(survey.names) < 2:
        return []
    if len(own := [run for run in runs if run.recipe.method == runs[0].recipe.method]) > 1:
        runs = own
    matrices = []
    for start in range(0, len(runs), 2):
        pair = runs[start], runs[(start + 1) % len(runs)]
        for raw in (True, False) if any(run.recipe.transform != "none" for run in pair) else (True,):
            triangles = [
                {"title": run.recipe.title}
                | grids.scatter_grids((survey.values if raw else run.transformed)[:, :PLOTTED_ITEMS], run)
                for run in pair
            ]
            matrices.append({"raw": raw, "triangles": triangles})
    return matrices
