"""Reads the columns that options name: lists of them, sampling weights and classes."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from harness.errors import UsageError
from harness.tables.table import Table


@dataclass(frozen=True, kw_only=True, eq=False)
class Classes:
    numbers: NDArray[np.int64]  # (n,), positions in `names`; -1 for a record without a class
    names: list[str]  # in order of first appearance; [""] when there are no classes
    notes: tuple[str, ...] = ()  # for the user, such as the spellings that were taken as one


def column_list(table: Table, given: str | Iterable[Hashable] | None) -> list[str]:
    """The table's own names for those given. Commas separate names, unless they are part of one."""
    names: list[str] = []
    for text in map(str, [given] if isinstance(given, str) else () if given is None else given):
        names += [text] if table.has(text) else filter(str.strip, text.split(","))
    return [table.find(name) for name in names]


def sampling_weights(table: Table, column: str) -> NDArray[np.float64]:
    column = table.find(column)
    weights = table.numbers(column)
    for row in np.flatnonzero(~(weights >= 0))[:1]:
        found = "missing" if np.isnan(weights[row]) else f"{weights[row]:g}"
        raise UsageError(
            f"The weight in column {column!r}, {table.row_names([row])[0]} is {found}.",
            "Every record needs a finite weight of zero or more.",
            column=column,
            row=int(table.row_numbers[row]),
        )
    return weights


def read_classes(table: Table, by: Sequence[str]) -> Classes:
    """Each combination of the columns' values is a class."""
    if not by:
        return Classes(numbers=np.zeros(len(table), dtype=np.int64), names=[""])
    keys = pd.DataFrame({name: table.text(name) for name in by})
    groups = keys.mask(keys == "").groupby(list(keys.columns), sort=False)
    numbers = np.asarray(groups.ngroup().fillna(-1), dtype=np.int64)
    found, firsts = np.unique(numbers, return_index=True)
    if found[-1] < 0:
        raise UsageError(
            f"No record has a value in {' and '.join(by)}.", "Name another column with --by.", column=by[0]
        )
    return Classes(numbers=numbers, names=[" / ".join(key) for key in keys.to_numpy()[firsts[found >= 0]]])
