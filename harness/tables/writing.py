"""Turns columns into the bytes of a file. What no job has read as numbers is not interpreted."""

import re
from collections.abc import Buffer, Iterable, Mapping
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from harness.errors import UsageError
from harness.tables.cells import EXACT_DIGITS, as_text, holds_numbers, matching
from harness.tables.column import Column
from harness.tables.formats import delimited
from harness.tables.formats.frames import frame_columns
from harness.tables.identifiers import CODE, IDENTIFIER
from harness.tables.numerals import read_numerals, typed_part
from harness.tables.reading import missing_package
from harness.tables.table import Table

_TYPED_WRITERS = {
    ".xlsx": ("workbook", "write"),
    ".parquet": ("parquet", "write"),
    ".rds": ("rfiles", "write"),
    ".sav": ("statistical", "write_spss"),
    ".dta": ("statistical", "write_stata"),
}
_SUFFIXES = (".csv", ".tsv", *_TYPED_WRITERS)
_DECLARING_MISSING = (".parquet", ".rds", ".sav", ".dta")
_CENTS_AT_RISK = 1e13  # a float cannot keep two decimals of larger amounts


def require_table_suffix(path: Path | str) -> None:
    """Refuse, before any work is done, a file name that `table_bytes` cannot serve."""
    _known_suffix(Path(path).suffix, f" to {path}")


def table_bytes(frame: pd.DataFrame, suffix: str, like: Table | None = None) -> bytes:
    """The frame without its index. `like` is the input, whose locale, labels and types are kept."""
    columns = frame_columns(frame)
    for name, own in like.columns.items() if like else ():
        if name in columns:
            cells = columns[name].cells
            columns[name] = own if own.cells.equals(cells) else replace(own, cells=cells, stored=None)
    whole = like is not None and len(like) == len(frame)
    return b"".join(
        file_parts(columns, suffix, like if like is None or whole else replace(like, stored=None))
    )


def file_parts(
    columns: Mapping[str, Column], suffix: str, like: Table | None, names: Mapping[str, str] | None = None
) -> Iterable[Buffer]:
    """The contents of a file. `names` gives the input's name for each column from it; by default, the same."""
    suffix = _known_suffix(suffix, f" as {suffix!r}")
    columns = dict(columns)
    if like is not None:
        own = {name: name for name in columns if name in like.columns} if names is None else names
        for name, own_name in own.items():
            columns[name] = for_format(like, own_name, columns[name], suffix)
    if suffix in _TYPED_WRITERS:
        try:
            content: bytes = _writer(suffix)(columns, like.stored if like else None)
        except OSError as error:
            cause = f"Cannot prepare the {suffix} file in the temporary folder: {error.strerror}."
            raise UsageError(cause, "Make room there, or write .csv.") from None
        return [content]
    decimal = decimal_mark(like) if like else "."
    separator = like.separator if like else None
    if separator is None or separator.isspace():
        separator = ";" if decimal == "," else ","
    return delimited.write(columns, "\t" if suffix == ".tsv" else separator, decimal)


def decimal_mark(table: Table, name: str | None = None) -> str:
    """The mark for new numbers in a column. Where no analysed column shows one, semicolons suggest commas."""
    own = table.analysed.get(name) if name else None
    shown = next(filter(None, table.analysed.values()), None)
    return table.options.decimal or own or shown or ("," if table.separator == ";" else ".")


def for_format(table: Table, name: str, column: Column, suffix: str) -> Column:
    """A column of the table, in the types that it takes in a file with this suffix."""
    if name in table.analysed and suffix not in _DECLARING_MISSING:
        column = column.without_codes()  # or they would pass for amounts
    cells, as_stored = column.cells, column.stored is not None and not column.changed
    if suffix not in _TYPED_WRITERS or holds_numbers(cells) or as_stored:
        return column
    if name in table.analysed:
        column = column.without_codes()  # codes of text cannot be declared for numbers
        return column.with_cells(
            _amounts(column.cells, decimal_mark(table, name), keep_words=suffix == ".xlsx")
        )
    if table.separator and name not in table.named and table.reason_in_name(name) not in (IDENTIFIER, CODE):
        return column.with_cells(_plain_numbers(cells, table.separator))
    return column


def _amounts(cells: pd.Series, mark: str, *, keep_words: bool) -> pd.Series:
    """An analysed column as numbers, but for those that a float would round."""
    numerals, texts = read_numerals(cells, mark), typed_part(cells)
    if not matching(texts, ".+").any():
        return cells
    kept = numerals.stray & keep_words
    for row in np.flatnonzero(np.abs(numerals.values) >= _CENTS_AT_RISK).tolist():
        kept[row] = _digits(texts[row].as_py()) not in ("", _digits(repr(float(numerals.values[row]))))
    numbers = pd.Series(numerals.values)
    return numbers.astype(object).mask(kept, cells) if kept.any() else numbers


def _digits(text: str) -> str:
    return re.sub(r"[eE].*|\D", "", text).strip("0")


def _plain_numbers(cells: pd.Series, separator: str) -> pd.Series:
    """Typed text as numbers, only if the numbers spell exactly that text again, in any locale."""
    texts = as_text(cells)
    whole = rf"0|-?[1-9]\d{{0,{EXACT_DIGITS - 1}}}|"
    if not matching(texts, ".+").any():
        return cells
    if matching(texts, whole).all():
        return pd.Series(read_numerals(cells, ".").values).astype("Int64")
    if separator == "," and matching(texts, rf"-?\d+\.\d+|{whole}").all():
        numbers = pd.Series(read_numerals(cells, ".").values)
        if as_text(numbers).equals(texts):
            return numbers
    return cells


def _writer(suffix: str) -> Any:
    module, function = _TYPED_WRITERS[suffix]
    return getattr(import_module(f"harness.tables.formats.{module}"), function)


def _known_suffix(suffix: str, target: str) -> str:
    suffix = suffix.lower()
    if suffix not in _SUFFIXES:
        raise UsageError(f"Cannot write a table{target}.", f"End the name in one of {', '.join(_SUFFIXES)}.")
    if suffix in _TYPED_WRITERS:
        try:
            _writer(suffix)
        except ImportError as error:
            raise missing_package(error, suffix) from None
    return suffix
