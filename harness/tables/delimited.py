"""Reads CSV, TSV and other delimited text."""

import csv
import io
import re
from collections import Counter
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from harness.errors import UsageError
from harness.tables.cells import TEXT
from harness.tables.layout import TOP_ROWS, table_from_grid
from harness.tables.limits import require_within_limits
from harness.tables.numerals import is_numeral
from harness.tables.options import ReadOptions
from harness.tables.table import Table

_SEPARATORS = "\t;|,"  # the comma last: where another fits as well, the commas are decimal marks
_FIELDS_PER_BATCH = 50_000


def read_delimited(path: Path, options: ReadOptions) -> Table:
    text = _decode(path, options.encoding)
    require_within_limits(path, rows=(text.count("\n") or text.count("\r")) - 1)
    lines = io.StringIO(text, newline="")
    hint = re.match(r'"?sep=(.)"?[,;\t]*[\r\n]', text)  # Excel's way of naming the separator
    first_line = 2 if hint else 1
    top = list(islice(lines, first_line - 1, TOP_ROWS))
    separator = options.separator or (hint[1] if hint else _find_separator(top, path.suffix.lower()))
    padded = separator == " " or any(f'{separator} "' in line for line in top)
    lines.seek(0)
    if hint:
        lines.readline()
    fields, counts, row_numbers = _split(path, lines, first_line, separator, padded)
    require_within_limits(path, rows=len(counts) - 1, columns=counts.max(initial=0))

    starts = np.cumsum(counts) - counts
    columns = [
        fields.take(pa.array(starts + position, mask=counts <= position)).fill_null("")
        for position in range(counts.max(initial=0))
    ]
    if _lacks_name_for_row_names(text, separator, columns, counts):
        names = ["", *fields[: counts[0]].to_pylist()]
        columns = [
            pa.concat_arrays([pa.array([name], column.type), column[1:]])
            for name, column in zip(names, columns, strict=True)
        ]
        counts[0] += 1
    grid = pd.DataFrame({position: pd.array(column, dtype=TEXT) for position, column in enumerate(columns)})
    return table_from_grid(path, grid, row_numbers, options, separator=separator, field_counts=counts)


def _decode(path: Path, encoding: str | None) -> str:
    advice = (
        "Give its encoding with --encoding (cp1252 for Western Windows, cp932 for Japanese, utf-16 for "
        "Excel's Unicode text), or save it as CSV UTF-8."
    )
    try:
        text = path.read_bytes().decode(encoding or "utf-8")
    except LookupError:
        raise UsageError(f"--encoding {encoding!r} is not a known text encoding. Try cp1252.") from None
    except UnicodeError as error:
        raise UsageError(f"{path} is not {encoding or 'UTF-8'} text ({error}). {advice}") from None
    if "\0" in text:
        raise UsageError(f"{path} is not {encoding or 'UTF-8'} text: it holds zero bytes. {advice}")
    return text.removeprefix("\ufeff").removesuffix("\x1a")


def _find_separator(top: list[str], suffix: str) -> str:
    """The separator that cuts the most lines into one and the same number of fields."""
    lines = [line for line in top if line.strip()]
    if lines and "," not in lines[0] and all(map(is_numeral, lines[1:])) and "," in "".join(lines):
        return ";"  # a single column with decimal commas

    def regular_lines(separator: str) -> int:
        try:
            rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
            widths = Counter(len(row) for row in rows if len(row) > 1)
        except csv.Error:
            return 0
        return max(widths.values(), default=0)

    best = max(_SEPARATORS, key=regular_lines)
    if suffix in (".txt", ".dat") and regular_lines(" ") > 2 * regular_lines(best) + 1:
        return " "
    return best if regular_lines(best) else ","


def _split(
    path: Path, lines: io.StringIO, first_line: int, separator: str, padded: bool
) -> tuple[pa.Array, NDArray[np.int64], NDArray[np.int64]]:
    """All fields end to end, the number in each row, and the line on which each row starts."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=padded, strict=True)
    batches, batch, counts, lines_before = [], [], [], [0]
    try:
        for row in reader:
            batch += row
            counts.append(len(row))
            lines_before.append(reader.line_num)
            if len(batch) > _FIELDS_PER_BATCH:
                require_within_limits(path, rows=len(counts) - 1, columns=len(row))
                batches.append(pa.array(batch, pa.large_string()))
                batch = []
    except csv.Error as error:
        raise UsageError(
            f"{path}, row {lines_before[-1] + first_line} cannot be split into fields ({error}). "
            "Look there for a quotation mark without its partner, or give --separator."
        ) from None
    fields = pa.concat_arrays([*batches, pa.array(batch, pa.large_string())])
    return fields, np.array(counts, dtype=np.int64), np.array(lines_before[:-1], dtype=np.int64) + first_line


def _lacks_name_for_row_names(
    text: str, separator: str, columns: list[pa.Array], counts: NDArray[np.int64]
) -> bool:
    """R's write.table starts each record with its row name, and the header with no field for it."""
    records = counts[1:][counts[1:] > 0]
    return bool(
        len(records)
        and counts[0]
        and (records == counts[0] + 1).all()
        and (text.startswith('"') or separator.isspace())
        and columns[-1].unique().to_pylist() != [""]
        and len(columns[0][1:].filter(counts[1:] > 0).unique()) == len(records)
    )
