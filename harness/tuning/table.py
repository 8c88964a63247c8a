"""Tuning on a user's table, whose truth column says which rows are outliers."""

import numpy as np
from msgspec.structs import asdict

import native
from harness.errors import UsageError
from harness.tables import Table, choose_measurements, column_list
from harness.tuning.optimum import GROUPS, Goal, Scored, cross_validate, optimise
from harness.tuning.request import TuningRequest
from harness.tuning.results import Tuning
from native.numerics.arrays import Booleans, Floats

_TRUTH = {
    **dict.fromkeys(("1", "1.0", "1,0", "true", "t", "yes", "y", "outlier"), 1.0),
    **dict.fromkeys(("0", "0.0", "0,0", "false", "f", "no", "n", "regular"), 0.0),
    **dict.fromkeys(("", "na", "nan"), np.nan),
}


def tune_table(table: Table, request: TuningRequest, goal: Goal) -> tuple[list[Tuning], str | None]:
    """The tunings, and a note of the columns that the detectors were given."""
    if not request.truth:
        raise UsageError("Nothing says which rows are outliers.", "Name that column: --truth COLUMN.")
    truth = _read_truth(table, table.find(request.truth), request.outlier_value)
    rng = np.random.default_rng(request.seed)

    def tuned(
        title: str, unit: str, scores: Floats, usual: Booleans | None = None, columns: list[str] | None = None
    ) -> Tuning:
        used = ~np.isnan(scores + truth)
        groups = rng.permutation(int(used.sum())) % GROUPS
        scored = Scored(scores[used], truth[used] == 1, groups, None if usual is None else usual[used])
        return Tuning(
            **asdict(optimise(scored, goal, rng)),
            title=title,
            unit=unit,
            columns=columns,
            cross_validated=cross_validate(scored, goal, rng),
            without_truth=int(np.isnan(truth).sum()),
            unscored=int((np.isnan(scores) & ~np.isnan(truth)).sum()),
        )

    if request.scores:
        return [
            tuned(f"Scores in {table.find(request.scores)}", "score", table.numbers(request.scores))
        ], None

    chosen = choose_measurements(table, column_list(table, request.columns) or None, [request.truth])
    names, tunings = list(chosen.names), []
    values = native.labelled(chosen.values, names, table.row_numbers.tolist())
    for detector in request.detectors_for(len(names), ["fqn"]):
        fit = detector.fit(values)
        distances = np.sqrt(fit.squared_distances)
        tunings.append(tuned(detector.title, detector.threshold_unit, distances, fit.outliers, names))
    return tunings, chosen.describe()


def _read_truth(table: Table, column: str, outlier_value: str | None) -> Floats:
    """1 for an outlier, 0 for a regular row, NaN where the cell is empty."""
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
