"""A table's records as editing sees them: items, classes, weights and edit rules."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from harness.editing.request import SurveyRequest
from harness.editing.rules import describe, parse_rule
from harness.errors import UsageError
from harness.tables import Table, choose_measurements, column_list, read_classes, sampling_weights
from native.methods.relations import Relation, find_relations, with_tolerance
from native.numerics.arrays import Floats, Integers
from native.numerics.sample import LARGEST_VALUE

MOST_ITEMS = 100


@dataclass(frozen=True, kw_only=True, eq=False)
class Survey:
    names: list[str]
    values: Floats  # (n, p), NaN for missing
    classes: Integers  # (n,), positions in class_names; -1 for a record without a class
    class_names: list[str]  # [""] when there are no classes
    weights: Floats | None = None
    rules: tuple[Relation, ...] = ()  # those declared, then the identities found
    declared: int = 0
    choices: tuple[str, ...] = ()  # lines that say which columns were taken, and why not the others

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def members(self) -> list[Integers]:
        """The rows of each class, in order."""
        order = np.argsort(self.classes, kind="stable")
        return np.split(order, np.searchsorted(self.classes[order], np.arange(len(self.class_names))))[1:]

    @cached_property
    def rule_texts(self) -> list[str]:
        return [describe(rule, self.names) for rule in self.rules]

    @cached_property
    def rule_gaps(self) -> Floats:
        """(n, rules): 0 where a rule holds, NaN where one of its terms is missing."""
        return np.array([rule.gaps(self.values) for rule in self.rules]).reshape(-1, len(self)).T

    def part(self, rows: Integers) -> Self:
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, values=self.values[rows], classes=self.classes[rows], weights=weights)

    def as_one_class(self) -> Self:
        return replace(self, classes=np.zeros(len(self), dtype=np.int64), class_names=[""])


def read_survey(table: Table, request: SurveyRequest, further_items: Sequence[str] = ()) -> Survey:
    """The columns of the rules and `further_items` are items, whether or not the request names them."""
    by = column_list(table, request.by)
    reserved = [*by, *filter(None, (request.identifier, request.weights)), *_earlier_results(table)]
    declared = [parse_rule(text, table) for text in request.rules]
    needed = [name for signs in declared for name in signs]
    needed += map(table.find, further_items)
    chosen = choose_measurements(table, column_list(table, request.columns) or None, reserved)
    if further := [name for name in dict.fromkeys(needed) if name not in chosen.names]:
        left_out = chosen.left_out
        chosen = choose_measurements(table, [*chosen.names, *further], reserved)
        chosen = replace(chosen, left_out={name: left_out[name] for name in chosen.left_out})
    _require_usable(table, chosen.names, chosen.values)

    rules = [Relation(np.array([signs.get(name, 0.0) for name in chosen.names])) for signs in declared]
    classes = read_classes(table, by)
    survey = Survey(
        names=chosen.names,
        values=chosen.values,
        classes=classes.numbers,
        class_names=classes.names,
        weights=sampling_weights(table, request.weights) if request.weights else None,
        rules=_all_rules([with_tolerance(rule, chosen.values) for rule in rules], chosen.values),
        declared=len(rules),
        choices=(*chosen.describe().splitlines(), *classes.notes),
    )
    for text, gaps in zip(survey.rule_texts[: len(rules)], survey.rule_gaps.T, strict=False):
        if (broken := int((np.abs(gaps) > 0).sum())) > (gaps == 0).sum():
            raise UsageError(
                f"The rule {text} is broken by {broken:,} of the {np.isfinite(gaps).sum():,} records that "
                "have all its items.",
                "Check its terms and signs.",
            )
    return survey


def record_labels(table: Table, identifier: str | None, rows: Integers) -> list[str]:
    """What to call these records: the identifier, with the file's row where that alone would not tell."""
    places = table.row_names(rows)
    if not identifier:
        return places
    texts = pd.Series(table.text(identifier))
    unclear = (texts.duplicated(keep=False) | (texts == "")).to_numpy()[rows]
    return [
        f"{text} ({place})".strip() if add else text
        for text, place, add in zip(texts.iloc[rows].tolist(), places, unclear.tolist(), strict=True)
    ]


def _earlier_results(table: Table) -> list[str]:
    """The numeric columns that `detect` and `impute` add are no measurements in a later run."""
    if not {"outlier", "note"} <= set(table.names):
        return []
    return [name for name in table.names if name.startswith("squared_distance") or name.endswith("_donor")]


def _require_usable(table: Table, names: list[str], values: Floats) -> None:
    if len(names) > MOST_ITEMS:
        raise UsageError(
            f"{len(names):,} columns are past the limit of {MOST_ITEMS}.", "Choose with --columns."
        )
    for row, column in np.argwhere(np.abs(values) > LARGEST_VALUE)[:1]:
        fault = f"holds {values[row, column]:g}, too large to compute with"
        raise table.error(row, names[column], fault, "Correct it, or pass it to --missing.")


def _all_rules(declared: list[Relation], values: Floats) -> tuple[Relation, ...]:
    """The declared rules, and the identities in the data that do not follow from them."""
    rules = list(declared)
    for found in find_relations(values):
        matrix = np.array([rule.coefficients / np.abs(rule.coefficients).max() for rule in (*rules, found)])
        if not declared or np.linalg.matrix_rank(matrix, 1e-6) > np.linalg.matrix_rank(matrix[:-1], 1e-6):
            rules.append(found)
    return tuple(rules)
