"""R's values, in R's own terms: vectors and lists, with attributes that make factors, frames and the rest.

`==` is R's `identical`. `rbridge.conversion` turns them into numpy and pandas, and back.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

type Value = Vector | List | S4 | Opaque | None  # None is NULL
type Kind = Literal["logical", "integer", "integer64", "double", "complex", "character", "raw"]
type Names = tuple[str, ...]

LARGEST_EXACT = 2**53  # a double holds every whole number up to this one
MANY_RECORDS = 1000  # more than these are stacked, if they are alike
SECONDS_IN = {"secs": 1, "mins": 60, "hours": 3600, "days": 86_400, "weeks": 604_800}  # a difftime's units

DTYPES: dict[Kind, np.dtype[Any]] = {
    "logical": np.dtype(bool),
    "integer": np.dtype(np.int32),
    "integer64": np.dtype(np.int64),  # bit64's, which R keeps in the bits of a double
    "double": np.dtype(np.float64),
    "complex": np.dtype(np.complex128),
    "character": np.dtype(object),
    "raw": np.dtype(np.uint8),
}
_MANY_TEXTS = 1000
# What `data` holds where an entry is NA.
FILLERS: dict[Kind, Any] = {
    "logical": False,
    "integer": 0,
    "integer64": 0,
    "double": np.nan,
    "complex": complex(np.nan, np.nan),
    "character": "",
    "raw": 0,
}


@dataclass(frozen=True)
class _Attributed:
    attributes: Mapping[str, Value] = field(default_factory=dict, kw_only=True)

    @property
    def classes(self) -> Names:
        return labels(self.attributes.get("class")) or ()

    @property
    def dim(self) -> tuple[int, ...] | None:
        dim = self.attributes.get("dim")
        return tuple(dim.data.tolist()) if isinstance(dim, Vector) else None

    @property
    def dimnames(self) -> tuple[Names | None, ...] | None:
        dimnames = self.attributes.get("dimnames")
        return tuple(map(labels, dimnames.items)) if isinstance(dimnames, List) else None

    @property
    def names(self) -> Names | None:
        """As in R, those of a one-way table are its dimnames."""
        if (dimnames := self.dimnames) is not None and len(dimnames) == 1:
            return dimnames[0]
        return labels(self.attributes.get("names"))


@dataclass(frozen=True, eq=False)
class Vector(_Attributed):
    kind: Kind
    data: NDArray[Any]  # one-dimensional; a matrix runs down its columns
    missing: NDArray[np.bool_]  # NA. A NaN is not missing
    # A function that gives this vector in any process, and its arguments. `replace` drops it.
    origin: "tuple[Callable[..., Value], tuple[Any, ...]] | None" = field(
        default=None, init=False, repr=False
    )

    def __len__(self) -> int:
        return len(self.data)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Vector)
            and (self.kind, self.attributes) == (other.kind, other.attributes)
            and np.array_equal(self.missing, other.missing)
            and (
                self.has_bits_of(other)
                or np.array_equal(self.data, other.data, equal_nan=self.kind in ("double", "complex"))
            )
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """Spare the pipe what is on disk already, and a single entry the cost of pickling two arrays."""
        if self.origin is not None:
            return self.origin
        if len(self.data) == 1 and not (self.attributes or self.missing[0]):
            return single, (self.kind, self.data.item())
        if self.kind == "character" and len(self) > _MANY_TEXTS:  # which pickle would note one by one
            joined = "\0".join(self.data.tolist())
            if joined.count("\0") == len(self) - 1:
                return _texts_of, (joined, self.missing, self.attributes)
        return _vector_of, (self.kind, self.data, self.missing, self.attributes)

    def has_bits_of(self, other: "Vector") -> bool:
        """Whether the two have the same `data`, even to the sign of a zero."""
        if self.data.dtype == other.data.dtype == np.float64:
            return np.array_equal(self.data.view(np.int64), other.data.view(np.int64))
        return self.kind != "complex" and np.array_equal(self.data, other.data)

    @property
    def levels(self) -> Names | None:
        """Those of a factor, whose `data` count from 1."""
        return labels(self.attributes.get("levels")) if "factor" in self.classes else None

    def factor_codes(self) -> tuple[NDArray[np.int64], Names]:
        """A factor's codes from 0, and its levels. A gap has the code -1, and so has a level that is NA."""
        levels = self.attributes["levels"]
        assert isinstance(levels, Vector)
        codes = np.where(levels.missing, -1, np.cumsum(~levels.missing) - 1)
        return np.append(-1, codes)[self.data], tuple(map(str, levels.data[~levels.missing].tolist()))


@dataclass(frozen=True)
class List(_Attributed):
    items: Sequence[Value]  # a tuple, or Records

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, name: str) -> Value:
        return dict(zip(self.names or (), self.items, strict=False))[name]

    @property
    def is_frame(self) -> bool:
        return "data.frame" in self.classes

    @property
    def row_count(self) -> int:
        rows = self.attributes.get("row.names")
        if not isinstance(rows, Vector):
            return 0
        return abs(int(rows.data[1])) if _counts_rows(rows) else len(rows)

    @property
    def row_names(self) -> Names | None:
        """None where the rows of a frame are merely numbered from 1."""
        rows = self.attributes.get("row.names")
        if not isinstance(rows, Vector) or _counts_rows(rows):
            return None
        if rows.kind == "integer" and np.array_equal(rows.data, np.arange(1, len(rows) + 1)):
            return None
        return labels(rows)


@dataclass(frozen=True, eq=False)
class Records(Sequence[Value]):
    """The items of a long list, each a list of single numbers under the same names. They are held by field."""

    names: Vector
    fields: tuple[Vector, ...]  # logical, integer or double

    def __len__(self) -> int:
        return len(self.fields[0])

    def __getitem__(self, place: Any) -> Any:
        if isinstance(place, slice):
            return tuple(self[one] for one in range(len(self))[place])
        row = slice(start := range(len(self))[place], start + 1)
        entries = tuple(Vector(one.kind, one.data[row], one.missing[row]) for one in self.fields)
        return List(entries, attributes={"names": self.names})

    def __iter__(self) -> Iterator[Value]:
        return (self[place] for place in range(len(self)))

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Records):
            return (self.names, self.fields) == (other.names, other.fields)
        return isinstance(other, tuple) and tuple(self) == other


@dataclass(frozen=True)
class S4(_Attributed):
    @property
    def slots(self) -> dict[str, Value]:
        return {name: value for name, value in self.attributes.items() if name != "class"}


@dataclass(frozen=True)
class Opaque(_Attributed):
    """A thing that is not data, of which only the kind and the class cross."""

    kind: str  # "function", "environment", "call", "symbol", ...
    text: str = ""  # the code of a call, formula or symbol, which may quote data; or a Python type's name


def vector(
    kind: Kind, data: Any, missing: Any = None, attributes: Mapping[str, Value] | None = None
) -> Vector:
    """A Vector from anything array-like. `data` is copied only where its type or its gaps need that."""
    data = np.asarray(data, dtype=DTYPES[kind]).ravel(order="F")
    missing = np.zeros(len(data), bool) if missing is None else np.asarray(missing, bool).ravel(order="F")
    if np.count_nonzero(missing):
        data = data.copy()
        # R's complex NA may have a number as its other part.
        data[missing & ~np.isnan(data) if kind == "complex" else missing] = FILLERS[kind]
    return Vector(kind, data, missing, attributes=attributes or {})


def single(kind: Kind, entry: Any) -> Vector:
    """A Vector of one entry that is not NA. A result may hold 100,000 of them."""
    return Vector(kind, np.array([entry], DTYPES[kind]), np.zeros(1, bool))


def _vector_of(kind: Kind, data: NDArray[Any], missing: NDArray[np.bool_], attributes: Any) -> Vector:
    return Vector(kind, data, missing, attributes=attributes)


def _texts_of(joined: str, missing: NDArray[np.bool_], attributes: Any) -> Vector:
    texts = np.fromiter(joined.split("\0"), object, len(missing))
    return Vector("character", texts, missing, attributes=attributes)


def text(*texts: str) -> Vector:
    return vector("character", texts)


def named_list(items: Mapping[str, Value]) -> List:
    return List(tuple(items.values()), attributes={"names": text(*items)})


def data_frame(names: Iterable[str], columns: Iterable[Value], rows: int | Names) -> List:
    """`rows` is their number, or their names."""
    if isinstance(rows, tuple):
        row_names = text(*rows)
    else:
        row_names = vector("integer", [0, -rows], [True, False]) if rows else vector("integer", [])
    attributes = {"names": text(*names), "class": text("data.frame"), "row.names": row_names}
    return List(tuple(columns), attributes=attributes)


def labels(value: Value) -> Names | None:
    """An attribute as texts. A label that is NA reads "NA"."""
    if not isinstance(value, Vector):
        return None
    has_gaps = np.count_nonzero(value.missing)
    entries = np.where(value.missing, "NA", value.data.astype(object)) if has_gaps else value.data
    return tuple(map(str, entries.tolist()))


def _counts_rows(rows: Vector) -> bool:
    """R stores the row names 1 to n as c(NA, -n)."""
    return rows.kind == "integer" and len(rows) == 2 and bool(rows.missing[0])
