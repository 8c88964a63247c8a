"""Reads numbers as any locale types them, and never guesses what 1.234 means."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from harness.tables.cells import as_text, holds_numbers, is_stored_number, matching

MISSING_WORDS = ("", ".", "na", "n/a", "#n/a", "<na>", "nan", "null", "#null!")
_SPACERS = " \u00a0\u202f\u2009'’"
_GROUPERS = {".": f"[,{_SPACERS}]", ",": f"[.{_SPACERS}]"}
_AMBIGUOUS = r"[-+−]?[1-9]\d{0,2}[.,]\d{3}"
# An activity code such as 47.11 has its point in every locale, so it says nothing about other columns.
_DOTTED_CODE = r"\d\d\.\d\d?|0\d\.\d+"


def _numeral(mark: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}(?:{_GROUPERS[mark]}\d{{3}})+"
    if mark == ".":
        grouped += r"|[1-9]\d?(?:,\d\d)+,\d{3}"  # lakhs and crores
    return rf"[-+−]?(?:(?:\d+|{grouped})(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+−]?\d+)?"


NUMERAL = f"{_numeral('.')}|{_numeral(',')}"


@dataclass(frozen=True, eq=False)
class Numerals:
    """A column read as numbers. Every array has one entry per cell."""

    values: NDArray[np.float64]  # NaN where missing or stray
    stray: NDArray[np.bool_]  # neither a finite number nor missing
    ambiguous: NDArray[np.bool_]  # a number whose size depends on a decimal mark that nothing settles


def is_numeral(text: str) -> bool:
    return re.fullmatch(NUMERAL, text.strip()) is not None


def typed_part(column: pd.Series) -> pa.Array:
    """The trimmed text of the cells, blank where a cell is stored as a number."""
    if column.dtype == object:
        column = column.mask(column.map(is_stored_number))
    return pc.utf8_trim_whitespace(as_text(column))


def shown_decimal_mark(columns: Iterable[pd.Series]) -> str | None:
    """The decimal mark that the columns leave no doubt about, if they agree on one."""
    marks = set()
    for column in columns:
        if not holds_numbers(column):
            texts = pc.unique(typed_part(column).slice(0, 5000))
            texts = texts.filter(~matching(texts, _DOTTED_CODE))
            if 2 * matching(texts, NUMERAL).sum() >= len(texts):
                marks.add(_own_mark(texts))
    marks.discard(None)
    return marks.pop() if len(marks) == 1 else None


def read_numerals(
    column: pd.Series, *, decimal: str | None, likely: str | None, missing: Sequence[str] = ()
) -> Numerals:
    """Read by the stated `decimal` mark, else by the column's own, else by the table's `likely` one."""
    nowhere = np.zeros(len(column), dtype=bool)
    if holds_numbers(column):
        values, stray, ambiguous = column.to_numpy(np.float64, na_value=np.nan, copy=True), nowhere, nowhere
    else:
        texts = typed_part(column)
        words = pa.array([word.lower() for word in (*MISSING_WORDS, *missing)])
        present = ~np.asarray(pc.is_in(pc.utf8_lower(texts), words))
        texts = texts.filter(present)
        mark = decimal or _own_mark(texts) or likely
        values, ambiguous = np.full(len(column), np.nan), nowhere.copy()
        if mark is None:
            ambiguous[present] = matching(texts, _AMBIGUOUS)
        values[present] = _to_floats(texts, mark or ".")
        stray = present & np.isnan(values)
        if column.dtype == object:
            stored = column.map(is_stored_number).to_numpy(bool)
            values[stored] = column[stored].to_numpy(np.float64)
    codes = _to_floats(pa.array(missing, pa.string()), decimal or likely or ".")
    infinite = np.isinf(values) & ~np.isin(values, codes)
    values[np.isinf(values) | np.isin(values, codes)] = np.nan
    return Numerals(values, stray | infinite, ambiguous)


def _own_mark(texts: pa.Array) -> str | None:
    """The mark under which more of the texts are numbers."""
    if not pc.any(pc.match_substring(texts, ",")).as_py():
        texts = texts.filter(pc.match_substring(texts, "."))
        if _favoured_mark(texts.slice(0, 100)) == "." and _plain_floats(texts) is not None:
            return "."
    return _favoured_mark(texts)


def _favoured_mark(texts: pa.Array) -> str | None:
    point, comma = (matching(texts, _numeral(mark)).sum() for mark in ".,")
    return None if point == comma else "." if point > comma else ","


def _plain_floats(texts: pa.Array) -> NDArray[np.float64] | None:
    try:
        texts.slice(0, 100).cast(pa.float64())  # a column of words fails here, at little cost
        return np.asarray(texts.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None


def _to_floats(texts: pa.Array, mark: str) -> NDArray[np.float64]:
    if mark == "." or not pc.any(pc.match_substring(texts, ".")).as_py():
        plain = _plain_floats(texts if mark == "." else pc.replace_substring(texts, mark, "."))
        if plain is not None:
            return plain
    valid = matching(texts, _numeral(mark))
    digits = pc.replace_substring_regex(texts.filter(valid), _GROUPERS[mark], "")
    digits = pc.replace_substring(pc.replace_substring(digits, mark, "."), "−", "-")
    values = np.full(len(texts), np.nan)
    values[valid] = np.asarray(digits.cast(pa.float64()))
    return values
