"""What a user's code can be given, by name. Both sides get theirs from here."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from harness.catalogue.data.dataset import Dataset
from harness.catalogue.pair import Settings
from harness.porting.user_code.mapping import Coding
from rbridge.conversion import from_python, to_python
from rbridge.values import Value

WHOLE_TABLE = "data"
_COLUMNS: WeakKeyDictionary[Dataset, dict[str, Callable[[], Value]]] = WeakKeyDictionary()


def variables(
    data: Dataset, settings: Settings, coding: Coding, *, in_call: bool, wanted: Callable[[str], bool]
) -> dict[str, Any]:
    """Make fresh copies of the `wanted` variables. In a call, a column named `x`, `weights` or `seed` comes first."""
    found: dict[str, Any] = {name: np.array(values) for name, values in data.arrays.items() if wanted(name)}
    found |= {name: value for name, value in settings.items() if wanted(name)}
    if "x" in found and coding.input == "data frame":
        found["x"] = _measurements(data)
    if in_call:
        frame = _measurements(data) if data.frame is None else data.frame
        for name, column in _columns(data, frame).items():
            if wanted(name):
                found[name] = to_python(column(), scalars=False)
        if wanted(WHOLE_TABLE):
            found[WHOLE_TABLE] = frame.copy()
    return found


def _columns(data: Dataset, frame: pd.DataFrame) -> dict[str, Callable[[], Value]]:
    """Give each column as R's value, which is made once, when a call first names it."""
    if data not in _COLUMNS:
        _COLUMNS[data] = {
            str(name): cache(partial(_column, frame, place)) for place, name in enumerate(frame.columns)
        }
    return _COLUMNS[data]


def _column(frame: pd.DataFrame, place: int) -> Value:
    return from_python(frame.iloc[:, place].array)


def _measurements(data: Dataset) -> pd.DataFrame:
    x = data.x.reshape(len(data.x), -1)
    names = data.column_names or [f"V{column + 1}" for column in range(x.shape[1])]
    return pd.DataFrame(x, columns=list(names), copy=True)
