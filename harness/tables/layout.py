"""Finds the header and the records in a grid of cells that a person laid out."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from numpy.typing import NDArray

from harness.errors import UsageError
from harness.tables.cells import as_text, holds_numbers
from harness.tables.identifiers import reason_in_name
from harness.tables.numerals import is_numeral
from harness.tables.options import ReadOptions
from harness.tables.table import Table

TOP_ROWS = 100  # the header is looked for among these
_TOTAL = re.compile(r"(grand |sub-? ?)?(totals?|totaal|total[et]|sum|summe|gesamt|insgesamt|合計|総計):?")


def filled_cells(grid: pd.DataFrame) -> NDArray[np.bool_]:
    filled = np.empty(grid.shape, dtype=bool, order="F")
    for position, (_, column) in enumerate(grid.items()):
        if holds_numbers(column):
            filled[:, position] = column.notna()
        else:
            texts = as_text(column)
            filled[:, position] = pc.invert(pc.or_(pc.equal(texts, ""), pc.utf8_is_space(texts)))
    return filled


def table_from_grid(
    path: Path,
    grid: pd.DataFrame,
    row_numbers: NDArray[np.int64],
    options: ReadOptions,
    *,
    separator: str | None = None,
    field_counts: NDArray[np.int64] | None = None,
    notes: tuple[str, ...] = (),
) -> Table:
    """`field_counts` gives the number of fields on each line of a text file."""
    filled = filled_cells(grid)
    rows, columns = np.flatnonzero(filled.any(axis=1)), np.flatnonzero(filled.any(axis=0))
    if not len(rows):
        raise UsageError(f"{path} is empty.")
    top = _texts(grid.iloc[rows[:TOP_ROWS], columns])
    start = _header_position(top)
    header, records = rows[start], rows[start + 1 :]
    if field_counts is not None:
        _require_whole_lines(path, filled, field_counts, row_numbers, header, records)
    _require_names(path, top[start], row_numbers[header])
    if start:
        notes += (f"The column names are in row {row_numbers[header]}; the rows above were passed over.",)
    kept = filled[header:, columns].any(axis=0)
    cells = grid.iloc[records, columns[kept]].reset_index(drop=True)
    cells.columns = pd.Index(column_names(path, np.array(top[start], dtype=object)[kept].tolist()))
    for last in _texts(cells.tail(1)):
        label = next(text for text in last if text)
        if _TOTAL.fullmatch(label.casefold()):
            raise UsageError(
                f"{path}, row {row_numbers[records[-1]]} is headed {label!r}. Delete this row of totals."
            )
    return Table(
        path=path,
        cells=cells,
        row_numbers=row_numbers[records],
        options=options,
        separator=separator,
        notes=notes,
    )


def column_names(path: Path, header: Sequence[object]) -> list[str]:
    names = [str(name).strip() or f"column {number}" for number, name in enumerate(header, 1)]
    for name, count in Counter(names).items():
        if count > 1:
            raise UsageError(f"{path} has {count} columns named {name!r}. Give each its own name.")
    return names


def _texts(grid: pd.DataFrame) -> list[list[str]]:
    columns = [as_text(column).to_pylist() for _, column in grid.items()]
    return [[text.strip() for text in row] for row in zip(*columns, strict=True)]


def _header_position(rows: list[list[str]]) -> int:
    """The first row that spans the table, below any titles, comments and names of column groups."""
    # The first column counts as filled, since R and pandas leave it without a name.
    spans = [1 + sum(map(bool, row[1:])) for row in rows]
    widest = max(spans)
    for position, (row, span) in enumerate(zip(rows[:-1], spans, strict=False)):
        below = rows[position + 1]
        names_below = spans[position + 1] > span and _only_years(below)
        comment = row[0].startswith("#") and span < widest
        if 2 * span > widest and not names_below and not comment:
            return position
    return spans.index(widest)


def _only_years(row: list[str]) -> bool:
    """Whether the row holds no numbers but years."""
    return all(re.fullmatch(r"(19|20)\d\d", text) for text in row if is_numeral(text))


def _require_names(path: Path, header: list[str], row_number: int) -> None:
    """Years and item codes can name columns. Other numbers show that the first row is a record."""
    numbers = [name for name in header if is_numeral(name)]
    counted = len(numbers) > 1 and numbers == [str(number) for number in range(len(numbers))]
    item_codes = all(map(str.isdigit, numbers)) and reason_in_name(header[0])
    if not (_only_years(header) or counted or item_codes):
        raise UsageError(
            f"{path}, row {row_number} should hold the column names, but holds the number {numbers[0]}. "
            "Put one row above the records that names every column in words."
        )


def _require_whole_lines(
    path: Path,
    filled: NDArray[np.bool_],
    counts: NDArray[np.int64],
    row_numbers: NDArray[np.int64],
    header: int,
    records: NDArray[np.intp],
) -> None:
    """A field too many or too few shifts values into the wrong columns, or shows a file cut short."""
    if not len(records):
        return
    named = np.flatnonzero(filled[header])[-1] + 1
    overflowing = filled[records, counts[header] :].any(axis=1)
    usual = max(np.bincount(counts[records]).argmax(), counts[header])
    faulty = records[(counts[records] < named) | (counts[records] > usual) | overflowing]
    if len(faulty):
        raise UsageError(
            f"{path}, row {row_numbers[faulty[0]]} has {counts[faulty[0]]} field(s), but the header in row "
            f"{row_numbers[header]} has {counts[header]}. Complete or delete the row, put quotes around "
            "values that contain the separator, or give --separator."
        )
