"""Reads the formats that store typed columns: Parquet, SPSS, Stata and SAS."""

from collections.abc import Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from harness.tables.cells import EXACT_DIGITS, is_stored_number, narrowed
from harness.tables.layout import column_names, filled_cells
from harness.tables.limits import require_within_limits
from harness.tables.options import ReadOptions
from harness.tables.table import Table

READSTAT_READERS = {
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".dta": "read_dta",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}


def read_parquet(path: Path, options: ReadOptions) -> Table:
    import pyarrow.parquet as pq

    with path.open("rb") as stream, pq.ParquetFile(stream) as file:
        require_within_limits(path, rows=file.metadata.num_rows, columns=file.metadata.num_columns)
        frame = file.read().to_pandas(integer_object_nulls=True)
    for name, column in frame.items():
        if column.dtype == object and pd.api.types.infer_dtype(column) == "decimal":
            frame[name] = pd.Series([_plain_number(value) for value in column], frame.index, dtype=object)
    return table_from_frame(path, frame, options)


def _plain_number(value: Decimal | None) -> int | float | None:
    if value is None:
        return None
    return int(value) if value == int(value) and abs(value) >= 10**EXACT_DIGITS else float(value)


def read_statistical(path: Path, options: ReadOptions) -> Table:
    import pyreadstat

    read = getattr(pyreadstat, READSTAT_READERS[path.suffix.lower()])
    _, about = read(path, metadataonly=True, encoding=options.encoding)
    require_within_limits(path, rows=about.number_rows or 0, columns=about.number_columns)
    frame, about = read(path, encoding=options.encoding)
    return table_from_frame(path, frame, options, about.variable_value_labels)


def table_from_frame(
    path: Path, frame: pd.DataFrame, options: ReadOptions, labels: Mapping[str, Any] | None = None
) -> Table:
    require_within_limits(path, rows=len(frame), columns=frame.shape[1])
    counted = frame.index.names == [None] and pd.api.types.is_integer_dtype(frame.index)
    if not counted:
        unnamed = frame.index.names == [None]
        frame = frame.reset_index(names="row names" if unnamed else None, allow_duplicates=True)
    frame = frame.reset_index(drop=True)
    names = column_names(path, list(frame.columns))
    cells = pd.DataFrame(
        {name: narrowed(column) for name, (_, column) in zip(names, frame.items(), strict=True)}
    )
    records = np.flatnonzero(filled_cells(cells).any(axis=1))
    return Table(
        path=path,
        cells=cells.iloc[records].reset_index(drop=True),
        row_numbers=records + 1,
        options=options,
        value_labels={
            name: {code: label for code, label in codes.items() if is_stored_number(code)}
            for name, codes in (labels or {}).items()
        },
    )
