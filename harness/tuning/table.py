"""Tuning on a user's table, whose truth column says which rows are outliers."""

from collections.abc import Mapping
from typing import Any

import numpy as np

import native
from harness._support.results import Record
from harness.commands.options import split_commas
from harness.errors import UsageError
from harness.table_options import open_table
from harness.tables import Table, choose_measurements
from harness.tuning.detectors import find_detector
from harness.tuning.optimum import GROUPS, Goal, Scored, cross_validate, tune
from native.numerics.arrays import Booleans, Floats

_TRUTH = {
    **dict.fromkeys(("1", "1.0", "1,0", "true", "t", "yes", "y", "outlier"), 1.0),
    **dict.fromkeys(("0", "0.0", "0,0", "false", "f", "no", "n", "regular"), 0.0),
    **dict.fromkeys(("", "na", "nan"), np.nan),
}


def tune_table(options: Mapping[str, Any], goal: Goal) -> list[Record]:
    if not options["truth"]:
        raise UsageError("Name the column that says which rows are outliers: --truth COLUMN.")
    table = open_table(options)
    truth = _read_truth(table, table.find(options["truth"]), options["outlier_value"])
    rng = np.random.default_rng(options["seed"])

    def tuned(title: str, unit: str, scores: Floats, usual: Booleans | None) -> Record:
        used = ~np.isnan(scores + truth)
        groups = rng.permutation(int(used.sum())) % GROUPS
        scored = Scored(scores[used], truth[used] == 1, groups, None if usual is None else usual[used])
        return tune(scored, goal, rng) | {
            "title": title,
            "unit": unit,
            "cross_validated": cross_validate(scored, goal, rng),
            "without_truth": int(np.isnan(truth).sum()),
            "unscored": int((np.isnan(scores) & ~np.isnan(truth)).sum()),
        }

    if column := options["scores"]:
        if options["detectors"] or options["columns"]:
            raise UsageError("--scores takes the place of --detector and --columns. Give one or the other.")
        return [tuned(f"Scores in {table.find(column)}", "score", table.numbers(column), None)]

    chosen = choose_measurements(table, split_commas(options["columns"]) or None, [options["truth"]])
    print(chosen.describe())
    p, tunings = len(chosen.names), []
    for name in split_commas(options["detectors"]) or ["msd" if p > 1 else "fqn"]:
        detector = find_detector(name, p)
        fit = detector.fit(native.labelled(chosen.values, chosen.names, table.row_numbers.tolist()))
        record = tuned(detector.title, detector.unit, np.sqrt(fit.squared_distances), fit.outliers)
        tunings.append(record | {"columns": chosen.names})
    return tunings


def _read_truth(table: Table, column: str, outlier_value: str | None) -> Floats:
    """1 for an outlier, 0 for a regular row, NaN where the cell is empty."""
    cells = [cell.casefold() for cell in table.text(column)]
    codes = _TRUTH
    if outlier_value is not None:
        empty = {cell: code for cell, code in _TRUTH.items() if np.isnan(code)}
        codes = dict.fromkeys(cells, 0.0) | empty | {outlier_value.strip().casefold(): 1.0}
    if (unknown := next((row for row, cell in enumerate(cells) if cell not in codes), None)) is not None:
        raise UsageError(
            f"Column {column!r}, row {table.row_numbers[unknown]} holds {table.text(column)[unknown]!r}. "
            "The truth must be 1 or 0, true or false, yes or no; else name the outliers' code with --outlier-value."
        )
    truth = np.array([codes[cell] for cell in cells])
    if not ((truth == 1).any() and (truth == 0).any()):
        marked = "every row" if (truth == 1).any() else "no row"
        raise UsageError(f"Column {column!r} marks {marked} as an outlier. Tuning needs rows of both kinds.")
    return truth
