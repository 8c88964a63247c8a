"""Reads and writes Excel workbooks."""

import datetime
import io
import math
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import openpyxl
import pandas as pd
from openpyxl.cell import WriteOnlyCell
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.cell.read_only import EMPTY_CELL

from harness.errors import UsageError
from harness.tables.cells import EXACT_DIGITS, is_stored_number, narrowed
from harness.tables.layout import TOP_ROWS, table_from_grid
from harness.tables.limits import require_within_limits
from harness.tables.numerals import is_numeral
from harness.tables.options import ReadOptions
from harness.tables.table import Table, find_name, listed

_SHEET_ROWS, _SHEET_COLUMNS, _CELL_LENGTH = 1_048_576, 16_384, 32_767


def read_workbook(path: Path, options: ReadOptions) -> Table:
    with zipfile.ZipFile(path) as archive:
        require_within_limits(path, size=sum(member.file_size for member in archive.infolist()))
    with _opened(path, formulas=False) as book:
        title = _choose_sheet(path, book, options.sheet)
        notes = (f"Read sheet {title!r}.",) if len(book.worksheets) > 1 else ()
        rows, row_numbers, valueless = [], [], set()
        for number, cells in enumerate(book[title].iter_rows(), 1):
            row = [_shown_value(cell) for cell in cells]
            valueless |= {
                cell.coordinate
                for cell in cells
                if cell.value is None and cell is not EMPTY_CELL and cell.data_type == "n"
            }
            while row and row[-1] is None:
                row.pop()
            if row:
                rows.append(row)
                row_numbers.append(number)
    require_within_limits(path, rows=len(rows), columns=max(map(len, rows), default=0))
    if valueless:
        _refuse_uncomputed_formulas(path, title, valueless)
    grid = pd.DataFrame(rows, dtype=object)
    table = table_from_grid(path, grid, np.array(row_numbers, dtype=np.int64), options, notes=notes)
    for name, column in table.cells.items():
        table.cells[name] = narrowed(column)
    return table


@contextmanager
def _opened(path: Path, *, formulas: bool) -> Iterator[Any]:
    with warnings.catch_warnings(), path.open("rb") as file:
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions, not values
        with closing(openpyxl.load_workbook(file, read_only=True, data_only=not formulas)) as book:
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # some programs record too small a size, which would drop rows
            yield book


def _choose_sheet(path: Path, book: Any, wanted: str | None) -> str:
    if wanted is not None:
        return find_name(wanted, [sheet.title for sheet in book.worksheets], kind="sheet", path=path)
    visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    titles: list[str] = [sheet.title for sheet in list(filter(_has_records, visible)) or visible]
    if len(titles) != 1:
        raise UsageError(f"{path} has several sheets: {listed(titles)}. Choose one with --sheet.")
    return titles[0]


def _has_records(sheet: Any) -> bool:
    rows = sheet.iter_rows(max_row=TOP_ROWS, values_only=True)
    return sum(any(is_numeral(str(value)) for value in row) for row in rows) > 1


def _shown_value(cell: Any) -> object:
    """The cell's value; but 7 under the format 000 is the code 007."""
    if type(cell.value) is int and re.fullmatch("00+", cell.number_format):
        return str(cell.value).zfill(len(cell.number_format))
    return cell.value


def _refuse_uncomputed_formulas(path: Path, title: str, valueless: set[str]) -> None:
    with _opened(path, formulas=True) as book:
        for cells in book[title].iter_rows():
            for cell in cells:
                if cell.data_type == "f" and cell.coordinate in valueless:
                    raise UsageError(
                        f"{path}, cell {cell.coordinate} holds a formula that was never computed. "
                        "Open the workbook in a spreadsheet program and save it."
                    )


def workbook_bytes(frame: pd.DataFrame) -> bytes:
    if len(frame) >= _SHEET_ROWS or frame.shape[1] > _SHEET_COLUMNS:
        raise UsageError(
            f"{len(frame):,} rows of {frame.shape[1]:,} columns do not fit a sheet. Write .csv or .parquet."
        )
    columns = [
        [str(name), *np.where(column.notna(), column.astype(object), np.array(None))]
        for name, column in frame.items()
    ]
    for column in columns:
        for number, value in enumerate(column, 1):
            if isinstance(value, str) and (len(value) > _CELL_LENGTH or ILLEGAL_CHARACTERS_RE.search(value)):
                raise UsageError(
                    f"Row {number} of column {column[0]!r} has a control character or more text than a "
                    "sheet's cell can hold. Write .csv or .parquet."
                )
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("data")
    for row in zip(*columns, strict=True):
        sheet.append([_sheet_cell(sheet, value) for value in row])
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def _sheet_cell(sheet: Any, value: Any) -> object:
    if value is None or isinstance(value, bool | np.bool_):
        return None if value is None else bool(value)
    if isinstance(value, datetime.date | datetime.time) and getattr(value, "tzinfo", None) is None:
        return value
    cell = WriteOnlyCell(sheet, str(value))
    too_long = isinstance(value, int | np.integer) and abs(value) >= 10**EXACT_DIGITS
    # Left to itself, openpyxl takes text after = for a formula and rounds numbers to 16 digits.
    cell.data_type = "n" if is_stored_number(value) and math.isfinite(value) and not too_long else "s"
    return cell
