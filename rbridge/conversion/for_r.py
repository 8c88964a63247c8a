"""A Python object as an R value."""

import dataclasses
import datetime
import inspect
from collections import deque
from collections.abc import Callable, Collection, Mapping, MappingView
from contextlib import suppress
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from functools import cache
from typing import Any, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.extensions import ExtensionArray
from pandas.api.types import infer_dtype, is_scalar

from rbridge.values import (
    LARGEST_EXACT,
    MANY_RECORDS,
    S4,
    Kind,
    List,
    Names,
    Opaque,
    Records,
    Value,
    Vector,
    data_frame,
    single,
    text,
    vector,
)

_LARGEST_INTEGER = 2**31 - 1
_DEEPEST = 50
_NUMBERS = ("floating", "mixed-integer-float", "decimal", "integer-na")
_PLAIN_KINDS: dict[type, Kind] = {
    float: "double", np.float64: "double", int: "integer", np.int64: "integer",
    bool: "logical", np.bool_: "logical", str: "character",
}  # fmt: skip

type Marks = Callable[[Any, Vector | List], Vector | List]


def from_python(
    thing: Any, *, wanted: Collection[str] = (), marked: Marks = lambda thing, value: value
) -> Value:
    """A gap in pandas, a masked entry and None in a list become NA; numpy's NaN stays NaN.

    A list of scalars is a vector. Other lists, tuples, mappings and the public attributes of other objects
    are R lists. Of an object's properties, only those named in `wanted` are read. `marked` is shown
    the thing and each part but plain scalars and records beside its value, and may add what R has no place for.
    """
    return _Walk(wanted, marked).value(thing)


def collected(thing: Any) -> Any:
    """Compute a lazy table of polars. Anything else is returned as it is."""
    kind = type(thing)
    return thing.collect() if kind.__name__ == "LazyFrame" and kind.__module__.startswith("polars") else thing


class _Walk:
    def __init__(self, wanted: Collection[str], marked: Marks) -> None:
        self._wanted, self._marked = wanted, marked
        self._above: list[int] = []
        self._names = cache(text)  # records share them

    def value(self, thing: Any) -> Value:
        if id(thing) in self._above or len(self._above) > _DEEPEST:
            return Opaque("cycle", type(thing).__name__)
        kind = _PLAIN_KINDS.get(type(thing))
        if kind and (kind != "integer" or abs(int(thing)) <= _LARGEST_INTEGER):
            return single(kind, thing)
        self._above.append(id(thing))
        try:
            value = self._convert(thing)
            return self._marked(thing, value) if isinstance(value, Vector | List) else value
        finally:
            self._above.pop()

    def _convert(self, thing: Any) -> Value:
        if type(thing) is dict:  # spares each of many records the tests below
            return self._list(thing.values(), [_label(key) for key in thing])
        match thing:
            case None | Vector() | List() | S4() | Opaque():
                return thing
            case Enum():
                return self.value(thing.value)
            case bytes() | bytearray():
                return vector("raw", np.frombuffer(thing, np.uint8))
            case float() | complex():
                return self._array(np.array([thing]))
            case Fraction():
                return vector("double", float(thing))
            case pd.DataFrame():
                return self._frame(thing)
            case pd.Series():
                names = _index_names(thing.index)
                column = self._column(thing)
                return column if names is None else _with(column, names=text(*names))
            case pd.Index() | ExtensionArray():
                return self._column(pd.Series(thing))
            case np.ndarray() | np.generic():
                return self._array(np.asanyarray(thing))
            case Mapping():
                return self._list(thing.values(), [_label(key) for key in thing])
            case tuple() if hasattr(thing, "_asdict"):
                return self._convert(self._fields(thing, thing._asdict()))
            case tuple():
                return self._list(thing)
            case list() | range() | deque() | MappingView():
                return self._objects(np.fromiter(cast(Any, thing), object, len(thing)))
            case set() | frozenset():
                return self._convert(sorted(thing, key=repr))
        if is_scalar(thing):
            return self._objects(np.array([thing], object))
        return self._object(thing)

    def _object(self, thing: Any) -> Value:
        thing = collected(thing)
        type_name = type(thing).__name__
        if inspect.isroutine(thing) or inspect.isclass(thing) or inspect.ismodule(thing):
            return Opaque("function", type_name)
        if hasattr(thing, "__arrow_c_stream__") or hasattr(thing, "__arrow_c_array__"):
            return self._convert(_from_arrow(thing))
        if hasattr(thing, "__array__"):
            return self._array(np.asarray(thing))
        if dataclasses.is_dataclass(thing):
            stored = {field.name: getattr(thing, field.name) for field in dataclasses.fields(thing)}
        else:
            slots = [name for name in getattr(thing, "__slots__", ()) if hasattr(thing, name)]
            stored = {name: getattr(thing, name) for name in slots} | getattr(thing, "__dict__", {})
        if fields := self._fields(thing, stored):
            return self._convert(fields)
        return Opaque("function" if callable(thing) else "object", type_name)

    def _fields(self, thing: Any, stored: Mapping[str, Any]) -> dict[str, Any]:
        fields = {name: item for name, item in stored.items() if not name.startswith("_")}
        for name in self._wanted:
            # A property that fails is a field that the object lacks.
            with suppress(Exception):
                if name not in fields and not callable(found := getattr(thing, name)):
                    fields[name] = found
        return fields

    def _list(self, items: Any, names: list[str] | None = None) -> List:
        attributes = {} if names is None else {"names": self._names(*names)}
        records = _stacked(list(items)) if len(items) > MANY_RECORDS and len(self._above) < _DEEPEST else None
        return List(records or tuple(map(self.value, items)), attributes=attributes)

    def _frame(self, frame: pd.DataFrame) -> List:
        if isinstance(frame.index, pd.MultiIndex):
            frame = frame.reset_index(allow_duplicates=True)
        rows = _index_names(frame.index) if frame.index.is_unique else None
        columns = [self._column(column) for _, column in frame.items()]
        return data_frame(map(_label, frame.columns), columns, len(frame) if rows is None else rows)

    def _column(self, column: "pd.Series[Any]") -> Value:
        dtype, missing = column.dtype, column.isna().to_numpy()
        if isinstance(dtype, pd.CategoricalDtype):
            classes = ("ordered", "factor") if dtype.ordered else ("factor",)
            attributes = {"levels": text(*map(_label, dtype.categories)), "class": text(*classes)}
            return vector("integer", column.cat.codes.to_numpy(np.int32) + 1, missing, attributes)
        if isinstance(dtype, pd.DatetimeTZDtype):
            return _times(column.dt.tz_convert(None).to_numpy(), _zone_name(dtype.tz))
        if isinstance(dtype, pd.StringDtype):
            return vector("character", column.to_numpy(object), missing)
        if isinstance(dtype, np.dtype):
            return self._flat(column.to_numpy(), missing)
        if dtype.kind in "biuf":
            return self._flat(column.fillna(dtype.type(0)).to_numpy(dtype.type), missing)
        return self._objects(column.to_numpy(object))

    def _array(self, array: NDArray[Any]) -> Value:
        if array.dtype.names:
            return self._frame(pd.DataFrame(array.reshape(-1)))
        missing = np.ma.getmaskarray(array).ravel(order="F")
        flat = self._flat(np.asarray(array).ravel(order="F"), missing)
        return flat if array.ndim < 2 else _with(flat, dim=vector("integer", array.shape))

    def _flat(self, entries: NDArray[Any], missing: NDArray[np.bool_]) -> Value:
        match entries.dtype.kind:
            case "b":
                return vector("logical", entries, missing)
            case "i" | "u":
                return _whole_numbers(entries, missing)
            case "f":
                return vector("double", entries, missing)
            case "c":
                return vector("complex", entries, missing)
            case "M" if entries.dtype == "datetime64[D]":
                days = entries.astype(np.int64)
                return vector("double", days, np.isnat(entries), {"class": text("Date")})
            case "M":
                return _times(entries, "UTC")
            case "m":
                attributes = {"class": text("difftime"), "units": text("secs")}
                return vector("double", entries / np.timedelta64(1, "s"), np.isnat(entries), attributes)
            case "S" | "U":
                return vector("character", entries.astype(str), missing)
        return self._objects(np.where(missing, np.array(None), entries.astype(object)))

    def _objects(self, entries: NDArray[np.object_]) -> Value:
        missing = pd.isna(entries)
        present = entries[~missing]
        kind = infer_dtype(present)
        if kind == "empty":
            return vector("logical", missing, missing)
        if kind == "string":
            return vector("character", entries, missing)
        if kind == "boolean":
            return vector("logical", np.where(missing, False, entries), missing)
        if kind == "integer":
            return _whole_numbers(entries, missing)
        if kind in _NUMBERS:
            is_nan = np.array([isinstance(entry, float | Decimal) for entry in entries]) & missing
            return vector("double", np.where(missing, np.nan, entries), missing & ~is_nan)
        if kind == "complex":
            return vector("complex", np.where(missing, 0, entries), missing)
        if all(isinstance(entry, datetime.datetime) for entry in present):
            instants = pd.to_datetime(pd.Series(entries), utc=True).dt.tz_convert(None)
            return _times(instants.to_numpy(), _zone_name(present[0].tzinfo))
        if all(type(entry) is datetime.date for entry in present):
            return self._flat(np.where(missing, np.array(None), entries).astype("datetime64[D]"), missing)
        if kind in ("timedelta", "timedelta64"):
            return self._column(pd.to_timedelta(pd.Series(entries)))
        if all(isinstance(entry, pd.Period | pd.Interval | datetime.time) for entry in present):
            return vector("character", [str(entry) for entry in entries], missing)
        return self._list(entries)


def _stacked(items: list[Any]) -> Records | None:
    """Convert dicts that have the same keys, and under each key plain numbers of one kind."""
    if (
        set(map(type, items)) != {dict}
        or len(set(map(tuple, items))) > 1
        or set(map(type, items[0])) != {str}
    ):
        return None
    fields = []
    for key in items[0]:
        entries = [item[key] for item in items]
        kind, *others = set(map(_PLAIN_KINDS.get, map(type, entries)))
        if others or kind is None or kind == "character":
            return None
        if kind == "integer" and not -_LARGEST_INTEGER <= min(entries) <= max(entries) <= _LARGEST_INTEGER:
            return None
        fields.append(vector(kind, entries))
    return Records(text(*items[0]), tuple(fields))


def _whole_numbers(entries: NDArray[Any], missing: NDArray[np.bool_]) -> Vector | Opaque:
    """In the first of R's types that keeps them all apart."""
    entries = np.where(missing, 0, entries)
    largest = max(int(entries.max(initial=0)), -int(entries.min(initial=0)))
    if largest <= _LARGEST_INTEGER:
        return vector("integer", entries, missing)
    if LARGEST_EXACT < largest < 2**63:
        return vector("integer64", entries, missing, {"class": text("integer64")})
    if largest <= LARGEST_EXACT or (largest < 1e308 and len(set(map(float, entries))) == len(set(entries))):
        return vector("double", entries, missing)
    return Opaque("whole numbers beyond 64 bits")


def _from_arrow(thing: Any) -> Any:
    """A table or a column of polars, pyarrow or any other library that offers the Arrow interface."""
    import pyarrow as pa

    def with_signed_codes(column: Any) -> Any:
        """The categories of polars have unsigned codes, which an older pyarrow cannot give to pandas."""
        if not pa.types.is_dictionary(kind := column.type):
            return column
        return column.cast(pa.dictionary(pa.int32(), kind.value_type, kind.ordered))

    data = pa.chunked_array(thing if hasattr(thing, "__arrow_c_stream__") else [pa.array(thing)])
    if pa.types.is_struct(data.type):
        data = pa.table(
            [*map(with_signed_codes, data.flatten())], names=[column.name for column in data.type]
        )
    else:
        data = with_signed_codes(data)
    return data.to_pandas(integer_object_nulls=True)


def _zone_name(zone: object) -> str:
    """Name a zone of zoneinfo, or of pytz, which pandas 2 uses. Any other is shown in UTC."""
    return getattr(zone, "key", None) or getattr(zone, "zone", None) or "UTC"


def _times(instants: NDArray[np.datetime64], zone: str) -> Vector:
    seconds = (instants.astype("datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "s")
    attributes = {"class": text("POSIXct", "POSIXt"), "tzone": text(zone)}
    return vector("double", seconds, np.isnat(instants), attributes)


def _with(value: Value, **attributes: Value) -> Value:
    assert value is not None
    return dataclasses.replace(value, attributes={**value.attributes, **attributes})


def _index_names(index: "pd.Index[Any]") -> Names | None:
    """None for the positions from 0 that pandas gives when there are no names."""
    if index.name is None and (index.empty or index.equals(pd.RangeIndex(len(index)))):
        return None
    return tuple(map(_label, index))


def _label(key: Any) -> str:
    """A key as R would write it in a name."""
    match key:
        case str():
            return key
        case tuple():
            return ".".join(_label(part) for part in key if not (isinstance(part, str) and not part))
        case bool() | np.bool_():
            return str(key).upper()
        case _ if pd.isna(key) is True:
            return "NA"
        case float() | np.floating():
            is_exact = key.is_integer() and abs(float(key)) <= LARGEST_EXACT
            return str(int(key)) if is_exact else f"{key:.15g}"
        case datetime.datetime() if key.time() == datetime.time():
            return key.date().isoformat()
    return str(key)
