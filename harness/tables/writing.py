"""Turns a data frame into the bytes of a file, so that text stays text and numbers stay numbers."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from harness.errors import UsageError
from harness.tables.cells import TEXT, as_text, holds_numbers, matching, narrowed
from harness.tables.identifiers import reason_in_name, reason_in_spelling
from harness.tables.numerals import typed_part
from harness.tables.table import Table

_SUFFIXES = (".csv", ".tsv", ".xlsx", ".parquet")
_FORMULA = r"(?s)\s*[-+=@].*|[\t\r].*"
_SIGNED_NUMBER = r"\s*[-+][\d.,'’\pZ]*(?:\d[eE][-+]?\d+)?\s*"


def require_table_suffix(path: Path | str) -> None:
    """Refuse, before any work is done, a file name that `table_bytes` cannot serve."""
    _known_suffix(Path(path).suffix, f" to {path}")


def table_bytes(frame: pd.DataFrame, suffix: str, like: Table | None = None) -> bytes:
    """The frame without its index. `like` is the input, whose separator and decimal mark are kept."""
    suffix = _known_suffix(suffix, f" as {suffix!r}")
    if suffix in (".csv", ".tsv"):
        separator = like.separator if like is not None else None
        decimal = _decimal_mark(like) if like is not None else "."
        if separator is None or separator.isspace():
            separator = ";" if decimal == "," else ","
        return _delimited_bytes(frame, "\t" if suffix == ".tsv" else separator, decimal)
    frame = frame.copy(deep=False)
    for position, (name, column) in enumerate(frame.items()):
        frame.isetitem(position, _with_numbers(str(name), narrowed(column), like).array)
    if suffix == ".xlsx":
        from harness.tables.workbook import workbook_bytes  # openpyxl is slow to import

        return workbook_bytes(frame)
    return _parquet_bytes(frame)


def with_amounts(table: Table, name: str, amounts: NDArray[np.float64]) -> pd.Series:
    """A column with `amounts` in the cells where they are not NaN, and every other cell as it was."""
    column, given = table.cells[name], ~np.isnan(amounts)
    if isinstance(column.dtype, pd.StringDtype):
        texts = as_text(pd.Series(amounts), _decimal_mark(table))
        return column.mask(given, pd.Series(texts, index=column.index, dtype=column.dtype))
    column = column.astype(np.float64 if holds_numbers(column) else object)
    return column.mask(given, pd.Series(amounts, index=column.index))


def _known_suffix(suffix: str, target: str) -> str:
    if suffix.lower() not in _SUFFIXES:
        raise UsageError(f"Cannot write a table{target}. End the name in one of {', '.join(_SUFFIXES)}.")
    return suffix.lower()


def _decimal_mark(like: Table) -> str:
    """Where whole numbers show no mark, semicolons point to a locale with decimal commas."""
    if like.decimal is None and like.separator == ";":
        points = (matching(as_text(column), r"\s*[-+]?\d*\.\d+\s*") for _, column in like.cells.items())
        return "." if any(found.any() for found in points) else ","
    return like.decimal or "."


def _delimited_bytes(frame: pd.DataFrame, separator: str, decimal: str) -> bytes:
    header = separator.join(_fields(pd.Series(frame.columns, dtype=TEXT), separator, decimal).to_pylist())
    columns = [_fields(column, separator, decimal) for _, column in frame.items()]
    lines = pc.binary_join_element_wise(*columns, pa.scalar(separator, pa.large_string()))
    text = "\n".join([header, *(line or '""' for line in lines.to_pylist()), ""])
    # Without the byte-order mark, Excel reads UTF-8 in the local code page.
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")


def _fields(column: pd.Series, separator: str, decimal: str) -> pa.Array:
    texts = as_text(column, decimal)
    if not holds_numbers(column):
        formulas = matching(texts, _FORMULA)
        formulas[formulas] = ~matching(texts.filter(formulas), _SIGNED_NUMBER)
        texts = _wrapped(texts, formulas, "'", "")
    elif separator not in (decimal, ".", "-"):
        return texts
    # A spreadsheet in another locale splits at another separator, which could lay a formula bare.
    special = rf'["\r\n\x{{{ord(separator):x}}}]|[,;\t]\s*[-+=@]'
    quoted = np.asarray(pc.match_substring_regex(texts, special))
    return _wrapped(pc.replace_substring(texts, '"', '""'), quoted, '"', '"') if quoted.any() else texts


def _wrapped(texts: pa.Array, chosen: pa.Array, before: str, after: str) -> pa.Array:
    if not chosen.any():
        return texts
    start, end, nothing = (pa.scalar(text, texts.type) for text in (before, after, ""))
    return pc.if_else(chosen, pc.binary_join_element_wise(start, texts, end, nothing), texts)


def _with_numbers(name: str, column: pd.Series, like: Table | None) -> pd.Series:
    """Amounts that a text file could only hold as text become numbers, in a format that has types."""
    if like is None or like.separator is None or name not in like.cells or column.dtype.kind != "O":
        return column
    if reason_in_name(name) not in (None, "named like a sampling weight") or reason_in_spelling(column):
        return column
    texts = typed_part(column)
    if matching(texts, r"\d+[eE]\d+|\+\d{7,}").any() or matching(texts, r"\d\d\.\d\d|NA|").all():
        return column  # perhaps codes such as 12E3 or 47.10, or telephone numbers
    numerals = like.numerals(column)
    if numerals.stray.any() or numerals.ambiguous.any() or np.isnan(numerals.values).all():
        return column
    return pd.Series(numerals.values)


def _parquet_bytes(frame: pd.DataFrame) -> bytes:
    import pyarrow.parquet as pq

    columns = []
    for _, column in frame.items():
        try:
            columns.append(pa.array(column))
        except (pa.ArrowException, OverflowError):  # numbers among words: a column has one type
            columns.append(pc.if_else(column.isna().to_numpy(), None, as_text(column)))
    pq.write_table(pa.table(columns, names=list(map(str, frame.columns))), buffer := io.BytesIO())
    return buffer.getvalue()
