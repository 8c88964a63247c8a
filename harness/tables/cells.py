"""Turns a column of cells, typed or stored, into text."""

import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

TEXT = pd.StringDtype("pyarrow", na_value=np.nan)
EXACT_DIGITS = 15  # a float, and so a spreadsheet, keeps any number of this many digits


def holds_numbers(column: pd.Series) -> bool:
    return column.dtype.kind in "iuf"


def is_stored_number(cell: object) -> bool:
    return isinstance(cell, int | float | np.integer | np.floating) and not isinstance(cell, bool)


def matching(texts: pa.Array, pattern: str) -> NDArray[np.bool_]:
    """Which texts match the pattern from end to end."""
    return np.asarray(pc.match_substring_regex(texts, f"^(?:{pattern})$"), dtype=bool)


def as_text(column: pd.Series, decimal: str = ".") -> pa.Array:
    """Each cell as a person would type it: 7 for 7.0, and nothing for a missing value."""
    if column.dtype.kind == "f":
        texts = pc.replace_substring(_floats_as_text(column), ".", decimal)
    elif column.dtype.kind in "iub" or isinstance(column.dtype, pd.StringDtype):
        texts = pa.array(column)
    else:
        cells = zip(column, column.isna(), strict=True)
        texts = pa.array([None if missing else _cell_as_text(cell, decimal) for cell, missing in cells])
    texts = texts.cast(pa.large_string()).fill_null("")
    return texts.combine_chunks() if isinstance(texts, pa.ChunkedArray) else texts


def _floats_as_text(column: pd.Series) -> pa.Array:
    values = column.to_numpy(dtype=np.float32 if column.dtype == np.float32 else np.float64, na_value=np.nan)
    texts = pa.array(values, from_pandas=True).cast(pa.string())
    large = np.abs(values) >= 1e10  # from here on Arrow writes an exponent, which amounts do not have
    plain = [_cell_as_text(value, ".") for value in values[large].tolist()]
    return pc.replace_with_mask(texts, pa.array(large), pa.array(plain, pa.string()))


def _cell_as_text(cell: object, decimal: str) -> str:
    if isinstance(cell, bool | np.bool_):
        return str(cell).lower()
    if isinstance(cell, float | np.floating):
        return str(cell).removesuffix(".0").replace(".", decimal)
    if isinstance(cell, datetime.datetime):
        return str(cell).removesuffix(" 00:00:00")
    return str(cell)


def narrowed(column: pd.Series) -> pd.Series:
    """A column of Python objects in the one type that they share, if they do."""
    kind = pd.api.types.infer_dtype(column) if column.dtype == object else None
    if kind == "integer" and column.dropna().abs().max() < 2**63:
        return column.astype("Int64")
    if kind in ("floating", "mixed-integer-float"):
        return column.astype(np.float64)
    if kind == "boolean":
        return column.astype("boolean")
    return column.astype(TEXT) if kind in ("string", "empty") else column
