"""Chooses the columns to analyse."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from numpy.typing import NDArray

from harness.errors import UsageError
from harness.tables.cells import matching
from harness.tables.identifiers import reason_in_name, reason_in_spelling, reason_in_values
from harness.tables.numerals import NUMERAL, Numerals, typed_part
from harness.tables.table import Table

_DIGITS = r"\p{Nd}[\p{Nd}.,．'\pZ]*"
# An amount in a dress that is not read: with a currency or unit, in brackets, or with its sign behind.
_DRESSED_AMOUNT = (
    rf"[-−(]?(?:\pL{{0,2}}\p{{Sc}}|(?:EUR|USD|GBP|CHF|kr\.?)\pZ)\pZ*[-−(]?{_DIGITS}\)?"
    rf"|[-−]?{_DIGITS}(?:%|\p{{Sc}}|\pZ\pL{{1,3}}\.?|-)|\({_DIGITS}\)|[０-９．，]+"
)
_DATE = r"(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4})(?:[ T].*)?"


@dataclass(frozen=True, kw_only=True, eq=False)
class Measurements:
    names: list[str]
    values: NDArray[np.float64]  # (n, p), NaN for missing
    left_out: dict[str, str]  # name -> reason
    notes: tuple[str, ...] = ()

    def describe(self) -> str:
        lines = [*self.notes, f"Columns used: {', '.join(self.names)}."]
        by_reason: dict[str, list[str]] = {}
        for name, reason in self.left_out.items():
            by_reason.setdefault(reason, []).append(name)
        lines += [f"Left out ({reason}): {', '.join(names)}." for reason, names in by_reason.items()]
        return "\n".join(lines)


def choose_measurements(
    table: Table, columns: Sequence[str] | None, reserved: Sequence[str] = ()
) -> Measurements:
    """The named columns, or else every column of numbers that is no identifier, code or date."""
    taken = {table.find(name) for name in reserved}
    left_out = {name: "given to another option" for name in table.names if name in taken}
    chosen: dict[str, NDArray[np.float64]] = {}
    if columns:
        for name in map(table.find, columns):
            if name in taken or name in chosen:
                raise UsageError(f"Column {name!r} is named twice. Give it once, and to one option only.")
            chosen[name] = table.numbers(name)
            if np.isnan(chosen[name]).all():
                raise UsageError(f"Column {name!r} of {table.path} is empty. Leave it out of --columns.")
        left_out |= {
            name: "not in --columns" for name in table.names if name not in chosen and name not in taken
        }
    else:
        for name in table.names:
            outcome = left_out.get(name) or _values_or_reason(table, name)
            if isinstance(outcome, str):
                left_out[name] = outcome
            else:
                chosen[name] = outcome
    if not chosen:
        reasons = "; ".join(f"{name!r}: {reason}" for name, reason in list(left_out.items())[:30])
        raise UsageError(
            f"{table.path} has no column of measurements ({reasons}). "
            "Name them with --columns, or check --separator."
        )
    values = np.column_stack(list(chosen.values()))
    _refuse_row_of_sums(table, values)
    return Measurements(names=list(chosen), values=values, left_out=left_out, notes=table.notes)


def _values_or_reason(table: Table, name: str) -> NDArray[np.float64] | str:
    column = table.cells[name]
    if isinstance(column.dtype, pd.CategoricalDtype):
        return "labelled codes"
    if column.dtype.kind in "mM":
        return "dates"
    if reason := reason_in_name(name):
        return reason
    numerals = table.numerals(column, table.options.missing)
    present = numerals.values[~np.isnan(numerals.values)]
    if numerals.stray.any() and (reason := _reason_in_words(column, numerals)):
        return reason
    if reason := reason_in_spelling(column):
        return reason
    labelled = np.isin(present, list(table.value_labels.get(name, ())))
    # A scale often has labels at its two ends only.
    if labelled.any() and 5 * len(np.unique(present[labelled])) >= len(np.unique(present)):
        return "labelled codes"
    values = table.require_numbers(name, numerals)
    if not len(present):
        return "empty"
    if len(present) > 1 and present.min() == present.max():
        return "constant"
    if reason := reason_in_values(present, first_column=name == table.names[0]):
        return reason
    if present[labelled].any():
        code = present[labelled & (present != 0)][0]
        label = table.value_labels[name][code]
        raise UsageError(
            f"{table.path}, row {table.row_numbers[(values == code).argmax()]}: column {name!r} holds "
            f"{code:.15g}, labelled {repr(label) if label else 'as a code'}. If that means missing, add "
            f"--missing={code:.15g}; if it is an amount, name the column in --columns."
        )
    return values


def _reason_in_words(column: pd.Series, numerals: Numerals) -> str | None:
    """Why a column with words is no column of numbers at all. None where the words are strays."""
    words = typed_part(column).filter(numerals.stray)
    amounts = matching(words, f"{NUMERAL}|{_DRESSED_AMOUNT}")
    present = numerals.values[~np.isnan(numerals.values)]
    if len(present) + amounts.sum() >= (~amounts).sum():
        return None
    # Many cells with a few symbols, such as x for suppressed, do not make a column text.
    if len(np.unique(present)) > len(pc.unique(words)):
        return None
    return "dates" if matching(words, _DATE).all() else "text"


def _refuse_row_of_sums(table: Table, values: NDArray[np.float64]) -> None:
    """A row of totals, whatever its label, would pass for the largest unit and double every total."""
    rows = []
    for column in values.T:
        column = np.nan_to_num(column)
        row = int(np.abs(column).argmax())
        scaled = column / (column[row] or 1.0)
        # The tolerance allows for totals that were rounded apart from their parts.
        if np.count_nonzero(column) > 5 and abs(scaled.sum() - 2) < 1e-4 and (scaled == 1).sum() == 1:
            rows.append(row)
    for row in rows:
        at_an_end = row in (0, len(values) - 1)
        if 2 * rows.count(row) >= values.shape[1] and (at_an_end or rows.count(row) > 1):
            raise UsageError(
                f"{table.path}, row {table.row_numbers[row]} is the sum of all other rows. "
                "Delete this row of totals."
            )
