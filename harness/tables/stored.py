"""Reads the formats that store typed columns: Parquet, SPSS, Stata, SAS and R."""

import warnings
from collections.abc import Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from harness.errors import UsageError
from harness.tables.cells import EXACT_DIGITS, is_stored_number, narrowed
from harness.tables.layout import column_names, filled_cells
from harness.tables.limits import require_within_limits
from harness.tables.options import ReadOptions
from harness.tables.table import Table, find_name, listed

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
    return _table(path, frame, options)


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
    return _table(path, frame, options, about.variable_value_labels)


def read_r(path: Path, options: ReadOptions) -> Table:
    import rdata

    classes = {
        **rdata.conversion.DEFAULT_CLASS_MAP,
        "Date": lambda days, _: pd.to_datetime(pd.array(days, dtype="Float64"), unit="D").array,
        "POSIXct": lambda seconds, _: pd.to_datetime(pd.array(seconds, dtype="Float64"), unit="s").array,
        "integer64": _integer64,
    }
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about classes such as tibble, which are read as data frames
        parsed = rdata.parser.parse_data(path.read_bytes(), extension=path.suffix.lower())
        content = rdata.conversion.convert(parsed, classes, default_encoding=options.encoding or "utf-8")
    objects = content if isinstance(content, dict) else {path.stem: content}
    frames = {str(name): frame for name, value in objects.items() if (frame := _r_frame(value)) is not None}
    if not frames:
        raise UsageError(f"{path} holds no data frame or matrix. Save one with saveRDS().")
    if options.sheet is None and len(frames) > 1:
        raise UsageError(f"{path} holds several tables: {listed(frames)}. Choose one with --sheet.")
    name = find_name(options.sheet or next(iter(frames)), list(frames), kind="table", path=path)
    return _table(path, frames[name], options)


def _integer64(values: Any, _: object) -> Any:
    """bit64 keeps each integer in the bits of a double, and the smallest stands for NA."""
    integers = np.ascontiguousarray(np.ma.getdata(values), dtype=np.float64).view(np.int64)
    return pd.arrays.IntegerArray(integers, integers == np.iinfo(np.int64).min)


def _r_frame(value: Any) -> pd.DataFrame | None:
    if isinstance(value, pd.DataFrame):
        return value
    if getattr(value, "ndim", 0) != 2:
        return None
    frame: pd.DataFrame = value.to_pandas() if hasattr(value, "to_pandas") else pd.DataFrame(value)
    return frame.rename(columns=lambda name: name if isinstance(name, str) else f"V{name + 1}")


def _table(
    path: Path, frame: pd.DataFrame, options: ReadOptions, labels: Mapping[str, Any] | None = None
) -> Table:
    require_within_limits(path, rows=len(frame), columns=frame.shape[1])
    counted = frame.index.names == [None] and pd.api.types.is_integer_dtype(frame.index)
    if not counted:
        unnamed = frame.index.names == [None] or frame.index.names == ["dim_0"]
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
