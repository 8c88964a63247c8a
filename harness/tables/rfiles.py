"""Reads R's .rds and .rda files, without R."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from harness.errors import UsageError
from harness.tables.layout import column_names
from harness.tables.options import ReadOptions
from harness.tables.stored import table_from_frame
from harness.tables.table import Table, find_name, listed


@dataclass(frozen=True)
class _Labelled:
    """A column that haven took from SPSS, Stata or SAS."""

    values: Any
    labels: dict[Any, str]


def read_r(path: Path, options: ReadOptions) -> Table:
    import rdata

    classes: dict[Any, Any] = {
        **rdata.conversion.DEFAULT_CLASS_MAP,
        "data.frame": partial(_data_frame, path, rdata.conversion.DEFAULT_CLASS_MAP["data.frame"]),
        "Date": partial(_times, "D"),
        "POSIXct": partial(_times, "s"),
        "integer64": _integer64,
        "haven_labelled": _labelled,
    }
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about classes such as tibble, which are read as data frames
        parsed = rdata.parser.parse_data(path.read_bytes(), extension=path.suffix.lower())
        _blank_functions(parsed.object, rdata.parser.RObjectType)
        content = rdata.conversion.convert(parsed, classes, default_encoding=options.encoding or "utf-8")
    objects = content if isinstance(content, dict) else {path.stem: content}
    tables = {str(name): value for name, value in objects.items() if getattr(value, "ndim", 0) == 2}
    if not tables:
        raise UsageError(f"{path} holds no data frame or matrix. Save one with saveRDS().")
    if options.sheet is None and len(tables) > 1:
        raise UsageError(f"{path} holds several tables: {listed(tables)}. Choose one with --sheet.")
    chosen = tables[find_name(options.sheet or next(iter(tables)), list(tables), kind="table", path=path)]
    if isinstance(chosen, pd.DataFrame):
        return table_from_frame(path, chosen, options, chosen.attrs["labels"])
    return table_from_frame(path, _matrix_as_frame(chosen), options)


def _blank_functions(entry: Any, types: Any) -> None:
    """A workspace often holds functions beside its tables, and rdata fails to convert some of them."""
    while entry.info.type is types.LIST:
        value, entry = entry.value
        if value.info.type is types.CLO:
            value.info.type = types.NILVALUE


def _data_frame(path: Path, construct: Any, columns: Any, attributes: Mapping[str, Any]) -> Any:
    column_names(path, attributes["names"])  # of two columns with one name, rdata keeps only the last
    labels = {name: column.labels for name, column in columns.items() if isinstance(column, _Labelled)}
    columns = {name: column.values if name in labels else column for name, column in columns.items()}
    for name, column in columns.items():
        if getattr(column, "ndim", 1) > 1:
            if column.shape[1] > 1:
                raise UsageError(f"Column {str(name)!r} of {path} is a table itself. Split it into columns.")
            columns[name] = np.ravel(column)  # as scale() leaves it
    frame = construct(columns, attributes)
    frame.attrs["labels"] = labels
    return frame


def _labelled(values: Any, attributes: Mapping[str, Any]) -> _Labelled:
    column, codes = pd.Series(values), attributes.get("labels")
    missing = column.isin(attributes.get("na_values", ()))
    if "na_range" in attributes:
        missing |= column.between(*attributes["na_range"])
    labels = dict.fromkeys(
        [] if codes is None else np.asarray(codes).tolist(), ""
    )  # rdata drops their wording
    return _Labelled(column.mask(missing).array, labels)


def _times(unit: Any, values: Any, _: object) -> Any:
    return pd.to_datetime(pd.Series(values), unit=unit).array


def _integer64(values: Any, _: object) -> Any:
    """bit64 keeps each integer in the bits of a double, and the smallest stands for NA."""
    integers = np.ascontiguousarray(np.ma.getdata(values), dtype=np.float64).view(np.int64)
    return pd.arrays.IntegerArray(integers, integers == np.iinfo(np.int64).min)


def _matrix_as_frame(matrix: Any) -> pd.DataFrame:
    frame: pd.DataFrame = matrix.to_pandas() if hasattr(matrix, "to_pandas") else pd.DataFrame(matrix)
    frame = frame.rename_axis(index=None, columns=None)
    return frame.rename(columns=lambda name: name if isinstance(name, str) else f"V{name + 1}")
